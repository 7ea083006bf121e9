"""A model as an environment: its tables, its endpoints and the routes to them."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from typing import Any, cast

from soundstage._rules.files import model_id
from soundstage._rules.handler import LearnedHandler
from soundstage._rules.model import EntityType, Model, Operation
from soundstage._rules.rows import Rows, Settled
from soundstage._runtime.endpoints import Endpoint
from soundstage._runtime.messages import Request
from soundstage._runtime.refusals import RefusalError, unknown_route
from soundstage._runtime.world import Routed, World
from soundstage._store.tables import Table, row_from_file
from soundstage._wire.calls import Call, MalformedRequestError, calls_in
from soundstage._wire.dialect import Dialect
from soundstage._wire.routes import Router, parameter_names


@dataclass(slots=True)
class Route:
    """The operations of one method and template, by variant, each with the names of its path arguments."""

    operations: dict[str | None, tuple[Operation, list[str]]] = field(default_factory=dict)
    named: bool = False


class DraftWorld(World):
    start: Rows
    overrides: Any = None

    def __init__(self, model: Model, *, fill_gaps: bool = False) -> None:
        super().__init__()
        self.model, self.fill_gaps = model, fill_gaps
        self.name, self.clock, self.callers = model.name, model.clock, model.callers
        self.dialect = model.dialect or Dialect()
        self.origins = (model.origin, *model.other_origins)
        self.tables = {name: _table(model, name, each) for name, each in model.types.items()}
        rows = {name: {key: row_from_file(row) for key, row in own.items()} for name, own in model.entities.items()}
        self.start = Settled(model, rows)
        self.operations = {operation.name: operation for operation in model.operations}
        self.endpoints = {each.name: _endpoint(each, fill_gaps) for each in model.operations}
        self.router: Router[Route] = Router()
        for operation in model.operations:
            route = self.router.add(operation.method, operation.template, Route())
            route.operations[operation.variant] = operation, parameter_names(operation.template)
            route.named = route.named or operation.style != "rest"

    @functools.cached_property
    def model_id(self) -> str:
        return model_id(self.model)

    def varied(self, seed: int) -> Rows:
        return cast("Rows", super().varied(seed))

    def has_route(self, method: str, path: str) -> bool:
        return self.router.match(method, path) is not None

    def route(self, request: Request) -> Routed:
        matched = self.router.match(request.method, request.path)
        if matched is None:
            raise unknown_route(f"{request.method} {request.path[:200]}")
        route, values = matched
        calls, batch = self.calls_of(request, named=route.named)
        routed = []
        for call in calls:
            if call.variant not in route.operations:
                raise unknown_route(f"{call.variant or request.method} at {request.path[:200]}")
            operation, names = route.operations[call.variant]
            routed.append((self.endpoints[operation.name], dict(zip(names, values, strict=True)), call))
        return routed, batch

    def calls_of(self, request: Request, *, named: bool) -> tuple[list[Call], bool]:
        """The calls of a request, read in this application's dialect."""
        return calls_of(request, named=named)


def calls_of(request: Request, *, named: bool) -> tuple[list[Call], bool]:
    try:
        calls, batch = calls_in(request.query, request.headers, request.body, named=named)
    except MalformedRequestError as error:
        raise RefusalError("malformed", str(error), "Correct the request.") from error
    if not calls:
        raise RefusalError("malformed", "The request asks for nothing.", "Select at least one field.")
    return calls, batch


def _table(model: Model, name: str, entity_type: EntityType) -> Table:
    links = {field: link.type for field, link in entity_type.links.items()}
    counter = f"{name}.{entity_type.key[0]}" if entity_type.key else ""
    serial = (counter, model.sequences[counter]) if counter in model.sequences else None
    return Table(name, tuple(entity_type.key), entity_type.label, links, entity_type.fields, serial=serial)


def _endpoint(operation: Operation, fill_gaps: bool) -> Endpoint:
    return Endpoint(
        operation.name,
        operation.method,
        operation.template,
        LearnedHandler(operation, fill_gaps),
        operation.style,
        operation.variant,
        operation.writes,
        operation.description,
        operation.parameters,
        operation.body_type,
        operation.selection,
    )
