"""What the commands that write a file share: what they describe, and a place where nothing would be lost."""

from __future__ import annotations

import argparse
import contextlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

from soundstage._files import require_replaceable
from soundstage.errors import SoundstageError

# How each kind of file starts, by the name that serves as its example. One from elsewhere is another kind.
_KINDS = {
    "tasks.jsonl": re.compile(rb'\{(?!\s*"log")(?=[^\n]*"prompt":)(?=[^\n]*"checks":)'),
    "report.html": re.compile(rb"(?s)<!doctype html>.*Soundstage report</title>"),
    "openapi.yaml": re.compile(rb'(?s)(?:\{\s*"openapi"|openapi):.*under `soundstage serve`'),
}


def add_force(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="write over a recording, or a file of another kind")


def add_source(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", help="a bundle, or a capture to learn from")
    add("--also", action="append", default=[], metavar="CAPTURE", help="a later recording to learn from; repeatable")
    add("--origin", action="append", default=[], help="an origin to learn; repeat it to join several")


def checked_output(output: str, inputs: Iterable[str | None], example: str, *, force: bool = False) -> Path:
    """Checked before the long work, so that a slip costs no wait."""
    path = Path(output)
    if not path.name or "\0" in output or os.path.isdir(output) or output.endswith(os.sep):
        raise SoundstageError("The output is not the name of a file.", f"Give one, such as -o {example}.")
    if not os.path.isdir(path.parent):
        raise SoundstageError(f"There is no folder {path.parent} to write {path.name} in.", "Make it, or name another.")
    if any(_is_part_of(path, each) for each in inputs if each):
        raise SoundstageError(f"{output} is one of the inputs, and would be lost.", "Write to another file.")
    require_replaceable(path, force=force, own=_KINDS.get(example))
    return path


def _is_part_of(path: Path, source: str) -> bool:
    with contextlib.suppress(OSError, ValueError):
        if not os.path.isdir(source):
            return path.samefile(source)
        from soundstage._bundle import layout, reading

        folder = reading.environment_folder(source)
        kept = (layout.INDEX, layout.MODEL, layout.MANIFEST, "evidence*.json")
        return any(path.samefile(file) for pattern in kept for file in folder.glob(pattern))
    return False
