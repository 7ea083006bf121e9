"""`soundstage verify`."""

from __future__ import annotations

import argparse
from typing import Any

from soundstage._api.stage import load
from soundstage._api.verifying import CALLS, verify
from soundstage._bundle import reading, verified
from soundstage._cli.live_options import add_live_options, open_live
from soundstage._cli.output import print_json, print_line, print_table, progress
from soundstage._cli.thresholds import add_thresholds, exit_status
from soundstage._cli.verify_tasks import run_tasks
from soundstage._judge.outcomes import VERDICTS
from soundstage._refine.digest import sent_briefly
from soundstage._wording import counted
from soundstage.errors import SoundstageError

_FIGURES = ("Calls", "Agree", "Near", "Refused", "Wrong")
_MISMATCHES_SHOWN, _BODY_SHOWN, _MOST_CALLS = 10, 400, 5000


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bundle", metavar="BUNDLE", help="a folder that `soundstage build` wrote")
    add("--calls", type=_size, default=CALLS, metavar="N", help=f"draw about N ordinary calls (default: {CALLS})")
    add("--seed", type=int, metavar="N", help="draw the calls of an earlier run again (default: a fresh seed)")
    add("--explain", action="store_true", help="list every shrunk mismatch")
    add("--tasks", action="store_true", help="try the bundle's tasks instead: mark the true ones, set the others aside")
    add("--sample", type=_count, metavar="N", help="with --tasks: try only N of them, drawn at random")
    add("--trust-code", action="store_true", help="run the bundle's Python")
    add_thresholds(parser)
    add_live_options(parser)


def run(arguments: argparse.Namespace) -> int:
    folder = reading.environment_folder(arguments.bundle)
    if arguments.sample and not arguments.tasks:
        raise SoundstageError("--sample draws tasks.", "Add --tasks, or use --calls.")
    stage = load(folder, trust_code=arguments.trust_code)
    if arguments.tasks:
        return run_tasks(arguments, stage, folder)
    with (
        open_live(arguments, folder, stage._model, required=True) as live,
        progress("Verifying", logged=True) as advance,
    ):
        assert live is not None
        runs = reading.read_runs(folder)
        result = verify(stage._world, live, runs, seed=arguments.seed, calls=arguments.calls, tell=advance)
    verified.write_verified(folder, result)
    if arguments.json:
        print_json(result)
    else:
        _print_operations(result)
        for line in mismatch_lines(result["mismatches"], None if arguments.explain else _MISMATCHES_SHOWN):
            print_line(line)
        _print_totals(result)
    return exit_status(result, arguments)


def mismatch_lines(mismatches: list[dict[str, Any]], most: int | None) -> list[str]:
    lines = []
    for each in mismatches[:most]:
        verdict = "with a wrong header" if each["verdict"] == "agree" else each["verdict"]
        doubt = "; these calls alone did not show it again" if each["confirmed"] is False else ""
        calls = counted(each["count"], f"{each['kind']} call")
        lines += ["", f"{each['operation']}: {calls} {verdict}, first at {each['run']}#{each['ordinal']}{doubt}"]
        for step in each["script"]:
            body = sent_briefly(step.get("body", "").encode(errors="replace"), _BODY_SHOWN)
            lines.append(f"  {step['method']} {step['target']} {body}".rstrip())
        lines += [f"    {line}" for line in each["lines"]]
    hidden = len(mismatches) - len(mismatches[:most])
    return lines + ([f"... and {hidden} more; --explain lists them."] if hidden else [])


def _count(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError("give a whole number above zero")
    return int(text)


def _size(text: str) -> int:
    if not (text.isdecimal() and 10 <= int(text) <= _MOST_CALLS):
        raise argparse.ArgumentTypeError(f"give a number from 10 to {_MOST_CALLS}")
    return int(text)


def _print_operations(result: dict[str, Any]) -> None:
    edge = {row["operation"]: f"{row['counts']['agree']} of {row['calls']}" for row in result["edge"]["operations"]}
    rows = [
        [
            row["operation"],
            row["calls"],
            *(row["counts"][each] or None for each in VERDICTS),
            edge.get(row["operation"]),
        ]
        for row in result["operations"]
    ]
    print_table(["Operation", *_FIGURES, "Edge cases"], rows, right=(*_FIGURES, "Edge cases"))


def _print_totals(result: dict[str, Any]) -> None:
    rows = [
        [name, each["calls"], *(f"{each[verdict]:.1f}%" for verdict in VERDICTS), "{} to {}".format(*each["interval"])]
        for name, each in (("ordinary", result), ("edge", result["edge"]))
    ]
    print_line()
    print_table(["", *_FIGURES, "Agree, 95% interval"], rows, right=_FIGURES)
    for line in [*_caveats(result), *result["crashes"]]:
        print_line(line)
    spent = f"{counted(result['live_calls'], 'live call')}, {counted(result['resets'], 'reset')}"
    print_line(f"Seed {result['seed']}, {spent}. {verified.sentence(result, result['environment'])}")


def _caveats(result: dict[str, Any]) -> list[str]:
    caveats = []
    if not result["writes"]:
        caveats.append("Only reads were sent. With --reset COMMAND or --disposable, writes are measured too.")
    if result["runs"] == 1:
        caveats.append("With no reset, the calls were sent once, so what the application generates was guessed.")
    if result["left_out"]:
        caveats.append(
            f"Left out: {counted(result['left_out'], 'call')} that only missed after an earlier wrong write."
        )
    if untried := [f"{name} ({why})" for name, why in result["untried"].items() if why != "it writes"]:
        caveats.append(f"Not tried: {', '.join(untried)}.")
    return caveats
