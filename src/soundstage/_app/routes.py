"""An app's routes: what an author declares, and which of them a request takes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar
from urllib.parse import unquote

from soundstage._app.signals import MisuseError
from soundstage._values import text
from soundstage._wire.calls import Style

Function = Callable[..., Any]
_Target = TypeVar("_Target")

_MOST_KEPT, _LONGEST_KEPT = 1024, 512
_PLACEHOLDER = re.compile(r"\{(\w+)(:path)?\}")


@dataclass(slots=True, eq=False)
class Route:
    method: str
    template: str
    function: Function
    # The author's line that declared it.
    place: str = ""
    style: Style = "rest"
    variant: str | None = None
    name: str | None = None
    summary: str | None = None
    read_only: bool | None = None
    tool: bool = True
    # Arguments, and headers, that must have these values for the route to be taken.
    when: Mapping[str, str] = field(default_factory=dict)
    when_header: Mapping[str, str] = field(default_factory=dict)
    # Patterns for the arguments that the application takes no notice of.
    ignore: tuple[str, ...] = ()
    # JSON Schemas of the tool's arguments, by name, in place of the inferred ones.
    parameters: Mapping[str, Any] = field(default_factory=dict)
    selection: str | None = None

    @property
    def writes(self) -> bool:
        return self.method not in ("GET", "HEAD", "OPTIONS") if self.read_only is None else not self.read_only

    @property
    def conditions(self) -> dict[str, str]:
        """By the names that `Endpoint.parameters` uses."""
        return {name: text(value) for name, value in self.when.items()} | {
            f"@{n}": v for n, v in self.when_header.items()
        }

    @property
    def identity(self) -> tuple[Any, ...]:
        """Two routes that have the same would take the same requests."""
        shape = _PLACEHOLDER.sub(lambda found: f"{{{found[2] or ''}}}", self.template.rstrip("/"))
        return self.method, shape, self.variant, self.conditions, self.style == "graphql" and self.writes


def placeholders(template: str) -> list[str]:
    return [found[1] for found in _PLACEHOLDER.finditer(template)]


def check_template(template: Any) -> None:
    remedy = 'Write one such as "/tickets/{id}" or "/files/{rest:path}". A query goes in `when`.'
    if not (isinstance(template, str) and template.startswith("/")) or re.search(
        r"[{}?]", _PLACEHOLDER.sub("", template)
    ):
        raise MisuseError(f"{template!r} is not a path template", remedy)
    if len(set(names := placeholders(template))) < len(names):
        raise MisuseError(f"{template!r} has two placeholders of one name", "Rename one.")


class Tree(Generic[_Target]):
    """Templates by segment. A word is tried first, then a pattern, a whole-segment placeholder and a catch-all."""

    def __init__(self) -> None:
        self._words: dict[str, Tree[_Target]] = {}
        self._patterns: dict[re.Pattern[str], Tree[_Target]] = {}
        self._any: Tree[_Target] | None = None
        self._rest: Tree[_Target] | None = None
        self._targets: list[_Target] = []
        self._reached: dict[str, tuple[Tree[_Target], list[str]]] = {}

    def add(self, template: str, target: _Target) -> None:
        node, self._reached = self, {}
        for segment in _segments(template):
            node = node._child(segment)
        node._targets.append(target)

    def matches(self, path: str) -> Iterator[tuple[list[_Target], tuple[str, ...]]]:
        """The targets of each template that fits, the most exact first, with its placeholders' values."""
        words = _segments(path)
        return self._matches([unquote(word) for word in words] if "%" in path else words, 0, ())

    def likeliest(self, path: str) -> tuple[list[_Target], list[str]] | None:
        """The first of `matches`, where it needs no pattern, catch-all or step back. Nearly every call ends here."""
        start, slash, word = path.rstrip("/").rpartition("/")
        if "%" in path or not slash or not (reached := self._reached.get(start) or self._reach(start)):
            return None
        node, values = reached
        if word in node._words:
            return node._words[word]._targets, [*values]
        return (node._any._targets, [*values, word]) if node._any and not node._patterns else None

    def _reach(self, start: str) -> tuple[Tree[_Target], list[str]] | None:
        """The items of a collection share this part of their paths."""
        node, values = self, []
        for word in start.split("/")[1:]:
            if word in node._words:
                node = node._words[word]
            elif word and node._any and not node._patterns:
                node = node._any
                values.append(word)
            else:
                return None
        if len(self._reached) >= _MOST_KEPT:
            self._reached.clear()
        if len(start) <= _LONGEST_KEPT:
            self._reached[start] = node, values
        return node, values

    def _child(self, segment: str) -> Tree[_Target]:
        if whole := _PLACEHOLDER.fullmatch(segment):
            if whole[2]:
                self._rest = self._rest or Tree()
                return self._rest
            self._any = self._any or Tree()
            return self._any
        if "{" not in segment:
            return self._words.setdefault(unquote(segment), Tree())
        literals = _PLACEHOLDER.split(segment)[::3]
        return self._patterns.setdefault(re.compile("(.{1,255}?)".join(map(re.escape, literals))), Tree())

    def _matches(
        self, words: list[str], at: int, values: tuple[str, ...]
    ) -> Iterator[tuple[list[_Target], tuple[str, ...]]]:
        if at == len(words):
            if self._targets:
                yield self._targets, values
        else:
            if child := self._words.get(words[at]):
                yield from child._matches(words, at + 1, values)
            for pattern, child in self._patterns.items():
                if found := pattern.fullmatch(words[at]):
                    yield from child._matches(words, at + 1, values + found.groups())
            if self._any and words[at]:
                yield from self._any._matches(words, at + 1, (*values, words[at]))
        if self._rest:
            is_last = not (self._rest._words or self._rest._patterns or self._rest._any)
            for end in [len(words)] if is_last else range(at + 1, min(len(words), at + 64) + 1):
                yield from self._rest._matches(words, end, (*values, "/".join(words[at:end])))


def _segments(path: str) -> list[str]:
    """A trailing slash makes none. A handler that minds it has `call.url`."""
    return path.rstrip("/").split("/")[1:]
