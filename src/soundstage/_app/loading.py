"""Running an app's modules. They are imported from the very bytes that its id covers, as a package of their own."""

from __future__ import annotations

import contextlib
import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import itertools
import linecache
import os
import sys
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any

from soundstage._app import deadline
from soundstage._app.app import App
from soundstage._app.faults import fault
from soundstage._app.program import Program, is_for_tasks
from soundstage._app.signals import MisuseError
from soundstage._limits import limit
from soundstage.errors import SoundstageError

# An import gets the time of this many calls.
_CALLS = 30
_numbers = itertools.count(1)


class Package(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Each has its own name, so two loads of one app share no module state."""

    def __init__(self, program: Program) -> None:
        self._program, self.name = program, f"soundstage_app_{next(_numbers)}"
        self._files: dict[str, str] = {}
        self.modules: dict[str, ModuleType] = {}

    def app(self) -> App:
        modules = self._load([name for name in self._program.files if not is_for_tasks(name)])
        apps = {id(each): each for module in modules for each in vars(module).values() if isinstance(each, App)}
        if len(apps) != 1:
            remedy = "Write `app = App()` in one module, and `from .MODULE import app` in the others."
            raise SoundstageError(f"The modules in {self._program.folder} make {len(apps)} apps.", remedy)
        return next(iter(apps.values()))

    def task_modules(self) -> list[ModuleType]:
        """After `app`, whose modules they may import."""
        return self._load([name for name in self._program.files if is_for_tasks(name)])

    def globals_by_file(self) -> dict[str, dict[str, Any]]:
        return {self._files[name]: vars(module) for name, module in self.modules.items() if name in self._files}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        is_package = any(each.startswith(f"{name}.") for each in self._files) or name == self.name
        if not (is_package or name in self._files):
            return None
        origin = os.path.join(self._program.folder, self._files.get(name, "__init__.py"))
        spec = importlib.machinery.ModuleSpec(name, self, origin=origin, is_package=is_package)
        spec.has_location = True
        return spec

    def exec_module(self, module: ModuleType) -> None:
        self.modules[module.__name__] = module
        if file := self._files.get(module.__name__):
            content, origin = self._program.files[file], str(module.__file__)
            code = compile(content, origin, "exec", dont_inherit=True)
            linecache.cache[origin] = len(content), None, importlib.util.decode_source(content).splitlines(True), origin
            exec(code, vars(module))

    def _load(self, files: Sequence[str]) -> list[ModuleType]:
        names = {self._module_name(file): file for file in sorted(files) if file.endswith(".py")}
        self._files |= names
        try:
            with self._importable():
                return deadline.within(_CALLS * limit("handler_seconds"), list, map(importlib.import_module, names))
        except (Exception, SystemExit, deadline.OvertimeError) as error:
            raise fault("The app", self._explained(error)) from error

    @contextlib.contextmanager
    def _importable(self) -> Iterator[None]:
        """A module stays in `sys.modules` afterwards, for an import inside a function to find."""
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)

    def _module_name(self, file: str) -> str:
        return ".".join([self.name, *file.removesuffix(".py").split("/")]).removesuffix(".__init__")

    def _explained(self, error: BaseException) -> BaseException:
        if isinstance(error, deadline.OvertimeError):
            misuse = MisuseError("its import did not end", "Only define the app there: Soundstage serves it.")
            return misuse.with_traceback(error.__traceback__)
        name = error.name if isinstance(error, ModuleNotFoundError) else None
        if name is None or not (name == "app" or f"{self.name}.{name}" in self._files):
            return error
        misuse = MisuseError(f"it imports {name} as if it were installed", "Write `from .MODULE import NAME`.")
        return misuse.with_traceback(error.__traceback__)
