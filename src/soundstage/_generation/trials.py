"""Concrete calls of an operation, made from the entities that the starting state holds."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from soundstage._rules.expressions import link_value, value_of
from soundstage._rules.model import Locate, Operation
from soundstage._rules.rows import Rows
from soundstage._rules.scope import Entity
from soundstage._runtime.tools import property_names
from soundstage._values import is_scalar, listed, text
from soundstage._wire.arguments import replaced
from soundstage._wire.routes import is_placeholder, pieces_of

_MOST_BINDINGS = 2000


class Trial(NamedTuple):
    # By the model's dotted names, such as `{id}` and `input.id`.
    arguments: dict[str, Any]
    # The entities that they name, outermost first.
    found: dict[str, Entity]

    @property
    def subject(self) -> Entity | None:
        return next(reversed(self.found.values()), None)


def trials_of(rows: Rows, operation: Operation, most: int) -> list[Trial]:
    """One call for each choice of entities, or `most` of them spread evenly. None has an optional argument."""
    locates = [each for each in _locates_for(rows, operation) if each.key is None and each.by]
    needed = [each for each in locates if not each.optional or _is_in_path(each)]
    every = list(itertools.islice(_bound(rows, needed, Trial({}, {})), _MOST_BINDINGS))
    chosen = every if len(every) <= most else [every[at * len(every) // most] for at in range(most)]
    return [Trial(_examples(operation, each.arguments) | each.arguments, each.found) for each in chosen]


def tool_arguments(operation: Operation, arguments: dict[str, Any]) -> dict[str, Any]:
    """Dotted arguments, as the operation's tool takes them."""
    tree: dict[str, Any] = {}
    for name, value in arguments.items():
        tree = {**tree, name: value} if name in operation.parameters else replaced(tree, name, value)
    names = property_names(operation)
    return {names.get(name, name): _with_lists(value) for name, value in tree.items()}


def unused_value(rows: Rows, locate: Locate, field: str, value: Any) -> Any:
    """A value of the same form as `value`, which is most unlikely to name anything."""
    spelled = text(value)
    if spelled.isdecimal() and len(spelled) < 9:
        return type(value)(int(spelled) + 9_000_000)
    if not any(map(str.isdigit, spelled)):
        return f"no-such-{spelled}"
    other = spelled[:-4] + "".join("0" if each.isalnum() else each for each in spelled[-4:])
    other = other[:-1] + "1" if rows.having(locate.type, field, other) else other
    return int(other) if type(value) is int else other


def _locates_for(rows: Rows, operation: Operation) -> list[Locate]:
    """An operation that was not understood still takes the path arguments of its neighbours."""
    own = _parameter_prefix(operation.template)
    if operation.locate or not own:
        return operation.locate
    neighbours = (each for each in rows.model.operations if each.locate and _parameter_prefix(each.template) == own)
    return next(([locate for locate in each.locate if _is_in_path(locate)] for each in neighbours), [])


def _parameter_prefix(template: str) -> list[tuple[str, str]]:
    pieces = pieces_of(template)
    return pieces[: max((at for at, (_, word) in enumerate(pieces, 1) if is_placeholder(word)), default=0)]


def _is_in_path(locate: Locate) -> bool:
    return any(is_placeholder(name) for alternative in locate.by for name in alternative.values())


def _bound(rows: Rows, locates: list[Locate], so_far: Trial) -> Iterator[Trial]:
    if not locates:
        yield so_far
        return
    locate = locates[0]
    for entity in _candidates(rows, locate, so_far):
        for alternative in locate.by:
            sent = {name: value_of(rows, entity.type, entity.row, field) for field, name in alternative.items()}
            if all(is_scalar(v) and text(so_far.arguments.get(name, v)) == text(v) for name, v in sent.items()):
                further = Trial(so_far.arguments | sent, so_far.found | {locate.name: entity})
                yield from _bound(rows, locates[1:], further)
                break


def _candidates(rows: Rows, locate: Locate, so_far: Trial) -> Iterator[Entity]:
    if locate.within is None or locate.within[1] not in so_far.found:
        return (Entity(locate.type, key, row) for key, row in rows.items(locate.type))
    field, parent = locate.within
    held = link_value(rows, so_far.found[parent], rows.model.types[locate.type].links[field].by)
    keys = rows.having(locate.type, field, text(held))
    return (Entity(locate.type, key, rows.row(locate.type, key) or {}) for key in keys)


def _examples(operation: Operation, named: dict[str, Any]) -> dict[str, Any]:
    """A recorded value for each other argument that a call cannot do without."""
    recorded = operation.recordings[0].arguments if operation.recordings else {}
    # Of an operation that was not understood, any argument may be such a one.
    examples = dict(recorded) if operation.withheld else {}
    for name, parameter in operation.parameters.items():
        if parameter.required and not any(each == name or each.startswith(f"{name}.") for each in named):
            offers = (operation.ignores.get(name), *map(parameter.schema.get, ("examples", "enum", "default")))
            values = [recorded[name]] if name in recorded else [each for offer in offers for each in listed(offer)]
            if values:
                examples[name] = values[0]
    return examples


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    return [_with_lists(node["0"])] if list(node) == ["0"] else {key: _with_lists(each) for key, each in node.items()}
