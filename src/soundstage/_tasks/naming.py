"""What follows from a task's prompt, targets and solution: its id, its split and its difficulty."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence

from soundstage._runtime.world import World
from soundstage._tasks.task import Step

# One target in this many is kept for testing.
_TEST_SHARE = 5


def split_of(target: str) -> str:
    """By the target alone, so that tasks from different seeds and runs keep their splits apart too."""
    return "train" if int(_digest(target), 16) % _TEST_SHARE else "test"


def id_for(kind: str, prompt: str) -> str:
    return f"{kind}-{_digest(prompt)}"


def difficulty_of(world: World, steps: Sequence[Step], *, is_inferred: bool) -> str:
    """A call counts one, each write after the first one more, and an outcome that must be worked out three."""
    writes = sum(world.endpoints[step.tool].writes for step in steps)
    reads = {repr(step) for step in steps if not world.endpoints[step.tool].writes}  # Nobody need repeat one.
    effort = len(reads) + writes + max(writes - 1, 0) + 3 * is_inferred
    return "easy" if effort <= 3 else "medium" if effort <= 5 else "hard"


def quoted_in(prompt: str) -> list[str]:
    """Names that an answer may repeat without offering them."""
    return [curly or straight for curly, straight in re.findall(r'“([^”]+)”|"([^"]+)"', prompt)]


def _digest(words: str) -> str:
    return hashlib.sha256(words.encode("utf-8", "replace")).hexdigest()[:10]
