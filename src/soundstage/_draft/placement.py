"""Which entities stand at each site of an answer: the page's, a located one, or those that they link to."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from soundstage._draft.explain import constant, constant_of, known
from soundstage._draft.field_facts import Facts
from soundstage._draft.lifetimes import Lifetimes
from soundstage._draft.optional import when_sent
from soundstage._draft.study import ELEMENT, ENTRY, INCLUDED, Op, Recording, Seen, Site
from soundstage._rules.expressions import evaluate
from soundstage._rules.model import Locate, Model
from soundstage._rules.scope import Scope
from soundstage._rules.transforms import TRANSFORMS
from soundstage._values import ABSENT, UNKNOWN, Expr, is_empty, listed, text


class Placer:
    def __init__(
        self,
        model: Model,
        recording: Recording,
        facts: Facts,
        lifetimes: Lifetimes,
        views: dict[Site, str],
        op: Op,
        sites: dict[tuple[str, ...], Site],
        calls: Sequence[Seen],
        scopes: Sequence[Scope],
    ) -> None:
        self._model, self._recording, self._facts, self._lifetimes, self._views = (
            model,
            recording,
            facts,
            lifetimes,
            views,
        )
        self._op, self._sites, self._calls, self._scopes = op, sites, calls, scopes

    def entities(self, path: tuple[str, ...], wanted: list[Any]) -> Expr | None:
        many = self._sites.get((*path, ELEMENT)) or self._sites.get((*path, ENTRY))
        site = many or self._sites.get(path)
        if site is None:
            return None
        view, empties = self._views[site], [each for each in known(wanted) if is_empty(each)]
        operation = self._op.operation
        many = (
            many
            if any(isinstance(each, list) or (many and many.path[-1] == ENTRY) for each in wanted)
            or path not in self._sites
            else None
        )
        site = many or self._sites[path]
        view = self._views[site]
        if many and (
            (operation.listing and (site is self._op.site or self._stands_in(site)))
            or (operation.each and self._op.site and site.type == self._op.site.type)
        ):
            items = ["items", view, *([site.key[-1]] if site.path[-1] == ENTRY else [])]
            usual: Any = [] if site.path[-1] == ELEMENT else {}
            return ["or", items, constant(empties[0])] if empties and usual not in empties else items
        if operation.listing and not self._op.writes and self._stands_in(site):
            return ["apply", "only", ["items", view]]
        samples = [listed(each) if many else [each] for each in wanted]
        keys = [
            [site.key_of(seen, each) for each in own if type(each) is dict] if own != [UNKNOWN] else None
            for seen, own in zip(self._calls, samples, strict=True)
        ]
        if not any(each and each[0] for each in keys) and not (operation.selects or operation.style == "graphql"):
            return None
        return self._shown(site, view, keys, bool(many))

    def _stands_in(self, site: Site) -> bool:
        """Whether it holds the list, in another form of the answer."""
        main = self._op.site
        return main is not None and main not in self._sites.values() and site.type == main.type and not site.holder

    def included(self, wanted: list[Any]) -> Expr:
        """Whatever the words of one argument name, as links of the main entities."""
        main = self._model.types[self._op.site.type or ""] if self._op.site else None
        spare = constant(next((each for each in wanted if is_empty(each)), ABSENT))
        filled = [scope for scope, value in zip(self._scopes, wanted, strict=True) if value and value is not UNKNOWN]
        names = [
            name
            for name in ("include", "includes")
            if any(name in seen.arguments for op in self._recording.ops for seen in op.calls)
        ]
        views = {
            site.type: view
            for site, view in self._views.items()
            if site.path[:1] == (INCLUDED,) or (site.holder is None and not site.op.writes and site.in_list)
        }
        views |= {
            site.type: view
            for site, view in self._views.items()
            if site.path[:1] == (INCLUDED,) and site.holder is None
        }
        if main is None or not names or not all(names[0] in scope.arguments for scope in filled):
            return ["unknown"] if filled else spare
        rules: dict[str, list[str]] = {}
        for field, link in sorted(main.links.items(), key=lambda each: "@" in each[0]):
            word = next(
                (
                    part
                    for part in field.partition("@")[0].split(".")
                    if part not in ("relationships", "data", "attributes")
                ),
                "",
            )
            if link.type in views and not link.by and field[0] != "$":
                rules.setdefault(word, [field, views[link.type]])
        self._op.operation.ignores.pop(names[0], None)
        known_words = self._op.operation.switches.setdefault(names[0], [])
        known_words += [word for word in rules if word not in known_words]
        plain: Expr = ["included", names[0], rules]
        rule = ["apply", "by-type-and-id", plain] if _is_included_in_order(self._recording) else plain
        is_left_out = any(v is ABSENT and names[0] in s.arguments for s, v in zip(self._scopes, wanted, strict=True))
        return ["or", rule, spare] if is_left_out else ["cases", ["sent", names[0]], {"true": rule}, spare]

    def _beside(self, site: Site, view: str, keys: Sequence[list[str | None] | None]) -> Expr:
        """A list of what the main entities link to, as JSON:API's `included`."""
        main = self._model.types[self._op.site.type or ""] if self._op.site else None
        fields = [name for name, link in main.links.items() if link.type == site.type and not link.by] if main else []
        shown = [UNKNOWN if own is None else ABSENT if not own else sorted(map(str, own)) for own in keys]
        for field in fields:
            held = [
                {text(e) for each in seen.shown for e in listed(self._facts.latest(each, field, seen.at))}
                for seen in self._calls
            ]
            if all(not isinstance(own, list) or own == sorted(links) for own, links in zip(shown, held, strict=True)):
                rule = ["beside", field, view]
                break
        else:
            return when_sent(self._op, self._scopes, shown, lambda _: ["unknown"]) or ["unknown"]
        return (
            rule
            if ABSENT not in shown
            else when_sent(self._op, self._scopes, shown, lambda _: rule, by_value=True) or ["unknown"]
        )

    def _shown(self, site: Site, view: str, keys: Sequence[list[str | None] | None], many: bool) -> Expr | None:
        shown = [
            (
                scope,
                [(site.type or "", key) for key in own if key] if site is not self._op.site else list[Any](seen.shown),
            )
            for scope, own, seen in zip(self._scopes, keys, self._calls, strict=True)
            if own is not None and None not in own
        ]
        for name in reversed(dict.fromkeys(name for scope in self._scopes for name in scope.found)):
            own = [(scope.found[name], entities) for scope, entities in shown if name in scope.found]
            if own and 2 * sum([each[:2]] == entities for each, entities in own) > len(own):
                return ["list", ["show", name, view]] if many else ["show", name, view]
        for name, entity in self._scopes[0].found.items():
            for field, link in self._model.types[entity.type].links.items():
                held = [(listed(evaluate(scope, ["of", name, field])), entities) for scope, entities in shown]
                fits = all(sorted(map(text, links)) == sorted(key for _, key in entities) for links, entities in held)
                if link.type == site.type and link.many == many and shown and fits:
                    return ["linked", name, field, view]
        if many and self._op.site and site is not self._op.site:
            return self._beside(site, view, keys)
        fixed = {entity for _, entities in shown for entity in entities}
        subjects = {entity[:2] for scope in self._scopes for entity in scope.found.values()}
        if len(fixed) == 1 and len(subjects) != 1 and not many and not self._lifetimes.get(entity_id := fixed.pop()):
            name = f"the {entity_id[0]}"
            self._op.operation.locate.insert(0, Locate(name, entity_id[0], key=entity_id[1]))
            return ["show", name, view]
        return ["unknown"] if many or constant_of(keys) is None else None


def _is_included_in_order(recording: Recording) -> bool:
    lists = [seen.body[INCLUDED] for seen in recording.calls if seen.ok and seen.document is not seen.body]
    several = [each for each in lists if len(each) > 1]
    return len(several) > 1 and all(each == TRANSFORMS["by-type-and-id"](each) for each in several)
