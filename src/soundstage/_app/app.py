"""`soundstage.App`: what an author declares. _refine/apps.md is the manual."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from soundstage._app.entities import plain
from soundstage._app.faults import called_from, defined_at
from soundstage._app.routes import Function, Route, check_template
from soundstage._app.signals import MisuseError
from soundstage._store.tables import Table
from soundstage._values import text
from soundstage._wire.calls import Style

_F = TypeVar("_F", bound=Function)
_Names = str | Iterable[str]
_OPTIONS: dict[str, Any] = {
    **dict.fromkeys(("name", "summary", "selection"), str | None),
    **dict.fromkeys(("when", "when_header", "parameters"), Mapping),
    **dict.fromkeys(("read_only", "tool"), bool | None),
    "ignore": Iterable,
}


class App:
    """An application's tables, starting state and handlers.

    With `draft`, the learned tables and operations stay, below the app's own. `ignore` names arguments that no handler
    need read. `headers` go into every answer of a handler. `unordered` names the members whose lists `check` takes
    in any order.
    """

    def __init__(
        self,
        *,
        draft: bool = False,
        ignore: _Names = (),
        headers: Mapping[str, str] | None = None,
        unordered: _Names = (),
    ) -> None:
        self._draft, self._ignore, self._unordered = draft, _names(ignore), _names(unordered)
        self._headers = {name.lower(): str(value) for name, value in (headers or {}).items()}
        self._tables: dict[str, Table] = {}
        self._on_delete: dict[tuple[str, str], str] = {}
        self._routes: list[Route] = []
        self._services: dict[str, Service] = {}
        self._overrides: dict[str, Function] = {}
        self._starts: list[Function] = []
        self._before: list[Function] = []
        # The line that declared each table.
        self._places: dict[str, str] = {}

    def table(
        self,
        name: str,
        key: str | Sequence[str] = "id",
        *,
        label: str | None = None,
        links: Mapping[str, str] | None = None,
        on_delete: Mapping[str, Literal["cascade", "clear"]] | None = None,
        hidden: bool = False,
    ) -> None:
        """`links` maps fields to the tables whose keys they hold; `on_delete` says what deleting their target does."""
        if name in self._tables:
            raise MisuseError(f"the table {name!r} is already declared at {self._places[name]}", "Remove one.")
        if not (name and isinstance(name, str) and name[0] != "$" and _names(key)):
            raise MisuseError(f"{name!r} with the key {key!r} is no table", 'Write app.table("ticket", key="id").')
        for link, rule in (on_delete or {}).items():
            if link not in (links or {}) or rule not in ("cascade", "clear"):
                raise MisuseError(f"on_delete has {link!r}: {rule!r}", 'Map one of `links` to "cascade" or "clear".')
            self._on_delete[name, link] = rule
        serial = (f"next {name}", 1) if len(_names(key)) == 1 else None
        self._tables[name] = Table(name, _names(key), label, dict(links or {}), None, True, hidden, serial)
        self._places[name] = called_from()

    def start(self, function: _F) -> _F:
        """`function(recorded, store)` builds the starting state. Several run in order."""
        self._starts.append(checked(function, "recorded, store"))
        return function

    def before(self, function: _F) -> _F:
        """`function(call, store)` runs before every handler. What it returns, unless None, is the answer."""
        self._before.append(checked(function))
        return function

    def override(self, tool: str) -> Callable[[_F], _F]:
        """Answer for one of the draft's tools, which keeps its route and schema."""

        _check_name(tool)
        if twin := self._overrides.get(tool):
            raise MisuseError(f"{tool} already has an override, at {defined_at(twin)}", "Remove one.")

        def register(function: _F) -> _F:
            self._overrides[tool] = checked(function)
            return function

        return register

    def route(self, methods: _Names, template: str, **options: Any) -> Callable[[_F], _F]:
        return self._registering([each.upper() for each in _names(methods)], template, "rest", None, options)

    def get(self, template: str, **options: Any) -> Callable[[_F], _F]:
        return self.route("GET", template, **options)

    def post(self, template: str, **options: Any) -> Callable[[_F], _F]:
        return self.route("POST", template, **options)

    def put(self, template: str, **options: Any) -> Callable[[_F], _F]:
        return self.route("PUT", template, **options)

    def patch(self, template: str, **options: Any) -> Callable[[_F], _F]:
        return self.route("PATCH", template, **options)

    def delete(self, template: str, **options: Any) -> Callable[[_F], _F]:
        return self.route("DELETE", template, **options)

    def graphql(self, path: str, *, schema: str | None = None, interfaces: _Names = ()) -> Service:
        """`schema` names a file of SDL in the app's folder. Without one, `interfaces` names the abstract types."""
        return self._service(Service(self, path, "graphql", schema, _names(interfaces)))

    def rpc(self, path: str) -> Service:
        return self._service(Service(self, path, "jsonrpc"))

    def _is_only_draft(self) -> bool:
        return self._draft and not any(
            (self._tables, self._routes, self._services, self._overrides, self._starts, self._before)
        )

    def _service(self, service: Service) -> Service:
        check_template(service.path)
        return self._services.setdefault(service.path, service)

    def _registering(
        self, methods: list[str], template: str, style: Style, variant: str | None, options: dict[str, Any]
    ) -> Callable[[_F], _F]:
        check_template(template)
        _check_options(options)
        headers = {name.lower(): text(value) for name, value in options.get("when_header", {}).items()}
        own: dict[str, Any] = options | {"ignore": _names(options.get("ignore", ())), "when_header": headers}
        place = called_from()

        def register(function: _F) -> _F:
            for method in methods:
                self._add(Route(method, template, checked(function), place, style, variant, **own))
            return function

        return register

    def _add(self, route: Route) -> None:
        if twin := next((each for each in self._routes if each.identity == route.identity), None):
            raise MisuseError(
                f"{route.variant or route.method} {route.template} already has a handler, at {twin.place}",
                "Remove one, or tell them apart with `when` or `when_header`.",
            )
        if (
            (route.style, route.method) == ("rest", "POST")
            and route.template in self._services
            and not route.conditions
        ):
            raise MisuseError(
                f"POST {route.template} would take every call of its fields or methods",
                "Answer malformed requests with its `invalid` function, or look at them in `app.before`.",
            )
        self._routes.append(route)


@dataclass(eq=False)
class Service:
    """One URL whose requests name their operations: GraphQL's root fields, or RPC methods."""

    app: App
    path: str
    style: Style
    schema: str | None = None
    interfaces: tuple[str, ...] = ()
    on_invalid: Function | None = field(default=None, init=False)

    def query(self, name: str, /, **options: Any) -> Callable[[_F], _F]:
        return self.method(name, **{"read_only": True, **options})

    def mutation(self, name: str, /, **options: Any) -> Callable[[_F], _F]:
        return self.method(name, **options)

    def method(self, name: str, /, **options: Any) -> Callable[[_F], _F]:
        _check_name(name)
        return self.app._registering(["POST"], self.path, self.style, name, options)

    def invalid(self, function: _F) -> _F:
        """`function(call, errors)` answers a request that is malformed, breaks the schema or names no method."""
        self.on_invalid = checked(function, "call, errors")
        return function


def checked(function: _F, parameters: str = "call, store") -> _F:
    name = getattr(function, "__name__", "handler")
    misfit = MisuseError(
        f"{name} is not a plain function of two arguments", f"Write `def {name}({parameters})`, without `async`."
    )
    try:
        inspect.signature(function).bind(None, None)
    except (TypeError, ValueError) as error:
        raise misfit from error
    if inspect.iscoroutinefunction(function):
        raise misfit
    return function


def _check_options(options: Mapping[str, Any]) -> None:
    for name, value in options.items():
        if name not in _OPTIONS:
            raise MisuseError(f"a route has no option {name!r}", f"Use: {', '.join(_OPTIONS)}.")
        if not isinstance(value, _OPTIONS[name]):
            raise MisuseError(f"the option {name} cannot be {value!r:.60}", 'See "Routes" in AGENTS.md.')
    plain([options.get("when"), options.get("parameters")])
    if not all(isinstance(each, str | Mapping | None) for each in options.get("parameters", {}).values()):
        raise MisuseError("`parameters` holds something other than text, a schema or None", "Give one of those.")


def _check_name(name: Any) -> None:
    if not isinstance(name, str):
        raise MisuseError("the decorator was given no name", 'Call it with one, as in `@api.query("ticket")`.')


def _names(given: _Names) -> tuple[str, ...]:
    names = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    if not all(isinstance(each, str) for each in names):
        raise MisuseError(f"{given!r} is not a name or a list of names", "Write each as text.")
    return names
