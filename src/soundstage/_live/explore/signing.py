"""The headers of an explored call: those of the recorded call that it is made from, with a sign-in that still works."""

from __future__ import annotations

import re
from collections.abc import Sequence

from soundstage._captures.callers import signs
from soundstage._captures.credentials import CREDENTIAL_HEADERS
from soundstage._captures.exchange import Exchange
from soundstage._captures.live_calls import Pairs
from soundstage._captures.scrub.scan import is_secret_name
from soundstage._live.explore.capture import Capture
from soundstage.errors import SoundstageError

_TRANSPORT = re.compile(
    r":.*|host|connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|expect|http2-settings|accept-encoding"
    r"|content-(length|encoding)"
)
_OF_ONE_CALL = re.compile(r"content-(md5|digest)|if-.*|range|idempotency-key|x-request-id|traceparent")
_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.A)
_VALUE = re.compile(r"[\t\x20-\x7e\x80-\xff]*")


def given_headers(spelled: Sequence[str]) -> Pairs:
    pairs = [(name.strip().lower(), value.strip()) for name, _, value in (each.partition(":") for each in spelled)]
    if not all(value and _is_sendable(name, value) for name, value in pairs):
        # It is not quoted, since it is most likely a credential.
        raise SoundstageError("A --header is not one that can be sent.", "Write it as 'Authorization: Bearer TOKEN'.")
    return pairs


class Signer:
    def __init__(self, capture: Capture, successes: Sequence[Exchange], given: Pairs) -> None:
        """`successes` are recorded reads of the origin, oldest first. `given` headers replace recorded ones."""
        self._capture, self._given = capture, given
        signed = (own for each in reversed(successes) if (own := credentials_among(self._recorded(each))))
        self._latest: Pairs = next(signed, [])
        self._outdated: list[Pairs] = []
        self._cookies: dict[str, str] = {}

    def headers(self, example: Exchange, *, latest: bool = False) -> Pairs:
        """With `latest`, the capture's last sign-in stands in for the example's own."""
        headers = self._recorded(example)
        if (own := credentials_among(headers)) in self._outdated or latest:
            headers = [pair for pair in headers if pair not in own] + self._latest
        replaced = {name for name, _ in self._given}
        kept = [pair for pair in headers if pair[0] not in replaced] + self._given
        cookies = "; ".join(value for name, value in kept if name == "cookie")
        return [pair for pair in kept if pair[0] != "cookie"] + (
            [("cookie", self._renewed(cookies))] if cookies else []
        )

    def outdate(self, example: Exchange) -> None:
        self._outdated.append(credentials_among(self._recorded(example)))

    def note(self, answered: Pairs) -> None:
        """Some applications renew a session's cookie with every answer."""
        for name, value in answered:
            cookie, _, content = value.partition(";")[0].strip().partition("=")
            if name == "set-cookie" and content:
                self._cookies[cookie] = content

    def _renewed(self, cookies: str) -> str:
        pairs = (each.strip().partition("=") for each in cookies.split(";"))
        return "; ".join(f"{name}{equals}{self._cookies.get(name, value)}" for name, equals, value in pairs)

    def _recorded(self, exchange: Exchange) -> Pairs:
        return sendable(self._capture.sent_headers(exchange))


def sendable(headers: Pairs) -> Pairs:
    """Those of a recorded call's headers that hold for other calls too."""
    pairs = ((name, value.strip()) for name, value in headers)
    return [(name, value) for name, value in pairs if _is_sendable(name, value) and value != "redacted"]


def is_header(name: str, value: str) -> bool:
    return bool(_NAME.fullmatch(name) and _VALUE.fullmatch(value))


def is_transport(name: str) -> bool:
    return _TRANSPORT.fullmatch(name) is not None


def _is_sendable(name: str, value: str) -> bool:
    return is_header(name, value) and not is_transport(name) and not _OF_ONE_CALL.fullmatch(name)


def credentials_among(headers: Pairs) -> Pairs:
    return [(name, value) for name, value in headers if is_credential(name)]


def is_credential(name: str) -> bool:
    return name in CREDENTIAL_HEADERS or is_secret_name(name) or signs(name)
