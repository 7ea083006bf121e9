"""Whether the parts of a model that a person may have edited still refer to each other."""

from __future__ import annotations

from collections.abc import Iterator

from soundstage._rules.model import Member, Model, Operation
from soundstage._values import is_scalar, text


def faults(model: Model) -> Iterator[str]:
    for name, entity_type in model.types.items():
        targets = [link.type for link in entity_type.links.values()]
        targets += [rule.child for rule in entity_type.tallies.values()]
        targets += [rule.child for rule in entity_type.inverses.values()]
        yield from _unknown_types(model, targets, f"type {name}")
    for name, view in model.views.items():
        yield from _unknown_types(model, [view.type], f"view {name}")
        yield from _member_faults(model, view.members, name)
    yield from _unknown_types(model, list(model.entities), "entities")
    yield from _key_faults(model)
    for operation in model.operations:
        yield from _operation_faults(model, operation)


def _key_faults(model: Model) -> Iterator[str]:
    for name, entity_type in model.types.items():
        for key, row in model.entities.get(name, {}).items():
            values = [row.get(field) for field in entity_type.key]
            if all(map(is_scalar, values)) and key != (own := "/".join(map(text, values))):
                yield f"the {name} listed under {key[:80]!r} has the key {own[:80]!r} in its fields"


def _member_faults(model: Model, members: list[Member], view: str) -> Iterator[str]:
    for member in members:
        if member.view is not None and member.view not in model.views:
            yield f"view {view} embeds the view {member.view!r}, which does not exist"
        yield from _member_faults(model, member.members or [], view)


def _operation_faults(model: Model, operation: Operation) -> Iterator[str]:
    types = [locate.type for locate in operation.locate]
    types += [effect.type for program in operation.programs for effect in program.effects]
    types += [operation.listing.type] if operation.listing else []
    yield from _unknown_types(model, types, f"operation {operation.name}")


def _unknown_types(model: Model, names: list[str], holder: str) -> Iterator[str]:
    for name in names:
        if name not in model.types:
            yield f"{holder} names the type {name!r}, which does not exist"
