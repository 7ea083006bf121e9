"""Other spellings of "set these fields of that one": JSON Patch, SCIM's PatchOp, and PostgREST's `id=eq.5`."""

from __future__ import annotations

import re
from typing import Any

_SIGNS = {"$set": ""} | dict.fromkeys(
    ["$inc", "$push", "$addToSet", "increment", "Increment", "Add", "AddUnique", "AddRelation"], "+"
)
_SIGNS |= dict.fromkeys(["$pull", "decrement", "Remove", "RemoveRelation"], "-")
_NESTED = frozenset({list, dict})


def plain_body(body: dict[str, Any]) -> dict[str, Any]:
    """A list of patch operations as the members that it sets. `tags+` adds to a list and `tags-` removes from it."""
    if _NESTED.isdisjoint(map(type, body.values())):
        return dict(body)
    for name, value in body.items():
        if type(value) is list and value and all(type(each) is dict and type(each.get("op")) is str for each in value):
            members: dict[str, Any] = {}
            if all(_add(members, each) for each in value):
                return {other: each for other, each in body.items() if other not in (name, "schemas")} | members
    return _without_operators(body)


def plain_query(query: dict[str, Any]) -> dict[str, Any]:
    return {name: {"eq": v[3:]} if type(v) is str and v.startswith("eq.") else v for name, v in query.items()}


def _add(members: dict[str, Any], operation: dict[str, Any]) -> bool:
    kind, path, value = operation["op"].lower(), operation.get("path"), operation.get("value")
    if kind not in ("add", "replace", "remove"):
        return False
    if not path:
        members.update(value if isinstance(value, dict) else {})
        return isinstance(value, dict)
    if chosen := re.fullmatch(r'(\w+)\[(\w+) eq "(.*)"\]', str(path)):
        members.setdefault(f"{chosen[1]}-", []).append({chosen[2]: chosen[3]})
        return bool(kind == "remove")
    *parents, last = _steps(str(path))[:16]
    if last == "-" and parents:
        last, value = parents.pop(), [value]
    for part in parents:
        members = members.setdefault(part, {})
        if not isinstance(members, dict):
            return False
    members[last + {"add": "+", "remove": "-"}.get(kind, "") * isinstance(value, list)] = value
    return True


def _steps(path: str) -> list[str]:
    if path.startswith("urn:"):
        extension, _, inside = path.rpartition(":")
        return [extension, *inside.split(".")] if inside[:1].islower() else [path]
    if path.startswith("/"):
        return [step.replace("~1", "/").replace("~0", "~") for step in path.strip("/").split("/")]
    return re.split(r"[./]", path)


def _without_operators(body: dict[str, Any], depth: int = 0) -> dict[str, Any]:
    """`{"$inc": {"n": 1}}`, `{"n": {"increment": 1}}` and `{"n": {"__op": "Increment", "amount": 1}}` as `n+`."""
    plain: dict[str, Any] = {}
    for name, value in body.items():
        if type(value) is not dict or not value:
            plain[name] = value
        elif name in _SIGNS and name[0] == "$":
            plain |= {member + _SIGNS[name]: each for member, each in value.items()}
        elif value.get("__op") == "Delete":
            plain[name] = None
        elif (
            (word := str(value.get("__op") if len(value) > 1 else next(iter(value)))) in _SIGNS
            and word[0] != "$"
            and len(value) < 3
        ):
            plain[name + _SIGNS[word]] = next(each for member, each in value.items() if member != "__op")
        else:
            plain[name] = _without_operators(value, depth + 1) if depth < 2 else value
    return plain
