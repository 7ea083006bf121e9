"""What a recording has covered so far, and signs that it is going wrong."""

from __future__ import annotations

import re
import time
from dataclasses import dataclass
from urllib.parse import urlsplit

from soundstage._captures.exchange import Exchange, Message
from soundstage._captures.live_calls import LiveCall, header, media_type
from soundstage._wire.templates.grouping import DEFAULT_BUILD_RULES
from soundstage._wire.templates.operations import operations_by_spelling

_READS = frozenset({"GET", "HEAD", "OPTIONS"})
_ASSET = re.compile(r"^(image|font|audio|video)/|css|javascript|wasm")
_ASSET_RESOURCES = frozenset({"image", "font", "media", "script", "stylesheet", "manifest"})
_SIGN_IN_PAGE = re.compile(r"(?i)log[-_]?in|sign[-_]?in|/sso\b|/authorize\b")
# One refusal is a useful example of an error. This many in a row is trouble.
_STREAK = 3
_ADVICE = {
    "signed-out": "the sign-in is missing or has expired. Sign in again, or renew the token, and go on",
    "failing": "the application is failing (status 5xx). Check its log before you go on",
    "throttled": "the application is limiting calls (status 429). Slow down",
}


@dataclass(frozen=True, slots=True)
class Coverage:
    calls: int
    # Kinds of call, going by method and path.
    reads: int
    writes: int
    error_statuses: tuple[int, ...]

    def __str__(self) -> str:
        errors = ", ".join(map(str, self.error_statuses)) or "none"
        return f"calls: {self.calls:,}   kinds of read: {self.reads}   kinds of write: {self.writes}   errors: {errors}"


class Tally:
    def __init__(self) -> None:
        self._calls = 0
        self._lines: dict[tuple[str, str], Exchange] = {}
        self._errors: set[int] = set()
        self._trouble: str | None = None
        self._streak = 0
        self._methods: list[str] = []
        self._regroup_after = 0.0

    def add(self, call: LiveCall) -> str | None:
        """Count a call. Gives a warning when it completes a run of the same trouble."""
        self._calls += 1
        if call.status is None or _is_asset(call):
            return None
        if call.status >= 400:
            self._errors.add(call.status)
        else:
            path = urlsplit(call.url).path or "/"
            line = Exchange(len(self._lines), call.method, "", path, "", Message(), call.status, Message())
            self._lines.setdefault((call.method, path), line)
        trouble = _trouble(call)
        self._streak = self._streak + 1 if trouble == self._trouble else 1
        self._trouble = trouble
        if trouble is None or self._streak != _STREAK:
            return None
        return f"{_STREAK} calls in a row say that {_ADVICE[trouble]}; what was recorded is kept."

    def coverage(self, *, exact: bool = False) -> Coverage:
        # Grouping thousands of paths takes a while, and must not hold up the traffic: it gets a twentieth of the time.
        began = time.monotonic()
        if exact or began >= self._regroup_after:
            operations = operations_by_spelling(list(self._lines.values()), DEFAULT_BUILD_RULES)
            self._methods = [operation.method for operation in operations]
            self._regroup_after = began + 20 * (time.monotonic() - began)
        reads = sum(method in _READS for method in self._methods)
        return Coverage(self._calls, reads, len(self._methods) - reads, tuple(sorted(self._errors)))


def _is_asset(call: LiveCall) -> bool:
    by_type = call.resource_type in _ASSET_RESOURCES or _ASSET.search(media_type(call.response_headers))
    return bool(by_type) or call.url.endswith("/favicon.ico")


def _trouble(call: LiveCall) -> str | None:
    status = call.status or 0
    if status == 401 or (300 <= status < 400 and _SIGN_IN_PAGE.search(header(call.response_headers, "location"))):
        return "signed-out"
    return "throttled" if status == 429 else "failing" if status >= 500 else None
