"""Cutting a plain JSON value down to the members that a call selected."""

from __future__ import annotations

from typing import Any

from soundstage._rules.scope import Scope
from soundstage._runtime.refusals import RefusalError
from soundstage._wire.selections import Pick, Selection


def projected(scope: Scope, value: Any, selection: Selection | None) -> Any:
    if selection is None:
        return value
    if isinstance(value, list):
        return [projected(scope, each, selection) for each in value]
    if not isinstance(value, dict):
        return value
    if budget := scope.rows.budget:
        budget.show(value, copies_in(selection))
        budget.spend(len(selection.picks) // 4)
    result = {}
    for alias, pick in selection.picks.items():
        if pick.name in value:
            result[alias] = projected(scope, value[pick.name], pick.below)
        elif selection.strict:
            refuse_unrecorded(scope, pick, "value")
    return {**value, **result} if "*" in selection.picks else result


def copies_in(selection: Selection) -> int:
    """How often aliases ask for the same member, at most."""
    return 1 + len(selection.picks) - len({pick.name for pick in selection.picks.values()})


def refuse_unrecorded(scope: Scope, pick: Pick, holder: str) -> None:
    if not pick.on:
        record = f"Record this call with {pick.name} selected."
        scope.gap(RefusalError("field", f"The member {pick.name} of this {holder} was never recorded.", record))
