"""What a client takes from one answer into its next request: the next page, or the version that it saw."""

from __future__ import annotations

import re
from dataclasses import replace
from urllib.parse import urlsplit

from soundstage._judge.drawing.mixing import is_cursor
from soundstage._judge.drawing.operations import Operation
from soundstage._judge.inventing import is_paging
from soundstage._judge.probe import ProbeCall
from soundstage._judge.slots import Slot, new_slot, slots_of, with_value
from soundstage._judge.values import scalars
from soundstage._runtime.messages import Request
from soundstage._wire import conventions
from soundstage._wire.words import folded

_NEXT_LINK = re.compile(r'<([^>]*)>[^,<]*rel="?next')
_NEXT_CURSOR = re.compile(r"(?i)next|end_?cursor|bookmark|continu")
_VERSION = re.compile(r"(?i)[_@]?(?:rev|etag|(?:lock_?|resource_?)?version|updated_?at)")
_CONDITIONS = ("if-match", "if-none-match")


def next_page(operation: Operation, call: ProbeCall) -> Request | None:
    request, answer = call.request, call.answer
    named = [*answer.headers.items(), *scalars(answer.body)]
    offers = [value for name, value in named if isinstance(value, str) and value and _NEXT_CURSOR.search(name)]
    for link in [*_NEXT_LINK.findall(answer.headers.get("link", "")), *offers]:
        if "?" in link and urlsplit(link).path in {request.path, ""}:
            return replace(request, query=urlsplit(link).query)
    recorded = (slot for each in operation.examples for slot in slots_of(each.request) if is_cursor(slot))
    if offers and (cursor := next(recorded, None)):
        own = [slot for slot in slots_of(request) if (slot.place, slot.names[:-1]) == (cursor.place, cursor.names[:-1])]
        place = next((slot for slot in own if slot.name == cursor.name), None)
        return with_value(request, place or new_slot(request, cursor.name, own[0] if own else None), offers[0])
    return _counted_on(request)


def _counted_on(request: Request) -> Request | None:
    paging = {folded(slot.name): slot for slot in slots_of(request) if is_paging(slot)}
    size = next((int(slot.value) for name, slot in paging.items() if name in conventions.LIMIT), 5)
    for name, slot in paging.items():
        if name in (conventions.PAGE | conventions.OFFSET) - conventions.LIMIT:
            return with_value(
                request, slot, type(slot.value)(int(slot.value) + (1 if name in conventions.PAGE else size))
            )
    return None


def needs_version(request: Request) -> bool:
    return any(request.headers.get(name, "*") != "*" for name in _CONDITIONS) or bool(_versions(request))


def with_version(request: Request, read: ProbeCall) -> Request:
    """The request, made conditional on what `read` showed."""
    shown = dict(scalars(read.answer.body))  # The outermost come last, and win.
    for at in range(len(_versions(request))):
        slot = _versions(request)[at]
        request = with_value(request, slot, shown.get(slot.name, shown.get(f"_{slot.name}", slot.value)))
    etag = read.answer.headers.get("etag")
    stale = [name for name in _CONDITIONS if etag and request.headers.get(name, "*") != "*"]
    return replace(request, headers={**request.headers, **dict.fromkeys(stale, etag or "")})


def _versions(request: Request) -> list[Slot]:
    is_write = request.method in {"PUT", "PATCH", "DELETE"}
    return [slot for slot in slots_of(request) if is_write and slot.place != "path" and _VERSION.fullmatch(slot.name)]
