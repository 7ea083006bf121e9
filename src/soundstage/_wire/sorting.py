"""The spellings of a sort: `-name`, `name desc`, `name:desc`, `name,desc`, `NAME_DESC`, {"name": "desc"}."""

from __future__ import annotations

import re
from typing import Any

from soundstage._values import text

_DIRECTIONS = {"asc": False, "ascending": False, "1": False, "desc": True, "descending": True, "-1": True}
_SUFFIXED = re.compile(r"(.+?)(?:[\s:._|-]+|(?<=[a-z])(?=[AD]))(asc|desc)(?:ending)?(?:[\s._]nulls[\s_]?\w+)?", re.I)
_PREFIXED = re.compile(r"(asc|desc)[(:](.+?)\)?", re.I)
_FIELD_MEMBERS = ("field", "key", "column", "property", "name", "by", "attribute", "orderBy", "sortBy")


def direction_of(value: Any) -> bool | None:
    """Whether a word means descending. None when it is no direction."""
    return _DIRECTIONS.get(text(value).lower().split("_nulls")[0])


def read_sort(value: Any) -> list[tuple[str, bool | None]]:
    """Each field's name, and whether it descends: None where that is not said."""
    if isinstance(value, dict):
        return _of_object(value)
    keys: list[tuple[str, bool | None]] = []
    for part in value if isinstance(value, list) else text(value).split(","):
        if isinstance(part, str) and keys and direction_of(part.strip()) is not None:
            keys[-1] = (keys[-1][0], direction_of(part.strip()))
        elif not isinstance(part, str | list | dict):
            keys.append((text(part), None))
        elif isinstance(part, str) and "," not in part:
            keys += [_of_word(part.strip())] if part.strip() else []
        else:
            keys += read_sort(part)
    return keys


def _of_word(word: str) -> tuple[str, bool | None]:
    if word[0] in "+-":
        return word[1:], word[0] == "-"
    if match := _SUFFIXED.fullmatch(word):
        return match[1], direction_of(match[2])
    if match := _PREFIXED.fullmatch(word):
        return match[2], direction_of(match[1])
    return word, None


def _of_object(node: dict[str, Any]) -> list[tuple[str, bool | None]]:
    named = next((node[name] for name in _FIELD_MEMBERS if isinstance(node.get(name), str)), None)
    if named is not None and direction_of(named) is None:
        return [(named, next((found for each in node.values() if (found := direction_of(each)) is not None), None))]
    keys: list[tuple[str, bool | None]] = []
    for name, value in node.items():
        inner = _of_object(value) if isinstance(value, dict) else [("", direction_of(value))]
        keys += [(f"{name}.{rest}".rstrip("."), descends) for rest, descends in inner]
    return keys
