"""An app as an environment: its tables and endpoints, over as much of the draft as it keeps."""

from __future__ import annotations

import dataclasses
import difflib
import functools
import hashlib
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec

from soundstage._app import coverage, deadline
from soundstage._app.app import App, Service
from soundstage._app.faults import defined_at
from soundstage._app.handler import Guarded, Override, WrittenHandler
from soundstage._app.loading import Package
from soundstage._app.program import Program, StartData, ToolData
from soundstage._app.routes import Function, Route, Tree, placeholders
from soundstage._app.services import invalid_endpoint, schema_for
from soundstage._json import json_text
from soundstage._limits import limit
from soundstage._rules.files import model_id
from soundstage._rules.model import Model
from soundstage._rules.rows import Settled, Store
from soundstage._rules.world import DraftWorld
from soundstage._runtime.endpoints import Endpoint, Outcome, Parameter
from soundstage._runtime.messages import Request
from soundstage._runtime.refusals import RefusalError
from soundstage._runtime.world import Routed
from soundstage._store.tables import Table
from soundstage._values import text
from soundstage._wire.calls import Call, Naming
from soundstage._wire.routes import filled, parameter_names
from soundstage.errors import SoundstageError

# A written handler parses the request for itself.
_UNPARSED = Call("rest", None, {}, {})

# The headers that a tool may take as arguments.
CONDITIONS = ("if-match", "if-none-match")


class AppWorld(DraftWorld):
    """`program` is where `app` came from; an app that is only overrides has none."""

    def __init__(self, model: Model, app: App, program: Program | None = None, *, fill_gaps: bool = False) -> None:
        super().__init__(model if app._draft else _without_draft(model), fill_gaps=fill_gaps)
        self.app, self.program, self.whole_model, self.has_code = app, program, model, True
        self.unordered = frozenset(app._unordered)
        self.package: Package | None = None
        # Those that the user gave from outside the bundle.
        self.overrides: dict[str, Function] = {}
        self.tables = _tables(self.tables, app, keeps_coverage=program is not None)
        self.routes: dict[Route, Endpoint] = {}
        self._tree: Tree[Route | Service] = Tree()
        for route in sorted(app._routes, key=lambda each: -len(each.when) - len(each.when_header)):
            if route.style == "rest":
                self._tree.add(route.template, route)
        for service in app._services.values():
            self._tree.add(service.path + ("/{procedure}" if service.path in self.dialect.trpc else ""), service)
        self._schemas = {path: schema_for(service, program) for path, service in app._services.items()}
        self._declare_endpoints()
        self.override(app._overrides)

    @functools.cached_property
    def model_id(self) -> str:
        # An app that declares nothing yet is its draft, so preparing a bundle outdates no task or snapshot.
        if self.program is None or self.app._is_only_draft():
            return model_id(self.whole_model)
        parts = [model_id(self.model), self.program.digest, json_text(self.program.start)]
        return "model_" + hashlib.sha256("\n".join(parts).encode()).hexdigest()[:32]

    def begin_with(self, start: StartData) -> None:
        """Lay the app's starting state over the draft's."""
        tables = {name: dict(rows) for name, rows in self.start.tables.items()}
        for name, rows in start.entities.items():
            changed = {key: None if row is None else self.tables[name].from_file(row) for key, row in rows.items()}
            tables[name] = {key: row for key, row in (tables.get(name, {}) | changed).items() if row is not None}
        serials = {name: value for name, value in start.counters.items() if name in self.model.sequences}
        model = msgspec.structs.replace(self.model, sequences=self.model.sequences | serials)
        self.start = Settled(model, tables, dict(start.counters))

    def describe_with(self, tools: Mapping[str, ToolData]) -> None:
        for route, endpoint in self.routes.items():
            if inferred := tools.get(endpoint.name):
                endpoint.parameters |= inferred.parameters
                # What `when` names goes in the body, unless the recorded calls have it in the query.
                endpoint.fixed = {
                    place: {name: value for name, value in own.items() if name not in inferred.parameters}
                    for place, own in endpoint.fixed.items()
                }
                endpoint.style = inferred.style or endpoint.style
                endpoint.body_type = inferred.body_type or endpoint.body_type
                endpoint.accept = inferred.accept
                endpoint.selection = route.selection or inferred.selection
            for name, schema in route.parameters.items():
                own = next((each for each in (f"{{{name}}}", f"@{name}") if each in endpoint.parameters), name)
                known = Parameter("body" if endpoint.body_type else "query")
                if name.lower() in CONDITIONS:
                    own, known = f"@{name.lower()}", Parameter("header")
                if name == "*":
                    endpoint.other_arguments = _given(known, schema).schema
                elif schema is None:
                    endpoint.parameters = {
                        n: p for n, p in endpoint.parameters.items() if n != own or p.place == "path"
                    }
                else:
                    endpoint.parameters[own] = _given(endpoint.parameters.get(own, known), schema)

    def override(self, functions: Mapping[str, Function]) -> None:
        for name, function in functions.items():
            if name not in self.endpoints:
                close = difflib.get_close_matches(str(name), list(self.endpoints), 1)
                remedy = f"Did you mean {close[0]}? " if close else "Name it after one of the tools. "
                what = f"The override {name!r}" + (f", at {place}," if (place := defined_at(function)) else "")
                raise SoundstageError(f"{what} names no tool.", remedy + "Start a helper's name with _.")
            endpoint = self.endpoints[name]
            operation = None if endpoint in self.routes.values() else self.operations[name]
            endpoint.handler = Override(self, self.app, name, function, replaced=endpoint.handler, operation=operation)
            endpoint.is_written = True

    def bounded(self, store: Store, work: Callable[[], Outcome]) -> Outcome:
        try:
            with store.metered():
                return deadline.within(limit("handler_seconds"), work)
        except deadline.OvertimeError as error:
            raise RefusalError("argument", "The calls of this request take too long.", "Send fewer at once.") from error

    def has_route(self, method: str, path: str) -> bool:
        own = (each for targets, _ in self._tree.matches(path) for each in targets)
        return any(isinstance(each, Route) and each.method == method for each in own) or super().has_route(method, path)

    def route(self, request: Request) -> Routed:
        targets, words = self._tree.likeliest(request.path) or ((), [])
        for target in targets:
            if isinstance(target, Service) or (target.method == request.method and (target.when or target.when_header)):
                break
            if target.method == request.method:
                return [(self.routes[target], _by_placeholder(target.template, words), _UNPARSED)], False
        return self._searched_route(request)

    def _searched_route(self, request: Request) -> Routed:
        for targets, values in self._tree.matches(request.path):
            for target in targets:
                if isinstance(target, Service):
                    if request.method in ("POST", "GET"):
                        return self._route_named(target, request, values)
                elif target.method == request.method and self._fits(target, request):
                    return [(self.routes[target], _by_placeholder(target.template, values), _UNPARSED)], False
        return super().route(request)

    def _fits(self, route: Route, request: Request) -> bool:
        if any(request.headers.get(name) != value for name, value in route.when_header.items()):
            return False
        if not route.when:
            return True
        try:
            (call,), _ = self.calls_of(request, named=False)
        except RefusalError:  # A malformed body has no such argument, and another route may want to see it.
            return False
        sent = call.query | call.body
        return all(name in sent and text(sent[name]) == text(value) for name, value in route.when.items())

    def _route_named(self, service: Service, request: Request, values: tuple[str, ...]) -> Routed:
        try:
            calls, batch = self.calls_of(request, named=Naming(self.dialect, (), service.path in self.dialect.trpc))
            own = [self._handling(service, call) for call in calls]
            lacking = [] if self.app._draft else [call for call, each in zip(calls, own, strict=True) if not each]
            errors = [_fault(call) for call in lacking if call.variant or request.method == "POST"]
        except RefusalError as error:
            if error.kind != "malformed":
                raise
            calls, batch, own, errors = [], False, [], [{"message": error.unknown, "locations": [], "stage": "syntax"}]
        if endpoint := invalid_endpoint(self, self.app, service, self._schemas[service.path], request, calls, errors):
            return [(endpoint, {}, _UNPARSED)], False
        path = _by_placeholder(service.path, values[: len(_braced(service.path))])
        routed = [
            (each, path, call) if each else self._learned(request, call) for each, call in zip(own, calls, strict=True)
        ]
        return routed, batch

    def _handling(self, service: Service, call: Call) -> Endpoint | None:
        """A GraphQL query and a mutation may share a name, and a query never reaches a handler that writes."""
        reading = self._named.get((service.path, call.variant or "", False))
        if call.wrapping.get("mutates", reading is None):
            return self._named.get((service.path, call.variant or "", True)) or reading
        return reading

    def _learned(self, request: Request, call: Call) -> tuple[Endpoint, dict[str, str], Call]:
        route, values = self.router.match(request.method, request.path) or (None, [])
        if route is None or call.variant not in route.operations:
            unknown = f"{call.variant or request.method} at {request.path[:200]} has no handler."
            raise RefusalError("route", unknown, "Record a call of it, and write one.")
        operation, names = route.operations[call.variant]
        return self.endpoints[operation.name], dict(zip(names, values, strict=True)), call

    def _declare_endpoints(self) -> None:
        learned, self.endpoints = self.endpoints, dict[str, Endpoint]()
        named = {route.variant for route in self.app._routes if route.variant}
        for name, endpoint in learned.items():
            endpoint.is_tool = (endpoint.style == "rest" or endpoint.variant not in named) and not self._is_taken(
                endpoint
            )
            if self.app._before:
                endpoint.handler = Guarded(self, self.app, name, endpoint.handler)
        # A learned operation that the app has taken over gives up its name, though `call.learned` still finds it.
        taken = {name for name, endpoint in learned.items() if endpoint.is_tool}
        for route in self.app._routes:
            name = _free_name(route, taken)
            taken.add(name)
            self.routes[route] = self._endpoint(route, name)
        self.endpoints = dict(learned) | {endpoint.name: endpoint for endpoint in self.routes.values()}
        self._named = {(r.template, r.variant, r.writes): each for r, each in self.routes.items() if r.variant}

    def _is_taken(self, endpoint: Endpoint) -> bool:
        path = filled(endpoint.template, ["{}"] * len(parameter_names(endpoint.template)))
        routes = (each for targets, _ in self._tree.matches(path) for each in targets if isinstance(each, Route))
        fixed = {name: text(value) for own in endpoint.fixed.values() for name, value in own.items()}
        return any(each.method == endpoint.method and each.conditions.items() <= fixed.items() for each in routes)

    def _endpoint(self, route: Route, name: str) -> Endpoint:
        handler = WrittenHandler(self, self.app, name, route.function, (*route.ignore, *route.when, *route.when_header))
        if route.style == "graphql":
            handler.schema, handler.interfaces = (
                self._schemas[route.template],
                self.app._services[route.template].interfaces,
            )
        has_body = route.method in ("POST", "PUT", "PATCH")
        about = route.summary or inspect.getdoc(route.function) or name.replace("_", " ").capitalize() + "."
        headers = {f"@{name}": value for name, value in route.when_header.items()}
        endpoint = Endpoint(
            name,
            route.method,
            route.template,
            handler,
            route.style,
            route.variant,
            route.writes,
            about,
            {f"{{{each}}}": Parameter("path", {"type": "string"}, True) for each in placeholders(route.template)},
            "application/json" if has_body else None,
            route.selection or "",
            is_written=True,
            is_tool=route.tool,
            fixed={"body" if has_body else "query": route.when, "header": headers},
        )
        if route.variant and route.template in self.dialect.trpc:
            endpoint.template, endpoint.method = f"{route.template}/{route.variant}", "POST" if route.writes else "GET"
            endpoint.style = "trpc-superjson" if self.dialect.superjson else "trpc"
        return endpoint


def _without_draft(model: Model) -> Model:
    return msgspec.structs.replace(model, types={}, views={}, operations=[], sequences={}, entities={})


def _tables(learned: Mapping[str, Table], app: App, *, keeps_coverage: bool) -> dict[str, Table]:
    """Code may give a draft's entity any field."""
    for name, table in app._tables.items():
        at = f"The table {name!r}, declared at {app._places[name]},"
        if name in learned:
            raise SoundstageError(f"{at} is one of the draft's types.", "Rename it, or leave out draft=True.")
        if lacking := [each for each in table.links.values() if each not in app._tables and each not in learned]:
            raise SoundstageError(f"{at} links to {lacking[0]!r}.", f"Declare that with app.table({lacking[0]!r}).")
    own = app._tables | ({coverage.COVERAGE.name: coverage.COVERAGE} if keeps_coverage and app._tables else {})
    return {name: dataclasses.replace(table, fields=None) for name, table in learned.items()} | own


def _free_name(route: Route, taken: set[str]) -> str:
    """Model providers allow only letters, digits, `_` and `-`, and 64 of them."""
    given = route.name or getattr(route.function, "__name__", "")
    name = re.sub(r"[^\w-]", "", given, flags=re.A).strip("_")[:56] or "tool"
    others = (f"{name}_{number}" for number in range(2, len(taken) + 3))
    return next(each for each in (name, f"{name}_{route.method.lower()}", *others) if each not in taken)


def _fault(call: Call) -> dict[str, Any]:
    if call.variant:
        return {"message": f"There is no {call.variant}.", "locations": [], "stage": "method"}
    return {"message": "The request names no field or method.", "locations": [], "stage": "syntax"}


def _given(known: Parameter, schema: Any) -> Parameter:
    """Text describes an argument, and keeps what was inferred."""
    if isinstance(schema, str):
        return Parameter(known.place, known.schema | {"description": schema}, known.required)
    own = {name: value for name, value in known.schema.items() if name.startswith("x-")} | dict(schema)
    required = own.pop("required") if isinstance(own.get("required"), bool) else known.required
    return Parameter(known.place, own, required)


def _by_placeholder(template: str, values: Sequence[str]) -> dict[str, str]:
    return dict(zip(_braced(template), values))  # noqa: B905 (the keyword doubles its cost)


@functools.cache
def _braced(template: str) -> list[str]:
    return [f"{{{name}}}" for name in placeholders(template)]
