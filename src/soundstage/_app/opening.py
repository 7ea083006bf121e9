"""From a program to a world that runs it."""

from __future__ import annotations

import copyreg
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from soundstage._app.app import App
from soundstage._app.loading import Package
from soundstage._app.program import Program
from soundstage._app.routes import Function
from soundstage._app.world import AppWorld
from soundstage._captures.runs import Run
from soundstage._rules.model import Model
from soundstage.errors import SoundstageError


def opened(
    model: Model,
    program: Program | None,
    overrides: Mapping[str, Function] | None = None,
    fill_gaps: bool = False,
    read_runs: Callable[[], Sequence[Run]] = tuple,
) -> AppWorld:
    """A program that lacks its start gets that and its tools from the runs. With none, the draft is kept whole."""
    if program is None:
        world = AppWorld(model, App(draft=True), fill_gaps=fill_gaps)
    else:
        world = declared(model, program, fill_gaps=fill_gaps)
        if program.start is None:
            compute(world, program, read_runs())
        begin(world, program)
    world.overrides = dict(overrides or {})
    world.override(world.overrides)
    world.overridden = frozenset(world.overrides)
    return world


def declared(model: Model, program: Program, *, fill_gaps: bool = False) -> AppWorld:
    """Runs the modules. The world has no starting state of the app's until `begin`."""
    package = Package(program)
    world = AppWorld(model, package.app(), program, fill_gaps=fill_gaps)
    world.package = package
    return world


def compute(world: AppWorld, program: Program, runs: Sequence[Run]) -> None:
    from soundstage._app import start, tools  # Serving an app that was checked needs neither.

    program.start = start.computed_start(world, runs)
    program.tools = tools.inferred_tools(world, tools.samples_of(world, runs))


def begin(world: AppWorld, program: Program) -> None:
    assert program.start is not None
    if unknown := [name for name in program.start.entities if name not in world.tables]:
        message = f"The stored starting state has the table {unknown[0]!r}, which the app does not declare."
        raise SoundstageError(message, "Run `soundstage check` to compute it again.")
    world.begin_with(program.start)
    world.describe_with(program.tools)


def _reduced(world: AppWorld) -> Any:
    """Another process runs the modules for itself."""
    arguments = world.whole_model, world.program, world.overrides, world.fill_gaps
    return opened, arguments, {"start": world.start, "vary": world.vary}


copyreg.pickle(AppWorld, _reduced)
