"""Running a recorded call through the interpreter, and asking the judge about the answer."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from soundstage._draft.failures import report_failure
from soundstage._draft.history.timeline import START, Timeline
from soundstage._draft.recording.operations import RecordedCall, RecordedOperation
from soundstage._draft.schema.facts import Facts
from soundstage._json import dump_json
from soundstage._judge.guess import pieces_of
from soundstage._judge.outcomes import Verdict
from soundstage._judge.probe import Answer
from soundstage._judge.varying import Varying
from soundstage._judge.verdicts import verdict_of
from soundstage._rules.handler import MODEL_FAULTS
from soundstage._rules.interpreter import run
from soundstage._rules.rows import Store
from soundstage._rules.scope import Scope
from soundstage._runtime.endpoints import Outcome
from soundstage._runtime.refusals import RefusalError
from soundstage._values import ABSENT, UNKNOWN, is_number, leaves, text
from soundstage._wire.conventions import TIMINGS
from soundstage._wire.selections import without_aliases
from soundstage._wire.words import last_part, words


class Replayer:
    def __init__(self, facts: Facts, timeline: Timeline) -> None:
        self._timeline = timeline
        self._reported: set[RecordedOperation] = set()
        self._varying = Varying()
        self._varying.timings = {last_part(name.partition("@")[0]) for _, name in facts.volatile}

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
        real, ours = _answer(seen), _answer(outcome)
        if (real.status, real.totals, real.content) == (ours.status, ours.totals, ours.content):
            return "agree"
        self._varying.timings |= _timings_in(seen.body)
        return verdict_of(real, ours, lambda: self._given, seen.now, self._varying)[0]

    @cached_property
    def _given(self) -> set[str]:
        """The values that are owed exactly, however random they look: those of the starting state."""
        tables = self._timeline.at(START).tables.values()
        return pieces_of("\n".join({text(value) for rows in tables for _, value in leaves(rows)}))

    def _generated(self, store: Store, seen: RecordedCall, type_name: str, key: str, field: str) -> Any:
        if not key:
            made = [*(step.target for step in seen.steps if step.kind == "create"), *seen.spawned]
            key = next((each[1] for each in made if each and each[0] == type_name and store.row(*each) is None), "")
        if self._timeline.is_born((type_name, key), seen.at) or field in self._timeline.changes.get(seen.at, {}).get(
            (type_name, key), ()
        ):
            return self._timeline.value((type_name, key), field, seen.at)
        return self._timeline.observed(seen, (type_name, key), field) if key else UNKNOWN


def _answer(given: RecordedCall | Outcome) -> Answer:
    body = given.body
    return Answer(
        given.status, given.headers, b"" if body is ABSENT else body if type(body) is bytes else dump_json(body)
    )


def _timings_in(body: Any) -> set[str]:
    """The names that say how long the call took. They were learned as constants."""
    names = {str(path[-1]) for path, value in leaves(body) if path and is_number(value)}
    return {name for name in names if (TIMINGS - {"time", "duration"}) & set(words(name))}
