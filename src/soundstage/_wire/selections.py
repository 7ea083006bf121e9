"""Which members a call asks for: a GraphQL selection, or a list of names in an argument."""

from __future__ import annotations

import dataclasses
import re
from dataclasses import dataclass
from typing import Any

from soundstage._values import listed, text

# In place of a list of names.
EVERYTHING = ("*", "extend", "all", "true")


@dataclass(slots=True)
class Pick:
    name: str
    below: Selection | None = None
    # GraphQL only: the types of the fragments that ask for it; empty when it is asked for outright.
    on: tuple[str, ...] = ()
    # GraphQL only. `name` spells them too, as in `labels(first: 5)`, since they make it another value.
    arguments: dict[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def field(self) -> str:
        """The name without arguments."""
        return self.name.partition("(")[0]


@dataclass(slots=True)
class Selection:
    # By the name that the member takes in the answer.
    picks: dict[str, Pick]
    # A strict selection must be met in full. Otherwise it only narrows what a view shows.
    strict: bool = False


def words_in(value: Any) -> list[str]:
    """The words of `a,b`, of ["a", "b"] and of {"a": true}."""
    if isinstance(value, dict):
        return [name for name, wanted in value.items() if text(wanted) not in ("false", "0")]
    spelled = [text(each) for each in listed(value)]
    return [word.strip() for each in spelled for word in re.split(r",(?![^()]*\))", each) if word.strip()]


def is_everything(names: list[str]) -> bool:
    return names[0] in EVERYTHING and not any("." in name for name in names)


def selection_of(names: list[str]) -> Selection | None:
    """`id,author.name` and `id,author(name)`. None when everything is asked for."""
    selection = Selection({})
    whole: set[str] = set()
    nested: dict[str, list[str]] = {}
    for name in names:
        match = re.fullmatch(r"([^.(/]+)(?:[./](.+)|\((.*)\))?", name)
        head, rest = (match[1], match[2] or match[3]) if match and name[0] != "@" else (name, None)
        selection.picks[head] = Pick(head)
        if rest and name.count(".") + name.count("(") < 16:
            nested.setdefault(head, []).extend(words_in(rest))
        else:
            whole.add(head)
    for head in nested.keys() - whole:
        selection.picks[head].below = selection_of(nested[head]) or Selection({"*": Pick("*")})
    return None if list(selection.picks) in ([], ["*"]) else selection


def without_aliases(value: Any, selection: Selection | None) -> Any:
    if selection is None:
        return value
    if isinstance(value, list):
        return [without_aliases(each, selection) for each in value]
    if not isinstance(value, dict):
        return value
    picks = selection.picks
    return {pick.name: without_aliases(value[alias], pick.below) for alias, pick in picks.items() if alias in value}
