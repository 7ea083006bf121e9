"""`soundstage view`: one view of a capture or of Evidence, from flags or from a request file."""

from __future__ import annotations

import argparse
import re
import sys
from typing import Any

from soundstage._api.viewing import open_parent
from soundstage._captures.detect import detect
from soundstage._captures.jsonfiles import parse_json, read_json_file
from soundstage._captures.stable import require_path, stable_file
from soundstage._cli import output
from soundstage._evidence.envelope import Evidence, evidence_bytes, is_evidence
from soundstage._inspector.kinds import KINDS, checked_view
from soundstage._inspector.registry import project
from soundstage._inspector.sources import checked_request, evidence_of
from soundstage._wire.templates.rules import DEFAULT_BUILD_RULES
from soundstage.errors import SoundstageError

# Each member of a view request has a flag. That of a list is singular, and is repeated.
_LIST_FLAGS = {
    "template_rules": "--template-rule",
    "origins": "--origin",
    "record_ordinals": "--record",
    "frame_indices": "--frame-index",
    "field_numbers": "--field-number",
    "field_ids": "--field-id",
    "schema_names": "--schema-name",
    "fields": "--field",
}
_MEMBERS = {name: schema for kind in KINDS.values() for name, schema in kind.members.items()}
_MEMBER_NAME = re.compile(rf"(?:^|(?<=\. ))view\.(kind|{'|'.join(_MEMBERS)})\b(?:\[\d+\])?")
_NAME_A_KIND = f"To view a capture or Evidence, name a view after it: {', '.join(KINDS)}."


def configure(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "kinds:\n" + "\n".join(f"  {name:22}{kind.description}" for name, kind in KINDS.items())
    add = parser.add_argument
    add("source", metavar="SOURCE", help='a capture, Evidence, or a {"source", "view"} request (- for stdin)')
    add("kind", metavar="KIND", nargs="?", help="one of the kinds below (default: summary)")
    add("--build-rules", action="store_true", help="use the template rules that `build` uses")
    for name, schema in _MEMBERS.items():
        add(_flag(name), dest=name, **_option(name, schema))


def run(arguments: argparse.Namespace) -> int:
    try:
        result = _view(arguments)
    except SoundstageError as error:
        raise error if arguments.kind is None or arguments.json else _in_flags(error) from None
    _print(result, arguments.json)
    return 0


def _view(arguments: argparse.Namespace) -> Evidence:
    members = {name: value for name in _MEMBERS if (value := getattr(arguments, name)) is not None}
    if arguments.build_rules:
        members["template_rules"] = list(dict.fromkeys([*DEFAULT_BUILD_RULES, *members.get("template_rules", ())]))
    with output.progress("Reading") as advance:
        if arguments.kind is None and not _is_recording(arguments.source):
            source, request = checked_request(_read_request(arguments.source))
            request = checked_view(request | members)
            parent = evidence_of(source)
        else:
            request = checked_view({"kind": arguments.kind or "summary", **members})
            parent = open_parent(arguments.source, request, progress=advance)
        if KINDS[request["kind"]].learns:
            advance("learning")
        return project(parent, request)


def _is_recording(argument: str) -> bool:
    """Whether a file is a capture or Evidence, and so no request. A pipe is left unread."""
    try:
        require_path(argument)
        with stable_file(argument) as file:
            return bool(detect(file, argument))
    except SoundstageError:
        return False


def _in_flags(error: SoundstageError) -> SoundstageError:
    """People who typed flags are told of flags, and not of the request that was made from them."""
    message = _MEMBER_NAME.sub(lambda found: _flag(found[1]) if found[1] in _MEMBERS else "KIND", error.message)
    remedy = error.remedy.replace("Correct the request.", "See `soundstage view --help`.")
    return SoundstageError(message, remedy, error.code, error.details)


def _flag(name: str) -> str:
    return _LIST_FLAGS.get(name) or "--" + name.replace("_", "-")


def _option(name: str, schema: dict[str, Any]) -> dict[str, Any]:
    """Values are checked with the request, so that a flag and an MCP call get the same error."""
    item = schema.get("items", schema)
    choices = f" One of: {', '.join(item['enum'])}." if "enum" in item else ""
    kinds = ", ".join(kind for kind in KINDS if name in KINDS[kind].members)
    option = {"help": f"{schema['description']}{choices} [{kinds}]"}
    if item["type"] == "boolean":
        return option | {"action": argparse.BooleanOptionalAction}
    number = item["type"] == "integer"
    action = "append" if "items" in schema else "store"
    return option | {"action": action, "type": int if number else str, "metavar": "N" if number else "TEXT"}


def _read_request(argument: str) -> Any:
    try:
        if argument == "-":
            request = parse_json(sys.stdin.buffer.read(), "The request on stdin")
        elif argument.lstrip().startswith(('{"', "{ ", "{\n")):
            request = parse_json(argument.encode(errors="surrogateescape"), "The request")
        else:
            request = read_json_file(argument)
    except SoundstageError as error:
        raise SoundstageError(error.message, f"{error.remedy} {_NAME_A_KIND}", error.code, error.details) from None
    if is_evidence(request) or (isinstance(request, dict) and "log" in request):
        raise SoundstageError("SOURCE is not a view request, and no KIND follows it.", _NAME_A_KIND)
    return request


def _print(result: Evidence, as_json: bool) -> None:
    if as_json:
        output.print_bytes(evidence_bytes(result))
        return
    from soundstage._cli.view_tables import print_view

    print_view(result["normalized_result"])
