"""The functions that a user names to answer for operations."""

from __future__ import annotations

import inspect
import os
import runpy
import traceback
from collections.abc import Callable, Mapping
from typing import Any

from soundstage._app.app import checked
from soundstage._app.signals import MisuseError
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


def checked_overrides(given: str | os.PathLike[str] | Functions) -> Functions:
    try:
        return {
            name: checked(each)
            for name, each in (given if isinstance(given, Mapping) else read_overrides(given)).items()
        }
    except MisuseError as error:
        raise SoundstageError(f"The override {error.args[0]}.", error.args[1]) from error
