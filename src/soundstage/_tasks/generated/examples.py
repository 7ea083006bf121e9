"""The recorded calls that succeeded, as calls of tools, each with the state that it met."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from soundstage._captures.runs import Run
from soundstage._judge.replay import Replayer
from soundstage._runtime.episode import Episode
from soundstage._runtime.messages import Request
from soundstage._runtime.refusals import RefusalError
from soundstage._runtime.tools import property_names
from soundstage._runtime.world import World
from soundstage._tasks.arguments import argument_fault, fitted
from soundstage._tasks.solutions import Path
from soundstage._tasks.task import Step
from soundstage._wire.calls import MalformedRequestError, calls_in, query_pairs
from soundstage.errors import SoundstageError

# The others send odd input on purpose, or are drawn anew all the time.
_KINDS = ("recording", "survey", "experiment")
_MOST_CALLS = 4000


@dataclass(frozen=True, slots=True)
class Example:
    step: Step
    # The state before a write. None for a read.
    before: Episode | None
    # The media type that its client asked for.
    accept: str | None


def examples_of(world: World, runs: Sequence[Run]) -> list[Example]:
    """Only calls whose real answer the stand-in gives too."""
    memo = world.start.memo.setdefault(examples_of, {})
    if (key := tuple(run.name for run in runs if run.kind in _KINDS)) not in memo:
        memo[key] = list(_examples(world, runs))
    return list(memo[key])


def _examples(world: World, runs: Sequence[Run]) -> Iterator[Example]:
    replayer, ends, calls = Replayer(world, runs), {None: Episode(world)} | dict[str | None, Episode](), 0
    for run in runs:
        if run.kind not in _KINDS or run.repeats or run.follows not in ends or calls > _MOST_CALLS:
            continue
        episode = ends[run.name] = ends[run.follows].fork()
        calls += len(run.exchanges)
        for outcome in replayer.outcomes(run.name)[:_MOST_CALLS]:
            is_true = outcome.verdict in ("agree", "near") and not outcome.real.failed
            step = step_of(world, outcome.sent) if is_true else None
            if step and not argument_fault(world, step):
                before = episode.fork() if world.endpoints[step.tool].writes else None
                # An author's writes show what the application puts up with, and not what people do.
                if before is None or run.kind != "experiment":
                    yield Example(step, before, outcome.sent.headers.get("accept"))
            if outcome.source != "crashed":
                episode._send(outcome.sent)
                episode._steps.clear()  # Each fork would copy them.


def step_of(world: World, request: Request) -> Step | None:
    """None for a request that no one call of a tool stands for."""
    try:
        (endpoint, path, call), *others = world.route(request)[0]
        query, body = (call.query, call.body) if call.style != "rest" or not endpoint.is_written else _parsed(request)
    except (RefusalError, MalformedRequestError, SoundstageError):
        return None
    headers = {f"@{name}": value for name, value in request.headers.items()}
    places = {"path": path, "query": query, "body": body, "header": headers}
    sent = {own: places[each.place][own] for own, each in endpoint.parameters.items() if own in places[each.place]}
    fixed = {name for names in endpoint.fixed.values() for name in names}
    names = {own: name for own, name in property_names(endpoint).items() if own in sent and own not in fixed}
    # The tool would send such an argument in another place than the application takes it from.
    if (query.keys() | body.keys()) & endpoint.parameters.keys() - sent.keys() - fixed:
        return None
    if others or not endpoint.is_tool or (endpoint.writes and body.keys() - names.keys() - fixed):
        return None
    return fitted(world, Step(endpoint.name, {name: sent[own] for own, name in names.items()}))


def _parsed(request: Request) -> tuple[dict[str, Any], dict[str, Any]]:
    """An app's tools name each pair as it is sent, brackets and all."""
    if "urlencoded" in request.headers.get("content-type", ""):
        return _pairs(request.query), _pairs(request.body.decode("utf-8", "replace"))
    return _pairs(request.query), calls_in("", request.headers, request.body, named=False)[0][0].body


def _pairs(query: str) -> dict[str, Any]:
    values: dict[str, list[str]] = {}
    for name, value in query_pairs(query):
        values.setdefault(name, []).append(value)
    return {name: each[0] if len(each) == 1 else each for name, each in values.items()}


def name_at(path: Path) -> str:
    return next(each for each in reversed(path) if isinstance(each, str))


def place_of(world: World, tool: str, path: Path) -> str:
    endpoint = world.endpoints[tool]
    return next(endpoint.parameters[own].place for own, name in property_names(endpoint).items() if name == path[0])


def with_values(value: Any, values: dict[Path, Any], path: Path = ()) -> Any:
    """A copy of the arguments with other values at these paths."""
    if path in values:
        return values[path]
    if isinstance(value, dict):
        return {name: with_values(each, values, (*path, name)) for name, each in value.items()}
    return [with_values(each, values, (*path, at)) for at, each in enumerate(value)] if type(value) is list else value
