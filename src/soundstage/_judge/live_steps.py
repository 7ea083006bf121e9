"""One step of a script on the live application, as a call that an episode can then be judged by.

Requests are written for the real application. A later one can use a value from an earlier real answer, counting steps
from 1: `{{1.data.id}}`, `{{2.items.0.url}}`, `{{3.headers.etag}}`. The episode gets its own counterpart of that value.
"""

from __future__ import annotations

import json
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from soundstage._judge.probe import Answer, ProbeCall
from soundstage._runtime.messages import Request, Target
from soundstage._runtime.world import World
from soundstage._values import text
from soundstage._wording import counted
from soundstage.errors import SoundstageError

_PLACEHOLDER = re.compile(r"(?:\{\{|%7B%7B)(\d{1,6}(?:\.[^{}\s\"]+?)?)(?:\}\}|%7D%7D)")
_IN_JSON = re.compile(rf'(?<!\\)"{_PLACEHOLDER.pattern}"|{_PLACEHOLDER.pattern}')


class PlaceholderError(SoundstageError):
    """A placeholder names no value of an earlier answer."""


def live_call(world: World, live: Target, request: Request, ordinal: int) -> ProbeCall:
    """The target signs a request as its `caller`, by default the first. An episode needs that caller's dummies."""
    started = time.time()
    answer = Answer.of(live.send(request))
    caller = next((each for each in world.callers if request.caller in {None, each.name}), None)
    if caller is None:
        return ProbeCall(ordinal, request, answer, (), started, time.time())
    signed = replace(request, headers={**caller.headers, **request.headers}, caller=caller.name)
    return ProbeCall(ordinal, signed, answer, tuple(caller.headers), started, time.time())


def filled(request: Request, answers: Sequence[Answer]) -> Request:
    """The request with a value for each placeholder. Alone in a JSON string, the value keeps its own type."""

    def fill(template: str, spell: Callable[[str], str]) -> str:
        return _PLACEHOLDER.sub(lambda found: spell(text(_value(found[1], answers))), template)

    path, query = fill(request.path, _escaped), fill(request.query, _escaped)
    if link := _PLACEHOLDER.fullmatch(request.path.removeprefix("/")):
        url = urlsplit(text(_value(link[1], answers)))
        path, query = "/" + url.path.removeprefix("/"), "&".join(filter(None, [url.query, query]))
    body = request.body.decode("utf-8", "surrogateescape")
    if body.lstrip()[:1] in ("{", "["):
        body = _IN_JSON.sub(lambda found: _in_json(found, answers), body)
    else:
        body = fill(body, _escaped if "urlencoded" in request.headers.get("content-type", "") else str)
    headers = {name: fill(value, str) for name, value in request.headers.items()}
    return replace(request, path=path, query=query, headers=headers, body=body.encode("utf-8", "surrogateescape"))


def _escaped(value: str) -> str:
    return quote(value, safe="", errors="replace")


def _in_json(found: re.Match[str], answers: Sequence[Answer]) -> str:
    value = _value(found[1] or found[2], answers)
    return json.dumps(value) if found[1] else json.dumps(text(value))[1:-1]


def _value(reference: str, answers: Sequence[Answer]) -> Any:
    step, *names = unquote(reference).split(".")
    if not 1 <= int(step) <= len(answers):
        message = f"{{{{{reference}}}}} names step {step}, but {counted(len(answers), 'step')} came before it."
        raise PlaceholderError(message, "Count steps from 1, and name an earlier one.")
    answer = answers[int(step) - 1]
    value = answer.body
    if names[:1] == ["headers"] and not (isinstance(value, dict) and "headers" in value):
        value, names = answer.headers, [name.lower() for name in names[1:]]
    for name in names:
        members = {str(at): item for at, item in enumerate(value)} if isinstance(value, list) else value
        if not isinstance(members, dict) or name not in members:
            held = ", ".join(list(members)[:12]) if isinstance(members, dict) and members else "nothing"
            raise PlaceholderError(
                f"{{{{{reference}}}}} names nothing: real answer {step} (status {answer.status}) has no {name!r}.",
                f"At that place it has {held}.",
            )
        value = members[name]
    return value
