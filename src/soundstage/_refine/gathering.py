"""What `refine` learns from the live instance before an author begins."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from soundstage._bundle import layout, reading
from soundstage._captures.exchange import Exchange
from soundstage._files import write_whole
from soundstage._judge.probe import Answer, ProbeCall
from soundstage._judge.shrinking import script_of
from soundstage._live.descriptions import descriptions
from soundstage._live.errors import BudgetSpentError, ForbiddenCallError
from soundstage._live.guards.names import is_sign_in
from soundstage._live.instance import LiveInstance
from soundstage._live.refusal_log import Rollout
from soundstage._live.survey import Survey, survey
from soundstage._pages import gaps
from soundstage._pages.addresses import OTHER_ORIGINS
from soundstage._pages.site import is_file_path
from soundstage._refine import described
from soundstage._refine.experiments import Experiment
from soundstage._rules.model import Model
from soundstage._runtime.episode import Episode
from soundstage._runtime.messages import Request
from soundstage._runtime.world import World
from soundstage._wording import counted
from soundstage.errors import SoundstageError

_Say = Callable[[str], None]
# Each may cost a reset.
_MOST_ROLLOUTS = 20
_VARYING_SHARE = 0.2


def survey_once(folder: Path, model: Model, live: LiveInstance, say: _Say, *, again: bool) -> None:
    runs = reading.read_runs(folder)
    if again or live.unfinished_survey or all(run.kind != "survey" for run in runs):
        say(f"Surveying {live.origin}...")
        result = survey(live, model, runs)
        same = " It begins as the recording did." if result.starts_as_recorded else ""
        say(f"Read the starting state in {counted(result.calls, 'call')}.{same}")
        for warning in result.warnings():
            say(f"Warning: {warning}")
        if any(run.name == result.run and run.follows is None for run in reading.read_runs(folder)):
            _choose_start(folder, result, say)


def _choose_start(folder: Path, result: Survey, say: _Say) -> None:
    """After a reset, a few reads that differ are taken for the application's own doing."""
    mark = folder / layout.SURVEY_IS_START
    if len(result.changed) > (result.checked * _VARYING_SHARE if result.was_reset else 0):
        write_whole(mark, b"")
        say("The recording still shows how calls are made, but it is not replayed, and gives no starting state.")
    else:
        mark.unlink(missing_ok=True)


def fetch_assets(folder: Path, origin: str, live: LiveInstance, say: _Say, refused: Sequence[Rollout] = ()) -> None:
    """The files that the pages refer to, and those that browsers were `refused`. `origin` is the recorded one."""
    requests = (rollout.requests[at] for rollout in refused for at in rollout.refused)
    wanted = [each.target for each in requests if _is_file(folder, each)]
    asked, added = set[str](), 0
    try:
        while targets := [each for each in gaps.missing_assets(folder, origin, wanted) if each not in asked]:
            asked.update(targets)
            fetched: list[Exchange] = []
            try:
                for path, _, query in (target.partition("?") for target in targets):
                    with contextlib.suppress(ForbiddenCallError):  # The count below tells of these.
                        fetched += filter(None, [live.fetch(Request("GET", path, query, {"accept": "*/*"}))])
            finally:
                added += gaps.add_assets(folder, fetched)
    except BudgetSpentError:
        say("Warning: The budget ran out before all files were fetched. Raise it with --budget N, and it goes on.")
    if added:
        say(f"Fetched {counted(added, 'file')} that the pages refer to.")
    if left := [each for each in gaps.missing_assets(folder, origin, wanted) if each in asked and live.calls_left]:
        remedy = "If a guard took one for an action, --read PATTERN allows it."
        say(f"Warning: {counted(len(left), 'file')} could not be fetched, such as {left[0]}. {remedy}")


def _is_file(folder: Path, request: Request) -> bool:
    """Whether it is for the bundle's pages to answer, and not for its app."""
    return gaps.has_pages(folder) and request.method in ("GET", "HEAD") and is_file_path(request.path)


def describe(folder: Path, model: Model, live: LiveInstance | None, files: Sequence[str], say: _Say) -> None:
    if files or not described.files_in(folder):
        found = descriptions(live, model, reading.read_runs(folder), files)
        described.keep(folder, found, is_scrubbed=not files)
        for each in found:
            unrecorded = counted(len(each.unrecorded), "operation")
            say(f"{each.description.source} describes {unrecorded} that nobody recorded; `digest` lists them.")


def run_rollouts(folder: Path, world: World, live: LiveInstance, rollouts: Sequence[Rollout], say: _Say) -> None:
    """One rollout for each kind of refusal, the commonest kinds first. `check` puts their misses first."""
    kinds: dict[frozenset[str], list[Rollout]] = {}
    for rollout in (
        each for each in (_calls_of(folder, each) for each in rollouts) if each.from_start and each.refused
    ):
        kind = frozenset(re.sub(r"[\w-]*\d[\w-]*", "", words) for words in rollout.refused.values())
        kinds.setdefault(kind, []).append(rollout)
    chosen = [min(own, key=lambda each: len(each.requests)) for own in sorted(kinds.values(), key=len, reverse=True)]
    if not chosen:
        say("No logged rollout that began in the starting state has a refused call to repeat.")
        return
    experiment, unsent = Experiment(world, live, reading.read_runs(folder), "rollout"), 0
    for rollout in chosen[:_MOST_ROLLOUTS]:
        experiment.begin(fresh=True)
        unsent += sum(step.outcome is None for step in experiment.steps(script_of(_played(world, rollout))))
    logged = counted(len(rollouts), "logged rollout")
    ran = f"Ran {len(chosen[:_MOST_ROLLOUTS])} of {logged}, one for each kind of refusal."
    say(ran + (f" {counted(unsent, 'call')} could not be sent within the limits." if unsent else ""))


def _calls_of(folder: Path, rollout: Rollout) -> Rollout:
    """Without what a browser asked of other origins, and the files that `fetch_assets` gets."""
    own = [
        (at, each)
        for at, each in enumerate(rollout.requests)
        if not (each.path.startswith(OTHER_ORIGINS) or _is_file(folder, each))
        # The instance is signed in already, and would turn away the form token that the stand-in's page held.
        and (at in rollout.refused or not is_sign_in(each.method, each.path, each.body))
    ]
    refused = {now: rollout.refused[at] for now, (at, _) in enumerate(own) if at in rollout.refused}
    return replace(rollout, requests=[each for _, each in own], refused=refused)


def _played(world: World, rollout: Rollout) -> list[ProbeCall]:
    """The stand-in's answers show which of a request's values it generated, and the instance has others for those."""
    episode, calls = Episode(world, rollout.seed), []
    for ordinal, request in enumerate(rollout.requests[: max(rollout.refused, default=0) + 10]):
        try:
            answer = Answer.of(episode.send(request))
        except SoundstageError as error:
            answer = Answer(500, {}, error.message.encode())
        calls.append(ProbeCall(ordinal, request, answer))
    return calls
