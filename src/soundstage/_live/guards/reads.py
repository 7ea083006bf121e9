"""Whether a request is known to be a read."""

from __future__ import annotations

import re
from collections.abc import Sequence
from urllib.parse import unquote_to_bytes

from soundstage._live.explore import safety
from soundstage._live.explore.answers import items_in
from soundstage._live.explore.evidence import NO_EVIDENCE, Evidence
from soundstage._live.explore.forms import matches
from soundstage._live.explore.templates import Observed
from soundstage._pages.site import is_file_path
from soundstage._rules.model import Operation
from soundstage._runtime.messages import Request
from soundstage._wire.calls import Call, MalformedRequestError, Naming, calls_in, naming_of
from soundstage._wire.dialect import Dialect
from soundstage._wire.routes import Router, pieces_of

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_GRAPHQL_PATH = re.compile(r"(?i)/(?:graphql|gql)/?$")
# An escape could spell either word, and a hash may stand for any document.
_MAY_MUTATE = re.compile(rb"(?i)mutation|subscription|\\u00[67]|persisted|hash")
_Route = dict[str | None, list[Observed]]


class Reads:
    def __init__(self, observed: Sequence[Observed], dialect: Dialect, vouched: Sequence[str]) -> None:
        """`vouched` are patterns of the calls that the user knows to be reads."""
        self._evidence, self._dialect, self._vouched = Evidence(observed), dialect, vouched
        self._router: Router[_Route] = Router()
        for each in observed:
            method = "GET" if each.exchange.method == "HEAD" else each.exchange.method
            self._router.add(method, each.template, {}).setdefault(each.call.variant, []).append(each)
        self._graphql = {each.exchange.path.rstrip("/") for each in observed if each.call.style == "graphql"}

    def why_not(self, request: Request) -> str | None:
        method = "GET" if request.method in SAFE_METHODS else request.method
        if method not in ("GET", "POST") or not safety.only_asks({}, request.headers.items()):
            return "it writes"
        if any(request.path.startswith(f"{each.rstrip('/')}/") for each in self._dialect.trpc):
            return None if method == "GET" else "it is a mutation"
        route, keys = self._router.match(method, request.path) or ({}, [])
        is_graphql = request.path.rstrip("/") in self._graphql or bool(_GRAPHQL_PATH.search(request.path))
        try:
            named = self._naming(route) or is_graphql
            calls, _ = calls_in(request.query, request.headers, request.body, named=named, path=request.path)
        except MalformedRequestError:
            if is_graphql:
                return (
                    "it may be a mutation"
                    if _MAY_MUTATE.search(unquote_to_bytes(request.body + request.query.encode()))
                    else None
                )
            calls = [Call("rest", None, {}, {})]
        reasons = (self._why_not_call(request, method, call, route.get(call.variant, []), keys) for call in calls)
        return next(filter(None, reasons), None)

    def _naming(self, route: _Route) -> bool | Naming:
        operations = (each[0].operation for each in route.values())
        return next(filter(None, (naming_of(self._dialect, each.template, each.style) for each in operations)), False)

    def _why_not_call(
        self, request: Request, method: str, call: Call, recorded: list[Observed], keys: list[str]
    ) -> str | None:
        if call.style == "graphql":
            # A server may take its document from the URL, whatever the body holds.
            is_hidden = request.body and _MAY_MUTATE.search(unquote_to_bytes(request.query))
            return "it is a mutation" if call.wrapping["mutates"] or is_hidden else None
        template = recorded[0].template if recorded else request.path
        name = recorded[0].operation.name if recorded else ""
        operation = Operation(name, method, template, call.style, call.variant)
        if matches(self._vouched, operation, request.path):
            return None
        if not safety.only_asks({**call.query, **{f"{{{at}}}": key for at, key in enumerate(keys)}}):
            return "an argument may make it act"
        if call.style == "persisted" and method == "GET":
            return None  # GraphQL over HTTP allows no mutation by GET.
        if method == "POST" or call.variant:
            return _why_not_search(operation, recorded)
        return safety.why_not(operation) or (None if self._is_plain_get(template, call, recorded) else NO_EVIDENCE)

    def _is_plain_get(self, template: str, call: Call, recorded: list[Observed]) -> bool:
        evidence = self._evidence
        if recorded:
            acts = template in evidence.doubted or any(each.operation.writes for each in recorded)
            sent = {name for each in recorded for name in each.call.query}
            return not acts and not evidence.odd_arguments(template, sent.intersection(call.query))
        if is_file_path(template):
            return True
        # HTTP has GET be safe, and an application is believed until it has been seen to do otherwise.
        route = [word for delimiter, word in pieces_of(template) if delimiter != "." and not re.search(r"\d", word)]
        return not (evidence.doubted and route) or evidence.names_a_thing(route[-1])


def _why_not_search(operation: Operation, recorded: list[Observed]) -> str | None:
    if not recorded or any(each.operation.writes or each.exchange.status != 200 for each in recorded):
        return "it may write"
    why = safety.why_not(operation)
    is_listing = recorded[0].operation.listing and all(items_in(each.answer) is not None for each in recorded)
    return None if why == safety.NO_ASKING_NAME and is_listing else why
