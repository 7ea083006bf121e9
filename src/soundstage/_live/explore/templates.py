"""Which words of the recorded paths are keys, going by what the answers hold.

The learner's templates may keep a key that was used once as a literal, or take several routes for one.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from soundstage._captures.exchange import Exchange
from soundstage._live.explore.answers import succeeded
from soundstage._live.explore.nodes import Node, nodes_in
from soundstage._rules.model import Model, Operation
from soundstage._wire import wrapping
from soundstage._wire.bodies import answer_body, recorded_calls
from soundstage._wire.calls import Call, naming_of
from soundstage._wire.dialect import Dialect
from soundstage._wire.media import holds_json
from soundstage._wire.routes import Router, is_placeholder, pieces_of

_PLAIN_WORD = re.compile(r"[A-Za-z_]*")
# A list's own items lie no deeper, as in data.items.*.node.
_ITEM_DEPTH = 4


@dataclass(eq=False)
class Observed:
    """One recorded call that succeeded."""

    exchange: Exchange
    operation: Operation
    call: Call
    answer: Any
    template: str = ""
    # The value of each placeholder, which are named {1}, {2} and so on.
    keys: tuple[str, ...] = ()

    @cached_property
    def nodes(self) -> list[Node]:
        return list(nodes_in(self.answer))

    @cached_property
    def pieces(self) -> list[tuple[str, str]]:
        return pieces_of(self.exchange.path)


def observed_in(model: Model, exchanges: Sequence[Exchange]) -> list[Observed]:
    calls = list(_successes(model, exchanges))
    held = {value for each in calls for node in each.nodes for value in node.keys().values()}
    listed: dict[tuple[tuple[str, str], ...], set[str]] = defaultdict(set)
    for each in calls:
        items = (node for node in each.nodes if node.place.count("*") == 1 and len(node.place) <= _ITEM_DEPTH)
        route = tuple(piece for piece in each.pieces if piece[0] != ".")
        listed[route] |= {value for node in items for value in node.keys().values()}
    for depth in range(max((len(each.pieces) for each in calls), default=0)):
        deep = [each for each in calls if depth < len(each.pieces)]
        keyed = {each.template for each in deep if _shows_key(each, depth, held, listed)}
        for each in deep:
            delimiter, word = each.pieces[depth]
            if each.template in keyed and delimiter != "." and _may_be_key(unquote(word), held):
                each.keys += (unquote(word),)
                word = f"{{{len(each.keys)}}}"
            each.template += delimiter + word
    return calls


def _shows_key(call: Observed, depth: int, held: set[str], listed: dict[Any, set[str]]) -> bool:
    word, learned = unquote(call.pieces[depth][1]), pieces_of(call.operation.template)
    if word in listed.get(tuple(call.pieces[:depth]), ()):
        return True
    return depth < len(learned) and is_placeholder(learned[depth][1]) and _may_be_key(word, held)


def _may_be_key(word: str, held: set[str]) -> bool:
    return word in held or not _PLAIN_WORD.fullmatch(word.replace("-", ""))


def _successes(model: Model, exchanges: Sequence[Exchange]) -> Iterator[Observed]:
    router: Router[dict[str | None, Operation]] = Router()
    for operation in model.operations:
        router.add(operation.method, operation.template, {})[operation.variant] = operation
    dialect = model.dialect or Dialect()
    for exchange in (each for each in exchanges if each.origin == model.origin):
        operations, _ = router.match(exchange.method, exchange.path) or ({}, [])
        if not (operations or holds_json(exchange.response.media_type)):
            continue
        named = next(filter(None, (naming_of(dialect, op.template, op.style) for op in operations.values())), False)
        calls, batch = recorded_calls(exchange, named=named)
        for call in () if batch else calls:
            answer = wrapping.unwrapped(call, answer_body(exchange.response), batch=False)
            if succeeded(exchange.status, answer):
                unknown = Operation(
                    call.variant or exchange.path, exchange.method, exchange.path, call.style, call.variant
                )
                yield Observed(exchange, operations.get(call.variant, unknown), call, answer)
