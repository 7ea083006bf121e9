"""The file of `serve --log-refusals`: the rollouts that met a refusal, to be run on a live instance.

It is JSON lines. A rollout's first line is written at its first refusal, so that a killed server loses none. Further
lines with the same `rollout` go on from there.
"""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from soundstage._files import owner_only
from soundstage._limits import exceeded, limit
from soundstage._runtime.messages import Request
from soundstage.errors import SoundstageError

FORMAT, FORMAT_VERSION = "soundstage-refusals", 1
_START = b'{"format":"%b"' % FORMAT.encode()
_NOT_A_LOG = "Name the file that `soundstage serve --log-refusals` writes."


@dataclass(slots=True)
class Rollout:
    # As the recorded application would have got them. None has a credential; `caller` says who sent it.
    requests: list[Request] = field(default_factory=list)
    # By its place in `requests`, what each refusal said was unknown.
    refused: dict[int, str] = field(default_factory=dict)
    # False if it began from a varied, loaded or restored state, which a reset of the instance does not give.
    from_start: bool = True
    # The episode's, from which it made the ids that later requests name.
    seed: int = 0


class _Sent(msgspec.Struct, omit_defaults=True):
    method: str
    path: str
    query: str = ""
    headers: dict[str, str] = {}
    text: str = ""
    base64: bytes = b""
    caller: str | None = None
    refused: str | None = None


class _Head(msgspec.Struct):
    format: str
    version: int


class _Line(_Head):
    rollout: str
    from_start: bool
    requests: list[_Sent]
    seed: int = 0


class Writer:
    def __init__(self, path: Path) -> None:
        """Opens the file now, so that a bad path stops the server's start."""
        self._path = path
        try:
            self._file = open(path, "a+b", 0, opener=owner_only)  # noqa: SIM115
            self._file.seek(0)
            if not _START.startswith(self._file.read(len(_START))):
                self._file.close()
                raise SoundstageError(
                    f"{path} is not a log of refusals, so nothing is added to it.", "Name a new file."
                )
            os.chmod(path, 0o600)
        except OSError as error:
            remedy = "Name a file in a folder that exists and that you may write to."
            raise SoundstageError(f"Cannot write {path}: {error.strerror}.", remedy, "access_denied") from error

    def append(self, name: str, part: Rollout) -> None:
        """One write, so that servers may share the file. A full disk must not fail the agent's call."""
        sent = [_sent(request, part.refused.get(at)) for at, request in enumerate(part.requests)]
        line = msgspec.json.encode(_Line(FORMAT, FORMAT_VERSION, name, part.from_start, sent, part.seed)) + b"\n"
        try:
            if self._file.seek(0, os.SEEK_END) and self._file.seek(-1, os.SEEK_END) >= 0 and self._file.read() != b"\n":
                line = b"\n" + line
            self._file.write(line)
        except OSError as error:
            logging.getLogger("soundstage").error("Cannot write %s: %s.", self._path, error.strerror)

    def close(self) -> None:
        self._file.close()


def read_rollouts(path: str | os.PathLike[str]) -> list[Rollout]:
    """In the order of their first refusals. A line that a kill or a full disk cut short is left out, with a warning."""
    rollouts: dict[str, Rollout] = {}
    for number, content in enumerate(_lines(Path(path)), 1):
        if content.strip() and (line := _line(content, f"{path}, line {number},")):
            rollout = rollouts.setdefault(line.rollout, Rollout(from_start=line.from_start, seed=line.seed))
            for sent in line.requests:
                if sent.refused is not None:
                    rollout.refused[len(rollout.requests)] = sent.refused
                body = sent.base64 or sent.text.encode()
                rollout.requests.append(Request(sent.method, sent.path, sent.query, sent.headers, body, sent.caller))
    return list(rollouts.values())


def _lines(path: Path) -> Sequence[bytes]:
    try:
        if path.stat().st_size > limit("file_bytes"):
            raise exceeded("file_bytes", str(path))
        return path.read_bytes().split(b"\n")
    except OSError as error:
        raise SoundstageError(f"Cannot read {path}: {error.strerror}.", _NOT_A_LOG) from error


def _line(content: bytes, where: str) -> _Line | None:
    try:
        head = msgspec.json.decode(content, type=_Head)
        if head.format == FORMAT and head.version > FORMAT_VERSION:
            message = f"{where} has log format {head.version}, and this Soundstage reads up to {FORMAT_VERSION}."
            raise SoundstageError(message, "Upgrade Soundstage.", "unsupported_target")
        line = msgspec.json.decode(content, type=_Line)
        if line.format != FORMAT or not all(sent.path.startswith("/") for sent in line.requests):
            raise msgspec.ValidationError
    except (ValueError, RecursionError) as error:
        if isinstance(error, msgspec.ValidationError) or not _START.startswith(content[: len(_START)]):
            raise SoundstageError(f"{where} is not a logged rollout.", _NOT_A_LOG) from error
        logging.getLogger("soundstage").warning("%s is cut short, and was left out.", where)
        return None
    return line


def _sent(request: Request, refused: str | None) -> _Sent:
    sent = _Sent(request.method, request.path, request.query, dict(request.headers), "", b"", request.caller, refused)
    try:
        sent.text = request.body.decode()
    except UnicodeDecodeError:
        sent.base64 = request.body
    return sent
