"""The stored result of `verify`, and the one sentence that tells of it."""

from __future__ import annotations

import json
import os
import re
from typing import Any

import msgspec

from soundstage._bundle import layout, reading
from soundstage._files import write_whole
from soundstage._wording import counted
from soundstage.errors import SoundstageError

FILE = "verified.json"
FORMAT, FORMAT_VERSION = "soundstage-verification", 1
NEVER = "Fidelity: never measured. `soundstage verify` compares it with the live application."

_Folder = str | os.PathLike[str]
_SENTENCE = re.compile(rb"^Fidelity: [^\r\n]*", re.MULTILINE)


class _Figure(msgspec.Struct):
    calls: int
    agree: float
    refused: float
    wrong: float
    interval: tuple[float, float]


class _Stored(_Figure):
    """What readers rely on. The file holds more."""

    format: str
    version: int
    environment: str
    writes: bool
    operations: list[dict[str, Any]]
    edge: _Figure
    mismatches: list[dict[str, Any]]


def read_verified(bundle: _Folder) -> dict[str, Any] | None:
    """None if it was never measured. It is stale unless its `environment` is today's id."""
    path = reading.environment_folder(bundle) / FILE
    if not path.exists():
        return None
    try:
        document: dict[str, Any] = msgspec.json.decode(path.read_text("utf-8-sig"), type=dict)
        if isinstance(version := document.get("version"), int) and version > FORMAT_VERSION:
            message = f"{path} has verification format {version}, and this Soundstage reads up to {FORMAT_VERSION}."
            raise SoundstageError(message, "Upgrade Soundstage.", "unsupported_target")
        msgspec.convert(document, _Stored)
    except (OSError, ValueError, RecursionError) as error:
        message = f"{path} is not a whole result of `soundstage verify`."
        raise SoundstageError(message, "Delete it, or verify again.", "artifact_integrity_mismatch") from error
    return document


def write_verified(bundle: _Folder, result: dict[str, Any]) -> None:
    write_whole(reading.environment_folder(bundle) / FILE, json.dumps(result, indent=1).encode() + b"\n")
    update_readme(bundle, result["environment"])


def sentence(verified: dict[str, Any] | None, environment: str) -> str:
    """Measured, stale or never measured. It holds numbers only, so it is safe in any page or terminal."""
    if verified is None:
        return NEVER
    calls = counted(verified["calls"], "fresh call" if verified["writes"] else "fresh read")
    if verified["environment"] != environment:
        return (
            f"Fidelity: stale. An earlier version agreed on {verified['agree']:g}% of {calls}; "
            "`soundstage verify` measures this one."
        )
    low, high = verified["interval"]
    return (
        f"Fidelity: agrees with the live application on {verified['agree']:g}% of {calls} "
        f"(95% interval {low:g} to {high:g}), refuses {verified['refused']:g}% and is wrong on {verified['wrong']:g}%."
        + ("" if verified["writes"] else " Writes were not measured.")
    )


def sentence_of(bundle: _Folder, environment: str) -> str:
    """A damaged result is told of, and stops nothing."""
    try:
        return sentence(read_verified(bundle), environment)
    except SoundstageError as error:
        return f"Fidelity: unknown. {FILE} cannot be read. {error.remedy}"


def update_readme(bundle: _Folder, environment: str) -> None:
    """Call it after anything that changes the environment's id. The rest of the README stays as it is."""
    folder = reading.environment_folder(bundle).resolve()
    path = folder.parent.parent / "README.md"
    if folder.parent.name != layout.ENVS or not path.is_file():
        return
    before, line = path.read_bytes(), sentence_of(folder, environment).encode()
    after, found = _SENTENCE.subn(lambda _: line, before, count=1)
    if after != before or not found:
        write_whole(path, after if found else before.rstrip() + b"\n\n" + line + b"\n")
