"""Which fact about a page, such as its total or its next cursor, a member of an envelope states."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from soundstage._draft.recording.operations import RecordedOperation
from soundstage._draft.synthesis.candidates import Column
from soundstage._draft.synthesis.search import constant, gives
from soundstage._rules.expressions import evaluate
from soundstage._rules.paging import FACTS
from soundstage._rules.scope import Scope
from soundstage._values import ABSENT, UNKNOWN, Expr, is_empty, same, text
from soundstage._wire.words import words

_CURSORS = ("next-cursor", "end-cursor", "start-cursor")
_PAGE_NAMES = {"per": "limit", "size": "limit", "skip": "offset", "start": "offset", "next": "next", "prev": "previous"}


def page_columns(scopes: Sequence[Scope], said: list[str]) -> list[Column]:
    exprs: list[tuple[Expr, str]] = [(["page", name], name) for name in (*FACTS, *_CURSORS)]
    entity_type = scopes[0].rows.model.types[scopes[0].page.listing.type] if scopes[0].page else None
    for name, kind in entity_type.fields.items() if entity_type else ():
        is_amount = kind in ("integer", "number") and any(name in str(each) for each in said)
        exprs += [(["page-sum", name], "-".join(words(name)))] if is_amount and name != "id" else []
        is_clock = kind == "string" and "time" in words(name) and any("time" in words(each) for each in said)
        exprs += [(["page-latest", name], "")] if is_clock else []
    return [Column(expr, name, [evaluate(scope, expr) for scope in scopes]) for expr, name in exprs]


def page_fact(
    op: RecordedOperation,
    scopes: Sequence[Scope],
    facts: Sequence[Column],
    name: str,
    wanted: list[Any],
    *,
    exactly: bool = False,
) -> Expr | None:
    best: tuple[float, Expr] | None = None
    said = _words_of(name)
    for place, column in enumerate(facts):
        if column.name == "total" and ABSENT in wanted and 0 not in wanted:
            # Protocol buffers leave a zero out.
            nonzero = ["unless-empty", column.expr, column.expr, ["absent"]]
            if said & {"total", "count"} and gives(nonzero, scopes, wanted):
                return nonzero
        pairs = [(a, b) for a, b in zip(column.values, wanted, strict=True) if b is not UNKNOWN and a is not UNKNOWN]
        spares = {text(b): b for a, b in pairs if a is None}
        is_cursor = column.name in _CURSORS
        misses = _misses(pairs, is_cursor)
        fits = 6 * misses <= len(pairs) * (not exactly) and (not misses or bool(said & set(column.name.split("-"))))
        if any(not is_empty(each) and each not in (0, -1) for each in spares.values()):
            continue
        if (
            not fits
            or not pairs
            or len(spares) > 1
            or (is_cursor and not said & {"cursor", "token", "next", "after", "bookmark", "marker"})
        ):
            continue
        named = _likeness(said, column, pairs, is_cursor)
        varies = len({text(b) for _, b in pairs}) > 1
        if named or varies or (column.name in ("more", "earlier") and said & {"next", "previous"}):
            spare = next(
                iter(spares.values()),
                None if not is_cursor or None in wanted or op.operation.style == "graphql" else ABSENT,
            )
            expr = column.expr if spare is None else ["or", column.expr, constant(spare)]
            score = named - misses - place / 100 - (0.5 if all(a is None for a, _ in pairs) and named < 0.3 else 0)
            best = (score, expr) if best is None or score > best[0] else best
    return best[1] if best else None


def _misses(pairs: list[tuple[Any, Any]], is_cursor: bool) -> int:
    """A cursor is opaque, so any text will do for one."""
    return sum(
        not (same(a, b) or (is_cursor and type(b) is str and b and "?" not in b)) for a, b in pairs if a is not None
    )


def _likeness(said: set[str], column: Column, pairs: list[tuple[Any, Any]], is_cursor: bool) -> float:
    own = set(column.name.split("-"))
    named = len(said & own) / len(said | own) + 0.6 * (
        column.name == "total" and bool(said & {"count", "hit", "found", "num"})
    )
    named += is_cursor * sum(same(a, b) for a, b in pairs) / len(pairs)
    return named


def _words_of(name: str) -> set[str]:
    """What a member's name says, in the words that page facts are named with."""
    said = {word if "cursor" in words(name) else _PAGE_NAMES.get(word, word) for word in words(name)} | (
        {"pages"} if name.lower().endswith("pages") else set()
    )
    return (
        {"pages"}
        if "page" in said and said & {"count", "total", "num", "last"} and not said & {"limit", "is"}
        else said
    )
