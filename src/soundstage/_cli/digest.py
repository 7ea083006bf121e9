"""`soundstage digest`: what a bundle's recordings show, by operation, and what is still unknown."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

from soundstage._bundle import reading
from soundstage._captures.runs import Run
from soundstage._cli import desk, output
from soundstage._refine import described, digest
from soundstage._refine.digest import Operation
from soundstage._rules.world import DraftWorld
from soundstage._wording import counted
from soundstage.errors import SoundstageError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("words", nargs="*", metavar="WORDS", help="show calls of the operations whose tool, method or path has these")
    add("--run", dest="run_name", metavar="NAME", help="show the calls of one run, in order")
    add("--most", type=int, metavar="N", help="calls to show of each operation (default: 6), or of the run")
    add("--skip", type=int, default=0, metavar="N", help="leave out the run's first N calls")
    add("--width", type=int, default=700, metavar="N", help="characters to show of each body (default: %(default)s)")
    desk.add_bundle_options(parser)


def run(arguments: argparse.Namespace) -> int:
    folder = desk.folder_of(arguments.bundle)
    runs, draft = reading.read_runs(folder), DraftWorld(reading.read_model(folder))
    world = _world(folder, arguments, draft)
    every = digest.operations_of(world, draft, _only(runs, arguments.run_name))
    operations = (
        [each for words in arguments.words for each in digest.chosen(every, words)] if arguments.words else every
    )
    if arguments.words and not operations:
        raise SoundstageError(f"No recorded operation matches {arguments.words[0]!r}.", "See `soundstage digest`.")
    if arguments.json:
        calls = {each.label: [digest.as_json(*call) for call in each.calls] for each in operations}
        output.print_json({"operations": calls})
        return 0
    lines = _calls(operations, arguments) if arguments.words or arguments.run_name else _all(folder, world, every, runs)
    for line in lines:
        output.print_line(line)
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
        for ordinal in sorted(calls)[arguments.skip :][: arguments.most]:
            yield from digest.call_lines(f"#{ordinal}", calls[ordinal], arguments.width)
        return
    for operation in operations:
        yield f"== {next(digest.overview(operation))}"
        yield from digest.examples(operation, arguments.most or 6, arguments.width)


def _all(folder: Path, world: DraftWorld, operations: Sequence[Operation], runs: Sequence[Run]) -> Iterator[str]:
    first = ", ".join(f"{each.name} ({len(each.exchanges):,})" for each in runs[:4])
    yield f"{counted(len(runs), 'run')} from {world.origins[0]}: {first}{', ...' if runs[4:] else ''}"
    yield f"Callers: {', '.join(each.name for each in world.callers) or 'none signed in'}"
    for operation in operations:
        yield from digest.overview(operation)
    if tables := list(digest.state_lines(world)):
        yield from ("", "Starting state:", *(f"  {line}" for line in tables))
    yield from described.lines(folder, runs)
