"""Matching a path to a template.

A path is a row of *pieces*, each a delimiter and a word. Most delimiters are slashes, but `1.json`, `Books(1)` and
`1:archive` are two pieces each, so that the key in them can be a parameter.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from typing import Generic, TypeVar
from urllib.parse import quote, unquote

Piece = tuple[str, str]
Target = TypeVar("Target")
_CALLED = re.compile(r"([\w.]+)(\((?:\w+=)?'?)(.*?)('?\))")
_SUFFIXED = re.compile(r"(.+)(\.)(json|xml|csv|txt|ya?ml|atom)|(.+)(:)([a-z][A-Za-z]+)")
_MORE_THAN_SEGMENTS = re.compile(r"[%(.:]")
_PLACEHOLDER = re.compile(r"\{[^{}/]+\}")
# v1, v2.1, v2beta1, v1p1beta1, v3-preview, v2024-01-01: but not an id that happens to start with a v and a digit.
_VERSION = re.compile(
    r"v(?:[0-9]{1,4}|20[0-9]{6})(?:[._-][0-9]{1,4})*(?:p[0-9])?"
    r"(?:[a-z]{2,8}|(?:(?:[._-][a-z]{2,}|alpha|beta|rc|dev|pre|preview)[0-9]{0,2}){0,2})"
)
_CATCH_ALL = ":path}"
_MOST_KEPT, _LONGEST_KEPT = 1024, 512
# The spelling rules name a parameter after its format, which a path may hold twice.
_FORMAT_NAMES = {"{numeric}": "{id}", "{hex}": "{hash}", "{iso-date}": "{date}"}


def pieces_of(path: str, *, suffixes: bool = True) -> list[Piece]:
    """Words stay percent-encoded. A trailing slash makes no piece."""
    segments = path.rstrip("/").split("/")[1:]
    pieces: list[Piece] = []
    for index, segment in enumerate(segments, 1):
        if suffixes and not segment.isalnum():
            if called := _CALLED.fullmatch(re.sub("%2[789]", lambda match: unquote(match[0]), segment)):
                pieces += [("/", called[1]), (called[2], called[3]), (called[4], "")]
                continue
            if index == len(segments) and (suffixed := _SUFFIXED.fullmatch(segment)):
                word, delimiter, suffix = (part for part in suffixed.groups() if part is not None)
                pieces += [("/", word), (delimiter, suffix)]
                continue
        pieces.append(("/", segment))
    return pieces


def is_placeholder(word: str) -> bool:
    return _PLACEHOLDER.fullmatch(word) is not None


def is_version(segment: str) -> bool:
    return _VERSION.fullmatch(segment) is not None


def parameter_names(template: str) -> list[str]:
    """The argument name of each placeholder, braces included."""
    return list(_names_in(template))


@functools.lru_cache(maxsize=4096)
def _names_in(template: str) -> tuple[str, ...]:
    names: list[str] = []
    for placeholder in _PLACEHOLDER.findall(template):
        name = first = _FORMAT_NAMES.get(placeholder) or placeholder.replace(_CATCH_ALL, "}")
        count = 1
        while name in names:
            count += 1
            name = f"{first[:-1]}_{count}}}"
        names.append(name)
    return tuple(names)


def filled(template: str, values: list[str]) -> str:
    """The value of a catch-all, `{name:path}`, keeps its slashes."""
    if not ((joined := "".join(values)).isalnum() and joined.isascii()):
        values = [quote(each, safe, errors="replace") for each, safe in zip(values, _unescaped(template), strict=False)]
    return percent_format(template) % tuple(values[: len(_unescaped(template))])


@functools.lru_cache(maxsize=4096)
def _unescaped(template: str) -> tuple[str, ...]:
    return tuple("@,/" if each.endswith(_CATCH_ALL) else "@," for each in _PLACEHOLDER.findall(template))


@functools.lru_cache(maxsize=4096)
def percent_format(template: str) -> str:
    """For the % operator, with a %s for each placeholder."""
    return "%s".join(part.replace("%", "%%") for part in _PLACEHOLDER.split(template))


class Router(Generic[Target]):
    """A literal wins over a parameter at the same place."""

    def __init__(self) -> None:
        self._literals: dict[Piece, Router[Target]] = {}
        # The literals that follow a slash, by their word alone.
        self._segments: dict[str, Router[Target]] = {}
        self._parameters: dict[str, Router[Target]] = {}
        self._targets: dict[str, Target] = {}
        self._reached: dict[str, tuple[Router[Target], list[str]]] = {}

    def add(self, method: str, template: str, target: Target) -> Target:
        """The target of this route: the first that was added for it."""
        node, self._reached = self, {}
        for delimiter, word in pieces_of(template):
            if is_placeholder(word):
                node = node._parameters.setdefault(delimiter, Router())
            else:
                parent, node = node, node._literals.setdefault((delimiter, unquote(word)), Router())
                parent._segments |= {unquote(word): node} if delimiter == "/" else {}
        return node._targets.setdefault(method, target)

    def match(self, method: str, path: str) -> tuple[Target, list[str]] | None:
        start, slash, word = path.rstrip("/").rpartition("/")
        is_plain = slash and (word.isalnum() or not _MORE_THAN_SEGMENTS.search(word))
        # Nearly every call ends here, with what `_ends` would find first.
        if is_plain and (reached := self._reached.get(start) or self._reach(start)):
            parent, values = reached
            literal = parent._segments.get(word)
            if (end := literal or parent._parameters.get("/")) and method in end._targets:
                return end._targets[method], [*values] if literal else [*values, word]
        for suffixes in (True, False):
            pieces = pieces_of(path, suffixes=suffixes)
            if "%" in path:
                pieces = [(delimiter, unquote(word)) for delimiter, word in pieces]
            for node, values in self._ends(pieces, 0, []):
                if method in node._targets:
                    return node._targets[method], values
                if node._targets:
                    return None  # The route is known, and this method of it is not.
        return None

    def _reach(self, start: str) -> tuple[Router[Target], list[str]] | None:
        """Where plain segments lead with no step back. The items of a collection share this part of their paths."""
        if len(start) > _LONGEST_KEPT or _MORE_THAN_SEGMENTS.search(start):
            return None
        node, values = self, []
        for word in start.split("/")[1:]:
            if word in node._segments:
                node = node._segments[word]
            elif word and "/" in node._parameters:
                node = node._parameters["/"]
                values.append(word)
            else:
                return None
        if len(self._reached) >= _MOST_KEPT:
            self._reached.clear()
        self._reached[start] = node, values
        return node, values

    def _ends(self, pieces: list[Piece], at: int, values: list[str]) -> Iterator[tuple[Router[Target], list[str]]]:
        if at == len(pieces):
            yield self, values
            return
        if (literal := self._literals.get(pieces[at])) is not None:
            yield from literal._ends(pieces, at + 1, values)
        if (parameter := self._parameters.get(pieces[at][0])) is not None and pieces[at][1]:
            yield from parameter._ends(pieces, at + 1, [*values, pieces[at][1]])
