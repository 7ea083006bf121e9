"""`check` for a bundle with an app: compute its start, replay every recorded call, and audit its code."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from soundstage._app import audit, lint, opening, start, tools
from soundstage._app.lint import Finding
from soundstage._app.routes import Function
from soundstage._app.world import AppWorld
from soundstage._bundle import agentenv, apps, reading, verified
from soundstage._captures.runs import Run, replayable
from soundstage._judge.causes import Cause, causes_of
from soundstage._judge.outcomes import VERDICTS, Outcome
from soundstage._judge.replay import replay

# These break the promise that episodes are isolated and repeatable, or that a tool's schema is true.
FAILING = ("clock", "randomness", "module-state", "schema")


@dataclass(frozen=True, slots=True)
class Replayed:
    world: AppWorld
    outcomes: list[Outcome]
    findings: list[Finding]

    @property
    def counts(self) -> dict[str, int]:
        """A miss that only follows from an earlier write's is counted apart, under "follows"."""
        counted = Counter("follows" if each.follows else each.verdict for each in self.outcomes)
        return {name: counted[name] for name in (*VERDICTS, "follows")}

    @property
    def causes(self) -> list[Cause]:
        """Those that agents met in rollouts come first."""
        return sorted(causes_of(self.outcomes), key=lambda cause: not any(map(_is_from_use, cause.outcomes)))

    @property
    def is_sound(self) -> bool:
        """Refusing is no fault."""
        counts = self.counts
        return not (counts["wrong"] or counts["near"] or any(each.kind in FAILING for each in self.findings))


def replayed(folder: Path, overrides: Mapping[str, Function] | None = None) -> Replayed:
    """Runs the app: the caller has seen to trust. Stores the starting state and the schemas."""
    program, runs = apps.read_program(folder, afresh=True), reading.read_runs(folder)
    world = opening.declared(reading.read_model(folder), program)
    before = audit.module_state(world)
    samples = tools.samples_of(world, runs)
    program.start, program.tools = start.computed_start(world, runs), tools.inferred_tools(world, samples)
    opening.begin(world, program)
    apps.save_computed(folder, program)
    verified.update_readme(folder, world.model_id)
    agentenv.update_smoke_read(folder, world)
    world.override(overrides or {})
    outcomes = replay(world, replayable(runs))
    findings = [*audit.changed_module_state(world, before), *audit.unfit_schemas(world, samples), *_static(world, runs)]
    return Replayed(world, outcomes, sorted(findings, key=lambda each: each.kind not in FAILING))


def _static(world: AppWorld, runs: Sequence[Run]) -> list[Finding]:
    assert world.program is not None and world.package is not None
    shown = [name for name, table in world.tables.items() if not table.is_hidden]
    keys = {part for table in shown for key, _ in world.start.items(table) for part in key.split("/")}
    in_code = lint.findings_in_code(world.program, keys, world.package.globals_by_file())
    return [*in_code, *audit.unrecorded_values(world, runs)]


def _is_from_use(outcome: Outcome) -> bool:
    return outcome.run.endswith("rollout")
