"""A call's arguments as dicts that know which members nobody has read.

A member is read when it is looked up or tested for. Going through a dict, as copying, storing or answering with it
does, reads them all.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

_NESTED = (dict, list)


class Arguments(dict[str, Any]):
    __slots__ = ("unread",)

    def __init__(self, members: Any = ()) -> None:
        dict.__init__(self, members)
        self.unread = set(dict.keys(self))

    def __getitem__(self, name: str) -> Any:
        self.unread.discard(name)
        return dict.__getitem__(self, name)

    def __contains__(self, name: Any) -> bool:
        self.unread.discard(name)
        return dict.__contains__(self, name)

    def get(self, name: str, default: Any = None) -> Any:
        self.unread.discard(name)
        return dict.get(self, name, default)

    def setdefault(self, name: str, default: Any = None) -> Any:
        self.unread.discard(name)
        return dict.setdefault(self, name, default)

    def __iter__(self) -> Iterator[str]:
        self.unread.clear()
        return dict.__iter__(self)

    def keys(self) -> Any:
        self.unread.clear()
        return dict.keys(self)

    def values(self) -> Any:
        self.unread.clear()
        return dict.values(self)

    def items(self) -> Any:
        self.unread.clear()
        return dict.items(self)

    def __eq__(self, other: object) -> bool:
        return dict(self) == other

    def __ne__(self, other: object) -> bool:
        return dict(self) != other

    def __reduce__(self) -> Any:
        return dict, (dict(self),)


class Pairs(Arguments):
    """A query or a form. A name that was sent several times gives its last value."""

    __slots__ = ("_pairs",)

    def __init__(self, pairs: Iterable[tuple[str, Any]] = ()) -> None:
        self._pairs = list(pairs)
        super().__init__(self._pairs)

    def getlist(self, name: str) -> list[Any]:
        self.unread.discard(name)
        return [value for own, value in self._pairs if own == name]

    def pairs(self) -> list[tuple[str, Any]]:
        """Every name and value, in the order sent."""
        self.unread.clear()
        return list(self._pairs)


class Headers(Arguments):
    """Names are matched in any case."""

    __slots__ = ()

    def __getitem__(self, name: str) -> Any:
        return super().__getitem__(name.lower())

    def __contains__(self, name: Any) -> bool:
        return super().__contains__(name.lower())

    def get(self, name: str, default: Any = None) -> Any:
        return super().get(name.lower(), default)


def tracked(value: Any) -> Any:
    if type(value) is dict:
        return Arguments({name: tracked(each) if type(each) in _NESTED else each for name, each in value.items()})
    return [tracked(each) for each in value] if type(value) is list else value


def unread_in(value: Any, prefix: str = "") -> Iterator[str]:
    """The dotted name of each outermost member that was not read."""
    if isinstance(value, Arguments):
        for name, member in dict.items(value):
            if name in value.unread:
                yield prefix + name
            elif isinstance(member, _NESTED):
                yield from unread_in(member, f"{prefix}{name}.")
    elif type(value) is list:
        for member in value:
            yield from unread_in(member, prefix)
