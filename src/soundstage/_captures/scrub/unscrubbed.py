"""What is learned from a recording that was not scrubbed still holds no credential that signs anyone in.

Those are swapped for made-up values. Stored models hold these values, so the way to make them cannot change.
"""

from __future__ import annotations

import dataclasses
import hashlib
import json
import re
import string
from collections.abc import Callable, Sequence
from urllib.parse import quote, quote_plus

from soundstage._captures.exchange import Exchange, Message
from soundstage._captures.scrub.scan import Secret, find_secrets

# Shorter values occur by chance in other text.
_SHORTEST = 6


def with_made_up_credentials(exchanges: Sequence[Exchange], is_sign_in: Callable[[str, bytes], bool]) -> list[Exchange]:
    """Swapped are those that a client sent, and those that a sign-in gave out, wherever else they stand too."""
    unscrubbed = [each for each in exchanges if not each.scrubbed]
    sign_ins = {each.ordinal for each in unscrubbed if is_sign_in(each.path, each.request.body or b"")}
    found = find_secrets([each if _may_give_tokens(each, sign_ins) else _request_alone(each) for each in unscrubbed])
    secrets = [each.value for each in found if _is_credential(each, sign_ins) and len(each.value) >= _SHORTEST]
    swaps: dict[str, str] = {}
    for number, secret in enumerate(dict.fromkeys(secrets)):
        made_up = _made_up(secret, number)
        for spell in (str, lambda value: json.dumps(value)[1:-1], quote_plus, lambda value: quote(value, safe="")):
            swaps.setdefault(spell(secret), spell(made_up))
    if not swaps:
        return list(exchanges)
    swapper = _Swapper(swaps)
    return [swapper.exchange(each) for each in exchanges]


def _may_give_tokens(exchange: Exchange, sign_ins: set[int]) -> bool:
    return exchange.ordinal in sign_ins or b"eyJ" in (exchange.response.body or b"")


def _request_alone(exchange: Exchange) -> Exchange:
    return dataclasses.replace(exchange, response=Message())


def _is_credential(secret: Secret, sign_ins: set[int]) -> bool:
    return secret.side == "request" or secret.ordinal in sign_ins or secret.found_by == "shape"


def _made_up(secret: str, number: int) -> str:
    """Drawn from the secret's number alone, so that nothing leads back to its value."""
    noise = hashlib.shake_128(b"made up %d" % number).digest(len(secret))
    if secret.startswith("eyJ") and secret.count(".") == 2:
        # Clients decode a JSON Web Token for its expiry: {"alg":"none"} and {"exp":4102444800}.
        return f"eyJhbGciOiJub25lIn0.eyJleHAiOjQxMDI0NDQ4MDB9.{noise[:12].hex()}"
    letters = "0123456789abcdef" if re.fullmatch(r"[0-9a-f-]+", secret) else string.ascii_lowercase
    return "".join(old if old == "-" else letters[byte % len(letters)] for old, byte in zip(secret, noise, strict=True))


class _Swapper:
    def __init__(self, swaps: dict[str, str]) -> None:
        self._swaps = {old.encode("utf-8", "replace"): new.encode() for old, new in swaps.items()}
        self._longest_first = sorted(self._swaps, key=len, reverse=True)

    def exchange(self, exchange: Exchange) -> Exchange:
        return dataclasses.replace(
            exchange,
            path=self._text(exchange.path),
            query=self._text(exchange.query),
            request=self._message(exchange.request),
            response=self._message(exchange.response),
        )

    def _message(self, message: Message) -> Message:
        headers = tuple((name, value and self._text(value)) for name, value in message.headers)
        return Message(headers, message.media_type, message.body and self._bytes(message.body))

    def _text(self, value: str) -> str:
        if len(value) < _SHORTEST:
            return value
        return self._bytes(value.encode("utf-8", "surrogatepass")).decode("utf-8", "surrogatepass")

    def _bytes(self, content: bytes) -> bytes:
        for secret in self._longest_first:
            if secret in content:
                # A password such as "secret" is also part of other words, and the name of members.
                whole = rb"(?<![A-Za-z0-9_])" + re.escape(secret) + rb"(?![A-Za-z0-9_]|\"\s*:|=)"
                pattern = whole if secret.isalpha() and len(secret) < 12 else re.escape(secret)
                content = re.sub(pattern, self._swaps[secret].replace(b"\\", rb"\\"), content)
        return content
