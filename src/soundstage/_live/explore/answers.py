"""What an answer says, whatever application gave it."""

from __future__ import annotations

from typing import Any

from soundstage._captures.exchange import Exchange
from soundstage._rules.model import Operation
from soundstage._values import ABSENT
from soundstage._wire import wrapping
from soundstage._wire.bodies import answer_body, recorded_calls


def answer_of(operation: Operation, exchange: Exchange | None) -> Any:
    """The operation's own part of the answer."""
    if exchange is None:
        return ABSENT
    calls, _ = recorded_calls(exchange, named=operation.style != "rest")
    own = (call for call in calls if call.variant == operation.variant or call.style == "rest")
    return next((wrapping.unwrapped(call, answer_body(exchange.response), batch=False) for call in own), ABSENT)


def succeeded(status: int | None, answer: Any) -> bool:
    if status is None or not 200 <= status < 300:
        return False
    if not isinstance(answer, dict) or "id" in answer.keys() - ({"id"} if "jsonrpc" in answer else set()):
        return True
    is_nothing = any(answer.get(name, True) is None for name in ("data", "result"))
    return not (is_nothing or answer.get("errors") or answer.get("error") or answer.get("ok") is False)


def items_in(answer: Any) -> list[Any] | None:
    """The list that an answer is about: the longest of those that lie least deep."""
    level = [answer]
    for _ in range(4):
        lists = [each for each in level if isinstance(each, list) and all(isinstance(item, dict) for item in each)]
        if lists:
            return max(lists, key=len)
        envelopes = [each for each in level if isinstance(each, dict) and ("id" not in each or "jsonrpc" in each)]
        level = [inner for each in envelopes for inner in each.values()]
    return None
