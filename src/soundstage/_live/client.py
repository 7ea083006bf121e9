"""Sending live calls: to one origin, within a budget and a rate, following no redirect, and backing off."""

from __future__ import annotations

import calendar
import contextlib
import email.utils
import time
from collections.abc import Callable

import httpx

from soundstage._captures.live_calls import LiveCall, Pairs, decompressed, header, media_type
from soundstage._limits import limit
from soundstage._live.errors import BudgetSpentError
from soundstage._live.target import Target
from soundstage._runtime.messages import Request
from soundstage.errors import SoundstageError

_CALL_SECONDS = 60
_LONGEST_WAIT_SECONDS = 120
_MOST_TRIES = 6


class Client:
    """Every request counts against the budget, retries and checks included."""

    def __init__(self, target: Target, *, budget: int, rate: float, insecure: bool, say: Callable[[str], None]) -> None:
        self.made, self.budget = 0, budget
        self._target, self._say = target, say
        self._gap, self._not_before = 1 / rate, 0.0
        self._insecure = insecure
        self._http: httpx.Client | None = None
        self._largest = limit("record_bytes") // 2  # Leaves room for base64, so that the record can be read again.

    def close(self) -> None:
        """A later call connects anew."""
        if self._http:
            self._http.close()
        self._http = None

    def _connection(self) -> httpx.Client:
        # Loading the trusted certificates takes longer than a local call.
        verify = not self._insecure and (self._target.scheme == "https" or self._target.behind_proxy)
        self._http = self._http or httpx.Client(verify=verify, trust_env=self._target.behind_proxy)
        return self._http

    def send(self, request: Request, headers: Pairs) -> LiveCall:
        for attempt in range(_MOST_TRIES):
            call = self._send_once(request, headers)
            asked = _retry_after(header(call.response_headers, "retry-after"))
            if call.status != 429 and (call.status != 503 or asked is None):
                return call
            wait = 2.0**attempt if asked is None else asked
            if wait > _LONGEST_WAIT_SECONDS or attempt == _MOST_TRIES - 1:
                break
            self._gap *= 2
            self._not_before = time.monotonic() + max(wait, self._gap)
            self._say(f"The application is limiting calls. Waiting {wait:.0f} s, then going on at half the rate.")
        raise SoundstageError(
            f"{self._target.origin} is limiting calls (status {call.status}).",
            "Wait for its limit to pass, then run this again with a lower --rate.",
            "resource_constraint",
        )

    def _send_once(self, request: Request, headers: Pairs) -> LiveCall:
        if self.made >= self.budget:
            raise BudgetSpentError(self.made)
        time.sleep(max(self._not_before - time.monotonic(), 0))
        self.made += 1
        self._not_before = time.monotonic() + self._gap
        url = self._target.origin + request.target
        sent = [("host", self._target.origin.partition("://")[2]), ("accept-encoding", "gzip"), *headers]
        sent += [("content-length", str(len(request.body)))] if request.body or request.method != "GET" else []
        call = LiveCall(request.method, url, sent, request.body)
        try:
            self._exchange(call)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            call.failure, call.connected = str(error) or type(error).__name__, False
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            call.status, call.failure = None, str(error) or type(error).__name__
        call.ended = time.time()
        return call

    def _exchange(self, call: LiveCall) -> None:
        # Built by hand, so that httpx adds no header or cookie of its own.
        request = httpx.Request(
            call.method,
            call.url,
            headers=[(name.encode(), value.encode("latin-1")) for name, value in call.request_headers],
            content=call.request_body,
            extensions={"timeout": httpx.Timeout(_CALL_SECONDS).as_dict()},
        )
        deadline, body = time.monotonic() + _CALL_SECONDS, bytearray()
        with contextlib.closing(self._connection().send(request, stream=True)) as response:
            call.status = response.status_code
            raw = response.headers.raw
            call.response_headers = [(name.decode("latin-1").lower(), value.decode("latin-1")) for name, value in raw]
            if call.method == "GET" and media_type(call.response_headers) == "text/event-stream":
                call.response_body = b""  # A subscription never ends.
                return
            for chunk in response.iter_raw():
                body += chunk
                if len(body) > self._largest or time.monotonic() > deadline:
                    return
        call.response_body = decompressed(bytes(body), call.response_headers, self._largest)


def _retry_after(value: str) -> float | None:
    """RFC 9110, section 10.2.3: seconds, or a date."""
    if value.strip().isdecimal():
        return float(value.strip()[:9])
    try:
        # A date with no zone, as in the asctime form, is in UTC.
        return max(calendar.timegm(email.utils.parsedate_to_datetime(value).utctimetuple()) - time.time(), 0)
    except (ValueError, OverflowError):
        return None
