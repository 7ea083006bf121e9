"""The addresses of a list's other pages, spelled as the application spells them."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from soundstage._draft.recording.operations import RecordedOperation
from soundstage._draft.synthesis.search import constant, known
from soundstage._rules.criteria import PAGING_KINDS
from soundstage._rules.expressions import evaluate
from soundstage._rules.model import Listing, Model, Role
from soundstage._rules.scope import Scope
from soundstage._values import ABSENT, UNKNOWN, Expr, is_empty
from soundstage._wire import conventions
from soundstage._wire.calls import query_pairs
from soundstage._wire.words import folded, last_part, words

_RELATIONS = ("next", "previous", "first", "last", "self")
_KINDS = (
    ("limit", conventions.LIMIT),
    ("page", conventions.PAGE),
    ("offset", conventions.OFFSET),
    ("cursor", conventions.CURSOR),
)


@dataclass
class LinkHabits:
    """How the API spells its links to other pages. A link with few examples is taken to be spelled as the others."""

    # Each recorded link, after the query of the call that gave it.
    addresses: list[tuple[str, str]] = field(default_factory=list)
    _style: dict[str, Any] = field(default_factory=dict)
    _examples: int = 0

    def note(self, style: dict[str, Any], examples: int) -> None:
        if examples > self._examples and not style.get("as-sent"):
            self._style, self._examples = style, examples

    def strangeness(self, style: dict[str, Any]) -> int:
        own, usual = (
            [type(each.get("order")) is list or each.get("order"), each.get("escape")] for each in (style, self._style)
        )
        return sum(a != b for a, b in zip(own, usual, strict=True)) if self._style else 0


def page_link(
    model: Model,
    link_habits: LinkHabits,
    op: RecordedOperation,
    scopes: Sequence[Scope],
    wanted: Sequence[Any],
    name: str,
) -> Expr | None:
    listing, values = op.operation.listing, known(wanted)
    addresses = [(s, w) for s, w in zip(scopes, wanted, strict=True) if type(w) is str and w]
    named = [each for each in _RELATIONS if each[:4] in name.lower()]
    if listing is None or not all(is_empty(each) or type(each) is str for each in values):
        return None
    if not addresses:
        return _unseen_link(model, name, listing, values, named)
    if not any("?" in address for _, address in addresses) and (not named or words(name)[-1:] == ("title",)):
        return None
    scope, example = next((each for each in addresses if "?" in each[1]), addresses[0])
    head = example.partition("?")[0]
    if not (head.rstrip("/").endswith(scope.path.strip("/")) or ("?" in example and named)):
        return None
    before = head[: -len(scope.path)] if head.endswith(scope.path) else None
    base = constant(head) if before is None else ["join", before, ["path"]]
    if f"/{head}" == scope.path:
        base = ["apply", "relative", ["path"]]
    best = _best_link(link_habits, scopes, wanted, listing, addresses, named, base)
    spare = next((each for each in values if is_empty(each)), None)
    if best is None:
        return None
    link_habits.note(best[1][2], len(addresses))
    rule = best[1] if spare is None else ["or", best[1], constant(spare)]
    for name in [name for name, role in listing.roles.items() if role.kind == "limit"]:
        # Where the server alone decides to page, a call that sets its own limit gets no link.
        limited = [(s, w) for s, w in zip(scopes, wanted, strict=True) if name in s.arguments and w is not UNKNOWN]
        if all(is_empty(w) for _, w in limited) and any(evaluate(s, best[1]) for s, _ in limited):
            return ["cases", ["sent", name], {"true": constant(spare)}, rule]
    return rule


def _best_link(
    link_habits: LinkHabits,
    scopes: Sequence[Scope],
    wanted: Sequence[Any],
    listing: Listing,
    addresses: list[tuple[Scope, str]],
    named: list[str],
    base: Expr,
) -> tuple[int, Expr] | None:
    best: tuple[int, Expr] | None = None
    # Those with the most arguments tell the spellings apart.
    examples = sorted(
        ((s, w) for s, w in zip(scopes, wanted, strict=True) if w is not UNKNOWN), key=lambda each: -len(each[0].query)
    )
    examples = (
        [each for each in examples if each[1]][:6] + [each for each in examples if not each[1]][:4] + examples[-2:]
    )
    link_habits.addresses += [(scope.query, address) for scope, address in addresses if "?" in address]
    drops = {"drops": dropped} if (dropped := _dropped(listing, link_habits.addresses)) else {}
    styles = sorted(_styles(listing, base, addresses, _fixed_order(link_habits.addresses)), key=link_habits.strangeness)
    for relation, style in itertools.product(named or _RELATIONS, styles):
        expr: Expr = ["link", relation, style | drops]
        got = [(evaluate(s, expr), w) for s, w in examples]
        score = sum(2 * (a == b) + (is_empty(a) == is_empty(b)) for a, b in got if not is_empty(b)) + 3 * sum(
            is_empty(a) for a, b in got if is_empty(b)
        )
        best = (score, expr) if best is None or score > best[0] else best
        if score == 3 * len(got):
            break
    return best


def _unseen_link(model: Model, name: str, listing: Listing, values: list[Any], named: list[str]) -> Expr | None:
    # It was never needed here, so it is spelled as the list's own arguments are.
    sets = _usual_sets(listing)
    is_link = (
        named[:1] in (["next"], ["previous"])
        and sets
        and values[:1] == [None]
        and not re.search("page|cursor|token|offset", name.lower())
    )
    return ["link", named[0], {"base": ["join", model.origin, ["path"]], "sets": sets}] if is_link else None


def _dropped(listing: Listing, addresses: list[tuple[str, str]]) -> list[str]:
    """Arguments that the application leaves out of its links."""
    kept = {name for _, address in addresses for name, _ in query_pairs(address.partition("?")[2])}
    sent = {name for query, _ in addresses for name, _ in query_pairs(query)}
    return sorted(n for n in sent - kept if n not in listing.roles or listing.roles[n].kind not in PAGING_KINDS)


def _fixed_order(addresses: list[tuple[str, str]]) -> list[str]:
    """The arguments in the order of the links, for applications that have one of their own."""
    order: list[str] = []
    for _, address in sorted(addresses, key=lambda each: -each[1].count("&")):
        names = [name for name, _ in query_pairs(address.partition("?")[2])]
        for at, name in enumerate(names):
            if name not in order:
                order.insert(next((order.index(each) for each in names[at:] if each in order), len(order)), name)
    return order


def _usual_sets(listing: Listing) -> dict[str, str]:
    return {
        _spelled(name): role.kind for name, role in listing.roles.items() if role.kind in ("page", "offset", "cursor")
    }


def _spelled(name: str) -> str:
    head, *rest = name.split(".")
    return head + "".join(f"[{each}]" for each in rest)


def _styles(
    listing: Listing, base: Expr, addresses: list[tuple[Scope, str]], fixed: list[str]
) -> Iterator[dict[str, Any]]:
    sets: dict[str, str] = {}
    every: dict[str, str] = {}
    for scope, address in addresses:
        sent = dict(query_pairs(scope.query))
        for name, value in query_pairs(address.partition("?")[2]):
            dotted = name.replace("[", ".").replace("]", "")
            role = listing.roles.get(dotted)
            kind = role.kind if role else next((k for k, names in _KINDS if folded(last_part(dotted)) in names), None)
            every |= {name: kind} if kind in dict(_KINDS) and kind else {}
            if kind in dict(_KINDS) and (kind != "limit" or sent.get(name) != value):
                sets[name] = kind or ""
                listing.roles.setdefault(dotted, Role(kind, operator="base64 offset:{}" if kind == "cursor" else ""))  # type: ignore[arg-type]
    sets = {name: kind for name, kind in every.items() if name in sets}
    for escape in ("", "none", "plus", "percent"):
        yield {"base": base, "sets": {}, "as-sent": True, "order": "sent"} | ({"escape": escape} if escape else {})
    for own, order, escape, bare, other in itertools.product(
        [sets] if sets == every else [sets, every],
        ("sent", "", "sorted", "paging-first", fixed),
        ("", "plus", "percent", "none"),
        (0, 1),
        (0, 1),
    ):
        options = {"order": order, "escape": escape, "bare-first": bool(bare), "only-other": bool(other)}
        yield {"base": base, "sets": own or _usual_sets(listing)} | {
            name: each for name, each in options.items() if each
        }


def link_header(
    model: Model, link_habits: LinkHabits, op: RecordedOperation, scopes: Sequence[Scope], wanted: Sequence[Any]
) -> Expr | None:
    found = [{rel: url for url, rel in re.findall(r'<([^>]*)>; *rel="?([^",;]+)', each or "")} for each in wanted]
    links = {}
    for relation in dict.fromkeys(name for each in found for name in each):
        if any(each[:4] == relation[:4] for each in _RELATIONS) and all(scope.page for scope in scopes):
            own = [each.get(relation, ABSENT) for each in found]
            links[relation] = page_link(model, link_habits, op, scopes, own, relation)
    joiner = ", " if any(", <" in each for each in wanted if each) else ","
    return ["links", joiner, links] if links and None not in links.values() else None
