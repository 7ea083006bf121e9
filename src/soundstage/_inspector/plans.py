"""Each operation's program, summed up as a plan: what it reads or writes, and whether it is served."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from soundstage._rules.model import Listing, Model, Operation
from soundstage._rules.reasons import hint
from soundstage._values import Expr


def read_plan(model: Model, operation: Operation) -> dict[str, Any]:
    head = {"tool": operation.name, "checked_record_ordinals": operation.confirmed_by}
    if operation.withheld or not operation.programs:
        return head | {"shape": "recorded", "reason": operation.withheld or "no-init-recording"}
    pointer, part = next((each for each in _parts(operation) if each[1][0] in ("show", "items")), ("", None))
    view = model.views.get(part[2 if part[0] == "show" else 1]) if part else None
    if view is None:
        return head | {"shape": "list" if operation.listing else "document"}
    plan: dict[str, Any] = {"type": view.type, "pointer": pointer, "fields": [member.name for member in view.members]}
    plan["required_fields"] = [member.name for member in view.members if not member.when and not member.unless]
    plan["envelope_ordinal"] = next(iter(operation.confirmed_by or operation.records), None)
    if operation.listing:
        return head | {"shape": "list"} | plan | _list_plan(model, operation, operation.listing)
    is_single = all(locate.key is not None for locate in operation.locate)
    return head | {"shape": "document" if is_single else "item"} | plan


def write_plan(model: Model, operation: Operation) -> dict[str, Any]:
    effects = [effect for program in operation.programs for effect in program.effects if effect.kind != "forget"]
    singles = {locate.name for locate in operation.locate if locate.key is not None}
    effect = "none" if not effects else "document" if effects[0].target in singles else effects[0].kind
    reason = operation.withheld or (None if operation.programs else "no-call")
    return {
        "tool": operation.name,
        "effect": effect,
        "type": effects[0].type if effects else None,
        "insert": _insertion(model, effects[0].type) if effect == "create" else None,
        "served": reason is None,
        "reason": reason,
        "hint": reason and hint(reason),
        "exemplar_ordinal": next(iter(operation.records), None),
        "checked_record_ordinals": operation.confirmed_by,
        "contradicted_by": operation.contradicted_by,
    }


def _list_plan(model: Model, operation: Operation, listing: Listing) -> dict[str, Any]:
    roles: dict[str, Any] = {name: {"role": "inert", "values": values} for name, values in operation.ignores.items()}
    for name, role in listing.roles.items():
        roles[name] = {"role": role.kind, "fields": [".".join(path) for path in role.paths]}
    counters, totals = ([at for at, part in _parts(operation) if part == ["page", fact]] for fact in ("count", "total"))
    is_whole = listing.source is not None or bool(model.types[listing.type].complete)
    return {
        "membership": "all" if is_whole else "recorded",
        "counters": counters,
        "query": {"parameters": roles, "totals": totals, "record_ordinals": operation.confirmed_by},
    }


def _insertion(model: Model, type_name: str) -> dict[str, Any] | None:
    """Where a created entity stands in its type's list."""
    listing = next((each.listing for each in model.operations if each.listing and each.listing.type == type_name), None)
    if listing is None:
        return None
    if not listing.order:
        return {"position": "first" if listing.newest_first else "last"}
    return {"position": "sorted", "field": ".".join(listing.order[0].path), "descending": listing.order[0].descending}


def _parts(operation: Operation) -> Iterator[tuple[str, Expr]]:
    return _placed(operation.programs[-1].answer.body, "")


def _placed(expr: Expr, pointer: str) -> Iterator[tuple[str, Expr]]:
    """The expressions of an answer, each with the JSON pointer to its value."""
    if expr[0] == "object":
        for name, each in expr[1].items():
            yield from _placed(each, f"{pointer}/{name.replace('~', '~0').replace('/', '~1')}")
    elif expr[0] in ("list", "or"):
        for index, each in enumerate(expr[1:]):
            yield from _placed(each, f"{pointer}/{index}" if expr[0] == "list" else pointer)
    else:
        yield pointer, expr
