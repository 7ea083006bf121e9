"""The model's file form and its identity."""

from __future__ import annotations

import hashlib
import json
from typing import Any

import msgspec

from soundstage._json import decimal_of, json_text
from soundstage._rules.checks import faults
from soundstage._rules.model import FORMAT_VERSION, Model
from soundstage.errors import SoundstageError

_LINE = 120


def dump_model(model: Model) -> bytes:
    """JSON in which whatever fits on a line stays on one, so that people can read and edit it."""
    return laid_out(model)


def laid_out(document: msgspec.Struct) -> bytes:
    return (json_text(document, lambda plain: _laid_out(plain, "")) + "\n").encode("utf-8", "backslashreplace")


def parse_model(content: bytes, where: str) -> Model:
    try:
        document = json.loads(content, parse_float=decimal_of)
    except (ValueError, RecursionError) as error:
        raise invalid_model(where, f"it is not JSON ({error})") from error
    if not isinstance(document, dict) or document.get("format") != "soundstage-model":
        raise invalid_model(where, 'its "format" is not "soundstage-model"')
    version = document.get("version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise SoundstageError(
            f"{where} has model format {version}, and this Soundstage reads up to {FORMAT_VERSION}.",
            "Upgrade Soundstage.",
            "unsupported_target",
        )
    try:
        model = msgspec.convert(document, Model)
    except (msgspec.ValidationError, RecursionError) as error:
        raise invalid_model(where, str(error)) from error
    for fault in faults(model):
        raise invalid_model(where, fault)
    return model


def model_id(model: Model) -> str:
    """Names what the model does. Its name and estimate are left out, so a capture and its bundle share their tasks."""
    named = msgspec.structs.replace(model, name="", estimate=None)
    spelled = json_text(named, lambda plain: json.dumps(plain, separators=(",", ":")))
    return "model_" + hashlib.sha256(spelled.encode()).hexdigest()[:32]


def _laid_out(value: Any, indent: str) -> str:
    inner = indent + "  "
    if not isinstance(value, dict | list | tuple):
        return json.dumps(value, ensure_ascii=False)
    if len(value) < 40:
        flat = json.dumps(value, ensure_ascii=False)
        if len(flat) + len(indent) <= _LINE or (not isinstance(value, dict) and "{" not in flat):
            return flat
    if isinstance(value, dict):
        lines = [f"{json.dumps(name, ensure_ascii=False)}: {_laid_out(each, inner)}" for name, each in value.items()]
        return f"{{\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}}}"
    if not any(isinstance(each, dict | list) for each in value):
        return json.dumps(value, ensure_ascii=False)
    return f"[\n{inner}" + f",\n{inner}".join(_laid_out(each, inner) for each in value) + f"\n{indent}]"


def invalid_model(where: str, cause: str) -> SoundstageError:
    return SoundstageError(
        f"{where} is not a valid model: {cause}.",
        "Correct the edit (docs/model.md describes the file), or build the bundle again.",
        "artifact_integrity_mismatch",
    )
