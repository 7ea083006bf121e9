"""Which entities stand at each position of an answer: the page's, a located one, or those that they link to."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from soundstage._draft.answers.optional_parts import when_sent
from soundstage._draft.history.lifetimes import Lifetimes
from soundstage._draft.recording.operations import (
    ELEMENT,
    ENTRY,
    INCLUDED,
    Position,
    RecordedCall,
    RecordedOperation,
    Recording,
)
from soundstage._draft.schema.facts import Facts
from soundstage._draft.synthesis.search import constant, constant_of, known
from soundstage._rules.expressions import evaluate
from soundstage._rules.model import Locate, Model
from soundstage._rules.scope import Scope
from soundstage._rules.transforms import TRANSFORMS
from soundstage._values import ABSENT, UNKNOWN, Expr, is_empty, listed, text


class EntityPlacer:
    def __init__(
        self,
        model: Model,
        recording: Recording,
        facts: Facts,
        lifetimes: Lifetimes,
        representations: dict[Position, str],
        op: RecordedOperation,
        positions: dict[tuple[str, ...], Position],
        calls: Sequence[RecordedCall],
        scopes: Sequence[Scope],
    ) -> None:
        self._model, self._recording, self._facts, self._lifetimes, self._representations = (
            model,
            recording,
            facts,
            lifetimes,
            representations,
        )
        self._op, self._positions, self._calls, self._scopes = op, positions, calls, scopes

    def entities(self, path: tuple[str, ...], wanted: list[Any]) -> Expr | None:
        many = self._positions.get((*path, ELEMENT)) or self._positions.get((*path, ENTRY))
        position = many or self._positions.get(path)
        if position is None:
            return None
        representation, empties = self._representations[position], [each for each in known(wanted) if is_empty(each)]
        operation = self._op.operation
        many = (
            many
            if any(isinstance(each, list) or (many and many.path[-1] == ENTRY) for each in wanted)
            or path not in self._positions
            else None
        )
        position = many or self._positions[path]
        representation = self._representations[position]
        if many and (
            (operation.listing and (position is self._op.position or self._stands_in(position)))
            or (operation.each and self._op.position and position.type == self._op.position.type)
        ):
            items = ["items", representation, *([position.key[-1]] if position.path[-1] == ENTRY else [])]
            usual: Any = [] if position.path[-1] == ELEMENT else {}
            return ["or", items, constant(empties[0])] if empties and usual not in empties else items
        if operation.listing and not self._op.writes and self._stands_in(position):
            return ["apply", "only", ["items", representation]]
        samples = [listed(each) if many else [each] for each in wanted]
        keys = [
            [position.key_of(seen, each) for each in own if type(each) is dict] if own != [UNKNOWN] else None
            for seen, own in zip(self._calls, samples, strict=True)
        ]
        if not any(each and each[0] for each in keys) and not (operation.selects or operation.style == "graphql"):
            return None
        return self._shown(position, representation, keys, bool(many))

    def _stands_in(self, position: Position) -> bool:
        """Whether it holds the list, in another form of the answer."""
        main = self._op.position
        return (
            main is not None
            and main not in self._positions.values()
            and position.type == main.type
            and not position.holder
        )

    def included(self, wanted: list[Any]) -> Expr:
        """Whatever the words of one argument name, as links of the main entities."""
        main = self._model.types[self._op.position.type or ""] if self._op.position else None
        spare = constant(next((each for each in wanted if is_empty(each)), ABSENT))
        filled = [scope for scope, value in zip(self._scopes, wanted, strict=True) if value and value is not UNKNOWN]
        names = [
            name
            for name in ("include", "includes")
            if any(name in seen.arguments for op in self._recording.ops for seen in op.calls)
        ]
        representations = {
            position.type: representation
            for position, representation in self._representations.items()
            if position.path[:1] == (INCLUDED,)
            or (position.holder is None and not position.op.writes and position.in_list)
        }
        representations |= {
            position.type: representation
            for position, representation in self._representations.items()
            if position.path[:1] == (INCLUDED,) and position.holder is None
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
            if link.type in representations and not link.by and field[0] != "$":
                rules.setdefault(word, [field, representations[link.type]])
        self._op.operation.ignores.pop(names[0], None)
        known_words = self._op.operation.switches.setdefault(names[0], [])
        known_words += [word for word in rules if word not in known_words]
        plain: Expr = ["included", names[0], rules]
        rule = ["apply", "by-type-and-id", plain] if _is_included_in_order(self._recording) else plain
        is_left_out = any(v is ABSENT and names[0] in s.arguments for s, v in zip(self._scopes, wanted, strict=True))
        return ["or", rule, spare] if is_left_out else ["cases", ["sent", names[0]], {"true": rule}, spare]

    def _beside(self, position: Position, representation: str, keys: Sequence[list[str | None] | None]) -> Expr:
        """A list of what the main entities link to, as JSON:API's `included`."""
        main = self._model.types[self._op.position.type or ""] if self._op.position else None
        fields = (
            [name for name, link in main.links.items() if link.type == position.type and not link.by] if main else []
        )
        shown = [UNKNOWN if own is None else ABSENT if not own else sorted(map(str, own)) for own in keys]
        for field in fields:
            held = [
                {text(e) for each in seen.shown for e in listed(self._facts.latest(each, field, seen.at))}
                for seen in self._calls
            ]
            if all(not isinstance(own, list) or own == sorted(links) for own, links in zip(shown, held, strict=True)):
                rule = ["beside", field, representation]
                break
        else:
            return when_sent(self._op, self._scopes, shown, lambda _: ["unknown"]) or ["unknown"]
        return (
            rule
            if ABSENT not in shown
            else when_sent(self._op, self._scopes, shown, lambda _: rule, by_value=True) or ["unknown"]
        )

    def _shown(
        self, position: Position, representation: str, keys: Sequence[list[str | None] | None], many: bool
    ) -> Expr | None:
        shown = [
            (
                scope,
                [(position.type or "", key) for key in own if key]
                if position is not self._op.position
                else list[Any](seen.shown),
            )
            for scope, own, seen in zip(self._scopes, keys, self._calls, strict=True)
            if own is not None and None not in own
        ]
        for name in reversed(dict.fromkeys(name for scope in self._scopes for name in scope.found)):
            own = [(scope.found[name], entities) for scope, entities in shown if name in scope.found]
            if own and 2 * sum([each[:2]] == entities for each, entities in own) > len(own):
                return ["list", ["show", name, representation]] if many else ["show", name, representation]
        for name, entity in self._scopes[0].found.items():
            for field, link in self._model.types[entity.type].links.items():
                held = [(listed(evaluate(scope, ["of", name, field])), entities) for scope, entities in shown]
                fits = all(sorted(map(text, links)) == sorted(key for _, key in entities) for links, entities in held)
                if link.type == position.type and link.many == many and shown and fits:
                    return ["linked", name, field, representation]
        if many and self._op.position and position is not self._op.position:
            return self._beside(position, representation, keys)
        fixed = {entity for _, entities in shown for entity in entities}
        subjects = {entity[:2] for scope in self._scopes for entity in scope.found.values()}
        if len(fixed) == 1 and len(subjects) != 1 and not many and not self._lifetimes.get(entity_id := fixed.pop()):
            name = f"the {entity_id[0]}"
            self._op.operation.locate.insert(0, Locate(name, entity_id[0], key=entity_id[1]))
            return ["show", name, representation]
        return ["unknown"] if many or constant_of(keys) is None else None


def _is_included_in_order(recording: Recording) -> bool:
    lists = [seen.body[INCLUDED] for seen in recording.calls if seen.ok and seen.document is not seen.body]
    several = [each for each in lists if len(each) > 1]
    return len(several) > 1 and all(each == TRANSFORMS["by-type-and-id"](each) for each in several)
