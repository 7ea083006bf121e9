"""The schemas of an app's tools, inferred from the recorded calls that succeeded, so that each of those fits."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from soundstage._app.handler import WrittenHandler
from soundstage._app.program import ToolData
from soundstage._app.recorded import endpoints_for, request_in
from soundstage._app.world import CONDITIONS, AppWorld
from soundstage._captures.exchange import Exchange
from soundstage._captures.runs import Run
from soundstage._runtime.endpoints import Endpoint, Parameter
from soundstage._values import kind_of, leaves
from soundstage._wire import wrapping
from soundstage._wire.arguments import BODY
from soundstage._wire.bodies import answer_body, recorded_calls
from soundstage._wire.calls import Call, query_pairs
from soundstage._wire.persisted import QUERY_MEMBERS

# Sweeps and verification send odd input on purpose. That shows what is optional, but is not advertised.
_ODD_KINDS = ("sweep", "verify")
_MOST_MEMBERS, _MOST_EXAMPLES, _LONGEST_EXAMPLE, _DEEPEST = 60, 4, 60, 4
# With fewer calls, a member that all of them sent may still be optional.
_CALLS_TO_REQUIRE = 3


@dataclass(frozen=True, slots=True)
class Sample:
    """One successful call: each argument's place and value, by its name in `Endpoint.parameters`."""

    where: str
    arguments: dict[str, tuple[Any, Any]]
    body_type: str | None
    call: Call
    is_ordinary: bool
    # It is from the recording, or a survey in its forms.
    is_recorded: bool
    accept: str


def samples_of(world: AppWorld, runs: Sequence[Run]) -> dict[Endpoint, list[Sample]]:
    samples, own = defaultdict(list), set(world.routes.values())
    for run in runs:
        for exchange in run.exchanges:
            if exchange.origin in world.origins and 200 <= (exchange.status or 0) < 400:
                for endpoint, path, call in endpoints_for(world, request_in(exchange)):
                    if endpoint in own and (call.style == "rest" or _succeeded(exchange, call)):
                        samples[endpoint].append(_sample(run, exchange, path, call))
    return samples


def inferred_tools(world: AppWorld, samples: dict[Endpoint, list[Sample]]) -> dict[str, ToolData]:
    return {endpoint.name: _tool(world, endpoint, samples.get(endpoint, [])) for endpoint in world.routes.values()}


def _tool(world: AppWorld, endpoint: Endpoint, samples: list[Sample]) -> ToolData:
    ordinary = [each for each in samples if each.is_ordinary] or samples
    handler = endpoint.handler
    ignored = [each for each in handler.ignore if each != "*"] if isinstance(handler, WrittenHandler) else []
    names = dict.fromkeys(name for each in ordinary for name in each.arguments if not world.dialect.ignores(name))
    used = {name for each in samples if each.is_recorded for name in each.arguments}
    wanted = (
        name
        for name in names
        if (name in used or name[0] in "{$" or name[1:] in CONDITIONS or _is_known(world, name))
        and not any(name == each or fnmatchcase(name, each) for each in ignored)
    )
    parameters = {name: _parameter(endpoint, name, samples, ordinary) for name in list(wanted)[:_MOST_MEMBERS]}
    types = Counter(each.body_type for each in ordinary if each.body_type)
    tool = ToolData(parameters, types.most_common(1)[0][0] if types else None)
    tool.accept = _own_media_type(samples)
    for name, value in endpoint.fixed.get("body", {}).items():
        if ordinary and ordinary[0].arguments.get(name, ("",))[0] == "query":
            tool.parameters[name] = Parameter("query", {"x-fixed": value})
    if ordinary and ordinary[0].call.style == "persisted":
        naming = {name: value for name, (_, value) in ordinary[0].call.naming.items()}
        tool.style = "persisted"
        tool.parameters[QUERY_MEMBERS] = Parameter("body", {"x-fixed": naming})
    elif endpoint.style == "graphql":
        _add_graphql(tool, endpoint, ordinary)
    return tool


def _own_media_type(samples: list[Sample]) -> str:
    asked = Counter(each.accept for each in samples if each.is_recorded)
    return next((each for each, _ in asked.most_common(1) if "+json" in each and "*/*" not in each), "")


def _is_known(world: AppWorld, name: str) -> bool:
    """An author also sends made-up names, to see what happens. A real one is in the code or in the starting state."""
    memo = world.start.memo
    if _is_known not in memo:
        code = b" ".join(world.program.files.values() if world.program else ()).decode("utf-8", "replace")
        rows = (row for table in world.tables for _, row in world.start.items(table))
        memo[_is_known] = {
            *re.findall(r"\w+", code),
            *(step for row in rows for path, _ in leaves(row) for step in path),
        }
    return all(word in memo[_is_known] for word in re.findall(r"\w+", name))


def _add_graphql(tool: ToolData, endpoint: Endpoint, samples: list[Sample]) -> None:
    from soundstage._app.schema import root_arguments
    from soundstage._wire.graphql import spelled_selection

    tool.selection = max((spelled_selection(each.call.selection) for each in samples), key=len, default="")
    for shown in (each.call.typing() for each in samples[:_MOST_MEMBERS]):
        for name in shown.keys() & tool.parameters.keys():
            tool.parameters[name].schema |= shown[name]
    schema = endpoint.handler.schema if isinstance(endpoint.handler, WrittenHandler) else None
    arguments = root_arguments(schema, endpoint.variant or "", mutates=endpoint.writes) if schema else {}
    for name, declared in ((name, str(each.type)) for name, each in arguments.items()):
        if name in tool.parameters or declared.endswith("!"):
            known = tool.parameters[name].schema if name in tool.parameters else {}
            known |= {"type": ["string", "integer"]} if declared.rstrip("!") == "ID" else {}
            tool.parameters[name] = Parameter("body", known | {"x-graphql-type": declared}, declared.endswith("!"))


def _parameter(endpoint: Endpoint, name: str, samples: list[Sample], ordinary: list[Sample]) -> Parameter:
    sent = [each.arguments[name] for each in ordinary if name in each.arguments]
    place, schema = sent[0][0], _schema([value for _, value in sent], 0)
    is_always = all(name in each.arguments for each in samples) and len(ordinary) >= _CALLS_TO_REQUIRE
    required = place == "path" or (is_always and place == "body" and endpoint.method == "POST" and endpoint.writes)
    return Parameter(place, schema | ({"x-whole-body": True} if name == BODY else {}), required)


def _schema(values: list[Any], depth: int) -> dict[str, Any]:
    kinds = list(dict.fromkeys(map(kind_of, values)))
    kinds = [kind for kind in kinds if kind != "integer" or "number" not in kinds]
    schema: dict[str, Any] = {"type": kinds[0] if len(kinds) == 1 else kinds}
    if "object" in kinds and depth < _DEEPEST:
        names = list(dict.fromkeys(name for value in values if isinstance(value, dict) for name in value))
        schema["properties"] = {name: _schema(_below(values, name), depth + 1) for name in names[:_MOST_MEMBERS]}
    if "array" in kinds:
        items = [each for value in values if isinstance(value, list) for each in value]
        schema["items"] = _schema(items, depth + 1) if items and depth < _DEEPEST else {}
    texts = Counter(value for value in values if isinstance(value, str) and 0 < len(value) <= _LONGEST_EXAMPLE)
    return schema | ({"examples": [value for value, _ in texts.most_common(_MOST_EXAMPLES)]} if texts else {})


def _below(values: list[Any], name: str) -> list[Any]:
    return [value[name] for value in values if isinstance(value, dict) and name in value]


def _sample(run: Run, exchange: Exchange, path: dict[str, str], call: Call) -> Sample:
    arguments: dict[str, tuple[Any, Any]] = {name: ("path", _typed(value)) for name, value in path.items()}
    body, kind = call.body, exchange.request.media_type if exchange.request.body else None
    if call.style == "rest":
        arguments = {name: ("query", value) for name, value in _members(exchange.query).items()} | arguments
        body = _body(exchange)
        sent = {name: exchange.request.header(name) for name in CONDITIONS if exchange.method != "GET"}
        arguments |= {f"@{name}": ("header", value) for name, value in sent.items() if value is not None}
    arguments |= {name: ("body", value) for name, value in body.items()}
    where = f"call {exchange.ordinal} of {run.name}"
    origin = run.kind not in _ODD_KINDS, run.kind in ("recording", "survey")
    return Sample(where, arguments, kind, call, *origin, exchange.request.header("accept") or "")


def _body(exchange: Exchange) -> dict[str, Any]:
    if "urlencoded" in (exchange.request.media_type or ""):
        return _members((exchange.request.body or b"").decode("utf-8", "replace"))
    calls, _ = recorded_calls(exchange, named=False)
    return calls[0].body if calls else {}


def _members(query: str) -> dict[str, Any]:
    """Flat, as the handler sees them. A repeated name is a list."""
    values = defaultdict(list)
    for name, value in query_pairs(query):
        values[name].append(_typed(value))
    return {name: each[0] if len(each) == 1 else each for name, each in values.items()}


def _typed(value: str) -> Any:
    return (
        int(value) if re.fullmatch(r"0|-?[1-9][0-9]{0,14}", value) else {"true": True, "false": False}.get(value, value)
    )


def _succeeded(exchange: Exchange, call: Call) -> bool:
    body = answer_body(exchange.response)
    own = wrapping.unwrapped(call, body, batch=isinstance(body, list))
    return isinstance(own, dict) and not (own.get("errors") or own.get("error"))
