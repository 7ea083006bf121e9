"""Parts of an answer that depend on whether an argument was sent."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from soundstage._draft.recording.operations import RecordedOperation
from soundstage._draft.synthesis.search import constant_of, known
from soundstage._rules.criteria import PAGING_KINDS
from soundstage._rules.scope import Scope
from soundstage._values import UNKNOWN, Expr, is_empty


def when_sent(
    op: RecordedOperation,
    scopes: Sequence[Scope],
    wanted: list[Any],
    explain: Callable[[list[Any]], Expr | None],
    *,
    by_value: bool = False,
) -> Expr | None:
    """A fixed value with some argument and a rule without it, or the other way about."""
    listing = op.operation.listing
    paging = [name for name, role in listing.roles.items() if role.kind in PAGING_KINDS] if listing else []
    names = dict.fromkeys(name for scope in scopes for name in scope.arguments)
    groups = [[name] for name in names if not listing or name not in listing.roles]
    groups = groups if by_value else [paging, *groups, *([name] for name in names)]
    for only_plain, group in itertools.product((True, False), groups):
        sent = [not scope.arguments.keys().isdisjoint(group) for scope in scopes]
        sides = [
            [each if own == side else UNKNOWN for own, each in zip(sent, wanted, strict=True)] for side in (True, False)
        ]
        is_plain = [all(is_empty(each) or each == -1 for each in known(side)) for side in sides]
        for fixed in (1, 0) if is_plain[1] else (0, 1):
            rules = {
                fixed: constant_of(sides[fixed])
                if is_plain[fixed] or not (by_value or only_plain or len(known(sides[fixed])) < 2)
                else None
            }
            if rules[fixed] and known(sides[1 - fixed]) and (rule := explain(sides[1 - fixed])):
                rules[1 - fixed] = rule
                return ["cases", ["any", *(["sent", name] for name in group)], {"true": rules[0]}, rules[1]]
    return None
