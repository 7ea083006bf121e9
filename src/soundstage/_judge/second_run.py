"""A second run, imagined from the first, for a probe that was recorded only once.

What a second run tells is which values are generated. Here that is guessed: a value is generated when it looks random
or reads as the time of the probe, and the application showed it before the probe sent it, and the stand-in was never
taught it. Each such value is changed by one character, wherever it occurs. The measure then goes on as with two runs.
"""

from __future__ import annotations

import json
import re
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote_plus

from soundstage._judge.probe import Answer, Call, Run, decoded
from soundstage._judge.values import UUID, is_container, scalars
from soundstage._runtime.messages import Request

_CANDIDATE = re.compile(
    rf"(?P<escape>%[0-9A-Fa-f]{{2}}|\\u[0-9A-Fa-f]{{4}}|\\[nrt])|(?P<uuid>{UUID.pattern})"
    r"|(?P<clock>\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)"
    r"|(?P<mail_clock>\d\d? [A-Z][a-z]{2} \d{4} \d\d:\d\d:\d\d)"
    r"|(?P<word>[A-Za-z0-9]{8,})",
    re.ASCII,
)
_LOOKS_RANDOM = re.compile(
    r"\d[A-Za-z]+\d|[A-Za-z]\d+[A-Za-z]|^(?=.*\d)[0-9a-f]+$|(?:[a-z][A-Z]{2}.*){2}|(?:[a-z][A-Z][a-z]?[A-Z])"
    r"|(?i:[b-df-hj-np-tv-xz]{6})"
)
# "3 minutes" under such a name changes by itself, though nothing in it looks generated.
_MEASURES_TIME = re.compile(r"(?:^|_|(?<=[a-z])(?=[A-Z]))(?i:ago|elapsed|latency|took|uptime)(?![a-z])")
_EPOCH_DIGITS = {10, 13, 16, 19}  # Seconds to nanoseconds.
_RANDOM_NUMBER_DIGITS = 15
# Time zones differ by whole quarters of an hour, and so do most expiry times. The furthest zone is 14 hours off.
_QUARTER_HOUR = 900
_FURTHEST_ZONE = 14 * 3600
_CLOCK_SKEW = 60
_NEIGHBOURS = dict(zip("0123456789abcdefABCDEF", "1032547698badcfeBADCFE", strict=True))


def imagined_after(run: Run, taught: str) -> Run:
    """`taught` is text that holds every value the stand-in knows."""
    imagination = _Imagination(run, taught)
    return replace(run, calls=[imagination.again(call) for call in run.calls])


class _Imagination:
    def __init__(self, run: Run, taught: str) -> None:
        self._run = run
        self._fixed = {found[0] for found in _CANDIDATE.finditer(taught)}
        self._generated: set[str] = set()

    def again(self, call: Call) -> Call:
        request, answer = call.request, call.answer
        sent = [request.path, unquote_plus(request.query), dict(request.headers), _sent_values(request)]
        self._fixed.update(found[0] for found in _candidates(sent) if found[0] not in self._generated)
        shown = _candidates([answer.body, answer.headers])
        self._generated.update(found[0] for found in shown if found[0] not in self._fixed and self._is_new(found))
        return Call(
            call.ordinal,
            self._request(request),
            Answer(answer.status, self._value(answer.headers), _aged(self._value(answer.body))),
        )

    def _request(self, request: Request) -> Request:
        body = decoded(request.body)
        text = json.dumps(self._value(body)) if is_container(body) else self._text(request.body.decode("latin-1"))
        headers = self._value(dict(request.headers))
        path, query = self._text(request.path), self._text(request.query)
        return Request(request.method, path, query, headers, text.encode("latin-1"))

    def _value(self, value: Any) -> Any:
        match value:
            case dict():
                return {self._text(name): self._value(member) for name, member in value.items()}
            case list():
                return [self._value(item) for item in value]
            case str():
                return self._text(value)
            case int() | float() if str(value).partition(".")[0] in self._generated:
                return value + 1
        return value

    def _text(self, text: str) -> str:
        return _CANDIDATE.sub(lambda found: _nudged(found[0]) if found[0] in self._generated else found[0], text)

    def _is_new(self, found: re.Match[str]) -> bool:
        text = found[0]
        if found.lastgroup in {"clock", "mail_clock"}:
            return self._is_probe_time(_seconds(text))
        if found.lastgroup != "word":
            return found.lastgroup == "uuid"
        if not text.isdigit():
            return bool(_LOOKS_RANDOM.search(text))
        return len(text) >= _RANDOM_NUMBER_DIGITS or (
            len(text) in _EPOCH_DIGITS and self._is_probe_time(int(text[:10]))
        )

    def _is_probe_time(self, seconds: float | None) -> bool:
        if seconds is None or self._run.started is None or self._run.ended is None:
            return seconds is not None
        since_start = seconds - self._run.started + _CLOCK_SKEW
        length = self._run.ended - self._run.started + 2 * _CLOCK_SKEW
        return since_start >= -_FURTHEST_ZONE and since_start % _QUARTER_HOUR <= length


def _aged(value: Any, name: str = "") -> Any:
    match value:
        case dict():
            return {key: _aged(member, key) for key, member in value.items()}
        case list():
            return [_aged(item, name) for item in value]
        case str() if _MEASURES_TIME.search(name):
            return value + " more"
        case int() | float() if _MEASURES_TIME.search(name) and not isinstance(value, bool):
            return value + 1
        case float() if name == "duration":  # A whole number there is more often data.
            return value + 1
    return value


def _sent_values(request: Request) -> Any:
    body = decoded(request.body)
    return unquote_plus(body) if isinstance(body, str) else body


def _candidates(value: Any) -> list[re.Match[str]]:
    return [found for name, scalar in scalars(value) for found in _CANDIDATE.finditer(f"{name} {scalar}")]


def _nudged(text: str) -> str:
    return text[:-1] + _NEIGHBOURS.get(text[-1], "0")


def _seconds(clock: str) -> float | None:
    try:
        moment = datetime.fromisoformat(clock) if "-" in clock else datetime.strptime(clock, "%d %b %Y %H:%M:%S")
    except ValueError:
        return None
    return moment.replace(tzinfo=UTC).timestamp()
