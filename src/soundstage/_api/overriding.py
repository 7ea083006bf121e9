"""The functions that a user names to answer for operations. This is the only place where a user's file is run."""

from __future__ import annotations

import difflib
import inspect
import os
import runpy
import traceback
from collections.abc import Callable, Mapping
from typing import Any

from soundstage._app.overrides import overriding
from soundstage._rules.model import Model
from soundstage.errors import SoundstageError

Functions = Mapping[str, Callable[..., Any]]
_MODULE = "soundstage_overrides"


def read_overrides(path: str | os.PathLike[str]) -> Functions:
    """The functions that the file defines, but for those whose names start with an underscore."""
    file = os.fspath(path)
    if not os.path.isfile(file):
        raise SoundstageError(f"There is no overrides file {file!r}.", "Name a Python file.")
    try:
        names = runpy.run_path(file, run_name=_MODULE)
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
        place = f", line {lines[-1]}," if lines else ""
        raise SoundstageError(f"{file}{place} raised {type(error).__name__}: {error}.", "Correct the file.") from error
    own = {name: each for name, each in names.items() if inspect.isfunction(each) and each.__module__ == _MODULE}
    functions = {name: each for name, each in own.items() if not name.startswith("_")}
    if not functions:
        raise SoundstageError(f"{file} defines no override.", "Write `def TOOL(call, store)` for one of the tools.")
    return functions


def checked_overrides(model: Model, given: str | os.PathLike[str] | Functions) -> Functions:
    """A misspelled name would otherwise leave its operation quietly as it was."""
    functions = given if isinstance(given, Mapping) else read_overrides(given)
    tools = [operation.name for operation in model.operations]
    for name, function in functions.items():
        if name not in tools:
            close = difflib.get_close_matches(str(name), tools, 1)
            remedy = f"Did you mean {close[0]}? " if close else "Name it after one of the tools. "
            raise SoundstageError(f"The override {name!r} names no tool.", remedy + "Start a helper's name with _.")
        if not _takes_call_and_store(function):
            message = f"The override of {name} is not a plain function of two arguments."
            raise SoundstageError(message, f"Write `def {name}(call, store)`, without `async`.")
    return {name: overriding(function) for name, function in functions.items()}


def _takes_call_and_store(function: Any) -> bool:
    try:
        inspect.signature(function).bind(None, None)
    except (TypeError, ValueError):
        return False
    return not inspect.iscoroutinefunction(function)
