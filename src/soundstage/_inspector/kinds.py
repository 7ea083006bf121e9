"""Every kind of view, and what a request for it may hold."""

from __future__ import annotations

from typing import Any, NamedTuple

from soundstage._inspector.validation import Schema, checked_variant, closed, flag, list_of, text, whole
from soundstage._wire.templates.rules import DEFAULT_BUILD_RULES, TEMPLATE_RULES, ordered_rules

OPERATION = "inspect_analysis_view"


class Kind(NamedTuple):
    """`module`, in this package, has `view(evidence, request)`. It is imported only when its view is asked for."""

    module: str
    description: str
    members: dict[str, Schema]
    required: tuple[str, ...] = ()
    # Whether it is made from HTTP exchanges, and so writes text that no sensitive value was checked against.
    reads_http: bool = False
    # Whether it describes a learned model, which is always an inference.
    learns: bool = False


def _paged(limit: int) -> dict[str, Schema]:
    return {"offset": whole("Rows to skip.", default=0), "limit": whole("Most rows to give.", 1, default=limit)}


_QUERY_NAMES = "List the query parameter names that were seen."
_ENVIRONMENT = {
    "template_rules": list_of(
        text(f"Opt-in path template rules. A build uses {', '.join(DEFAULT_BUILD_RULES)}.", enum=list(TEMPLATE_RULES)),
        uniqueItems=True,
        default=[],
    ),
    "origins": list_of(text("The origins to join. By default, the one with the most JSON answers.", minLength=1)),
}
_QLOG_FACETS = [
    "traces",
    "streams",
    "contributions",
    "ranges",
    "final-sizes",
    "loss-declarations",
    "incomplete-records",
]

KINDS = {
    "summary": Kind("capture", "The capture's identity and counts.", {}),
    "capture": Kind(
        "capture",
        "The records, a page at a time.",
        {
            "detail": text("Headline fields, or whole records.", enum=["preview", "complete"], default="preview"),
            **_paged(20),
        },
    ),
    "api-surface": Kind(
        "surface",
        "Requests grouped by method, origin and path template.",
        {**_paged(50), "include_query_parameter_names": flag(_QUERY_NAMES)},
        reads_http=True,
    ),
    "environment-manifest": Kind(
        "manifest",
        "The tools that an environment would have.",
        {**_ENVIRONMENT, "include_query_parameter_names": flag(_QUERY_NAMES, default=True)},
        reads_http=True,
    ),
    "environment-state": Kind(
        "state",
        "An environment's starting data, and how each tool reads or writes it.",
        _ENVIRONMENT,
        reads_http=True,
        learns=True,
    ),
    "environment-coverage": Kind(
        "coverage",
        "Which tools an environment would serve, and why it would withhold the others.",
        _ENVIRONMENT,
        reads_http=True,
        learns=True,
    ),
    "qlog": Kind(
        "qlog",
        "The traces, streams and losses of a QUIC log.",
        {
            "facet": text("Which facts to page.", enum=_QLOG_FACETS),
            "trace_index": whole("The trace, for every facet but traces."),
            "stream_id": text("The stream, for contributions, ranges and final-sizes.", pattern="^(0|[1-9][0-9]*)$"),
            "direction": text("The stream's direction.", enum=["sent", "received"]),
            **_paged(64),
        },
        ("facet",),
    ),
    "protobuf": Kind(
        "protobuf",
        "The protobuf and gRPC bodies of the records that the inspection selected. Filters intersect.",
        {
            "collection": text("Which facts to page.", enum=["bodies", "frames", "fields"]),
            "record_ordinals": list_of(whole("Only these records.")),
            "frame_indices": list_of(whole("Only the fields of these frames.")),
            "field_numbers": list_of(whole("Only fields with these numbers.", 1)),
            "field_ids": list_of(text("Only fields with these ids.")),
            "schema_names": list_of(text("Only fields that the schema names so.")),
            "fields": list_of(text("The columns of a page of fields.")),
            **_paged(64),
        },
        ("collection",),
    ),
}

SCHEMAS = {
    name: closed({"kind": text(kind.description, enum=[name]), **kind.members}, "kind", *kind.required)
    for name, kind in KINDS.items()
}


def checked_view(request: object) -> dict[str, Any]:
    """The request in its one normal form, so that equal requests give equal Evidence."""
    view = checked_variant(SCHEMAS, request, OPERATION, ["view"])
    if "template_rules" in view:
        view["template_rules"] = list(ordered_rules(view["template_rules"]))
    if view.get("origins") == []:
        del view["origins"]
    return view
