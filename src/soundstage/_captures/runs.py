"""Runs: sequences of recorded calls, each from a known state, and the file that keeps a live one.

The file is JSON lines under zstd: a head, then a line for each call. It is already scrubbed.
"""

from __future__ import annotations

import base64
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from soundstage._captures.exchange import Exchange, Headers, Message
from soundstage._limits import exceeded, limit
from soundstage.errors import SoundstageError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

FORMAT, FORMAT_VERSION = "soundstage-run", 1
SUFFIX = ".jsonl.zst"
# What a run follows when it began in a state that is not known.
ELSEWHERE = "elsewhere"


@dataclass(frozen=True, slots=True)
class Run:
    name: str
    # What made it: "recording" for the user's own, or "survey", "experiment", "sweep", "verify", "task" or "rollout".
    kind: str
    exchanges: Sequence[Exchange]
    # The run at whose end it begins. None for the starting state.
    follows: str | None = None
    # The run whose calls it sent again, which shows what the application varies by itself.
    repeats: str | None = None


class _Head(msgspec.Struct, omit_defaults=True):
    format: str
    version: int
    kind: str = ""
    follows: str | None = None
    repeats: str | None = None


class _Side(msgspec.Struct, omit_defaults=True):
    headers: Headers = ()
    type: str | None = None
    # Null for a body that was not kept.
    text: str | None = ""
    base64: str | None = None


class _Line(msgspec.Struct, omit_defaults=True):
    method: str
    origin: str
    path: str
    request: _Side
    status: int | None
    response: _Side
    query: str = ""
    started: float | None = None
    ended: float | None = None
    caller: int = 0


def run_bytes(run: Run) -> bytes:
    head = _Head(FORMAT, FORMAT_VERSION, run.kind, run.follows, run.repeats)
    return zstd.compress(msgspec.json.Encoder().encode_lines([head, *map(_line, run.exchanges)]), 9)


def replayable(runs: Sequence[Run]) -> list[Run]:
    """Not those that began elsewhere, nor the guesses at where the application describes itself."""
    lost = {ELSEWHERE}
    lost.update(run.name for run in runs if run.follows in lost)
    needed = {run.follows for run in runs}
    own = (run for run in runs if run.name not in lost and (run.kind != "description" or run.name in needed))
    return [replace(run, exchanges=()) if run.kind == "description" else run for run in own]


def read_runs(folder: Path) -> list[Run]:
    """In the order of their names, which is the order in which they were made."""
    return [read_run(path) for path in sorted(folder.glob(f"*{SUFFIX}"))]


def read_run(path: Path) -> Run:
    try:
        with zstd.open(path) as file:
            content = file.read(limit("file_bytes") + 1)
        if len(content) > limit("file_bytes"):
            raise exceeded("file_bytes", str(path))
        first, _, rest = content.partition(b"\n")
        head = msgspec.json.decode(first, type=_Head)
        if head.version > FORMAT_VERSION:
            message = f"{path} has run format {head.version}, and this Soundstage reads up to {FORMAT_VERSION}."
            raise SoundstageError(message, "Upgrade Soundstage.", "unsupported_target")
        exchanges = [_exchange(*each) for each in enumerate(msgspec.json.Decoder(_Line).decode_lines(rest))]
    except (OSError, EOFError, ValueError, zstd.ZstdError) as error:
        message = f"{path} is not a whole recording of live calls."
        raise SoundstageError(message, "Restore that file, or delete it.", "artifact_integrity_mismatch") from error
    return Run(path.name.removesuffix(SUFFIX), head.kind, exchanges, head.follows, head.repeats)


def _line(each: Exchange) -> _Line:
    sent, got = _side(each.request), _side(each.response)
    return _Line(
        each.method, each.origin, each.path, sent, each.status, got, each.query, each.started, each.ended, each.caller
    )


def _exchange(ordinal: int, line: _Line) -> Exchange:
    head = ordinal, line.method, line.origin, line.path, line.query
    sent, got = _message(line.request), _message(line.response)
    return Exchange(*head, sent, line.status, got, line.started, line.ended, line.caller, scrubbed=True)


def _side(message: Message) -> _Side:
    try:
        return _Side(message.headers, message.media_type, None if message.body is None else message.body.decode())
    except UnicodeDecodeError:
        return _Side(message.headers, message.media_type, base64=base64.b64encode(message.body or b"").decode())


def _message(side: _Side) -> Message:
    if side.base64 is not None:
        return Message(side.headers, side.type, base64.b64decode(side.base64))
    return Message(side.headers, side.type, None if side.text is None else side.text.encode())
