"""The tools that one agent is offered, under names that every provider takes, and what a call of one gives back."""

from __future__ import annotations

import dataclasses
import hashlib
import re
import weakref
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from soundstage import _limits
from soundstage._runtime.episode import Episode
from soundstage._runtime.messages import Tool
from soundstage._runtime.tools import tool_of
from soundstage._runtime.world import World
from soundstage._serve import jsonrpc
from soundstage._serve.tools import result_of
from soundstage._tasks.task import Task
from soundstage._wording import counted
from soundstage.adapters._checks import positive
from soundstage.errors import SoundstageError

MOST_TOOLS = 128  # OpenAI refuses a request with more.
LONGEST_NAME = 64  # OpenAI's limit.
LEGAL_NAME = re.compile(rf"[A-Za-z0-9_-]{{1,{LONGEST_NAME}}}")
SUBMIT = "submit_answer"
# OpenEnv keeps the first four for itself, and Inspect's agents add "submit".
_RESERVED = frozenset({"reset", "step", "state", "close", "submit", SUBMIT})

Arguments = Mapping[str, Any] | str | None
_catalogues: weakref.WeakKeyDictionary[World, dict[str, Tool]] = weakref.WeakKeyDictionary()


class Result(NamedTuple):
    """What to show the model: JSON `text`. The application's own 4xx is an answer, and no error."""

    text: str
    is_error: bool


class Toolbox:
    def __init__(self, world: World, operations: Iterable[str], max_output_chars: int | None = None) -> None:
        known = catalogue(world)
        self.operations = list(operations)
        self.tools = [known[name] for name in self.operations]
        # A reference solution calls a renamed tool by its operation's name.
        self._operation_of = {name: name for name in self.operations}
        self._operation_of |= {known[name].name: name for name in self.operations}
        most = _limits.limit("tool_output_chars") if max_output_chars is None else max_output_chars
        self._most_chars = positive("max_output_chars", most)

    def call(self, episode: Episode, name: str, arguments: Arguments) -> Result:
        """A model's mistake is a result that it can read, and never ends the rollout."""
        try:
            if not isinstance(name, str) or name not in self._operation_of:
                raise SoundstageError(f"There is no tool {str(name)[:100]!r}.", "Choose one of those offered.")
            reply = episode.call(self._operation_of[name], parsed(arguments))
        except SoundstageError as error:
            return failure(error)
        return Result(jsonrpc.encode(result_of(reply, self._most_chars)).decode(), reply.source == "refused")


def failure(error: SoundstageError) -> Result:
    return Result(jsonrpc.encode({"error": error.to_json()}).decode(), True)


def parsed(arguments: Arguments) -> Mapping[str, Any]:
    """OpenAI's models send their arguments as JSON text, and some send none for a tool that takes none."""
    if isinstance(arguments, str):
        try:
            arguments = jsonrpc.decode(arguments.encode("utf-8", "replace")) if arguments.strip() else None
        except ValueError as error:
            raise SoundstageError(f"The arguments are not JSON: {error}.", "Send one JSON object.") from error
    if arguments is not None and not isinstance(arguments, Mapping):
        raise SoundstageError("The arguments are not an object.", "Send one JSON object, naming each argument.")
    return arguments or {}


def catalogue(world: World) -> dict[str, Tool]:
    """Every tool, by the name of its operation."""
    if (found := _catalogues.get(world)) is None:
        tools = {name: tool_of(operation) for name, operation in world.endpoints.items() if operation.is_tool}
        found = _catalogues[world] = {name: _legal(tool) for name, tool in tools.items()}
    return found


def offered(task: Task, max_tools: int) -> list[str]:
    """Every operation, if that many are allowed. Otherwise the task's own, then those on the most similar paths.

    Offering only the solution's tools would give it away, and would close the other correct routes.
    """
    known = catalogue(task._world)
    if len(known) <= positive("max_tools", max_tools):
        return list(known)
    needed = {name for name in (*task.tools, *(step.tool for step in task.solution)) if name in known}
    if len(needed) > max_tools:
        raise SoundstageError(f"The task {task.id} needs {counted(len(needed), 'tool')}.", "Raise max_tools.")
    near = [_words(known[name]) for name in needed]

    def rank(name: str) -> tuple[bool, float, bool]:
        words = _words(known[name])
        likeness = max((len(words & each) / len(words | each) for each in near), default=0.0)
        return name not in needed, -likeness, not known[name].read_only

    chosen = set(sorted(known, key=rank)[:max_tools])
    return [name for name in known if name in chosen]


def _words(tool: Tool) -> set[str]:
    # GraphQL and RPC tools share one path, and differ only in their names.
    return {"", *re.findall(r"[a-z0-9]+", f"{tool.path_template} {tool.name}".lower())}


def _legal(tool: Tool) -> Tool:
    if LEGAL_NAME.fullmatch(tool.name) and tool.name not in _RESERVED:
        return tool
    mark = hashlib.sha256(tool.name.encode("utf-8", "replace")).hexdigest()[:6]
    stem = re.sub(r"[^A-Za-z0-9_-]", "_", tool.name)[: LONGEST_NAME - len(mark) - 1]
    return dataclasses.replace(tool, name=f"{stem}_{mark}")
