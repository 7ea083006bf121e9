"""Operations that share a route, and are named by an argument or a header."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

# Their value is a service's name or address, and then the operation's.
QUALIFIED_HEADERS = ("@x-amz-target", "@soapaction")
# SOAP 1.2 moved the action into the content type.
_ACTION = re.compile(r';\s*action="?([^";]+)')


def naming_values(
    names: Sequence[str], query: Mapping[str, Any], body: Mapping[str, Any], headers: Mapping[str, Any]
) -> dict[str, tuple[str, str]]:
    """The place and the value of each of `names` that the call sent."""
    found = {}
    for name in names:
        if name[0] == "@":
            place, value = "header", headers.get(name[1:]) or _soap_action(name, headers)
        else:
            place, value = ("query", query[name]) if name in query else ("body", body.get(name))
        if type(value) is str and value.strip('"'):
            found[name] = place, value
    return found


def variant_of(values: Mapping[str, tuple[str, str]]) -> str | None:
    parts = [
        re.split(r"[/#:.]", value.strip('"/'))[-1] if name in QUALIFIED_HEADERS else value
        for name, (_, value) in values.items()
    ]
    return ".".join(parts) or None


def _soap_action(name: str, headers: Mapping[str, Any]) -> str | None:
    action = _ACTION.search(headers.get("content-type") or "") if name == "@soapaction" else None
    return action[1] if action else None
