"""Opaque generated values: telling them from words, and making more of the same form."""

from __future__ import annotations

import base64
import functools
import re
import string
from collections.abc import Sequence
from typing import Any

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
_CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
# From the narrowest, each in sorting order.
ALPHABETS = {
    "digits": string.digits,
    "hex": "0123456789abcdef",
    "HEX": "0123456789ABCDEF",
    "base32": _CROCKFORD,
    "BASE36": string.digits + string.ascii_uppercase,
    "base36": string.digits + string.ascii_lowercase,
    "base62": string.digits + string.ascii_uppercase + string.ascii_lowercase,
}
_TOKEN = re.compile(r"[\w=+/.:-]{6,}", re.A)
_PREFIX = re.compile(r"[A-Za-z]+[_:/-](?:[a-z]+[_-])?")
_RUN = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


@functools.lru_cache(maxsize=1 << 16)
def looks_random(value: str) -> bool:
    if UUID.fullmatch(value):
        return True
    if not _TOKEN.fullmatch(value):
        return False
    if re.fullmatch(r"[0-9a-f]{16,}", value) or (len(value) >= 8 and re.fullmatch(r"(?=.*\d.*[a-f])[0-9a-f]+", value)):
        return True
    longest = max(re.split(r"[^A-Za-z0-9]", value), key=len)
    runs = len(_RUN.findall(longest))
    return len(longest) >= 7 and runs >= 4 and runs * (5 if any(map(str.isdigit, longest)) else 2.6) >= len(longest)


def decoded(value: Any) -> str:
    """The text that a value holds in base64, or "" if it holds none."""
    try:
        inner = base64.b64decode(value, validate=True).decode() if type(value) is str and len(value) > 7 else ""
    except ValueError:
        return ""
    return inner if inner.isprintable() else ""


def global_number(value: str) -> int | None:
    """The number in a Relay id, which is `Book:7` in base64."""
    match = re.fullmatch(r"\D+(\d{1,12})\D*", decoded(value))
    return int(match[1]) if match else None


def form_of(samples: Sequence[str]) -> dict[str, Any] | None:
    """What values like `samples` have in common. None unless they look generated."""
    if all(UUID.fullmatch(each) for each in samples):
        return {"alphabet": "UUID" if all(each.isupper() for each in samples) else "uuid"}
    if 2 * sum(map(looks_random, samples)) < len(samples) and not _uniform(samples):
        return None
    found = _PREFIX.match(_shared_start(min(samples), max(samples)))
    prefix = found[0] if found and (len(set(samples)) > 1 or len(found[0]) < 8) else ""
    used = set("".join(each[len(prefix) :] for each in samples))
    alphabet = next((name for name, letters in ALPHABETS.items() if used <= set(letters)), "base62")
    return {"alphabet": alphabet, "length": len(samples[0]) - len(prefix), **({"prefix": prefix} if prefix else {})}


def _shared_start(a: str, b: str) -> str:
    return a[: next((at for at, (one, other) in enumerate(zip(a, b, strict=False)) if one != other), len(a))]


def make(form: dict[str, Any], entropy: bytes, count: int) -> str:
    """A value of `form`. With "after", values sort after that one, and in the order of `count`."""
    if form["alphabet"].lower() == "uuid":
        digits = entropy[:16].hex()
        if "after" in form:
            digits = f"{int(form['after'].replace('-', '')[:12], 16) + count:012x}"[-12:] + digits[12:]
        version = form["after"][14] if "after" in form else "4"
        spelled = f"{digits[:8]}-{digits[8:12]}-{version}{digits[13:16]}-a{digits[17:20]}-{digits[20:]}"
        return spelled.upper() if form["alphabet"] == "UUID" else spelled
    letters, length, prefix = ALPHABETS[form["alphabet"]], form["length"], form.get("prefix", "")
    body = "".join([letters[byte % len(letters)] for byte in (entropy * (length // len(entropy) + 1))[:length]])
    if "after" in form:
        head = _advanced(form["after"][len(prefix) :][: length // 2], letters, count)
        body = head + body[len(head) :]
    return f"{prefix}{body}"


def _advanced(head: str, letters: str, count: int) -> str:
    number = functools.reduce(lambda total, letter: total * len(letters) + max(letters.find(letter), 0), head, 0)
    number += count
    return "".join(letters[number // len(letters) ** place % len(letters)] for place in reversed(range(len(head))))


def _uniform(samples: Sequence[str]) -> bool:
    """Several different values of one length, with no space, of which one looks random."""
    alike = len(set(samples)) >= 3 and len({len(each) for each in samples}) == 1
    return alike and all(_TOKEN.fullmatch(each) for each in samples) and any(map(looks_random, samples))
