"""The two template rules that read bodies.

`recurring-value` makes a path segment a parameter when it recurs as a value that names something, so that
/repos/ada/maps is /repos/{owner}/{repo_name}. `named-operation` splits a path by what names the operation:
a GraphQL root field, an RPC method, an argument or a header.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from soundstage._captures.exchange import Exchange
from soundstage._wire import persisted, trpc
from soundstage._wire.bodies import answer_body, recorded_calls
from soundstage._wire.calls import Call, Naming
from soundstage._wire.dialect import Dialect
from soundstage._wire.dialects import extras, ignored, named_by, protocols
from soundstage._wire.parameters import templates_of
from soundstage._wire.templates.operations import operations_by_spelling
from soundstage._wire.templates.tool_names import tool_names

Routes = dict[tuple[str, str], list[Exchange]]


@dataclass(slots=True)
class RouteGroup:
    method: str
    template: str
    variant: str | None
    name: str
    exchanges: list[Exchange]


def regroup(exchanges: list[Exchange], rules: Sequence[str], pages: Routes) -> tuple[list[RouteGroup], Dialect]:
    """`pages` are no operations, but a client may open one for its cookies."""
    dialect, named = Dialect(), "named-operation" in rules
    if named:
        protocols.find_trpc(dialect, exchanges)
        protocols.find_persisted(dialect, exchanges)
    procedures = _procedures(exchanges, dialect)
    taken = {id(each) for members in procedures.values() for each in members}
    routes = _routes([each for each in exchanges if id(each) not in taken], rules)
    if named:
        dialect.named_by = _naming_arguments(routes, dialect)
    operations = dict(procedures)
    for (method, template), members in routes.items():
        naming = Naming(dialect, dialect.named_by.get(template.rstrip("/"), ()))
        variants = _by_variant(members, naming) if named else {None: members}
        operations |= {(method, template, variant): own for variant, own in variants.items()}
    dialect.ignored_query = ignored.ignored_query(routes | {place[:2]: own for place, own in procedures.items()})
    extras.find_extras(dialect, {(*route, None): own for route, own in pages.items()} | operations)
    names = tool_names(list(operations), [template for _, template in routes])
    return [RouteGroup(*place, names[place], own) for place, own in operations.items()], dialect


def _routes(exchanges: list[Exchange], rules: Sequence[str]) -> Routes:
    routes: Routes = defaultdict(list)
    if "recurring-value" in rules:
        for exchange, template in zip(exchanges, templates_of(exchanges), strict=True):
            routes[exchange.method, template].append(exchange)
    else:
        routes = {(each.method, each.template): each.exchanges for each in operations_by_spelling(exchanges, rules)}
    return {(method, _with_usual_slash(template, own)): own for (method, template), own in routes.items()}


def _with_usual_slash(template: str, members: list[Exchange]) -> str:
    slashes = Counter(each.path.endswith("/") for each in members)
    return template.rstrip("/") + ("/" if slashes[True] > slashes[False] else "")


def _procedures(exchanges: list[Exchange], dialect: Dialect) -> dict[extras.Place, list[Exchange]]:
    """Each tRPC procedure has the route that it has when it is called alone."""
    found: dict[extras.Place, list[Exchange]] = defaultdict(list)
    for exchange in exchanges:
        if (mount := trpc.mount_of(exchange.path)) in dialect.trpc and protocols.is_trpc(exchange):
            for name in dict.fromkeys(trpc.procedure_of(exchange.path).split(",")):
                found[exchange.method, f"{mount}/{name}", name].append(exchange)
    return found


def _naming_arguments(routes: Routes, dialect: Dialect) -> dict[str, list[str]]:
    by_template: dict[str, list[Exchange]] = defaultdict(list)
    for (_, template), members in routes.items():
        by_template[template.rstrip("/")] += members
    total = sum(map(len, by_template.values()))
    found = {template: named_by.named_by(template, own, len(own) / total) for template, own in by_template.items()}
    # A JSON-RPC method or a GraphQL operation's name looks like such an argument.
    return {
        template: names
        for template, names in found.items()
        if names and None in _by_variant(by_template[template][:20], Naming(dialect))
    }


def _by_variant(exchanges: list[Exchange], naming: Naming) -> dict[str | None, list[Exchange]]:
    variants: dict[str | None, list[Exchange]] = defaultdict(list)
    always = bool(naming.by or naming.dialect.documents or naming.dialect.persisted)
    for exchange in exchanges:
        body = exchange.request.body or b""
        may_be_named = always or b"query" in body or b'"method"' in body or "query=" in exchange.query
        calls = recorded_calls(exchange, named=naming)[0] if may_be_named else []
        if not (calls and _only_asks_for_document(exchange, calls[0])):
            for variant in dict.fromkeys(call.variant for call in calls) or [None]:
                variants[variant].append(exchange)
    return variants


def _only_asks_for_document(exchange: Exchange, call: Call) -> bool:
    is_short = call.style == "graphql" and len(exchange.response.body or b"") < 4096
    return is_short and persisted.asks_for_document(answer_body(exchange.response))
