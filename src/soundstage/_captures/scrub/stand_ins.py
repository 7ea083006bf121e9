"""Values to put in the place of secrets.

Each is drawn at random and remembered only for the run. No key or hash leads from a stand-in to its secret, so not
even a right guess can be confirmed. A stand-in has its secret's length and alphabet, and but for a password's, its
punctuation.
"""

from __future__ import annotations

import base64
import random
import re
import string

from soundstage._captures.scrub.findings import Kind, basic_pair
from soundstage._captures.secrets_rules import looks_secret

_RANDOM = random.SystemRandom()
_CLASSES = (string.ascii_lowercase, string.ascii_uppercase, string.digits)
_ISSUER = re.compile(r"A[KS]IA|AIza|ya29\.|SG\.|\$2.\$\d\d\$|sk-|xox.-|glpat-|[a-z]{2,6}_(?:(?:live|test|pat|v1)_)?|")
_JWT = re.compile(r"(eyJ[\w-]+)\.(eyJ[\w-]+)\.([\w-]*)")
_UUID = re.compile(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# A value may have been found in its escaped form, and a scrambled escape would no longer parse.
_ESCAPE_OR_CHARACTER = re.compile(r"(\\u[0-9A-Fa-f]{4}|\\.|%[0-9A-Fa-f]{2}|&#?\w{2,6};)|[A-Za-z0-9]")
_CLAIM = re.compile(r'("(?:exp|iat|nbf)"\s*:\s*[\d.]+|"(?:[^"\\]|\\.)*"\s*:)|"(?:[^"\\]|\\.)*"|(?<![\w.])[1-9]\d*')
_ATTEMPTS = 100


class StandIns:
    def __init__(self) -> None:
        self._given: dict[str, str] = {}
        self._taken: set[str] = set()

    def of(self, value: str, kind: Kind | None = None) -> str:
        """The same stand-in each time, unlike any other. With no `kind`, each character keeps its class."""
        if value not in self._given:
            self._taken.add(value)
            candidates = (self._draw(value, kind) for _ in range(_ATTEMPTS))
            # Only when nearly every value of its form is taken does a stand-in have to grow.
            fresh = next((each for each in candidates if each not in self._taken), None) or _plain(len(value) + 8)
            self._taken.add(fresh)
            self._given[value] = fresh
        return self._given[value]

    def _draw(self, value: str, kind: Kind | None) -> str:
        if kind == "basic" and (pair := basic_pair(value)):
            user, password = (self.of(part, "password") if part else "" for part in pair)
            return base64.b64encode(f"{user}:{password}".encode()).decode()
        if value.isascii() and value.isdigit():
            return _like(value)
        # A password's pattern of punctuation would narrow a search for it.
        if kind == "password" or not value.isascii() or not re.search("[A-Za-z0-9]", value):
            return _plain(len(value))
        if kind is None:
            return _like(value)
        return _like_jwt(value) or _like_token(value)


def _plain(length: int) -> str:
    return "".join(_RANDOM.choices(string.ascii_letters, k=1) + _RANDOM.choices("".join(_CLASSES), k=length - 1))


def _like(value: str) -> str:
    def swap(match: re.Match[str]) -> str:
        alphabet = match[1] or next(each for each in _CLASSES if match[0] in each)
        # A number must not gain a leading zero.
        return match[1] or _RANDOM.choice(alphabet if match.start() else alphabet.lstrip("0"))

    return _ESCAPE_OR_CHARACTER.sub(swap, value)


def _like_token(value: str) -> str:
    issuer = _ISSUER.findall(value)[0] if looks_secret(value) else ""
    rest = value[len(issuer) :]
    classes = [each for each in _CLASSES if not set(each).isdisjoint(rest)]
    if not re.search("[g-zG-Z]", rest):
        classes = [each if each == string.digits else each[:6] for each in classes]
    alphabet = "".join(classes)
    drawn = _ESCAPE_OR_CHARACTER.sub(lambda match: match[1] or _RANDOM.choice(alphabet), rest)
    if _UUID.fullmatch(value):
        return f"{drawn[:14]}{value[14]}{drawn[15:19]}{_RANDOM.choice('89')}{drawn[20:]}"
    return issuer + drawn


def _like_jwt(value: str) -> str | None:
    """Clients read a JWT's claims, so their names and its times stay."""
    if not (parts := _JWT.fullmatch(value)):
        return None
    try:
        claims = base64.urlsafe_b64decode(parts[2] + "==").decode()
    except ValueError:
        return None
    claims = re.sub(r"[^\x00-\x7f]", lambda match: "x" * len(match[0].encode()), claims)
    scrambled = _CLAIM.sub(lambda match: match[1] or _like(match[0]), claims)
    signature = _plain(len(parts[3])) if parts[3] else ""
    return f"{parts[1]}.{base64.urlsafe_b64encode(scrambled.encode()).decode().rstrip('=')}.{signature}"
