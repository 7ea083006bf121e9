"""Telling an author where their code failed."""

from __future__ import annotations

import os
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from types import FrameType
from typing import Any

from soundstage._app.signals import MisuseError
from soundstage.errors import SoundstageError

_NOT_THE_AUTHORS = (
    str(Path(__file__).parents[1]) + os.sep,
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib")),
    "<",
)


def fault(what: str, error: BaseException, function: Callable[..., Any] | None = None) -> SoundstageError:
    """`what` is the subject of the sentence. `function` gives the place when the traceback has none."""
    place = _place(traceback.walk_tb(error.__traceback__)) or (function and defined_at(function)) or "an unknown line"
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        cause, remedy = f"has a syntax error at {_spelled(error.filename, error.lineno)}: {error.msg}", "Correct it."
    elif isinstance(error, MisuseError):
        cause, remedy = f"failed at {place}: {error.args[0]}", error.args[1]
    else:
        cause, remedy = f"raised {type(error).__name__} at {place}: {str(error)[:300]}", "Correct the code."
    return SoundstageError(f"{what} {cause.rstrip('.: ')}.", f"{remedy} Nothing was changed.", "execution_failure")


def defined_at(function: Callable[..., Any]) -> str | None:
    code = getattr(function, "__code__", None)
    return _spelled(code.co_filename, code.co_firstlineno) if code else None


def called_from() -> str:
    """The author's line that is running now."""
    return _place(reversed(list(traceback.walk_stack(sys._getframe())))) or "an unknown line"


def _place(frames: Iterable[tuple[FrameType, int]]) -> str | None:
    lines = [(frame.f_code.co_filename, line) for frame, line in frames]
    own = [each for each in lines if not each[0].startswith(_NOT_THE_AUTHORS)]
    return _spelled(*own[-1]) if own else None


def _spelled(file: str, line: int) -> str:
    """Only the file's name, since an agent that is being trained may read it."""
    return f"line {line} of {os.path.basename(file)}"
