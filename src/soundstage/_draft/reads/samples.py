"""A recorded list call, with the entities that it could have shown."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from soundstage._draft.history.timeline import Timeline
from soundstage._draft.recording.operations import RecordedCall, RecordedOperation
from soundstage._draft.recording.totals import stated_total
from soundstage._rules.criteria import criteria_of
from soundstage._rules.interpreter import claimed_by
from soundstage._rules.listing import candidates
from soundstage._rules.model import Listing
from soundstage._rules.paths import resolve
from soundstage._rules.predicates import passes, tests_in
from soundstage._rules.scope import Entity, Scope
from soundstage._values import UNKNOWN, Predicate, text
from soundstage._wire import conventions
from soundstage._wire.arguments import BODY, unclaimed
from soundstage._wire.filters import UnreadableFilterError, read_filter
from soundstage._wire.operators import connective_named
from soundstage._wire.words import folded, last_part


@dataclass(eq=False)
class Sample:
    seen: RecordedCall
    scope: Scope
    shown: list[Entity]
    pool: list[Entity]
    # The arguments that may be about the list.
    arguments: dict[str, Any]
    # How many matched, where the answer says so, and whether it showed them all.
    total: int | None
    is_whole: bool = False
    # The tests that its arguments are known to stand for.
    tests: dict[str, Predicate] = field(default_factory=dict)
    _passing: dict[str, list[Entity]] = field(default_factory=dict)

    def is_sound(self, test: Predicate) -> bool:
        verdicts = [passes(self.scope.rows, each, test) for each in self.shown]
        return False not in verdicts and (not verdicts or any(each is not UNKNOWN for each in verdicts))

    def unshown(self, without: str = "") -> list[Entity]:
        """Those that pass the known tests, and were not shown."""
        tests = ["and", *(test for name, test in self.tests.items() if name != without)]
        if (key := repr(tests)) not in self._passing:
            shown = {each.key for each in self.shown}
            rest = (each for each in self.pool if each.key not in shown)
            self._passing[key] = [each for each in rest if passes(self.scope.rows, each, tests) is True]
        return self._passing[key]

    def surplus(self, test: Predicate | None = None, without: str = "") -> int:
        """How many more would match than did."""
        if not self.is_whole and self.total is None:
            return 0
        rest = self.unshown(without)
        count = len(rest) if test is None else sum(passes(self.scope.rows, each, test) is not False for each in rest)
        return count if self.is_whole or self.total is None else max(len(self.shown) + count - self.total, 0)


def samples_of(op: RecordedOperation, listing: Listing, timeline: Timeline) -> list[Sample]:
    samples, claimed = [], claimed_by(op.operation)
    calls = list(
        {
            (text(seen.tree), id(timeline.at(seen.at))): seen
            for seen in op.examples
            if op.counting not in seen.arguments and not seen.is_anonymous
        }.values()
    )
    arrays = {name for name, kind in timeline.moments[0].model.types[listing.type].fields.items() if kind == "array"}
    for seen in calls[:60] + calls[60:][-30:]:
        scope = timeline.scope(seen, after=True)
        scope.fill_gaps = True
        parent = listing.source[0] if listing.source else listing.within[1] if listing.within else None
        if (
            parent is not None
            and parent not in scope.found
            and not any(each.wildcard in seen.spellings for each in op.operation.locate)
        ):
            continue
        shown = [entity for each in seen.shown if (entity := timeline.entity(each, seen.at))]
        own = ["and", *criteria_of(scope, Listing(listing.type, within=listing.within)).tests]
        pool = [
            each
            for each in candidates(scope, listing)
            if passes(scope.rows, each, own) is True and each[:2] not in timeline.unshown
        ]
        arguments = {} if op.writes else _arguments(seen, claimed, _unread(op, scope, listing.type), arrays)
        samples.append(Sample(seen, scope, shown, pool, arguments, stated_total(seen)))
    return samples


def _unread(op: RecordedOperation, scope: Scope, type_name: str) -> set[str]:
    """Objects whose members are arguments of their own, such as `q[title_cont]`, and no filter to read whole."""
    if (op, "unread") not in scope.rows.memo:
        verdicts: Counter[str] = Counter()
        for seen in op.examples[:60]:
            for name, value in seen.arguments.items():
                if isinstance(value, dict) and value and folded(last_part(name)) in conventions.EXPRESSION:
                    verdicts[name] += -1 if _is_readable(scope, type_name, name, value) else 2
        scope.rows.memo[op, "unread"] = {name for name, count in verdicts.items() if count > 0}
    return set(scope.rows.memo[op, "unread"])


def _is_readable(scope: Scope, type_name: str, name: str, value: Any) -> bool:
    try:
        fields = [test[1] for test in tests_in(read_filter(value, last_part(name)))]
    except UnreadableFilterError:
        return False
    is_compound = any(connective_named(each) or isinstance(value[each], dict | list) for each in value)
    return is_compound or all(resolve(scope.rows, type_name, each) for each in fields)


def _arguments(seen: RecordedCall, claimed: set[str], unread: set[str], arrays: set[str]) -> dict[str, Any]:
    structured = conventions.SORT | conventions.EXPRESSION
    whole = [n for n, v in seen.arguments.items() if isinstance(v, dict | list) and folded(last_part(n)) in structured]
    whole = [name for name in whole if folded(last_part(name)) != "search"]
    whole += [
        n for n, v in seen.arguments.items() if isinstance(v, list) and v and isinstance(v[0], dict) and n in arrays
    ]
    whole += [n for n, v in seen.tree.items() if (seen.call.is_positional or n == BODY) and isinstance(v, list)]
    whole = [name for name in whole if not _holds_options(seen.arguments[name]) and name not in unread]
    whole = [name for name in whole if not any(name.startswith(other + ".") for other in whole)]
    found = {name: seen.arguments[name] for name in whole if name not in claimed}
    return found | dict(unclaimed(seen.tree, claimed | {*whole, "@accept"}))


def _holds_options(value: Any) -> bool:
    """As LoopBack's `filter` holds `where`, `order` and `limit`."""
    options = {"where", "limit", "filter", "ordering", "skip", "page", "pagesize", "ordercolumn"}
    return isinstance(value, dict) and any(folded(name) in options for name in value)
