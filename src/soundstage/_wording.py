"""What messages at every layer say in the same way."""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Sequence


def counted(count: int, one: str, many: str = "") -> str:
    """`1 type`, `1,200 types`. `many` is for a plural that is not `one` with an s."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def install_extra(extra: str) -> str:
    return f"Run `pip install '.[{extra}]'` in your clone of Soundstage"


def command_line(words: Sequence[str]) -> str:
    """Quoted for this system's shell. On Windows only double quotes suit both cmd and PowerShell."""
    if sys.platform != "win32":
        return shlex.join(words)
    return " ".join(word if re.fullmatch(r"[\w.:\\/-]+", word) else f'"{word}"' for word in words)
