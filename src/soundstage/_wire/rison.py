"""Rison, JSON as it is spelled for URLs: `(page:1,tags:!(a,'b c'),done:!f)`."""

from __future__ import annotations

import re
from typing import Any

from soundstage._limits import NESTING

_TOKEN = re.compile(r"'(?:[^'!]|![!'])*'|!\(|![tfn]|[(),:]|[^ '!(),:]+")
_NUMBER = re.compile(r"-?\d{1,18}(\.\d+)?")
_CONSTANTS = {"!t": True, "!f": False, "!n": None}


def read_rison(source: str) -> Any:
    """Raises ValueError for anything else."""
    tokens = _TOKEN.findall(source)[::-1]
    if sum(map(len, tokens)) < len(source):
        raise ValueError(source)
    try:
        value = _value(tokens, 0)
    except IndexError as error:
        raise ValueError(source) from error
    if tokens:
        raise ValueError(source)
    return value


def _value(tokens: list[str], depth: int) -> Any:
    token = tokens.pop()
    if depth > NESTING or token in (")", ",", ":"):
        raise ValueError(token)
    if token not in ("(", "!("):
        return _scalar(token)
    members: list[Any] = []
    while tokens[-1] != ")":
        if members and tokens.pop() != ",":
            raise ValueError(token)
        members.append(_value(tokens, depth + 1) if token == "!(" else _member(tokens, depth))
    tokens.pop()
    return members if token == "!(" else dict(members)


def _member(tokens: list[str], depth: int) -> tuple[str, Any]:
    name = str(_scalar(tokens.pop()))
    if tokens.pop() != ":":
        raise ValueError(name)
    return name, _value(tokens, depth + 1)


def _scalar(token: str) -> Any:
    if token[0] == "'":
        return re.sub(r"!(.)", r"\1", token[1:-1])
    if number := _NUMBER.fullmatch(token):
        return float(token) if number[1] else int(token)
    return _CONSTANTS.get(token, token)
