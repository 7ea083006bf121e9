"""The `api-surface` view: request lines grouped by method, origin and path template."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import unquote_plus

from soundstage._captures.exchange import Exchange
from soundstage._captures.records import member
from soundstage._evidence.envelope import Evidence
from soundstage._inspector.paging import page
from soundstage._inspector.parents import Recording, recording_of
from soundstage._wire.templates.routes import Route, surface_routes

QUERY_LIMITATION = "Query names are those that were seen; they do not say which are required, or what values they take."
_LIMITATION = "A group is a set of paths that are spelled alike; it shows no shared handler, schema or cause."


def view(evidence: Evidence, request: dict[str, Any]) -> dict[str, Any]:
    recording = recording_of(evidence)
    routes = surface_routes(recording.exchanges)
    shown, coverage = page(routes, request)
    with_queries = request.get("include_query_parameter_names", False)
    total = member(evidence["normalized_result"], "total_records") or recording.examined
    return {
        "groups": [_group(route, recording.exchanges, with_queries) for route in shown],
        "templated_groups": sum(bool(route.slots()) for route in routes),
        "records": {"examined": recording.examined, "total": total, "excluded": len(recording.skipped)},
        "excluded_records": [skipped._asdict() for skipped in recording.skipped],
        "coverage": coverage,
        "limitations": [_LIMITATION, *[QUERY_LIMITATION] * with_queries, *recording.limitations],
        "unknowns": _unknowns(recording),
    }


def answers_of(members: Sequence[Exchange]) -> dict[str, list[Any]]:
    return {
        "record_ordinals": [each.ordinal for each in members],
        "statuses": sorted({each.status for each in members if each.status is not None}),
        "content_types": sorted({each.response.media_type for each in members if each.response.media_type}),
    }


def query_names(queries: Iterable[str]) -> set[str]:
    """As WHATWG's URLSearchParams reads them: a pair with no "=" is a name, and an empty pair is nothing."""
    spelled = {pair.partition("=")[0] for query in queries for pair in query.split("&") if pair}
    return {unquote_plus(name.encode("utf-16", "surrogatepass").decode("utf-16", "replace")) for name in spelled}


def _group(route: Route, exchanges: Sequence[Exchange], with_queries: bool) -> dict[str, Any]:
    members = [exchanges[place] for place in route.members]
    answers = answers_of(members)
    flags = {
        "single-sample": len(members) == 1,
        "mixed-statuses": len(answers["statuses"]) > 1,
        "mixed-content-types": len(answers["content_types"]) > 1,
    }
    segments = [
        {"segment_index": at, "rule": slot.rule, "basis": "inferred", "observed_values": sorted(route.observed(at))}
        for at, slot in route.slots()
    ]
    group = {
        "method": route.method,
        "origin": route.origin,
        "path_template": route.template,
        "templated_segments": segments,
        **answers,
        "flags": [name for name, raised in flags.items() if raised],
    }
    return group | {"query_parameter_names": _query_inventory(members)} if with_queries else group


def _query_inventory(members: Sequence[Exchange]) -> list[dict[str, Any]]:
    ordinals: dict[str, list[int]] = {}
    for exchange in members:
        for name in query_names([exchange.query]):
            ordinals.setdefault(name, []).append(exchange.ordinal)
    return [{"name": name, "record_ordinals": ordinals[name]} for name in sorted(ordinals)]


def _unknowns(recording: Recording) -> list[dict[str, str]]:
    counts = {
        "status": sum(each.status is None for each in recording.exchanges),
        "content-type": sum(each.response.media_type is None for each in recording.exchanges),
    }
    return [
        {"kind": f"response-{part}", "statement": f"Records with no usable response {part.replace('-', ' ')}: {count}."}
        for part, count in counts.items()
        if count
    ]
