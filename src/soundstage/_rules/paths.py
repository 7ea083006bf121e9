"""From a field as a filter or a sort spells it, to the values that it stands for.

A path starts with a field. After a link it goes on in the linked entity; after any other field, inside its value.
A step `<post:tags` goes backwards, to each post whose `tags` link here.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

from soundstage._rules.expressions import keys_with, link_value, linked, value_of
from soundstage._rules.model import Link, Model
from soundstage._rules.rows import Rows
from soundstage._rules.scope import Entity
from soundstage._values import ABSENT, UNKNOWN, Row, listed, text
from soundstage._wire.operators import operator_named
from soundstage._wire.words import ID_WORDS, folded, last_part, stem

Path = list[str]
_MOST_PARTS = 8
_STEPS_TO_RESOLVE = 200


def values_at(rows: Rows, entity: Entity, path: Path) -> list[Any]:
    """Lists are spread. An absent value is left out, and an unknown one is there as UNKNOWN."""
    if len(path) == 1 and (stored := entity.row.get(path[0], UNKNOWN)) is not UNKNOWN:
        return stored if type(stored) is list else [] if stored is ABSENT else [stored]
    step, rest = path[0], path[1:]
    if rows.budget:
        rows.budget.spend(1)
    if is_backwards(rows.model, step):
        holder, field = step[1:].split(":", 1)
        own = link_value(rows, entity, rows.model.types[holder].links[field].by)
        keys = keys_with(rows, holder, field, text(own))
        ends = [Entity(holder, key, rows.row(holder, key) or {}) for key in keys]
        return [value for end in ends for value in values_at(rows, end, rest)]
    value = value_of(rows, entity.type, entity.row, step)
    if value is UNKNOWN:
        # A hidden field records membership, which only a list can show: who was never listed is no member.
        return [] if step.startswith("$in ") else [UNKNOWN]
    if not rest:
        return value if type(value) is list else [] if value is ABSENT else [value]
    link = rows.model.types[entity.type].links.get(step)
    if link is None:
        return _inside(value, rest)
    found = [linked(rows, link, each) for each in listed(value) if each not in ("", 0)]
    return [value for end in found for value in (values_at(rows, end, rest) if end else [UNKNOWN])]


def is_backwards(model: Model, step: str) -> bool:
    return step[:1] == "<" and step[1:].partition(":")[0] in model.types


def link_at(model: Model, type_name: str, path: Path) -> Link | None:
    link = None
    for step in path:
        link = Link(step[1:].split(":")[0]) if is_backwards(model, step) else model.types[type_name].links.get(step)
        if link is None:
            return None
        type_name = link.type
    return link


def resolve(rows: Rows, type_name: str, name: str) -> Path | None:
    """The field that a name means, allowing for case, plurals, `_id` and leading words such as `attributes.`."""
    if ("path", type_name, name) not in rows.memo:
        if rows.budget:
            rows.budget.spend(_STEPS_TO_RESOLVE)
        parts = _parts(name)
        skips = range(min(len(parts), 3)) if len(parts) <= _MOST_PARTS else ()
        exact = next(
            ([each] for each in rows.model.types[type_name].fields if ":" in name and folded(each) == folded(name)),
            None,
        )
        holder, _, member = name.rpartition(":")
        exact = exact or (
            [holder, *member.split(".")] if rows.model.types[type_name].fields.get(holder) == "object" else None
        )
        path = exact or next((path for skip in skips if (path := _resolved(rows.model, type_name, parts[skip:]))), None)
        if path is None:
            return None  # Not remembered: clients can make up names without end.
        rows.memo["path", type_name, name] = path
    return list(rows.memo["path", type_name, name])


def readings(model: Model, type_name: str, name: str) -> Iterator[tuple[str, Path, str]]:
    """Each way to read an argument's name as a filter: its pattern, such as `filter.{}.{op}`, path and operator."""
    for spelled, pattern, operator in _operator_splits(name):
        parts = _parts(spelled)
        for skip in range(min(len(parts), 4)) if len(parts) <= _MOST_PARTS else ():
            if path := _resolved(model, type_name, parts[skip:]):
                yield "".join(f"{part}." for part in parts[:skip]) + pattern, path, operator
                break


def _operator_splits(name: str) -> Iterator[tuple[str, str, str]]:
    yield name, "{}", "eq"
    for match in list(re.finditer(r"__|\._?|[_:-]|(?<=[a-z])(?=[A-Z])|(?=[<>!~])", name))[-6:]:
        before, after = name[: match.start()], name[match.end() :]
        if before and after and (operator := operator_named(after)):
            yield before, f"{{}}{match[0][:1] if match[0] != '__' else '__'}{{op}}", operator
        if before and after and (operator := operator_named(before)):
            yield after, f"{{op}}{match[0]}{{}}", operator


def _parts(name: str) -> list[str]:
    return [part for part in re.split(r"\.|__|:", name) if part]


def _resolved(model: Model, type_name: str, parts: list[str]) -> Path | None:
    entity_type = model.types[type_name]
    for count in range(len(parts), 0, -1):
        spelled, rest = ".".join(parts[:count]), parts[count:]
        field = _field_named(model, type_name, spelled, whole=not rest)
        if field is None:
            continue
        if not rest:
            return [field]
        if link := entity_type.links.get(field):
            if rest == ["value"] and "value" not in model.types[link.type].fields:
                return [field]
            if (further := _resolved(model, link.type, rest)) is not None:
                is_key = link.by is None and further == model.types[link.type].key
                return [field] if is_key else [field, *further]
        elif entity_type.fields[field] in ("object", "array") and not operator_named(rest[-1].strip("$_")[:20] or "?"):
            return [field, *rest]
    return _through_link(model, type_name, parts[0]) if len(parts) == 1 else None


def _field_named(model: Model, type_name: str, name: str, *, whole: bool) -> str | None:
    entity_type = model.types[type_name]
    # The marker of a nested object is no field to filter or sort by.
    holders = {field[:at] for field in entity_type.fields for at, letter in enumerate(field) if letter == "."}
    fields = [field for field in entity_type.fields if field not in holders]
    fields.sort(key=lambda field: ("@" in field, field[:1] == "$", field.count(".")))
    wanted = folded(name)
    tests: tuple[Callable[[str], bool], ...] = (
        lambda field: field == name,
        lambda field: folded(field) == wanted,
        lambda field: field in entity_type.links and stem(field) == stem(name),
        lambda field: (
            (whole or entity_type.fields[field] in ("array", "object"))
            and folded(last_part(field)) == wanted
            and field.count(".") == 1
        ),
        lambda field: whole and field.partition(".")[0] == name and entity_type.fields[field] == "string",
        lambda field: field in entity_type.links and any(stem(part) == stem(name) for part in field.split(".")),
        lambda field: entity_type.fields[field] == "boolean" and folded(field) in (f"is{wanted}", f"has{wanted}"),
        lambda field: [field] == entity_type.key and wanted in (*ID_WORDS, "primarykey", folded(type_name) + "id"),
        lambda field: folded(f"{type_name} {field}") == wanted or folded(f"{type_name} {name}") == folded(field),
    )
    return next((field for test in tests for field in fields if test(field)), None)


def _through_link(model: Model, type_name: str, name: str) -> Path | None:
    """`authorName` for the name of the author."""
    for field, link in model.types[type_name].links.items():
        for inner in model.types[link.type].fields:
            if folded(name) == stem(field) + folded(inner):
                return [field, inner]
    return None


def _inside(value: Any, path: Path) -> list[Any]:
    if not path:
        return value if type(value) is list else [] if value is ABSENT else [value]
    if isinstance(value, dict):
        return _inside(value[path[0]], path[1:]) if path[0] in value else _inside(value.get(".".join(path), ABSENT), [])
    found = []
    for each in value if isinstance(value, list) else ():
        is_pair = isinstance(each, dict) and "value" in each and _pair_name(each) == ".".join(path)
        found += [each["value"]] if is_pair else _inside(each, path)
    return found


def _pair_name(pair: Row) -> Any:
    return pair.get("key", pair.get("name"))
