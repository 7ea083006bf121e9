"""`soundstage digest`: what a bundle's recordings show, by operation, and what is still unknown."""

from __future__ import annotations

import argparse
import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path

from soundstage._bundle import reading
from soundstage._captures.runs import Run
from soundstage._cli import desk, output
from soundstage._judge.probe import ProbeCall
from soundstage._refine import described, digest
from soundstage._refine.abridging import LEGEND, Abridger
from soundstage._refine.digest import Operation
from soundstage._rules.world import DraftWorld
from soundstage._runtime.tools import tool_of
from soundstage._wording import counted
from soundstage.errors import SoundstageError

# A coding agent is shown only so much of one command's output.
_MOST_CHARACTERS = 24_000


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("words", nargs="*", metavar="WORDS", help="show calls of the operations whose tool, method or path has these")
    add("--run", dest="run_name", metavar="NAME", help="show the calls of one run, in order")
    add("--tools", action="store_true", help="show the tools as an agent sees them")
    add("--most", type=int, metavar="N", help="calls to show of each operation (default: 6), or of the run")
    add("--skip", type=int, default=0, metavar="N", help="leave out the run's first N calls")
    add("--width", type=int, metavar="N", help="characters to show of each body (default: 700; in a run, 6000)")
    desk.add_bundle_options(parser)


def run(arguments: argparse.Namespace) -> int:
    folder = desk.folder_of(arguments.bundle)
    runs, draft = reading.read_runs(folder), DraftWorld(reading.read_model(folder))
    world = _world(folder, arguments, draft)
    if arguments.tools:
        return _print_tools(world, arguments)
    every = digest.operations_of(world, draft, _only(runs, arguments.run_name))
    operations = (
        [each for words in arguments.words for each in digest.chosen(every, words)] if arguments.words else every
    )
    if arguments.words and not operations:
        raise SoundstageError(f"No recorded operation matches {arguments.words[0]!r}.", "See `soundstage digest`.")
    if arguments.json:
        order = {each.name: at for at, each in enumerate(runs)}
        calls = [{"operation": each.label} | digest.as_json(*call) for each in operations for call in each.calls]
        output.print_json({"calls": sorted(calls, key=lambda each: (order[each["run"]], each["ordinal"]))})
        return 0
    lines = _calls(operations, arguments) if arguments.words or arguments.run_name else _all(folder, world, every, runs)
    for line in lines:
        output.print_line(line.replace(f'"{world.origins[0]}/', '"~/'))
    return 0


def _print_tools(world: DraftWorld, arguments: argparse.Namespace) -> int:
    tools = [tool_of(each) for each in world.endpoints.values() if each.is_tool]
    tools = [each for each in tools if not arguments.words or any(word in each.name for word in arguments.words)]
    if arguments.json:
        output.print_json({"tools": [dataclasses.asdict(each) for each in tools]})
    for tool in () if arguments.json else tools:
        required = tool.input_schema.get("required", ())
        names = ", ".join(name + "?" * (name not in required) for name in tool.input_schema["properties"])
        names += ", ..." * ("additionalProperties" in tool.input_schema)
        output.print_line(f"{tool.name}({names}): {' '.join(tool.description.split())}")
    return 0


def _world(folder: Path, arguments: argparse.Namespace, draft: DraftWorld) -> DraftWorld:
    """An author needs the recordings most while the app is broken."""
    try:
        return desk.world_of(folder, arguments)
    except SoundstageError as error:
        if error.code == "access_denied":
            raise
        output.print_note(f"Going by the draft. {error}")
        return draft


def _only(runs: list[Run], name: str | None) -> list[Run]:
    if name is not None and all(each.name != name for each in runs):
        raise SoundstageError(f"There is no run {name!r}.", f"Name one of: {', '.join(r.name for r in runs[-20:])}.")
    return [each for each in runs if name in (None, each.name)]


def _calls(operations: Sequence[Operation], arguments: argparse.Namespace) -> Iterator[str]:
    if arguments.run_name:
        calls = {call.ordinal: call for each in operations for _, call in each.calls}
        yield from _in_order([calls[ordinal] for ordinal in sorted(calls)], arguments)
        return
    for operation in operations:
        yield f"== {next(digest.overview(operation))}"
        yield from digest.examples(operation, arguments.most or 6, arguments.width or 700)


def _in_order(calls: Sequence[ProbeCall], arguments: argparse.Namespace) -> Iterator[str]:
    room, abridger = _MOST_CHARACTERS, Abridger()
    yield LEGEND
    for at, call in enumerate(calls[: arguments.most and arguments.skip + arguments.most]):
        if room < 0 and arguments.most is None:
            yield f"... and {counted(len(calls) - at, 'more call')}: go on with --skip {at}."
            return
        lines = digest.call_lines(f"#{call.ordinal}", call, arguments.width or 6000, abridger)
        if at >= arguments.skip:
            room -= sum(map(len, lines))
            yield from lines


def _all(folder: Path, world: DraftWorld, operations: Sequence[Operation], runs: Sequence[Run]) -> Iterator[str]:
    first = ", ".join(f"{each.name} ({len(each.exchanges):,})" for each in runs[:4])
    yield f"{counted(len(runs), 'run')} from {world.origins[0]} (~ in links): {first}{', ...' if runs[4:] else ''}"
    yield f"Callers: {', '.join(each.name for each in world.callers) or 'none signed in'}"
    for operation in operations:
        yield from digest.overview(operation)
    if tables := list(digest.state_lines(world)):
        yield from ("", "Starting state:", *(f"  {line}" for line in tables))
    yield from described.lines(folder, reading.read_model(folder), runs)
