"""Record a web application once; get an offline, stateful, resettable stand-in for its API."""

from __future__ import annotations

import importlib

from soundstage._version import __version__ as __version__

TYPE_CHECKING = False  # Type checkers take it for true, and importing `typing` would slow `--help`.
if TYPE_CHECKING:
    from soundstage._api.building import build as build
    from soundstage._api.comparing import compare as compare
    from soundstage._api.inspecting import inspect as inspect
    from soundstage._api.stage import Stage as Stage
    from soundstage._api.stage import load as load
    from soundstage._api.viewing import view as view
    from soundstage._app.app import App as App
    from soundstage._app.call import Call as Call
    from soundstage._app.entities import Entity as Entity
    from soundstage._app.signals import Fail as Fail
    from soundstage._app.signals import Refuse as Refuse
    from soundstage._app.store import Store as Store
    from soundstage._runtime.episode import Episode as Episode
    from soundstage._runtime.messages import Reply as Reply
    from soundstage._runtime.messages import Tool as Tool
    from soundstage._tasks.authoring import Ask as Ask
    from soundstage._tasks.authoring import Decline as Decline
    from soundstage._tasks.authoring import family as family
    from soundstage._tasks.authoring import look_alike as look_alike
    from soundstage._tasks.authoring import variation as variation
    from soundstage._tasks.task import Score as Score
    from soundstage._tasks.task import Task as Task
    from soundstage._values import UNKNOWN as UNKNOWN
    from soundstage.errors import SoundstageError as SoundstageError


# Each name is imported on first use, so that `--help` and a served bundle load only what they need.
_HOMES = {
    "App": "_app.app",
    "Ask": "_tasks.authoring",
    "Call": "_app.call",
    "Decline": "_tasks.authoring",
    "Entity": "_app.entities",
    "Episode": "_runtime.episode",
    "Fail": "_app.signals",
    "Refuse": "_app.signals",
    "Reply": "_runtime.messages",
    "Score": "_tasks.task",
    "SoundstageError": "errors",
    "Stage": "_api.stage",
    "Store": "_app.store",
    "Task": "_tasks.task",
    "Tool": "_runtime.messages",
    "UNKNOWN": "_values",
    "build": "_api.building",
    "compare": "_api.comparing",
    "family": "_tasks.authoring",
    "inspect": "_api.inspecting",
    "load": "_api.stage",
    "look_alike": "_tasks.authoring",
    "variation": "_tasks.authoring",
    "view": "_api.viewing",
}
__all__ = list(_HOMES)


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'soundstage' has no attribute {name!r}")
    return getattr(importlib.import_module(f"soundstage.{_HOMES[name]}"), name)
