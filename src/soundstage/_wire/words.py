"""Names as words, so that `assigneeIds`, `assignee_id` and `assignees` can be compared."""

from __future__ import annotations

import functools
import re

_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\da-zA-Z_]+")
# A GraphQL field is stored under its name and its arguments, and only the name says what it is about.
_FIELD_ARGUMENTS = re.compile(r"\(\w+: .*\)")
_IRREGULAR = {"people": "person", "children": "child", "indices": "index", "indexes": "index", "aliases": "alias"}
_UNCHANGED = ("ss", "status", "series", "alias", "news", "us", "is", "has")
_GLUED_ID = re.compile(r"([a-z]{3,}?)(uuids?|ids?)")
_GLUED_VERB = re.compile(r"(mass|bulk|batch)(add|create|update|remove|delete)")
_ENDS_IN_ID = (
    "alid",
    "paid",
    "void",
    "grid",
    "droid",
    "eroid",
    "brid",
    "quid",
    "apid",
    "olid",
    "luid",
    "umid",
    "drid",
    "rbid",
    "raid",
)
_EQUALS = ("eq", "_eq", "$eq", "equals")
ID_WORDS = frozenset({"id", "uid", "uuid", "guid", "pk", "oid"})


@functools.lru_cache(maxsize=1 << 16)
def singular(word: str) -> str:
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if word.endswith(_UNCHANGED) or len(word) < 3:
        return word
    if word.endswith("ies") and not word.endswith(("movies", "cookies")):
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "xes", "ches", "shes", "statuses")) else word.removesuffix("s")


def plural(word: str) -> str:
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return word[:-1] + "ies"
    return word + ("es" if word.endswith(("s", "x", "ch", "sh")) else "s")


@functools.lru_cache(maxsize=1 << 16)
def split(name: str) -> tuple[str, ...]:
    return tuple(part for word in _WORD.findall(_FIELD_ARGUMENTS.sub("", name)) for part in _unglued(word.lower()))


def _unglued(word: str) -> tuple[str, ...]:
    """`hostids` and `massupdate` are two words each."""
    if (match := _GLUED_ID.fullmatch(word)) and not word.removesuffix("s").endswith(_ENDS_IN_ID):
        return match[1], match[2]
    return match.groups() if (match := _GLUED_VERB.fullmatch(word)) else (word,)


@functools.lru_cache(maxsize=1 << 16)
def words(name: str) -> tuple[str, ...]:
    return tuple(map(singular, split(name)))


@functools.lru_cache(maxsize=1 << 16)
def folded(name: str) -> str:
    return "".join(words(name))


@functools.lru_cache(maxsize=1 << 16)
def stem(name: str) -> str:
    """What a name is about: `assignee` for `assigneeIds`."""
    parts = words(name)
    return "".join(parts[:-1] if len(parts) > 1 and parts[-1] in ID_WORDS else parts)


@functools.lru_cache(maxsize=1 << 16)
def last_part(name: str) -> str:
    """The last member of a dotted name that is neither an index nor "equals"."""
    return next(
        (part for part in reversed(name.split(".")) if part and not part.isdigit() and part not in _EQUALS), name
    )


@functools.lru_cache(maxsize=1 << 18)
def affinity(a: str, b: str) -> float:
    """How alike two names are, from 0 to 1."""
    if folded(a) == folded(b):
        return 1.0
    if stem(a) == stem(b):
        return 0.9
    left, right = set(words(a)) - _FILLER, set(words(b)) - _FILLER
    if not left or not right:
        return 0.0
    shared = sum(any(_akin(one, other) for other in right) for one in left)
    return 0.8 * min(1.0, shared / max(len(left), len(right)))


def _akin(a: str, b: str) -> bool:
    """The same word but for its ending: assigned and assignee, creation and created."""
    return a == b or (min(len(a), len(b)) >= 4 and (a[:5] == b[:5] or a.startswith(b) or b.startswith(a)))


_FILLER = ID_WORDS | {"at", "by", "on", "to", "is", "of", "0"}
