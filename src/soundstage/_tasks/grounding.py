"""Whether an agent could have found a solution: every value in it comes from the prompt, a tool or an earlier reply."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import unquote

from soundstage._rules.world import DraftWorld
from soundstage._runtime.episode import Episode
from soundstage._runtime.tools import tool_of
from soundstage._tasks.task import Step
from soundstage._values import leaves, listed, text


def is_grounded(
    world: DraftWorld, episode: Episode, prompt: str, steps: Sequence[Step], implied: Iterable[Any]
) -> bool:
    seen, said = {text(each).lstrip("#") for value in implied for each in listed(value)}, prompt
    for step in steps:
        operation = world.operations[step.tool]
        schema = json.dumps(tool_of(operation).input_schema, ensure_ascii=False)
        for _, value in leaves(step.arguments):
            spelled = text(value).lstrip("#")
            # Any reader can count pages.
            is_free = value in (None, "", True, False) or (
                not operation.writes and type(value) is int and operation.listing
            )
            is_offered = all(re.search(rf"(?<!\w){re.escape(each)}(?!\w)", schema) for each in spelled.split(","))
            if not (is_free or spelled in seen or spelled in said or is_offered):
                return False
        reply = episode.call(step.tool, step.arguments)
        values = [value for _, value in leaves([reply.body, reply.headers])]
        seen.update(map(text, values))
        said += "".join(unquote(each) for each in values if type(each) is str and "?" in each)
    return True
