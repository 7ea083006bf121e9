"""Whether the parts of a model that a person may have edited still refer to each other."""

from __future__ import annotations

from collections.abc import Iterator

from soundstage._rules.model import Member, Model, Operation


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
    for operation in model.operations:
        yield from _operation_faults(model, operation)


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
