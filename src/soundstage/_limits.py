"""Every bound on size and depth. Each can be set through the environment: `file_bytes` is SOUNDSTAGE_MAX_FILE_BYTES."""

from __future__ import annotations

import os
from typing import Literal

from soundstage.errors import SoundstageError

Name = Literal[
    "file_bytes",
    "record_bytes",
    "retained_bytes",
    "decompressed_bytes",
    "protobuf_fields",
    "request_bytes",
    "filter_depth",
    "graphql_depth",
    "call_work",
    "handler_seconds",
    "episodes",
    "episode_idle_seconds",
    "episode_entities",
    "state_bytes",
    "trajectory_steps",
    "tool_output_chars",
    "analysis_result_bytes",
]

_MIB = 1024 * 1024
NESTING = 64  # Fixed: deeper JSON overflows the stacks of recursive readers, ours and our users'.
# Fixed too: the calls in a batch or parts in an upload, and the values in a request's body.
BATCH, VALUES = 1000, 200_000
DEFAULTS: dict[Name, int] = {
    "file_bytes": 1024 * _MIB,
    "record_bytes": 128 * _MIB,
    "retained_bytes": 2048 * _MIB,
    "decompressed_bytes": 128 * _MIB,
    "protobuf_fields": 200_000,
    "request_bytes": 8 * _MIB,
    "filter_depth": 32,
    "graphql_depth": 32,
    "call_work": 500_000,
    "handler_seconds": 2,
    "episodes": 20_000,
    "episode_idle_seconds": 3600,
    "episode_entities": 200_000,
    "state_bytes": 256 * _MIB,
    "trajectory_steps": 10_000,
    "tool_output_chars": 100_000,
    "analysis_result_bytes": 8 * _MIB,
}


def setting(name: Name) -> str:
    return f"SOUNDSTAGE_MAX_{name.upper()}"


def limit(name: Name) -> int:
    text = os.environ.get(setting(name))
    if text is None:
        return DEFAULTS[name]
    if not (text.isascii() and text.isdigit() and len(text) < 20 and int(text) > 0):
        raise SoundstageError(
            f"{setting(name)} must be a positive whole number.",
            f"Correct it, or unset it to use the default of {DEFAULTS[name]}.",
            "configuration_invalid",
        )
    return int(text)


def exceeded(name: Name, what: str) -> SoundstageError:
    """The refusal for passing a limit; `what` is the subject of the sentence."""
    return SoundstageError(
        f"{what} passes the limit of {limit(name):,} ({name.replace('_', ' ')}).",
        f"Use a smaller input, or raise {setting(name)}.",
        "resource_constraint",
        {"limit": name, "maximum": limit(name)},
    )
