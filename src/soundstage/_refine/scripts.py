"""Calls as an author writes them, one on a line: METHOD TARGET [-H 'NAME: VALUE']... [--as CALLER] [BODY]."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from soundstage._live.application import NOBODY
from soundstage._runtime.messages import Request
from soundstage._runtime.requests import request_of
from soundstage._runtime.world import World
from soundstage.errors import SoundstageError

_HEAD = re.compile(r"([A-Za-z]+)\s+(\S+)\s*")
_OPTION = re.compile(r"""(-H|--as)\s+(?:'([^']*)'|"([^"]*)"|(\S+))\s*""")
# All that a target may hold, and the braces of a placeholder.
_KEPT = "%/?&=:@!$'()*+,;[]{}"
_FORM = """Write METHOD /path?query, then any -H 'NAME: VALUE' or --as CALLER, then JSON or a=1&b=2, on one line."""


def requests_in(lines: Iterable[str], world: World) -> list[Request]:
    """Blank lines, and those that start with #, are left out. A slip anywhere means that nothing is sent."""
    return [_request(line.strip(), world) for line in lines if line.strip() and not line.lstrip().startswith("#")]


def _request(line: str, world: World) -> Request:
    head = _HEAD.match(line)
    # Another host's URL would be sent to the instance as if it were its own.
    if head is None or not f"{head[2]}/".startswith(("/", "{{", *(f"{origin}/" for origin in world.origins))):
        raise SoundstageError(f"{line[:80]!r} is not a call of this application.", _FORM)
    headers, caller, rest = {}, None, line[head.end() :]
    while option := _OPTION.match(rest):
        value, rest = option[2] or option[3] or option[4] or "", rest[option.end() :]
        if option[1] == "--as":
            caller = _caller(value, [each.name for each in world.callers])
        elif ":" not in value:
            raise SoundstageError(f"{value[:80]!r} is not a header.", _FORM)
        else:
            headers[value.partition(":")[0].strip().lower()] = value.partition(":")[2].strip()
    if re.search(r"[}\]]\s+(?:-H|--as)\s+(?:'[^']*'|\"[^\"]*\"|[\w-]+)$|^[^{\[\"]\S*\s+(?:-H|--as)\s", rest):
        raise SoundstageError(f"{line[:80]!r} has an option after its body.", _FORM)
    if rest and head[1].upper() in ("GET", "HEAD") and rest[0] not in "{[":
        raise SoundstageError(f"{line[:80]!r} goes on after its path.", "Write a space in a URL as %20.")
    if rest:
        headers.setdefault(
            "content-type", "application/json" if rest[0] in '{["' else "application/x-www-form-urlencoded"
        )
    request = request_of(head[1], quote(head[2], _KEPT), data=rest, headers=headers)
    request.caller = caller
    return request


def _caller(name: str, callers: Sequence[str]) -> str:
    if name not in (*callers, "nobody"):
        raise SoundstageError(f"No caller {name!r} was recorded.", f"Use one of: {', '.join([*callers, 'nobody'])}.")
    return name if name in callers else NOBODY
