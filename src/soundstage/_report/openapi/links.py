"""Links between operations: where an answer shows an entity, the calls that it gives the arguments for."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from soundstage._captures.pointers import child
from soundstage._report.openapi.endpoints import Endpoint
from soundstage._rules.model import Locate, Member, Model, Operation, View
from soundstage._values import Expr

_BODY = "$response.body#"


def links_of(model: Model, source: Endpoint, endpoints: list[Endpoint]) -> Iterator[tuple[int, dict[str, Any]]]:
    """The links of each status. A create or a read leads to every call on its entity, and a list to the reads."""
    operation = source.operation
    for program in operation.programs if source.is_plain else ():
        creates = {effect.target for effect in program.effects if effect.kind == "create"}
        pointer, shown = next(_shown(program.answer.body, ""), ("", []))
        if not shown or (operation.writes and shown[0] == "show" and shown[1] not in creates):
            continue
        view = model.views.get(shown[2 if shown[0] == "show" else 1])
        links = {}
        for target in endpoints if view else ():
            wanted = target.is_plain and target is not source and (shown[0] == "show" or not target.operation.writes)
            if view and wanted and (arguments := _arguments(model, source, target, view, pointer)):
                links[target.id] = {"operationId": target.id, "parameters": arguments}
        if links:
            yield program.answer.status, links


def _shown(expr: Expr, pointer: str) -> Iterator[tuple[str, Expr]]:
    match expr:
        case ["show", *_]:
            yield pointer, expr
        case ["items", _] | ["items", _, None]:
            yield f"{pointer}/0", expr
        case ["object", dict(members)]:
            for name, each in members.items():
                yield from _shown(each, child(pointer, name))
        case ["list", first, *_]:
            yield from _shown(first, f"{pointer}/0")
        case ["or", first, _]:
            yield from _shown(first, pointer)


def _arguments(model: Model, source: Endpoint, target: Endpoint, view: View, pointer: str) -> dict[str, str] | None:
    """None unless the target is about the view's entity, and every parameter of its path can be given."""
    locates = target.operation.locate
    if not locates or locates[-1].type != view.type:
        return None
    arguments: dict[str, str] = {}
    for locate in reversed(locates):
        is_own = locate is locates[-1]
        for alternative in locate.by:
            found = {
                _spelled(target, name): _in_view(model, view.members, pointer, field)
                if is_own
                else _in_request(source, locate, field) or _in_parent(model, view, pointer, locate.type, field)
                for field, name in alternative.items()
            }
            if all(found) and all(found.values()):
                arguments = {str(name): str(value) for name, value in found.items()} | arguments
                break
        if is_own and not arguments:
            return None
    return arguments if arguments.keys() >= set(target.names) else None


def _spelled(endpoint: Endpoint, argument: str) -> str | None:
    """A link can fill a parameter, but not one member of a body."""
    parameter = endpoint.operation.parameters.get(argument)
    return endpoint.path_arguments.get(argument) or (argument if parameter and parameter.place == "query" else None)


def _in_view(model: Model, members: list[Member], pointer: str, field: str) -> str | None:
    for member in members:
        here = child(pointer, member.name)
        if member.when:
            continue
        if member.members is not None:
            if found := _in_view(model, member.members, here, field):
                return found
        elif member.field == field and member.view is None:
            return _BODY + here
        elif member.field == field and member.view is not None:
            inner = model.views[member.view]
            return _in_view(model, inner.members, here, model.types[inner.type].key[0])
    return None


def _in_request(source: Endpoint, wanted: Locate, field: str) -> str | None:
    for name in _naming(source.operation, wanted.type, field):
        if spelled := _spelled(source, name):
            return f"$request.{'path' if name in source.path_arguments else 'query'}.{spelled}"
    return None


def _naming(operation: Operation, type_name: str, field: str) -> list[str]:
    return [
        each[field] for locate in operation.locate if locate.type == type_name for each in locate.by if field in each
    ]


def _in_parent(model: Model, view: View, pointer: str, type_name: str, field: str) -> str | None:
    """Through the entity's link to its parent, unless it has several to that type."""
    links = [(name, link) for name, link in model.types[view.type].links.items() if link.type == type_name]
    if len(links) != 1 or links[0][1].many:
        return None
    name, link = links[0]
    for member in view.members:
        if member.field == name and member.view and not member.when:
            return _in_view(model, model.views[member.view].members, child(pointer, member.name), field)
    return _in_view(model, view.members, pointer, name) if (link.by or model.types[type_name].key[0]) == field else None
