"""Patterns that a caller or a model file supplies. They run on RE2, whose time is linear in the text."""

from __future__ import annotations

import functools
import re
from typing import Any

import re2

# What every dialect of regular expressions reads alike. A longer pattern is no filter that anyone means.
_COMMON_REGEX = re.compile(r"(?:\(\?i\))?(?:[^(){}*+?\\]|\\[QE\W]|\.\*){0,200}")
_LONGEST_LIKE = 1000
_WILDCARDS = re.compile(r"[%*]+")


def matches(pattern: str, value: str) -> bool:
    """Whether the pattern is found in the value. One that RE2 cannot read raises ValueError."""
    return _compiled(pattern).search(_encoded(value)) is not None


def is_like(pattern: str, value: str) -> bool:
    """SQL's LIKE, in any case. Without a wildcard it looks for the pattern anywhere."""
    parts = _WILDCARDS.split(pattern.casefold())
    if len(parts) == 1:
        return parts[0] in value.casefold()
    return matches("(?s)^" + ".*".join(map(_literal, parts)) + "$", value.casefold())


def starts_a_word(start: str, value: str) -> bool:
    # RE2's own \b knows only ASCII.
    return matches(r"(?:^|[^\pL\pN_])" + _literal(start.casefold()), value.casefold())


def is_understood(operator: str, pattern: str) -> bool:
    """Whether applications agree on what a filter's pattern means. In LIKE, only some take `_` for any letter."""
    if operator == "like" or (operator == "contains" and "%" in pattern):
        return len(pattern) <= _LONGEST_LIKE and not (_WILDCARDS.search(pattern) and set(pattern) & set("_\\"))
    if operator != "regex":
        return True
    try:
        return bool(_COMMON_REGEX.fullmatch(pattern) and _compiled(pattern))
    except ValueError:
        return False


def _literal(part: str) -> str:
    return "".join(each if each.isalnum() else f"\\x{{{ord(each):x}}}" for each in part)


def _encoded(value: str) -> bytes:
    return value.encode("utf-8", "replace")


@functools.lru_cache(maxsize=32)
def _compiled(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors, options.never_capture, options.max_mem = False, True, 1 << 20
    try:
        return re2.compile(_encoded(pattern), options)
    except re2.error as error:
        raise ValueError(f"the pattern {pattern[:80]!r} cannot be read") from error
