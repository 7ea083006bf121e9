"""`soundstage tasks [generate] SOURCE`, `tasks list SOURCE [FILE]` and `tasks check SOURCE [FILE]`"""

from __future__ import annotations

import argparse
import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from soundstage._cli import output
from soundstage._cli.destination import add_force, checked_output
from soundstage._files import write_whole
from soundstage._wording import counted
from soundstage.errors import SoundstageError

if TYPE_CHECKING:
    from soundstage._api.stage import Stage
    from soundstage._tasks.drawing import Drawing
    from soundstage._tasks.task import Task

_USAGE = """\
%(prog)s SOURCE [-n N] [--seed N] [--vary] [--kind KIND] [--split SPLIT] [-o FILE]
       %(prog)s list SOURCE [FILE] [--kind KIND] [--split SPLIT] [-o FILE]
       %(prog)s check SOURCE [FILE] [--adopt] [-o FILE]"""
# The flags that each action has no use for.
_UNUSED = {
    "generate": ("adopt",),
    "list": ("count", "seed", "vary", "adopt", "split_families"),
    "check": ("count", "seed", "vary", "kind", "split", "split_families"),
}
_DEFAULT_COUNT, _MOST_FAILURES = 50, 3


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = _USAGE
    add = parser.add_argument
    add(
        "words",
        nargs="+",
        metavar="SOURCE",
        help="a bundle, or a capture to learn from; FILE defaults to a bundle's own",
    )
    add("-o", "--output", metavar="FILE", help="write the tasks as JSONL; with check, those that are proved")
    add_force(parser)
    add("-n", "--count", type=int, metavar="N", help=f"how many to generate (default: {_DEFAULT_COUNT})")
    add("--seed", type=int, metavar="N", help="another seed gives other tasks (default: 0)")
    add("--vary", action="store_true", default=None, help="start the tasks from the seed's varied state")
    add(
        "--kind",
        action="append",
        help="lookup, count, compare, create, change, link, delete, chain, worklist or a family",
    )
    add("--split", choices=("train", "test"), help="only the tasks of this split")
    add("--split-families", action="store_true", default=None, help="keep each family in one split too")
    add("--trust-code", action="store_true", help="run the bundle's Python")
    add("--adopt", action="store_true", default=None, help="with check: also prove tasks written for another model")
    add("--also", action="append", default=[], metavar="CAPTURE", help="a later recording to learn from; repeatable")
    add("--origin", action="append", default=[], help="an origin to learn; repeat it to join several")


def run(arguments: argparse.Namespace) -> int:
    from soundstage._api.stage import load

    action, source, file = _parsed(arguments)
    file = file or (None if action == "generate" else _own_tasks(source))
    inputs = [source, file, *arguments.also]
    path = (
        None
        if arguments.output is None
        else checked_output(arguments.output, inputs, "tasks.jsonl", force=arguments.force)
    )
    with output.progress("Opening") as advance:
        advance(source)
        stage = load(source, also=arguments.also, origins=arguments.origin, trust_code=arguments.trust_code)
    if file is None:
        return _generate(stage, arguments, path)
    return (_list if action == "list" else _check)(stage, file, arguments, path)


def _parsed(arguments: argparse.Namespace) -> tuple[str, str, str | None]:
    action, *names = arguments.words if arguments.words[0] in _UNUSED else ["generate", *arguments.words]
    if not 1 <= len(names) <= (1 if action == "generate" else 2):
        wanted = "one SOURCE, and -o for the file to write" if action == "generate" else "a SOURCE, and perhaps a FILE"
        raise SoundstageError(f"To {action} tasks, give {wanted}.", "See `soundstage tasks --help`.")
    for flag in (each for each in _UNUSED[action] if getattr(arguments, each) is not None):
        raise SoundstageError(
            f"--{flag.replace('_', '-')} has no meaning when you {action} tasks.", "See `soundstage tasks --help`."
        )
    if names[0].endswith(".jsonl") and len(names) == 1:
        message = f"Tasks are read against their model, and {names[0]} looks like the tasks alone."
        raise SoundstageError(message, "Name the bundle or the capture first: `soundstage tasks list SOURCE FILE`.")
    return action, names[0], names[1] if names[1:] else None


def _own_tasks(source: str) -> str:
    from soundstage._bundle import reading

    path = reading.tasks_path(source) if reading.is_bundle(source) else None
    if path is None:
        raise SoundstageError(
            f"{source} has no tasks of its own.", "Name a task file after it, or build with --tasks N."
        )
    return str(path)


def _generate(stage: Stage, arguments: argparse.Namespace, path: Path | None) -> int:
    from soundstage._tasks import api

    count = api.checked_count(_DEFAULT_COUNT if arguments.count is None else arguments.count)
    options = {name: getattr(arguments, name) for name in ("split", "vary", "split_families")}
    drawing, drawn = api.stream(stage, arguments.seed or 0, kinds=arguments.kind, **options)
    tasks: list[Task] = []
    with output.progress("Proving tasks") as advance:
        for _, task in zip(range(count), drawn, strict=False):
            tasks.append(task)
            advance(len(tasks), count)
    tasks = _still_verified(stage, tasks, path) if path else tasks
    note = drawing.shortfall(len(tasks), count) if len(tasks) < count else None
    failures = list(drawing.failures.values())
    if not tasks and not failures:
        raise SoundstageError(
            note or "", "Then build again, or add the new recording with --also.", "unsupported_target"
        )
    more = {"asked": count, "shortfall": note, "failures": [asdict(each) for each in failures]}
    _show(stage, tasks, arguments, path if tasks else None, more)
    if not arguments.json:
        _show_families(drawing, tasks, arguments.kind)
    if note and not arguments.json:
        output.print_note(note)
    return 0 if tasks else 1


def _still_verified(stage: Stage, tasks: list[Task], path: Path) -> list[Task]:
    """Writing the same task again does not undo its trial on the real application."""
    try:
        earlier = {each.id: each for each in stage.load_tasks(path) if each.verified}
    except SoundstageError:  # There is no such file yet, or it is another version's.
        return tasks
    return [earlier[each.id] if earlier.get(each.id) == replace(each, verified=True) else each for each in tasks]


def _show_families(drawing: Drawing, tasks: Sequence[Task], kinds: Sequence[str] | None) -> None:
    for name in drawing.written:
        own = [each for each in tasks if each.family == name]
        if kinds and not own and name not in kinds:
            continue
        hard = sum(each.difficulty == "hard" for each in own)
        failed = sum(each.count for each in drawing.failures.values() if each.family == name)
        output.print_line(
            f"family {name}: {counted(len(own), 'task')}, {hard:,} hard" + f", {failed:,} failed" * bool(failed)
        )
    by_family = itertools.groupby(
        sorted(drawing.failures.values(), key=lambda each: each.family), lambda each: each.family
    )
    for failure in (each for _, own in by_family for each in itertools.islice(own, _MOST_FAILURES)):
        output.print_line(str(failure))


def _list(stage: Stage, file: str, arguments: argparse.Namespace, path: Path | None) -> int:
    tasks = stage.load_tasks(file)
    chosen = [
        each for each in tasks if each.kind in (arguments.kind or [each.kind]) and arguments.split in (None, each.split)
    ]
    if not chosen:
        kinds = ", ".join(dict.fromkeys(each.kind for each in tasks))
        raise SoundstageError("No task is of that kind and split.", f"Their kinds are: {kinds}.")
    _show(stage, chosen, arguments, path, {})
    return 0


def _check(stage: Stage, file: str, arguments: argparse.Namespace, path: Path | None) -> int:
    from soundstage._tasks import api

    with output.progress("Proving tasks") as advance:
        advance(file)
        verdicts = api.check(stage, file, adopt=bool(arguments.adopt))
    proved = [each.task for each in verdicts if each.task and not each.faults]
    written = str(path) if path and proved else None
    if path and proved:
        _write(path, proved)
    failed = [{"task": each.name, "faults": each.faults} for each in verdicts if each.faults]
    if arguments.json:
        output.print_json({"model": stage.model_id, "proved": len(proved), "failed": failed, "path": written})
        return 1 if failed else 0
    for verdict in verdicts:
        for fault in verdict.faults:
            output.print_line(f"{verdict.name}: {fault}" if verdict.task else fault)
    output.print_line(
        f"Proved {len(proved):,} of {counted(len(verdicts), 'task')}.{f' Wrote them to {path}.' if written else ''}"
    )
    return 1 if failed else 0


def _write(path: Path, tasks: Sequence[Task]) -> None:
    from soundstage._bundle import agentenv, layout
    from soundstage._tasks import files

    if path.name == layout.TASKS and path.with_name(layout.INDEX).is_file():
        agentenv.store_tasks(path.parent, tasks)
    else:
        write_whole(path, files.dump(tasks), private=any(task._world.holds_secrets for task in tasks))


def _show(
    stage: Stage, tasks: Sequence[Task], arguments: argparse.Namespace, path: Path | None, more: dict[str, Any]
) -> None:
    kinds, splits = Counter(each.kind for each in tasks), Counter(each.split for each in tasks)
    changing = sum(any(check["kind"] in ("created", "changed", "deleted") for check in each.checks) for each in tasks)
    hard, verified = sum(each.difficulty == "hard" for each in tasks), sum(each.verified for each in tasks)
    if path:
        _write(path, tasks)
    if arguments.json:
        counts = {"count": len(tasks), "changing_state": changing, "kinds": kinds, "splits": splits}
        counts |= {"hard": hard, "verified": verified}
        where = {"path": str(path)} if path else {"tasks": [each.to_json() for each in tasks]}
        output.print_json({"model": stage.model_id, **counts, **more, **where})
        return
    if not path:
        for task in tasks:
            mark = ("verified  " if task.verified else " " * 10) * bool(verified)
            output.print_line(f"{task.id:<18} {task.split:<7}{task.difficulty:<8}{mark}{task.prompt}")
        output.print_line()
    by_kind = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
    total = counted(len(tasks), "task")
    output.print_line(f"Wrote {total} to {path}: {by_kind}." if path else f"{total}: {by_kind}.")
    figures = {"changing state": changing, "train": splits["train"], "test": splits["test"]}
    figures |= {"hard": hard, "verified": verified}
    output.print_line("   ".join(f"{name}: {count:,}" for name, count in figures.items()))
