"""Which parent a child belongs to, going by the paths that it was seen under. No field need link the two."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from urllib.parse import unquote

from soundstage._captures.exchange import Exchange
from soundstage._live.explore.forms import Arguments
from soundstage._live.explore.nodes import nodes_in
from soundstage._values import text
from soundstage._wire.bodies import answer_body
from soundstage._wire.routes import is_placeholder, parameter_names, pieces_of


class Parents:
    def __init__(self, exchanges: Sequence[Exchange]) -> None:
        self._seen_under: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        for each in (each for each in exchanges if 200 <= (each.status or 0) < 300):
            path = tuple(unquote(word) for _, word in pieces_of(each.path))
            shown = (key for node in nodes_in(answer_body(each.response)) for key in node.keys().values())
            for key in {*shown, *path}:
                self._seen_under[key].add(path)

    def allows(self, template: str, arguments: Arguments) -> bool:
        """False if a key in the path was seen under other parents, and never under these."""
        route, names = [word for _, word in pieces_of(template)], iter(parameter_names(template))
        path = tuple(text(arguments.get(next(names))) if is_placeholder(word) else unquote(word) for word in route)
        children = [at for at, word in enumerate(route) if is_placeholder(word)][1:]
        return all(self._belongs(path[at], path[:at], route[:at]) for at in children)

    def _belongs(self, key: str, above: tuple[str, ...], route: list[str]) -> bool:
        seen = {path[: len(route)] for path in self._seen_under.get(key, ()) if len(path) >= len(route)}
        alike = [path for path in seen if all(is_placeholder(a) or a == b for a, b in zip(route, path, strict=True))]
        return not alike or above in alike
