"""Values to put in the place of secrets.

A dummy is drawn from the place where its secret first appears, and never from its value. So two runs give the same
dummies, and not even a right guess at a secret can be confirmed. A dummy has its secret's length and alphabet, and but
for a password's, its punctuation.
"""

from __future__ import annotations

import base64
import itertools
import re
import string
from collections import Counter
from random import Random

from soundstage._captures.callers import basic_pair
from soundstage._captures.scrub.findings import Kind, is_key_as_user
from soundstage._captures.scrub.rules import looks_secret

_CLASSES = (string.ascii_lowercase, string.ascii_uppercase, string.digits)
_ISSUER = re.compile(r"A[KS]IA|AIza|ya29\.|SG\.|\$2.\$\d\d\$|sk-|xox.-|glpat-|[a-z]{2,6}_(?:(?:live|test|pat|v1)_)?|")
# How a stored password was hashed, as crypt, Django and LDAP spell it. That is no secret, and is part of its form.
_HASH_SCHEME = re.compile(
    r"(?:\$\w{1,8}\$(?:rounds=\d+\$|\d\d\$)?|pbkdf2_\w+\$\d+\$|\{[A-Z0-9-]{3,16}\})(?=[!-~]{24,}$)"
)
_JWT = re.compile(r"(eyJ[\w-]+)\.(eyJ[\w-]+)\.([\w-]*)")
_UUID = re.compile(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# A value may have been found in its escaped form, and a scrambled escape would no longer parse.
_ESCAPE_OR_CHARACTER = re.compile(r"(\\u[0-9A-Fa-f]{4}|\\.|%[0-9A-Fa-f]{2}|&#?\w{2,6};)|[A-Za-z0-9]")
_CLAIM = re.compile(r'("(?:exp|iat|nbf)"\s*:\s*[\d.]+|"(?:[^"\\]|\\.)*"\s*:)|"(?:[^"\\]|\\.)*"|(?<![\w.])[1-9]\d*')
_EXPIRY, _YEAR_2100 = re.compile(r'("exp"\s*:\s*)\d{10}'), r"\g<1>4102444800"
_ATTEMPTS = 100


class Dummies:
    def __init__(self) -> None:
        # By secret.
        self.given: dict[str, str] = {}
        self._taken: set[str] = set()
        self._drawn: Counter[str] = Counter()

    def of(self, value: str, kind: Kind | None = None, place: str = "") -> str:
        """The same dummy each time, unlike any other. With no `kind`, each character keeps its class."""
        if value not in self.given:
            self._taken.add(value)
            self._drawn[place] += 1
            dice = Random(f"{place} {self._drawn[place]}".encode(errors="replace"))
            candidates = (self._draw(value, kind, place, dice) for _ in range(_ATTEMPTS))
            # Only when nearly every value of its form is taken does a dummy have to grow.
            fresh = next((each for each in candidates if each not in self._taken), None) or _plain(len(value) + 8, dice)
            self._taken.add(fresh)
            self.given[value] = fresh
        return self.given[value]

    def reserve(self, dummy: str) -> None:
        self._taken.add(dummy)

    def _draw(self, value: str, kind: Kind | None, place: str, dice: Random) -> str:
        if kind == "basic" and (pair := basic_pair(value)):
            user = self.of(pair[0], "token", place) if is_key_as_user(*pair) else pair[0]
            password = pair[1] and self.of(pair[1], "password", place)
            return base64.b64encode(f"{user}:{password}".encode()).decode()
        if value.isascii() and value.isdigit():
            return _like(value, dice)
        if scheme := _HASH_SCHEME.match(value):
            return scheme[0] + _like_token(value[scheme.end() :], dice)
        # A password's pattern of punctuation would narrow a search for it.
        if kind == "password" or not value.isascii() or not re.search("[A-Za-z0-9]", value):
            return _plain(len(value), dice)
        if kind is None:
            return _like(value, dice)
        return _like_jwt(value, dice) or _like_token(value, dice)


def _pick(alphabet: str, dice: Random) -> str:
    # Of all its methods, Python promises the same results in every version only for `random`.
    return alphabet[int(dice.random() * len(alphabet))]


def _plain(length: int, dice: Random) -> str:
    """A letter, a digit, and then any of both."""
    alphabets = [string.ascii_letters, string.digits, *["".join(_CLASSES)] * length]
    return "".join(_pick(alphabet, dice) for alphabet in alphabets[:length])


def _like(value: str, dice: Random) -> str:
    def swap(match: re.Match[str]) -> str:
        alphabet = match[1] or next(each for each in _CLASSES if match[0] in each)
        # A number must not gain a leading zero.
        return match[1] or _pick(alphabet if match.start() else alphabet.lstrip("0"), dice)

    return _ESCAPE_OR_CHARACTER.sub(swap, value)


def _like_token(value: str, dice: Random) -> str:
    issuer = _ISSUER.findall(value)[0] if looks_secret(value) else ""
    rest = value[len(issuer) :]
    classes = [each for each in _CLASSES if not set(each).isdisjoint(rest)]
    if not re.search("[g-zG-Z]", rest):
        classes = [each if each == string.digits else each[:6] for each in classes]
    # Each class comes once first, so that the dummy is taken for a secret by whatever took its secret for one.
    alphabets = itertools.chain(classes, itertools.repeat("".join(classes)))
    drawn = _ESCAPE_OR_CHARACTER.sub(lambda match: match[1] or _pick(next(alphabets), dice), rest)
    if _UUID.fullmatch(value):
        return f"{drawn[:14]}{value[14]}{drawn[15:19]}{_pick('89', dice)}{drawn[20:]}"
    return issuer + drawn


def _like_jwt(value: str, dice: Random) -> str | None:
    """Clients read a JWT's claims, so their names and its times stay, but it no longer expires."""
    if not (parts := _JWT.fullmatch(value)):
        return None
    try:
        claims = base64.urlsafe_b64decode(parts[2] + "==").decode()
    except ValueError:
        return None
    claims = re.sub(r"[^\x00-\x7f]", lambda match: "x" * len(match[0].encode()), claims)
    scrambled = _CLAIM.sub(lambda match: match[1] or _like(match[0], dice), _EXPIRY.sub(_YEAR_2100, claims))
    payload = base64.urlsafe_b64encode(scrambled.encode()).decode().rstrip("=")
    return f"{parts[1]}.{payload}.{_plain(len(parts[3]), dice)}"
