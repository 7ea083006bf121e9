"""A run's answers with what they repeat left out, so that an author can read all that is new in them."""

from __future__ import annotations

import json
from typing import Any

_SHORTEST, _FEWEST_SHARED, _DEEPEST = 60, 3, 12
LEGEND = '"=#N" is a value as call N showed it, and "..." says where the other members are the same.'


class Abridger:
    def __init__(self) -> None:
        # The call that first showed each value; and the latest object with these names and this first value.
        self._shown: dict[str, str] = {}
        self._latest: dict[tuple[Any, ...], tuple[str, dict[str, Any]]] = {}

    def text(self, text: str, label: str) -> str:
        first = self._shown.setdefault(text, label)
        return text if first == label else f"={first}"

    def abridged(self, value: Any, label: str, sibling: Any = None, depth: int = 0) -> Any:
        if not isinstance(value, dict | list) or depth > _DEEPEST or len(spelled := json.dumps(value)) < _SHORTEST:
            return value
        if spelled in self._shown:
            return f"={self._shown[spelled]} {_name_of(value)}".strip()
        self._shown[spelled] = label
        if isinstance(value, list):
            return [self.abridged(each, label, at and value[at - 1], depth + 1) for at, each in enumerate(value)]
        identity = (*value, repr(value.get("id", next(iter(value.values())))))
        where, base = self._latest.get(identity) or ("the item before", sibling)
        self._latest[identity] = label, value
        is_alike = isinstance(base, dict) and base.keys() == value.keys()
        same = {name for name in list(value)[1:] if is_alike and name != "id" and repr(value[name]) == repr(base[name])}
        same = same if len(same) >= _FEWEST_SHARED else set()
        own = {name: self.abridged(each, label, None, depth + 1) for name, each in value.items() if name not in same}
        return own | {"...": where} if same else own


def _name_of(value: Any) -> str:
    if not isinstance(value, dict):
        return ""
    named = [each for name, each in value.items() if name in ("id", "name") or name.endswith(("_id", "Id"))]
    return str(next((each for each in (*named, *value.values()) if type(each) in (str, int)), ""))[:40]
