"""`soundstage.load` and `Stage`: a model that is ready to run. Opening a bundle imports no learner."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from soundstage._bundle import apps, layout, reading, trust
from soundstage._files import is_private
from soundstage._rules.model import Model
from soundstage._rules.rows import Rows
from soundstage._rules.world import DraftWorld
from soundstage._runtime.episode import Episode
from soundstage._runtime.messages import Tool
from soundstage._runtime.tools import tool_of
from soundstage._wording import counted
from soundstage.errors import SoundstageError

if TYPE_CHECKING:
    from soundstage._app.program import Program
    from soundstage._app.world import AppWorld
    from soundstage._captures.exchange import Exchange
    from soundstage._captures.runs import Run
    from soundstage._tasks.task import Task

_Path = str | os.PathLike[str]
_Source = _Path | Mapping[str, Any]
_Overrides = _Path | Mapping[str, Callable[..., Any]] | None


def load(
    path: _Source,
    *,
    also: Sequence[_Source] = (),
    origins: Sequence[str] = (),
    fill_gaps: bool = False,
    replay_only: bool = False,
    overrides: _Overrides = None,
    scrub: bool = True,
    trust_code: bool = False,
) -> Stage:
    """Open a bundle, or learn from a capture or its Evidence.

    `also` adds later recordings to a capture, and `origins` chooses or joins its hosts. With `fill_gaps`, some calls
    that would be refused get a plausible answer, marked as estimated. With `replay_only` there is no state, and
    answers come from the recording. `overrides` maps tool names to functions that answer for them, or names a Python
    file of such functions. Without `scrub`, a capture's credentials are served as they were recorded. `trust_code`
    lets a bundle's own Python run.
    """
    also = [also] if isinstance(also, str | os.PathLike | Mapping) else also
    origins = [origins] if isinstance(origins, str) else origins
    modes: dict[str, Any] = {"fill_gaps": fill_gaps, "replay_only": replay_only, "overrides": overrides}
    if isinstance(path, Mapping) or not reading.is_bundle(path):
        from soundstage._bundle.inputs import learn_from

        model, recordings = learn_from([path, *also], origins, scrub=scrub)
        modes |= {"_read_runs": functools.partial(runs_of, recordings), "_holds_secrets": not scrub}
    elif also or origins:
        raise SoundstageError(
            "A bundle has already been learned, so no recording or origin can be added to it.",
            "Give --also and --origin to `soundstage build`, with the capture.",
        )
    else:
        model, recordings = reading.read_model(path), reading.read_recordings(path) if replay_only else []
        folder = reading.environment_folder(path).absolute()
        modes["_read_runs"] = functools.partial(reading.read_runs, folder)
        modes["_holds_secrets"] = is_private(folder / layout.recording_name(0))
        if not replay_only and apps.files_of(folder):
            trust.require_trust(folder, trust_code=trust_code)
            modes["_program"] = apps.read_program(folder)
    return Stage(model, **modes, _recordings=recordings)


class Stage:
    """The stand-in for one application. It never changes, so threads may share it; its episodes hold the state."""

    def __init__(
        self,
        model: Model,
        *,
        fill_gaps: bool = False,
        replay_only: bool = False,
        overrides: _Overrides = None,
        _recordings: Sequence[Sequence[Exchange]] = (),
        _program: Program | None = None,
        _read_runs: Callable[[], Sequence[Run]] = tuple,
        _holds_secrets: bool = False,
    ) -> None:
        if replay_only and (fill_gaps or overrides):
            raise SoundstageError(
                "Replaying alone has no state, so it can neither fill gaps nor run overrides.", "Choose one mode."
            )
        self._model, self._read_runs = model, _read_runs
        if _program is None and overrides is None:
            self._world = DraftWorld(model, fill_gaps=fill_gaps)
        else:
            from soundstage._api.overriding import checked_overrides
            from soundstage._app.opening import opened

            self._world = opened(model, _program, checked_overrides(overrides or {}), fill_gaps, _read_runs)
        if replay_only:
            from soundstage._api.replaying import Replay

            self._world.replay = Replay(model, _recordings)
        self._world.holds_secrets = _holds_secrets
        self._world.vary = _varied_draft if _program is None else _varied_app

    def __repr__(self) -> str:
        return f"<Stage {self.name}: {counted(len(self.tools), 'tool')}, recorded from {self.origin}>"

    @property
    def name(self) -> str:
        return self._model.name

    @property
    def origin(self) -> str:
        """Where the application was recorded."""
        return self._model.origin

    @property
    def model_id(self) -> str:
        """What states, snapshots and tasks name as their model."""
        return self._world.model_id

    @property
    def callers(self) -> list[str]:
        """Who made the recorded calls. Tools are called as the first."""
        return [caller.name for caller in self._world.callers] or ["caller-1"]

    @functools.cached_property
    def tools(self) -> list[Tool]:
        return [tool_of(endpoint) for endpoint in self._world.endpoints.values() if endpoint.is_tool]

    def episode(
        self, seed: int = 0, *, base_url: str | None = None, vary: bool = False, caller: str | None = None
    ) -> Episode:
        """A fresh episode, whose links point at `base_url`. With `vary`, the seed varies its starting state.

        Requests that carry no credential count as those of `caller`, who is one of `callers`.
        """
        if type(seed) is not int:
            raise SoundstageError(f"The seed {seed!r} is not a whole number.", "Give one, such as 0.")
        start = self._world.varied(seed) if vary else None
        if caller is not None and caller not in self.callers:
            raise SoundstageError(f"No caller {caller!r} was recorded.", f"Choose one of: {', '.join(self.callers)}.")
        episode = Episode(self._world, seed, base_url and base_url.rstrip("/"), start)
        episode.caller = caller
        return episode

    def tasks(
        self,
        count: int = 50,
        seed: int = 0,
        *,
        kinds: Sequence[str] | None = None,
        split: str | None = None,
        vary: bool = False,
        split_families: bool = False,
    ) -> list[Task]:
        """Proved tasks, from the app's families and the generator. Too few, or a family that fails, gives a warning.

        With `split_families`, the splits share no family either.
        """
        from soundstage._tasks.api import generate

        return generate(self, count, seed, kinds=kinds, split=split, vary=vary, split_families=split_families)

    def load_tasks(self, path: _Path) -> list[Task]:
        """The tasks in a JSONL file that was written for this model."""
        from soundstage._tasks import api

        return api.load(self, path)


def runs_of(recordings: Sequence[Sequence[Exchange]]) -> list[Run]:
    """Each recording follows the one before."""
    from soundstage._captures.runs import Run

    names = [None, *(f"recording-{number}" for number in range(1, len(recordings) + 1))]
    return [Run(str(names[at + 1]), "recording", each, names[at]) for at, each in enumerate(recordings)]


def _varied_app(world: AppWorld, seed: int) -> Rows:
    from soundstage._tasks.variation import varied_start

    return varied_start(world, seed)


def _varied_draft(world: DraftWorld, seed: int) -> Rows:
    from soundstage._generation.variation import varied_start

    return varied_start(world, seed)
