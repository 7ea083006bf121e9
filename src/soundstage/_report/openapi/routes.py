"""OpenAPI has one operation for each method and path. GraphQL, RPC and conditions put many of ours behind one."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from soundstage._report.records import Record
from soundstage._report.subject import Operation, Subject
from soundstage._wire.routes import Router, parameter_names

PLACEHOLDER = re.compile(r"\{[^{}/]+\}")
METHODS = frozenset({"GET", "PUT", "POST", "DELETE", "OPTIONS", "HEAD", "PATCH", "TRACE"})


@dataclass(eq=False)
class Route:
    method: str
    path: str
    id: str = ""
    operations: list[Operation] = field(default_factory=list)
    # Each recorded call, with the values of its path parameters.
    calls: dict[Record, list[str]] = field(default_factory=dict)
    # The path parameters that take the rest of the path.
    catch_alls: set[str] = field(default_factory=set)

    @property
    def names(self) -> list[str]:
        """Of its path parameters."""
        return [each[1:-1] for each in PLACEHOLDER.findall(self.path)]

    @property
    def only(self) -> Operation | None:
        """Its operation, if it has just one, and that takes its arguments as they are sent."""
        is_plain = len(self.operations) == 1 and self.operations[0].endpoint.style == "rest"
        return self.operations[0] if is_plain else None

    @property
    def accepted(self) -> list[Record]:
        """The calls to learn from, the ordinary ones first. One that failed may have been wrong on purpose."""
        records = [record for record in self.calls if record.succeeded] or self.calls
        return sorted(records, key=lambda record: not record.is_ordinary)


def routes_of(subject: Subject) -> list[Route]:
    routes = _Routes(subject)
    for operation in subject.operations.values():
        routes.add(operation.endpoint.method, operation.endpoint.template, [operation])
    for record in subject.records:
        method = record.exchange.method
        if record.template and (route := routes.add(method, record.template, subject.operations_of(record))):
            if len(record.path_values) == len(route.names):
                route.calls[record] = list(record.path_values)
        # The stand-in cannot read a malformed call, but the application's answer to it belongs to its route.
        elif record.exchange.origin in subject.world.origins and (
            found := routes.router.match(method, record.exchange.path)
        ):
            found[0].calls[record] = found[1]
    _give_ids(listed := list(routes.by_path.values()))
    return listed


class _Routes:
    def __init__(self, subject: Subject) -> None:
        self.by_path: dict[tuple[str, str], Route] = {}
        self.router: Router[Route] = Router()
        self._hide = subject.hide
        self._by_template: dict[tuple[str, str], Route | None] = {}
        # Two paths may not differ in the names of their parameters alone, so the first names them for all.
        self._spellings: dict[str, str] = {}

    def add(self, method: str, template: str, operations: list[Operation]) -> Route | None:
        if (method, template) not in self._by_template:
            self._by_template[method, template] = self._route(method, template)
        if route := self._by_template[method, template]:
            route.operations += [each for each in operations if each not in route.operations]
        return route

    def _route(self, method: str, template: str) -> Route | None:
        hidden = self._hide.url(template)
        names = iter(parameter_names(hidden))
        path = self._spellings.setdefault(PLACEHOLDER.sub("{}", hidden), PLACEHOLDER.sub(lambda _: next(names), hidden))
        if len(PLACEHOLDER.findall(path)) != len(own := PLACEHOLDER.findall(template)):
            return None  # Hiding a credential left too little of the path.
        route = self.by_path.setdefault((path, method), Route(method, path))
        route.catch_alls |= {name for name, each in zip(route.names, own, strict=True) if each.endswith(":path}")}
        self.router.add(method, path, route)
        return route


def _give_ids(routes: list[Route]) -> None:
    taken: set[str] = set()
    for route in routes:
        words = re.findall(r"[A-Za-z0-9]+", f"{route.method} {route.path}".lower())
        route.id = route.only.name if route.only else "_".join(words)
        while route.id in taken:
            route.id += "_"
        taken.add(route.id)
