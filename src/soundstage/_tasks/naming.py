"""What follows from a task's prompt, targets and solution: its id, its split and its difficulty."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence

from soundstage._tasks.task import Step

# One target in this many is kept for testing.
_TEST_SHARE = 5


def split_of(target: str) -> str:
    """By the target alone, so that tasks from different seeds and runs keep their splits apart too."""
    return "train" if int(_digest(target), 16) % _TEST_SHARE else "test"


def id_for(kind: str, prompt: str) -> str:
    return f"{kind}-{_digest(prompt)}"


def difficulty_of(kind: str, steps: Sequence[Step]) -> str:
    effort = len(steps) + {"chain": 3, "count": 2, "compare": 2}.get(kind, 0)
    return "easy" if effort <= 3 else "medium" if effort <= 5 else "hard"


def quoted_in(prompt: str) -> list[str]:
    """Names that an answer may repeat without offering them."""
    return [curly or straight for curly, straight in re.findall(r'“([^”]+)”|"([^"]+)"', prompt)]


def _digest(words: str) -> str:
    return hashlib.sha256(words.encode("utf-8", "replace")).hexdigest()[:10]
