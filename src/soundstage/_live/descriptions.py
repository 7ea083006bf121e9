"""What an application publishes of its API, as OpenAPI or a GraphQL schema, and which of that nobody recorded."""

from __future__ import annotations

import itertools
import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from soundstage._captures.exchange import Exchange
from soundstage._captures.runs import Run
from soundstage._limits import exceeded, limit
from soundstage._live.crawl.links import root_of
from soundstage._live.errors import CrashError, ForbiddenCallError
from soundstage._live.instance import LiveInstance
from soundstage._live.published import Description, Published, described
from soundstage._rules.model import Model
from soundstage._runtime.messages import Request
from soundstage._runtime.requests import request_of
from soundstage._wire.bodies import answer_body, recorded_calls
from soundstage.errors import SoundstageError

# Where the common frameworks publish, below the API's root or the site's.
_PLACES: tuple[str, ...] = (
    "openapi.json",
    "swagger.json",
    "openapi.yaml",
    "schema/?format=json",
    "api-docs",
    "v3/api-docs",
)
_PLACES += ("swagger/v1/swagger.json", "swagger.v1.json", "swagger/doc.json", "docs-json", "_openapi", "__api__")
_NAMED_SO = re.compile(r"(?i)open-?api|swagger|api-?docs")
_LINK = re.compile(r"""(?i)["'<](?:https?://[^/"'<>\s]+)?(/[\w./-]*(?:open-?api|swagger|api-?docs)[\w./-]*)["'>]""")
_MOST_ROOTS, _MOST_LINKS = 3, 4


@dataclass(slots=True)
class Coverage:
    description: Description
    unrecorded: list[Published] = field(default_factory=list)


def descriptions(
    live: LiveInstance | None, model: Model, runs: Sequence[Run], files: Sequence[str | os.PathLike[str]] = ()
) -> list[Coverage]:
    """Those in `files`, or else those that the runs hold, or else those that the live instance publishes."""
    exchanges = [each for run in runs for each in run.exchanges if each.origin == model.origin]
    found = [read_description(Path(each)) for each in files] or list(_kept(exchanges))
    if not found and live:
        found = _fetched(live, model, exchanges, _asked(runs))
    made = _made(exchanges)
    return [Coverage(each, each.unrecorded(made)) for each in found]


def read_description(path: Path) -> Description:
    remedy = "Give OpenAPI as JSON or YAML, or a GraphQL schema as SDL or as the result of introspection."
    try:
        if path.stat().st_size > limit("record_bytes"):
            raise exceeded("record_bytes", str(path))
        content = path.read_bytes()
        description = described(content.decode(json.detect_encoding(content)), str(path))
    except (OSError, UnicodeError) as error:
        raise SoundstageError(f"Cannot read {path}: {getattr(error, 'strerror', 'it is not text')}.", remedy) from error
    if description is None:
        raise SoundstageError(f"{path} describes no API.", remedy)
    return description


def _kept(exchanges: Sequence[Exchange]) -> Iterator[Description]:
    bodies = {each.path: body for each in exchanges if each.status == 200 and _may_describe(body := each.response.body)}
    latest = (described((body or b"").decode(errors="replace"), path) for path, body in bodies.items())
    yield from {tuple(each.operations): each for each in latest if each}.values()


def _may_describe(body: bytes | None) -> bool:
    return bool(body and (b'"__schema"' in body[:100] or (b"paths" in body and re.search(rb"openapi|swagger", body))))


def _asked(runs: Sequence[Run]) -> set[tuple[str, str]]:
    """The places that were tried since the last survey."""
    since = itertools.takewhile(lambda run: run.kind != "survey", reversed(runs))
    return {(each.method, each.path) for run in since if run.kind == "description" for each in run.exchanges}


def _fetched(
    live: LiveInstance, model: Model, exchanges: Sequence[Exchange], asked: set[tuple[str, str]]
) -> list[Description]:
    """The calls have a run of their own: a stand-in need not answer them."""
    places = _places(exchanges) if any(each.style == "rest" for each in model.operations) else []
    guesses = (request_of("GET", place) for place in places)
    queries, reads = (
        [each for each in requests if (each.method, each.path) not in asked and live.is_read(each)]
        for requests in (_introspections(model), guesses)
    )
    if not (queries or reads):
        return []
    live.begin("description", fresh=False)
    found = [_ask(live, each) for each in queries]
    found.append(next(filter(None, (_ask(live, each) for each in reads)), None))
    live.end()
    return list(filter(None, found))


def _introspections(model: Model) -> Iterator[Request]:
    for path in dict.fromkeys(each.template for each in model.operations if each.style == "graphql"):
        from graphql import get_introspection_query

        body = json.dumps({"query": get_introspection_query()}).encode()
        yield Request("POST", path, headers={"content-type": "application/json"}, body=body)


def _places(exchanges: Sequence[Exchange]) -> list[str]:
    texts = (
        (each.response.body or b"").decode(errors="replace") + (each.response.header("link") or "")
        for each in exchanges
    )
    linked = [link for each in texts if _NAMED_SO.search(each) for link in _LINK.findall(each)]
    shown = [each.path for each in exchanges if _NAMED_SO.search(each.path)] + linked
    documents = [each for each in dict.fromkeys(shown) if not each.endswith((".js", ".css", ".png"))]
    api = [each.path for each in exchanges if isinstance(answer_body(each.response), dict | list)] or ["/"]
    segments = root_of(api).split("/")
    roots = ["/".join(segments[:end]).rstrip("/") for end in range(len(segments), 0, -1)]
    roots = list(dict.fromkeys([*roots[: _MOST_ROOTS - 1], ""]))
    return [*documents[:_MOST_LINKS], *(f"{root}/{place}" for place in _PLACES for root in roots)]


def _ask(live: LiveInstance, request: Request) -> Description | None:
    try:
        reply = live.send(request)
    except (ForbiddenCallError, CrashError):  # This place is only a guess.
        return None
    is_found = reply.status == 200 and _may_describe(reply.content)
    return described(reply.content.decode(errors="replace"), request.path) if is_found else None


def _made(exchanges: Sequence[Exchange]) -> set[tuple[str, str]]:
    """The method and path of each call that reached an operation, or "query" or "mutation" and the root field."""
    made: set[tuple[str, Any]] = set()
    for each in (each for each in exchanges if (each.status or 400) < 400):
        made.add((each.method, each.path))
        fields = (call for call in recorded_calls(each, named=True)[0] if call.style == "graphql")
        made |= {("mutation" if call.wrapping["mutates"] else "query", call.variant) for call in fields}
    return made
