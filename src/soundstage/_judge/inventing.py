"""Values for calls that nobody recorded: new ones of a recorded value's form, and ids that name nothing."""

from __future__ import annotations

import random
import re
import string
from typing import Any

from soundstage._judge.slots import Slot, slots_of, with_value
from soundstage._judge.values import UUID
from soundstage._runtime.messages import Request
from soundstage._wire.tokens import looks_random
from soundstage._wire.words import words

_WORDS = ("amber", "birch", "cedar", "delta", "ember", "fjord", "grove", "heron", "inlet", "kelp", "lumen", "maple")
_ACCENTED = ("café", "größe", "niño", "søndag")
# Members that an application is likely to keep unique.
_NAMING = {"name", "title", "slug", "username", "login", "email", "mail", "address", "code", "label", "subject", "sku"}
_PAGING = {"limit", "offset", "page", "skip", "take", "first", "last", "start", "size", "count", "top", "results"}


def is_naming(name: str) -> bool:
    found = words(name)
    return bool(found) and (found[-1] in _NAMING or found[-1].endswith("name"))


def is_paging(slot: Slot) -> bool:
    is_count = type(slot.value) is int or (isinstance(slot.value, str) and slot.value.isdecimal())
    return is_count and slot.place != "path" and not _PAGING.isdisjoint(words(slot.name))


def new_text(like: str, rng: random.Random) -> str:
    """Another text that whatever accepted `like` should accept too. An address keeps its host."""
    word = rng.choice(_WORDS) + "".join(rng.choices(string.ascii_lowercase, k=2))
    if "://" in like or not like:
        return like
    if UUID.fullmatch(like) or (looks_random(like) and not is_invented(like)) or not re.search(r"[^\W\d]", like):
        return _scrambled(like, rng)
    if " " in like:
        kept = like.split(" ")[: rng.randint(1, 3)]
        return " ".join([*kept, word, *([rng.choice(_ACCENTED)] if rng.random() < 0.15 else [])])
    # Only its first word changes, so that a domain, an extension or a separator stays.
    cased = word.upper() if like.isupper() else word.capitalize() if like[0].isupper() else word
    return re.sub(r"[^\W\d_]+", cased, like, count=1)


def is_invented(text: str) -> bool:
    """Whether `new_text` may have made it."""
    return bool(re.search(f"(?:{'|'.join(_WORDS)})[a-z]{{2}}", text, re.IGNORECASE))


def missing_id(like: Any, rng: random.Random) -> Any:
    """An id of the same form that names nothing."""
    if type(like) is int or str(like).isdecimal():
        return type(like)(int(like) + rng.randint(90_000, 99_999))
    return new_text(str(like), rng)


def freshened(request: Request, rng: random.Random) -> Request:
    """A create under new names, so that it is not turned down as a duplicate."""
    for at, slot in enumerate(slots_of(request)):
        if slot.place not in {"path", "query"} and isinstance(slot.value, str) and is_naming(slot.name):
            request = with_value(request, slots_of(request)[at], new_text(slot.value, rng))
    return request


def _scrambled(like: str, rng: random.Random) -> str:
    """The end changes, and each character keeps its kind. A UUID's version and variant are further in."""
    is_hex = not re.search("[g-zG-Z]", like)
    kinds = [string.digits, *(("abcdef", "ABCDEF") if is_hex else (string.ascii_lowercase, string.ascii_uppercase))]
    tail = (rng.choice(next((kind for kind in kinds if each in kind), each)) for each in like[-6:])
    return like[:-6] + "".join(tail)
