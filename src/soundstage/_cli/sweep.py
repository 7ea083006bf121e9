"""`soundstage sweep`: operations tried with bad and edge input, on the live instance and the stand-in."""

from __future__ import annotations

import argparse
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from soundstage._bundle import reading
from soundstage._captures.runs import Run
from soundstage._cli import desk, output, send
from soundstage._cli.live_options import open_live
from soundstage._judge.causes import outcome_lines
from soundstage._judge.probe import ProbeCall
from soundstage._judge.sweeps import sweep
from soundstage._refine import digest
from soundstage._refine.digest import Operation
from soundstage._refine.experiments import Experiment, Step, sweep_bases
from soundstage._refine.scripts import requests_in
from soundstage._rules.world import DraftWorld
from soundstage._wording import counted
from soundstage.errors import SoundstageError

_CALL = re.compile(r"[A-Z]+ /[^\s{]*( .*)?")


def configure(parser: argparse.ArgumentParser) -> None:
    about = "words of an operation's tool, method or path; or a whole call to vary, as `send` takes it"
    parser.add_argument("operations", nargs="+", metavar="WORDS", help=about)
    send.add_experiment_options(parser)
    parser.set_defaults(width=300)


def run(arguments: argparse.Namespace) -> int:
    folder = desk.folder_of(arguments.bundle)
    world, model, runs = desk.world_of(folder, arguments), reading.read_model(folder), reading.read_runs(folder)
    known = digest.operations_of(world, DraftWorld(model), runs)
    wanted = [each for words in arguments.operations for each in _wanted(known, words)]
    with open_live(arguments, folder, model, required=True) as live:
        assert live is not None
        experiment, done = Experiment(world, live, runs, "sweep"), list[Step]()
        experiment.begin(fresh=arguments.fresh)
        for each in wanted:
            label, template, bases = _bases(each, experiment, world, runs, live.run.follows)
            trials = sweep(bases, template, seed=live.calls)
            steps = list(experiment.steps([trial.request for trial in trials]))
            done += steps
            for line in () if arguments.json else _lines(label, [t.label for t in trials], steps, arguments.width):
                output.print_line(line)
        send.finish(done, f"{live.run.name}; {counted(live.calls, 'live call')} so far", arguments)
    return 0


def _wanted(known: Sequence[Operation], words: str) -> Sequence[Operation | str]:
    exact = [each for each in known if words in (each.label, each.tool)]
    if not exact and _CALL.fullmatch(words) and (" " in words.partition(" ")[2] or not digest.chosen(known, words)):
        return digest.chosen(known, words) or [words]
    if not (found := digest.chosen(known, words)):
        raise SoundstageError(f"No recorded operation matches {words!r}.", "See `soundstage digest`, or give a call.")
    return found


def _bases(
    wanted: Operation | str, experiment: Experiment, world: DraftWorld, runs: Sequence[Run], follows: str | None
) -> tuple[str, str | None, list[ProbeCall]]:
    if isinstance(wanted, Operation):
        return wanted.label, wanted.template, sweep_bases(wanted, runs, follows)
    (step,) = experiment.steps(requests_in([wanted], world))
    if step.outcome is None or step.outcome.real.failed:
        why = step.trouble or (step.outcome and digest.cut(step.outcome.real.content, 300))
        raise SoundstageError(f"The call to vary did not succeed: {why}", "Give one that does.")
    return wanted[:100], None, [step.outcome.call]


def _lines(label: str, labels: Sequence[str], steps: Sequence[Step], width: int) -> Iterator[str]:
    """Trials that went the same way are told together."""
    told: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for own, step in zip(labels, steps, strict=True):
        if not (step.outcome and step.outcome.is_clean):
            told[_told(step, width)].append(own)
    agree = len(steps) - sum(map(len, told.values()))
    yield f"== {label}: {agree} of {counted(len(steps), 'trial')} agree" if steps else f"== {label}: no call to vary"
    for lines, own_labels in told.items():
        yield from ("; ".join(own_labels), *lines)


def _told(step: Step, width: int) -> tuple[str, ...]:
    if (outcome := step.outcome) is None:
        return (f"  {step.trouble.partition(' was not sent: ')[2] or step.trouble}",)
    real = f"  real {outcome.real.status} {digest.cut(outcome.real.content, width)}"
    if outcome.follows:
        ours = outcome.words or f"{outcome.ours.status} {digest.cut(outcome.ours.content, 100)}"
        return real, f"  ours {ours}, perhaps only because of an earlier miss"
    own = [line for line in outcome_lines(outcome, most=3)[1:] if not line.startswith("  real ")]
    if outcome.words or outcome.ours.status != outcome.real.status:
        return real, *(line[:120] for line in own)
    return f"  real {outcome.real.status}", *own
