"""Everything that a command prints. Captured text passes through `safe`, so it never drives the terminal."""

from __future__ import annotations

import codecs
import contextlib
import json
import os
import re
import sys
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import TextIO

# C0 and C1 controls, lone surrogates, line separators, and the marks that reorder or hide text.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff]")
_GAP = "  "
_NARROWEST_COLUMN = 12
_LOG_SECONDS = 30
_QUIET_SECONDS = 0.5
_REDRAW_SECONDS = 0.1


def safe(text: object) -> str:
    """`text` on one line, with each control character spelled out as an escape."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))


def print_json(document: object) -> None:
    """One JSON document, in ASCII, so that no locale or terminal can change it."""
    print(json.dumps(document, indent=2 if sys.stdout.isatty() else None), flush=True)


def print_bytes(content: bytes | Iterable[bytes]) -> None:
    """UTF-8 JSON such as `evidence_bytes` gives, byte for byte."""
    sys.stdout.flush()
    on_terminal = sys.stdout.isatty()
    pieces = [content] if isinstance(content, bytes) else content
    for piece in map(_escape_json, codecs.iterdecode(pieces, "utf-8")) if on_terminal else pieces:
        sys.stdout.buffer.write(piece)
    sys.stdout.buffer.flush()


def print_line(text: object = "") -> None:
    print(safe(text))


def print_note(text: object) -> None:
    """A line on stderr, which leaves stdout to the result."""
    print(safe(text), file=sys.stderr, flush=True)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], *, right: Collection[str] = ()) -> None:
    """Aligned columns; those named in `right` align right, and None shows as "-". Only a terminal's lines are cut."""
    from rich.cells import cell_len, set_cell_size

    lines = [list(columns), *(["-" if cell is None else safe(cell) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    if sys.stdout.isatty():
        _fit(widths, _terminal_width(sys.stdout))
    for line in lines:
        cells = []
        for name, width, cell in zip(columns, widths, line, strict=True):
            shown = cell if cell_len(cell) <= width else set_cell_size(cell, width - 3) + "..."
            # One enormous cell must not pad every other line to its length.
            padding = " " * (min(width, 120) - cell_len(shown))
            cells.append(padding + shown if name in right else shown + padding)
        print(_GAP.join(cells).rstrip())


def human_size(size: int | None) -> str | None:
    if size is None:
        return None
    for unit, scale in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size} B"


@contextlib.contextmanager
def progress(label: str, *, logged: bool = False) -> Iterator[Callable[..., None]]:
    """A status line on a terminal's stderr, shown once the work has run for a moment and erased when it ends.

    with progress("Reading") as advance:
        advance(done, total)    # or advance("learning") to name a stage

    With `logged`, a pipe gets a line now and then, so that whoever waits on it can tell slow from stuck.
    """
    on_terminal = sys.stderr.isatty()
    due = time.monotonic() + (_QUIET_SECONDS if on_terminal else _LOG_SECONDS)
    drawn = False

    def advance(done: int | str, total: int | None = None) -> None:
        nonlocal due, drawn
        if not (on_terminal or logged) or (time.monotonic() < due and not (on_terminal and isinstance(done, str))):
            return
        due, drawn = time.monotonic() + (_REDRAW_SECONDS if on_terminal else _LOG_SECONDS), on_terminal
        state = f"{min(done / total, 1):.0%}" if total and isinstance(done, int) else done
        if not on_terminal:
            print_note(f"{label}: {state}")
            return
        line = safe(f"{label}: {state}")[: _terminal_width(sys.stderr) - 1]
        print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)

    try:
        yield advance
    finally:
        if drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def _escape_json(text: str) -> bytes:
    """JSON allows C1 controls and reordering marks raw. Escaped, they are the same JSON and harmless on a terminal."""
    return _UNSAFE.sub(lambda match: match[0] if match[0] < " " else f"\\u{ord(match[0]):04x}", text).encode()


def _terminal_width(stream: TextIO) -> int:
    try:
        return os.get_terminal_size(stream.fileno()).columns or 120
    except OSError:
        return 120


def _fit(widths: list[int], room: int) -> None:
    """Narrow the widest columns until the table fits."""
    widths[:] = [min(width, room) for width in widths]
    while sum(widths) + len(_GAP) * (len(widths) - 1) > room and max(widths) > _NARROWEST_COLUMN:
        widths[widths.index(max(widths))] -= 1
