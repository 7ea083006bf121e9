"""superjson: {"json": a value, "meta": {"values": {path: [type]}}}, the usual transformer of tRPC."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

from soundstage._values import ABSENT
from soundstage._wire.dialect import Superjson

_UNDEFINED = "undefined"
_COLLECTIONS = ("set", "map")


def is_envelope(value: Any) -> bool:
    return isinstance(value, dict) and "json" in value and value.keys() <= {"json", "meta"}


def opened(value: Any) -> Any:
    return value["json"] if is_envelope(value) else value


def opened_input(value: Any) -> Any:
    """Without what the client left undefined, which the envelope spells as null."""
    if not is_envelope(value):
        return value
    return _defined(value["json"], (), {path for path, kind in _annotations(value) if kind == _UNDEFINED})


def enveloped(value: Any, procedure: str, known: Superjson) -> dict[str, Any]:
    found = dict(_annotated(value, (), procedure, known.types)) if known.types else {}
    if not found:
        return {"json": value}
    values = found[()] if () in found else {".".join(map(_escaped, path)): kind for path, kind in found.items()}
    return {"json": value, "meta": {"values": values} | ({"v": known.version} if known.version else {})}


def types_in(envelopes: Iterable[tuple[str, dict[str, Any]]]) -> Superjson:
    """From recorded envelopes, each after its procedure's name."""
    known = Superjson()
    for procedure, envelope in envelopes:
        for path, kind in _annotations(envelope):
            kinds = known.types.setdefault(next((step for step in path[::-1] if not step.isdigit()), procedure), [])
            kinds += [] if kind in kinds else [kind]
            known.version = version if type(version := envelope["meta"].get("v")) is int else None
    return known


def _annotations(envelope: dict[str, Any]) -> list[tuple[tuple[str, ...], Any]]:
    values = envelope["meta"].get("values") if isinstance(envelope.get("meta"), dict) else None
    trees = {_steps(path): tree for path, tree in values.items()} if isinstance(values, dict) else {(): values}
    return [(path, tree[0]) for path, tree in trees.items() if isinstance(tree, list) and tree]


def _annotated(
    value: Any, path: tuple[str, ...], name: str, types: dict[str, list[Any]]
) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    kind = next((each for each in types.get(name, ()) if _fits(each, value)), None)
    if kind is not None:
        yield path, [kind]
    elif isinstance(value, dict):
        for member, each in value.items():
            yield from _annotated(each, (*path, member), member, types)
    elif isinstance(value, list):
        for index, each in enumerate(value):
            yield from _annotated(each, (*path, str(index)), name, types)


def _fits(kind: Any, value: Any) -> bool:
    if kind == _UNDEFINED:
        return value is None
    return isinstance(value, list if kind in _COLLECTIONS else str)


def _defined(value: Any, path: tuple[str, ...], undefined: set[tuple[str, ...]]) -> Any:
    if path in undefined:
        return ABSENT
    if not undefined or not isinstance(value, dict):
        return value
    members = {name: _defined(each, (*path, name), undefined) for name, each in value.items()}
    return {name: each for name, each in members.items() if each is not ABSENT}


def _steps(path: str) -> tuple[str, ...]:
    return tuple(step.replace("\\.", ".") for step in re.split(r"(?<!\\)\.", path))


def _escaped(step: str) -> str:
    return step.replace(".", "\\.")
