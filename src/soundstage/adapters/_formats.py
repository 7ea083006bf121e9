"""Tool definitions as model providers take them."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any, Literal

from soundstage._runtime.messages import Tool
from soundstage.adapters._toolbox import LEGAL_NAME, LONGEST_NAME, MOST_TOOLS
from soundstage.errors import SoundstageError

_REMEDY = "Give `Rollout(task).tools`, which keeps within every provider's limits."


def openai_tools(tools: Iterable[Tool], *, api: Literal["chat", "responses"] = "chat") -> list[dict[str, Any]]:
    """The `tools` of a request to OpenAI's Chat Completions or Responses API, or to a server like them."""
    if api not in ("chat", "responses"):
        raise SoundstageError(f"OpenAI has no API {api!r}.", 'Choose "chat" or "responses".')
    functions = [_definition(tool, "parameters") for tool in tools]
    if len(functions) > MOST_TOOLS:
        raise SoundstageError(f"OpenAI takes at most {MOST_TOOLS} tools, and these are {len(functions)}.", _REMEDY)
    if api == "responses":
        # In strict mode every argument is required, so a model would overwrite fields that it meant to leave.
        return [{"type": "function", **function, "strict": False} for function in functions]
    return [{"type": "function", "function": function} for function in functions]


def anthropic_tools(tools: Iterable[Tool]) -> list[dict[str, Any]]:
    """The `tools` of a request to Anthropic's Messages API."""
    return [_definition(tool, "input_schema") for tool in tools]


def _definition(tool: Tool, schema_member: str) -> dict[str, Any]:
    if not isinstance(tool, Tool):
        raise SoundstageError(f"A tool is needed, not a {type(tool).__name__}.", _REMEDY)
    if not LEGAL_NAME.fullmatch(tool.name):
        raise SoundstageError(f"The name {tool.name!r} is not up to {LONGEST_NAME} letters, digits, _ and -.", _REMEDY)
    return {"name": tool.name, "description": tool.description, schema_member: _with_items(tool.input_schema)}


def _with_items(schema: dict[str, Any]) -> dict[str, Any]:
    """A copy in which every array says what it holds. OpenAI refuses the whole request for one that does not."""
    copied = copy.deepcopy(schema)
    waiting: list[Any] = [copied]
    while waiting:
        if not isinstance(each := waiting.pop(), dict):
            continue
        kind = each.get("type")
        if kind == "array" or (isinstance(kind, list) and "array" in kind):
            each.setdefault("items", {})
        waiting += [each.get("items"), *each.get("properties", {}).values(), *each.get("anyOf", ())]
    return copied
