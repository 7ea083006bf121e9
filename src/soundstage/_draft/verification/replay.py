"""Running a recorded call through the interpreter, and comparing the answer with the application's."""

from __future__ import annotations

from typing import Any, Literal

from soundstage._draft.failures import report_failure
from soundstage._draft.history.timeline import Timeline
from soundstage._draft.recording.operations import RecordedCall, RecordedOperation
from soundstage._draft.schema.facts import Facts
from soundstage._rules.handler import MODEL_FAULTS
from soundstage._rules.interpreter import run
from soundstage._rules.rows import Store
from soundstage._rules.scope import Scope
from soundstage._runtime.refusals import RefusalError
from soundstage._values import UNKNOWN, is_number, leaves, same, text
from soundstage._wire import clocks, tokens
from soundstage._wire.conventions import TIMINGS
from soundstage._wire.selections import without_aliases
from soundstage._wire.words import last_part, words

Verdict = Literal["agree", "near", "refused", "wrong"]


class Replayer:
    def __init__(self, facts: Facts, timeline: Timeline) -> None:
        self._timeline = timeline
        self._reported: set[RecordedOperation] = set()
        self._volatile = {last_part(name.partition("@")[0]) for _, name in facts.volatile}

    def verdict(self, store: Store, seen: RecordedCall) -> Verdict:
        """The store is left as the call leaves it."""
        scope = Scope(
            store,
            path=seen.path,
            query=seen.query,
            now=seen.now,
            oracle=lambda *place: self._generated(store, seen, *place),
        )
        mark = store.mark()
        try:
            outcome = run(scope, store, seen.op.operation, seen.tree, seen.call.selection)
        except (RefusalError, *MODEL_FAULTS) as error:
            if not isinstance(error, RefusalError) and seen.op not in self._reported:
                self._reported.add(seen.op)
                report_failure(f"record {seen.ordinal}, so such calls of {seen.op.operation.name} are refused", error)
            store.roll_back(mark)
            return "refused"
        if seen.call.selection and isinstance(outcome.body, dict) and "data" in outcome.body:
            outcome.body["data"] = without_aliases(outcome.body["data"], seen.call.selection)
        if outcome.status != seen.status:
            return "wrong"
        totals = sum(outcome.headers.get(name) != value for name, value in seen.headers.items() if "total" in name)
        if not totals and outcome.body == seen.body:
            return "agree"
        misses = self._misses(seen.body, outcome.body, "", seen) + 100 * totals
        return "agree" if not misses else "near" if 20 * misses <= sum(1 for _ in leaves(seen.body)) else "wrong"

    def _generated(self, store: Store, seen: RecordedCall, type_name: str, key: str, field: str) -> Any:
        if not key:
            made = [*(step.target for step in seen.steps if step.kind == "create"), *seen.spawned]
            key = next((each[1] for each in made if each and each[0] == type_name and store.row(*each) is None), "")
        if self._timeline.is_born((type_name, key), seen.at) or field in self._timeline.changes.get(seen.at, {}).get(
            (type_name, key), ()
        ):
            return self._timeline.value((type_name, key), field, seen.at)
        return self._timeline.observed(seen, (type_name, key), field) if key else UNKNOWN

    def _misses(self, real: Any, own: Any, name: str, seen: RecordedCall) -> int:
        if (
            name in self._volatile
            or same(real, own)
            or (is_number(real) and (TIMINGS - {"time", "duration"}) & set(words(name)))
        ):
            return 0
        if isinstance(real, dict) and isinstance(own, dict):
            return sum(
                self._misses(real.get(each, UNKNOWN), own.get(each, UNKNOWN), each, seen) for each in {**real, **own}
            )
        if isinstance(real, list) and isinstance(own, list) and len(real) == len(own):
            return sum(self._misses(a, b, name, seen) for a, b in zip(real, own, strict=True))
        if isinstance(real, dict | list) and real:
            return 10_000
        moments = clocks.read(real), clocks.read(own)
        if moments[0] and moments[1]:
            return int(abs(moments[0][0] - moments[1][0]) > 60)
        is_made_up = (
            type(real) is type(own) is str
            and tokens.looks_random(real)
            and (seen.op.writes or not seen.ok or "id" not in name.lower())
        )
        return int(not is_made_up and not ("cursor" in name.lower() and bool(text(own))))
