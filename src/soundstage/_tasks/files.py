"""Task files: one JSON object a line. What a person leaves out of a task is worked out from its solution."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from soundstage._captures.jsonfiles import parse_json
from soundstage._limits import exceeded, limit
from soundstage._tasks.task import FORMAT, FORMAT_VERSION, Task
from soundstage.errors import SoundstageError

_Text = Annotated[str, Meta(pattern=r"\S")]
# Ids become the names of files and folders.
_Id = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9](?!.*__)[A-Za-z0-9_.-]{0,79}\Z")]
_Answer = _Text | int | float | Annotated[list[_Text | int | float], Meta(min_length=1)]
_REMEDY = "Correct it; docs/tasks.md describes the form."


class _Part(Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class _Rule(_Part, tag_field="kind", kw_only=True):
    id: str = ""
    description: str = ""


class _Answered(_Rule, tag="answer"):
    equals: _Answer
    also: list[str] = []
    rivals: list[str] = []
    given: list[str] = []


class _Declined(_Rule, tag="decline"):
    mentions: Annotated[list[_Text], Meta(min_length=1)]
    given: list[_Text] = []


class _Created(_Rule, tag="created"):
    type: str
    fields: dict[str, Any] = {}
    exact: bool = False
    most: int = 1


class _Changed(_Rule, tag="changed"):
    type: str
    key: str | int
    fields: dict[str, Any]


class _Deleted(_Rule, tag="deleted"):
    type: str
    key: str | int


class _NothingElse(_Rule, tag="nothing-else"):
    allowed: list[_Created | _Changed | _Deleted] = []
    ignored: dict[str, list[str]] = {}
    read_only: bool = False


_Check = _Answered | _Declined | _Created | _Changed | _Deleted | _NothingElse


class StoredStep(_Part):
    tool: str
    arguments: dict[str, Any] = {}


class Stored(_Part):
    prompt: _Text
    solution: list[StoredStep]
    format: Literal["soundstage-task"] = "soundstage-task"
    version: Annotated[int, Meta(ge=1)] = FORMAT_VERSION
    model: str | None = None
    id: _Id | None = None
    kind: _Id = "custom"
    difficulty: Literal["easy", "medium", "hard"] | None = None
    split: Literal["train", "test"] | None = None
    targets: list[str] | None = None
    tools: list[str] | None = None
    seed: int = 0
    vary: bool = False
    family: str = ""
    verified: bool = False
    answer: _Answer | None = None
    checks: Annotated[list[_Check], Meta(min_length=1)] | None = None


def dump(tasks: Iterable[Task]) -> bytes:
    lines = (json.dumps(task.to_json(), ensure_ascii=False) for task in tasks)
    # Editors and other readers break lines at these three, too.
    lines = (re.sub("[\x85\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", line) for line in lines)
    return "".join(f"{line}\n" for line in lines).encode("utf-8", "backslashreplace")


def documents_in(path: str | os.PathLike[str]) -> Iterator[tuple[Any, str]]:
    """Each task's JSON, and where it stands. A JSON list of tasks, or one task over several lines, will do too."""
    name, content = _read(path)
    lines = [(number, line) for number, line in enumerate(re.split(r"\r\n|\r|\n", content), 1) if line.strip()]
    if not lines:
        raise SoundstageError(f"{name} holds no task.", "Write some with `soundstage tasks SOURCE -o FILE`.")
    first = lines[0][1].strip()
    if first == "{" or first.startswith("[") or (first.startswith("{") and first.endswith(",")):
        whole = parse_json(content.encode(), name)
        yield from (
            (each, f"{name}, task {at}") for at, each in enumerate(whole if isinstance(whole, list) else [whole], 1)
        )
        return
    for number, line in lines:
        where = f"{name}, line {number}"
        yield parse_json(line.encode(), where), where


def stored_task(document: Any, where: str) -> Stored:
    if not isinstance(document, dict):
        raise malformed(where, "it is not an object")
    version = document.get("version")
    if document.get("format", FORMAT) == FORMAT and type(version) is int and version > FORMAT_VERSION:
        message = f"{where} has task format {version}, and this Soundstage reads up to {FORMAT_VERSION}."
        raise SoundstageError(message, "Upgrade Soundstage.", "unsupported_target")
    try:
        return msgspec.convert(document, Stored)
    except (msgspec.ValidationError, RecursionError) as error:
        raise malformed(where, str(error)[:300]) from error


def malformed(where: str, cause: str) -> SoundstageError:
    return SoundstageError(f"{where} is not a valid task: {cause}.", _REMEDY)


def _read(path: str | os.PathLike[str]) -> tuple[str, str]:
    if not isinstance(path, str | os.PathLike):
        raise SoundstageError(f"A task file is named by a path, not by a {type(path).__name__}.", "Give its path.")
    name = os.fspath(path)
    try:
        with open(name, "rb") as file:
            content = file.read(limit("state_bytes") + 1)
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is no path"
        remedy = "Name a file that `soundstage tasks SOURCE -o FILE` wrote, or one in the same form."
        raise SoundstageError(f"Cannot read the task file {name}: {reason}.", remedy) from error
    if len(content) > limit("state_bytes"):
        raise exceeded("state_bytes", name)
    try:
        return name, content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        raise SoundstageError(f"{name} is not UTF-8 text, at byte {error.start}.", "Save it as UTF-8.") from error
