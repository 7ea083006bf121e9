"""`soundstage check` for a bundle that holds an app."""

from __future__ import annotations

import argparse
import dataclasses
import gc
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from soundstage._app.routes import Function
from soundstage._captures.collector import collector_paused
from soundstage._cli import output
from soundstage._judge.causes import cause_lines, outcome_lines
from soundstage._judge.outcomes import Outcome
from soundstage._judge.summary import Hider, miss_of
from soundstage._refine import digest
from soundstage._refine.replaying import FAILING, Replayed, replayed
from soundstage._wording import counted
from soundstage.errors import SoundstageError

_IF_DERIVED = "That is fine if they are derived. A guess must be UNKNOWN."
_WRITES_SHOWN, _NOTES_SHOWN, _WHOLE = 8, 8, 6000


def run(folder: Path, overrides: Mapping[str, Function], arguments: argparse.Namespace) -> int:
    with output.progress("Checking") as advance, collector_paused():
        advance("replaying the recordings")
        result = replayed(folder, overrides)
        gc.freeze()  # The process is about to end, so a search of all that was read for cycles would be wasted.
    if arguments.json:
        output.print_json(_as_json(result))
    for line in () if arguments.json else _lines(result, arguments):
        output.print_line(line)
    return int(not result.is_sound)


def _as_json(result: Replayed) -> dict[str, Any]:
    causes = [
        {"operation": each.operation, "cause": each.shape, "calls": len(each.outcomes), "follow": each.followers}
        | {"run": each.outcomes[0].run, "first": miss_of(each.outcomes[0], Hider())}
        for each in result.causes
    ]
    return {
        "status": "sound" if result.is_sound else "broken",
        "name": result.world.name,
        "calls": len(result.outcomes),
        "counts": result.counts,
        "causes": causes,
        "findings": [dataclasses.asdict(each) for each in result.findings],
    }


def _lines(result: Replayed, arguments: argparse.Namespace) -> Iterator[str]:
    if arguments.show:
        yield from _one_call(result.outcomes, arguments.show)
        return
    chosen = dataclasses.replace(result, outcomes=[each for each in result.outcomes if _fits(each, arguments.only)])
    yield from cause_lines(chosen.causes, arguments.most)
    notes = [each for each in result.findings if each.kind not in (*FAILING, "unrecorded-value")]
    yield from (f"Fault, {each.place}: {each.message}" for each in result.findings if each.kind in FAILING)
    yield from (f"Note, {each.place}: {each.message}" for each in notes[:_NOTES_SHOWN])
    if notes[_NOTES_SHOWN:]:
        yield f"... and {counted(len(notes) - _NOTES_SHOWN, 'more note')}, which --json lists."
    if derived := [each.place for each in result.findings if each.kind == "unrecorded-value"]:
        yield f"Note: no recording holds some starting values of {', '.join(derived)}; --json lists them. {_IF_DERIVED}"
    counts = result.counts
    rest = ", ".join(f"{counts[name]:,} {name}" for name in ("near", "refused", "wrong"))
    later = f", and {counts['follows']:,} that only follow from an earlier miss" if counts["follows"] else ""
    calls = counted(len(result.outcomes), "recorded call")
    yield f"{result.world.name} reproduces {counts['agree']:,} of {calls}: {rest}{later}."


def _fits(outcome: Outcome, words: str | None) -> bool:
    if not words:
        return True
    about = f"{outcome.operation} {outcome.run} {outcome.call.request.method} {outcome.call.target}".lower()
    return all(word in about for word in words.lower().split())


def _one_call(outcomes: Sequence[Outcome], place: str) -> Iterator[str]:
    at = next((at for at, each in enumerate(outcomes) if f"{each.run}#{each.ordinal}" == place), None)
    if at is None:
        raise SoundstageError(
            f"There is no recorded call {place!r}.", "Name one as check does, such as recording-1#12."
        )
    outcome = outcomes[at]
    writes = [each for each in outcomes[:at] if each.run == outcome.run and each.call.writes]
    for each in writes[-_WRITES_SHOWN:]:
        yield " ->".join(digest.call_lines(f"before: #{each.ordinal}", each.call, 160))
    yield from digest.call_lines(place, outcome.call, _WHOLE)
    ours = outcome.words or digest.answer_line(outcome.ours.status, outcome.ours.headers, outcome.ours.content, _WHOLE)
    yield f"ours ({outcome.verdict}): {ours}"
    if not outcome.words and outcome.ours.status == outcome.real.status:
        yield from outcome_lines(outcome, most=30)[1:]
