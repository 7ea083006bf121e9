"""Record a web application once; get an offline, stateful, resettable stand-in for its API."""

from __future__ import annotations

import importlib

__version__ = "0.1.0"

# Each name is imported on first use, so that `--help` and a served bundle load only what they need.
_HOMES = {
    "Call": "_runtime.overrides",
    "Entity": "_runtime.override_store",
    "Episode": "_runtime.episode",
    "Reply": "_runtime.messages",
    "SoundstageError": "errors",
    "Stage": "_api.stage",
    "Store": "_runtime.override_store",
    "Tool": "_runtime.messages",
    "build": "_api.building",
    "compare": "_api.comparing",
    "inspect": "_api.inspecting",
    "load": "_api.stage",
    "view": "_api.viewing",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'soundstage' has no attribute {name!r}")
    return getattr(importlib.import_module(f"soundstage.{_HOMES[name]}"), name)
