"""How each read was sent: its recorded calls, as patterns for calls with other arguments."""

from __future__ import annotations

import fnmatch
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from soundstage._captures.exchange import Exchange
from soundstage._captures.scrub.scan import is_secret_name
from soundstage._live.explore import safety
from soundstage._live.explore.answers import items_in, succeeded
from soundstage._live.explore.evidence import NO_EVIDENCE, Evidence
from soundstage._live.explore.templates import observed_in
from soundstage._rules.interpreter import claimed_by
from soundstage._rules.model import Operation
from soundstage._rules.world import DraftWorld
from soundstage._values import listed, text
from soundstage._wire import conventions, wrapping
from soundstage._wire.bodies import answer_body, recorded_calls
from soundstage._wire.calls import Call
from soundstage._wire.words import folded, last_part

# By dotted name, as the model names them.
Arguments = dict[str, Any]
# "path", "query" or "body", then the members that lead to the argument.
Place = tuple[str, ...]

# Those whose requests can be made anew with other arguments.
STYLES = ("rest", "graphql", "jsonrpc")
_PAGING = {
    "limit": conventions.LIMIT,
    "page": conventions.PAGE,
    "offset": conventions.OFFSET,
    "cursor": conventions.CURSOR,
}


@dataclass(eq=False)
class Example:
    exchange: Exchange
    call: Call
    arguments: Arguments
    answer: Any


@dataclass(eq=False)
class Form:
    operation: Operation
    # The user's calls that succeeded, oldest first.
    examples: list[Example] = field(default_factory=list)
    places: dict[str, Place] = field(default_factory=dict)
    # Whether some call of it has shown how the application says "not found".
    has_failed: bool = False
    # Shell patterns of the paths that the user has ruled out.
    skip: Sequence[str] = ()

    def allows(self, path: str) -> bool:
        return not matches(self.skip, self.operation, path)

    def values(self, name: str) -> list[Any]:
        sent = (each.arguments[name] for each in self.examples if name in each.arguments)
        return list({text(value): value for value in sent}.values())

    def spelled(self, name: str, key: Any) -> Any:
        """An entity's key as this argument takes it: perhaps as text, or as a list of one."""
        sent = next(each.arguments[name] for each in reversed(self.examples) if name in each.arguments)
        key = text(key) if all(isinstance(each, str) for each in listed(sent)[:1]) else key
        return [key] if isinstance(sent, list) else key

    @cached_property
    def paging(self) -> dict[str, str]:
        """The argument of each kind: limit, page, offset, end and cursor."""
        roles = self.operation.listing.roles if self.operation.listing else {}
        found: dict[str, str] = {role.kind: name for name, role in roles.items() if role.kind in (*_PAGING, "end")}
        for name in self.places:
            if name not in roles and name[0] != "{":
                kind = next((kind for kind, names in _PAGING.items() if folded(last_part(name)) in names), None)
                if kind and (kind == "cursor" or all(text(value).isdecimal() for value in self.values(name))):
                    found.setdefault(kind, name)
        return {kind: name for kind, name in found.items() if name in self.places}

    @cached_property
    def usual(self) -> list[str]:
        """The arguments that every recorded call sent, which may be required, and any credential."""
        latest = self.examples[-1].arguments
        always = [name for name in latest if all(name in each.arguments for each in self.examples)]
        return [name for name in latest if name in always or is_secret_name(last_part(name))]

    @cached_property
    def is_list(self) -> bool:
        if self.operation.listing or self.operation.programs:
            return self.operation.listing is not None
        return any(items_in(each.answer) is not None for each in self.examples)


def forms_of(
    world: DraftWorld, exchanges: Sequence[Exchange], skip: Sequence[str], vouched: Sequence[str]
) -> tuple[list[Form], dict[str, str]]:
    """The forms of the reads, and why each other operation that looks like a read is left alone."""
    forms: dict[str, Form] = {}
    skipped: dict[str, str] = {}
    observed = observed_in(world.model, exchanges)
    evidence = Evidence(observed)
    doubted = {id(each.exchange) for each in observed if evidence.doubts(each)}
    for exchange in exchanges:
        for operation, path, call, answer in calls_in(world, exchange):
            form = forms.setdefault(operation.name, Form(operation, skip=skip))
            if not form.allows(exchange.path):
                skipped[operation.name] = "--skip names it"
            elif not succeeded(exchange.status, answer):
                form.has_failed = form.has_failed or exchange.status in (200, 400, 404)
            elif id(exchange) in doubted and not matches(vouched, operation, exchange.path):
                skipped[operation.name] = NO_EVIDENCE
            elif isinstance(answer, dict | list):
                placed = placed_arguments(operation, path, call)
                arguments = {".".join(place[1:]): value for place, value in placed.items()}
                if safety.only_asks(arguments, exchange.request.headers):
                    form.examples.append(Example(exchange, call, arguments, answer))
                    form.places |= {".".join(place[1:]): place for place in placed}
    reasons = {name: safety.why_not(form.operation) for name, form in forms.items()}
    reasons |= {name: reasons[name] or why for name, why in sorted(skipped.items()) if not forms[name].examples}
    left_alone = {name: why for name, why in reasons.items() if why and _looks_like_read(forms[name].operation)}
    return [form for name, form in forms.items() if form.examples and not reasons[name]], left_alone


def matches(patterns: Sequence[str], operation: Operation, path: str) -> bool:
    spellings = {each for own in (path, unquote(path)) for each in (own.rstrip("/"), f"{own.rstrip('/')}/")}
    names = [operation.name, operation.template, operation.variant or path, *spellings]
    return any(fnmatch.fnmatchcase(name, pattern) for name in names for pattern in patterns)


def _looks_like_read(operation: Operation) -> bool:
    return not operation.writes and operation.method in ("GET", "POST")


def calls_in(world: DraftWorld, exchange: Exchange) -> Iterator[tuple[Operation, dict[str, str], Call, Any]]:
    """Each call's operation, path arguments and answer. A batch may hold writes, and is passed over."""
    matched = world.router.match(exchange.method, exchange.path)
    if matched is None or exchange.origin != world.model.origin:
        return
    route, values = matched
    calls, batch = recorded_calls(exchange, named=route.named)
    for call in () if batch else calls:
        if call.variant in route.operations and call.style in STYLES:
            operation, names = route.operations[call.variant]
            answer = wrapping.unwrapped(call, answer_body(exchange.response), batch=False)
            yield operation, dict(zip(names, values, strict=True)), call, answer


def placed_arguments(operation: Operation, path: dict[str, str], call: Call) -> dict[Place, Any]:
    known = claimed_by(operation)
    placed: dict[Place, Any] = {("path", name): value for name, value in path.items()}
    for place, tree in (("query", call.query), ("body", call.body)):
        placed |= _flattened(tree, (place,), known)
    return placed


def _flattened(tree: dict[str, Any], above: Place, known: set[str]) -> dict[Place, Any]:
    """An object stays whole, as a filter expression must, unless its members are arguments in their own right."""
    found: dict[Place, Any] = {}
    for key, value in tree.items():
        name = ".".join((*above[1:], key))
        has_parts = isinstance(value, dict) and name not in known
        if has_parts and (
            any(each.startswith(f"{name}.") for each in known)
            or any(folded(part) in names for part in value for names in _PAGING.values())
        ):
            found |= _flattened(value, (*above, key), known)
        else:
            found[(*above, key)] = value
    return found
