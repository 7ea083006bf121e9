"""An app as data: its files, and what was computed from the recordings with them. This is what travels."""

from __future__ import annotations

import hashlib
from typing import Any

from msgspec import Struct

from soundstage._runtime.endpoints import Parameter
from soundstage._wire.calls import Style

# Task families are no part of what the application does, so they are neither run with it nor in its id.
TASKS_MODULE = "tasks"


class StartData(Struct):
    counters: dict[str, int] = {}
    # By table and key. Null takes away one of the draft's entities.
    entities: dict[str, dict[str, dict[str, Any] | None]] = {}


class ToolData(Struct, omit_defaults=True):
    parameters: dict[str, Parameter] = {}
    body_type: str | None = None
    selection: str = ""
    # Only for a query that clients send by its hash.
    style: Style | None = None
    # The application's own media type, if that is what its clients ask for.
    accept: str = ""


class Program(Struct):
    # By path from the app's folder.
    files: dict[str, bytes]
    start: StartData | None = None
    tools: dict[str, ToolData] = {}
    # Where the files were read, for tracebacks.
    folder: str = "app"

    @property
    def digest(self) -> str:
        """Of the files that decide its answers, whichever line ends they were saved with."""
        own = (name for name in sorted(self.files) if not is_for_tasks(name))
        parts = (
            f"{name}\0".encode() + hashlib.sha256(self.files[name].replace(b"\r\n", b"\n")).digest() for name in own
        )
        return hashlib.sha256(b"".join(parts)).hexdigest()

    def text_of(self, name: str) -> str:
        return self.files[name].decode("utf-8-sig", "replace")


def is_for_tasks(file: str) -> bool:
    return file == f"{TASKS_MODULE}.py" or file.startswith(f"{TASKS_MODULE}/")
