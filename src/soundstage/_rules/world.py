"""A model as an environment: its tables, its endpoints and the routes to them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import cast

from soundstage._rules.files import model_id
from soundstage._rules.handler import LearnedHandler
from soundstage._rules.model import EntityType, Model, Operation
from soundstage._rules.rows import Rows, Settled, Store
from soundstage._runtime.endpoints import Endpoint, Outcome
from soundstage._runtime.messages import Request
from soundstage._runtime.refusals import DocumentWantedError, RefusalError, unknown_route
from soundstage._runtime.tools import fixed_in
from soundstage._runtime.world import Routed, World
from soundstage._store.tables import Table, row_from_file
from soundstage._wire.calls import (
    Call,
    MalformedRequestError,
    Naming,
    UnknownQueryError,
    calls_in,
    naming_of,
    set_aside,
)
from soundstage._wire.dialect import Dialect
from soundstage._wire.routes import Router, parameter_names


@dataclass(slots=True)
class Route:
    """The operations of one method and template, by variant, each with the names of its path arguments."""

    method: str
    operations: dict[str | None, tuple[Operation, list[str]]] = field(default_factory=dict)
    # What to read its requests with, as `calls_in` takes it.
    named: bool | Naming = False


class DraftWorld(World):
    start: Rows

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
            route = self.router.add(operation.method, operation.template, Route(operation.method))
            route.operations[operation.variant] = operation, parameter_names(operation.template)
            route.named = route.named or naming_of(self.dialect, operation.template, operation.style)

    @functools.cached_property
    def model_id(self) -> str:
        return model_id(self.model)

    def varied(self, seed: int) -> Rows:
        return cast("Rows", super().varied(seed))

    def bounded(self, store: Store, work: Callable[[], Outcome]) -> Outcome:
        with store.metered():
            return work()

    def has_route(self, method: str, path: str) -> bool:
        return self.router.match(method, path) is not None

    def route(self, request: Request) -> Routed:
        matched = self.router.match(request.method, request.path) or self._graphql_twin(request)
        if matched is None:
            raise unknown_route(f"{request.method} {request.path[:200]}")
        route, values = matched
        if route.named or route.method != request.method or (plain := route.operations.get(None)) is None:
            return self._routed_calls(request, route, values)
        # Most reads have nothing to parse.
        call = (
            self.calls_of(request, named=False)[0][0] if request.query or request.body else Call("rest", None, {}, {})
        )
        path = dict(zip(plain[1], values))  # noqa: B905 (the keyword doubles its cost)
        return [(self.endpoints[plain[0].name], path, call)], False

    def _routed_calls(self, request: Request, route: Route, values: list[str]) -> Routed:
        calls, batch = self.calls_of(request, named=route.named)
        return [self._routed(request, call, route, values) for call in calls], batch

    def calls_of(self, request: Request, *, named: bool | Naming) -> tuple[list[Call], bool]:
        """The calls of a request, read in this application's dialect."""
        naming = Naming(self.dialect) if named is True else named
        try:
            calls, batch = calls_in(request.query, request.headers, request.body, named=naming, path=request.path)
        except UnknownQueryError as error:
            kind = DocumentWantedError if self.dialect.documents else RefusalError
            raise kind("route", f"The recording has no call of {error}.", "Record one.") from error
        except MalformedRequestError as error:
            raise RefusalError("malformed", str(error), "Correct the request.") from error
        if not calls:
            raise RefusalError("malformed", "The request asks for nothing.", "Select at least one field.")
        for call in calls:
            set_aside(call, self.dialect)
        return calls, batch

    def _routed(
        self, request: Request, call: Call, route: Route, values: list[str]
    ) -> tuple[Endpoint, dict[str, str], Call]:
        found = route.operations.get(call.variant) if route.method == request.method else None
        if found is None and (twin := self._graphql_twin(request)):
            found = twin[0].operations.get(call.variant)
            found = found if found and not found[0].writes else None
        if found is None:
            raise unknown_route(f"{call.variant or request.method} at {request.path[:200]}")
        return self.endpoints[found[0].name], dict(zip(found[1], values, strict=True)), call

    def _graphql_twin(self, request: Request) -> tuple[Route, list[str]] | None:
        """A client sends a persisted query by GET, and by POST when the server does not know its hash yet."""
        other = {"GET": "POST", "POST": "GET"}.get(request.method)
        matched = self.router.match(other, request.path) if other and self.dialect.documents else None
        is_graphql = matched and any(each.style == "graphql" for each, _ in matched[0].operations.values())
        return matched if is_graphql else None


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
        fixed=fixed_in(operation),
    )
