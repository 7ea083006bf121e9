"""The two template rules that read bodies.

`recurring-value` makes a path segment a parameter when it recurs as a value that names something, so that
/repos/ada/maps is /repos/{owner}/{repo_name}. `named-operation` splits a path by GraphQL root field or JSON-RPC method.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from soundstage._captures.exchange import Exchange
from soundstage._wire.bodies import recorded_calls
from soundstage._wire.parameters import templates_of
from soundstage._wire.routes import is_placeholder, pieces_of
from soundstage._wire.templates.grouping import operations_by_spelling
from soundstage._wire.templates.spelling import is_version
from soundstage._wire.words import split

_UNINFORMATIVE = {"api", "apis", "rest", "json"}


@dataclass(slots=True)
class RouteGroup:
    method: str
    template: str
    variant: str | None
    name: str
    exchanges: list[Exchange]


def regroup(exchanges: list[Exchange], rules: Sequence[str]) -> list[RouteGroup]:
    routes: dict[tuple[str, str], list[Exchange]] = defaultdict(list)
    if "recurring-value" in rules:
        for exchange, template in zip(exchanges, templates_of(exchanges), strict=True):
            routes[exchange.method, template].append(exchange)
    else:
        routes.update(
            {(each.method, each.template): each.exchanges for each in operations_by_spelling(exchanges, rules)}
        )
    base = _shared_start([template for _, template in routes])
    groups = []
    for (method, template), members in routes.items():
        slashes = Counter(each.path.endswith("/") for each in members)
        spelled = template.rstrip("/") + ("/" if slashes[True] > slashes[False] else "")
        for variant, own in _by_variant(members, "named-operation" in rules).items():
            name = _identifier(variant) if variant else _tool_name(method, template, base)
            groups.append(RouteGroup(method, spelled, variant, name, own))
    return groups


def _by_variant(exchanges: list[Exchange], named: bool) -> dict[str | None, list[Exchange]]:
    variants: dict[str | None, list[Exchange]] = defaultdict(list)
    for exchange in exchanges:
        body = exchange.request.body or b""
        may_be_named = named and (b"query" in body or b'"method"' in body or "query=" in exchange.query)
        calls = recorded_calls(exchange, named=True)[0] if may_be_named else []
        for variant in dict.fromkeys(call.variant for call in calls) or [None]:
            variants[variant].append(exchange)
    return variants


def _shared_start(templates: list[str]) -> list[str]:
    """The leading words that most routes share say where the API lives, and not what a call does."""
    start: list[str] = []
    paths = [[word for _, word in pieces_of(template)] for template in templates]
    while len(paths) > 3:
        depth = len(start)
        following = Counter(path[depth] for path in paths if path[:depth] == start and len(path) > depth + 1)
        word, count = following.most_common(1)[0] if following else ("", 0)
        if count < 0.8 * len(paths) or is_placeholder(word):
            break
        start.append(word)
    return start


def _tool_name(method: str, template: str, base: list[str]) -> str:
    words = [word for _, word in pieces_of(template) if word and word not in _UNINFORMATIVE - set(base)]
    words = words[len(base) :] if words[: len(base)] == base else words
    literals = [word for word in words if not is_placeholder(word) and not is_version(word)]
    last = ["by", split(words[-1])[-1]] if words and is_placeholder(words[-1]) else []
    return _identifier("_".join([method.lower(), *literals, *last]))


def _identifier(name: str) -> str:
    return "_".join(word for word in split(name) if word.isascii()) or "call"
