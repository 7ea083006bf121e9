"""Which recorded GETs the recording shows to be reads.

No list of verbs is complete, so a GET is doubted until something speaks for it: it gave a list, it gave the item that
its path names, other methods write to its route, or its last word is a thing that the application has.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from soundstage._captures.scrub.scan import is_secret_name
from soundstage._live.explore.answers import items_in
from soundstage._live.explore.nodes import Node, is_key_name
from soundstage._live.explore.templates import Observed
from soundstage._values import is_scalar
from soundstage._wire import conventions
from soundstage._wire.routes import is_placeholder, pieces_of
from soundstage._wire.words import ID_WORDS, folded, singular, split, words

NO_EVIDENCE = "nothing in the recording shows that it only reads"
# Never a verb at the end of a route.
_NOUNS = conventions.GENERIC | conventions.READ_VERBS | {*conventions.NATURAL_KEYS, *ID_WORDS}
_NOUNS |= set(
    words(
        "user whoami myself profile account config configuration setting status statistic summary overview version "
        "info about health schema meta metadata usage quota tree diff raw readme dashboard openapi swagger csrf"
    )
)
_SHAPING = conventions.SWITCH | conventions.SELECT | conventions.NOISE | conventions.LIMIT | conventions.PAGE
_SHAPING |= conventions.SORT | conventions.SEARCH | {"lang", "language", "locale", "version", "pretty", "v"}
_RECEIPT = frozenset({"id", "status", "result", "message", "msg", "detail", "code"})
_VERSION = re.compile(r"v?[\d.]+")


class Evidence:
    def __init__(self, calls: Sequence[Observed]) -> None:
        self._routes: dict[str, list[Observed]] = defaultdict(list)
        for each in calls:
            if each.exchange.method == "GET" and each.call.style == "rest":
                self._routes[each.template].append(each)
        self._written = {each.template for each in calls if each.exchange.method in ("PUT", "PATCH", "DELETE")}
        self._things = {noun for each in calls for noun in self._things_in(each)}
        self.doubted = {template for template, own in self._routes.items() if not self._reads(template, own)}

    def doubts(self, call: Observed) -> bool:
        if call.exchange.method != "GET" or call.call.style != "rest":
            return False
        return call.template in self.doubted or bool(self.odd_arguments(call.template, call.call.query))

    def odd_arguments(self, template: str, names: Iterable[str]) -> list[str]:
        """A list's arguments choose its items. On one item, an argument such as `ship=1` may be an order."""
        if any(_is_list(each.answer) for each in self._routes.get(template, ())) or not self._routes.get(template):
            return []
        if not any(each.keys or any(map(is_key_name, each.call.query)) for each in self._routes[template]):
            return []
        return [name for name in names if not self._only_shapes(name)]

    def names_a_thing(self, word: str) -> bool:
        return _is_plural(word) or _is_no_action(word) or folded(word) in self._things

    def _reads(self, template: str, calls: list[Observed]) -> bool:
        route = [word for delimiter, word in pieces_of(template) if word and delimiter != "."]
        literals = [word for word in route if not is_placeholder(word)]
        if any(each.exchange.status in (201, 202) for each in calls):
            return False
        if template in self._written or not literals or _is_no_action(literals[-1]):
            return True
        is_keyed = is_placeholder(route[-1])
        if is_keyed and _is_plural(literals[-1]):
            return True
        if self.names_a_thing(literals[-1]):
            # An order has a `label`, and `/orders/7/label` may give it or make it. The answer tells which.
            gives_item = not is_keyed and self._repeats_another(calls, _parent(template), outermost=True)
            return not (gives_item or all(_only_acknowledges(each.answer) for each in calls))
        if is_keyed:
            # `/customer/7` gives a customer that no other route gives. `/ship/7` gives an order, or only says "ok".
            return all(map(_gives_own_key, calls)) and not self._repeats_another(calls, template)
        return any(_is_list(each.answer) for each in calls) and not self._repeats_another(calls, _parent(template))

    def _repeats_another(self, calls: list[Observed], template: str, *, outermost: bool = False) -> bool:
        """Whether the answers show the very thing that the path names, which another route gives already."""

        def nodes(call: Observed) -> list[Node]:
            return call.nodes[:1] if outermost else call.nodes

        named = [node for each in calls if each.keys for node in nodes(each) if each.keys[-1] in node.keys().values()]
        others = (each for route, own in self._routes.items() if route != calls[0].template for each in own)
        shapes = {
            frozenset(node.members)
            for each in others
            if each.template == template or (template == calls[0].template and each.template[-1:] == "}")
            for node in nodes(each)[:2]
            if len(node.members) > 1 and node.keys()
        }
        return any(shape <= node.members.keys() for node in named for shape in shapes)

    def _only_shapes(self, name: str) -> bool:
        own = set(words(name))
        return folded(name) in _SHAPING or bool(own & conventions.SWITCH) or is_key_name(name) or is_secret_name(name)

    def _things_in(self, call: Observed) -> Iterable[str]:
        """Collections, and members that hold or name something. A flag such as `starred` is no thing."""
        route = [word for _, word in pieces_of(call.template) if word and not is_placeholder(word)]
        if route and call.exchange.method == "GET" and not call.keys and _is_list(call.answer):
            yield folded(route[-1])
        if call.keys and call.template[-1:] != "}" and call.template not in self._written:
            return  # The answer of a doubted call must not speak for it.
        for name, value in {pair for node in call.nodes[:20] for pair in _kinds(node.members)}:
            if value or ID_WORDS & set(words(name)[1:]):
                yield "".join(word for word in words(name) if word not in ID_WORDS)


def _is_plural(word: str) -> bool:
    parts = split(word)
    return len(parts) == 1 and singular(parts[0]) != parts[0]


def _is_no_action(word: str) -> bool:
    parts = split(word)
    is_asking = not conventions.READ_VERBS.isdisjoint(parts[:1]) or parts[:1] == ("by",)
    return is_asking or all(singular(each) in _NOUNS for each in parts) or _VERSION.fullmatch(word) is not None


def _only_acknowledges(answer: Any) -> bool:
    if not isinstance(answer, dict) or not answer or _is_list(answer):
        return False
    return all(type(value) is bool or (name in _RECEIPT and is_scalar(value)) for name, value in answer.items())


def _kinds(members: dict[str, Any]) -> Iterable[tuple[str, bool]]:
    return ((name, isinstance(value, dict | list | str)) for name, value in members.items())


def _is_list(answer: Any) -> bool:
    """An empty list beside other members, as in {"ok": true, "errors": []}, is none unless its name says so."""
    if isinstance(answer, list) or items_in(answer):
        return True
    members = answer.items() if isinstance(answer, dict) else ()
    return any(value == [] and folded(name) in conventions.GENERIC for name, value in members)


def _gives_own_key(call: Observed) -> bool:
    shown = [node for node in call.nodes if call.keys[-1] in node.keys().values()]
    return _is_list(call.answer) or any(sum(type(each) is not bool for each in n.members.values()) > 1 for n in shown)


def _parent(template: str) -> str:
    return template[: template.rfind("}") + 1]
