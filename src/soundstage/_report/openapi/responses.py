"""A route's responses, as they were recorded."""

from __future__ import annotations

import http
from collections import defaultdict
from typing import Any

from soundstage._captures.scrub.hiding import Hider
from soundstage._report.openapi.components import REFUSAL, Components
from soundstage._report.openapi.routes import Route
from soundstage._report.openapi.shapes import Shape, reference
from soundstage._report.records import Record
from soundstage._values import ABSENT, UNKNOWN

_JSON = "application/json"
_TELLING_HEADERS = ("location", "link", "etag", "content-range")


class Responses:
    def __init__(self, route: Route, components: Components) -> None:
        self._components = components
        # A GraphQL answer has whichever members were asked for.
        self._is_selected = any(each.endpoint.style in ("graphql", "persisted") for each in route.operations)
        # By status, then by media type.
        self._bodies: dict[int, dict[str, Shape]] = {}
        self._headers: dict[int, set[str]] = defaultdict(set)
        for record in route.calls:
            if 99 < (status := record.exchange.status or 0) < 600:
                self._add(record, status)

    def described(self, hide: Hider) -> dict[str, Any]:
        responses = {str(status): self._response(status, hide) for status in self._bodies}
        if own := responses.get("501"):  # The application itself answers 501 here.
            json = own.setdefault("content", {}).setdefault(_JSON, {"schema": reference(REFUSAL)})
            json["schema"] = {"anyOf": [json["schema"], reference(REFUSAL)]}
        responses.setdefault("501", {"$ref": "#/components/responses/Refused"})
        if not any(status < 400 for status in self._bodies):
            responses["default"] = {"description": "No successful call was recorded."}
        return dict(sorted(responses.items()))

    def _add(self, record: Record, status: int) -> None:
        response, shapes = record.exchange.response, self._bodies.setdefault(status, {})
        self._headers[status] |= {name for name, _ in response.headers if name in _TELLING_HEADERS or "total" in name}
        if record.answer is ABSENT or record.answer is UNKNOWN:
            return
        kind = response.media_type or (_JSON if isinstance(record.answer, dict | list) else "*/*")
        if kind not in shapes:
            shapes[kind] = self._components.error(_phrase(status)) if status >= 400 and "json" in kind else Shape()
        if not isinstance(record.answer, bytes):
            shapes[kind].add(record.answer, None if status >= 400 or self._is_selected else self._components.view_of)

    def _response(self, status: int, hide: Hider) -> dict[str, Any]:
        response: dict[str, Any] = {"description": _phrase(status)}
        if names := sorted(self._headers[status]):
            response["headers"] = {name: {"schema": {"type": "string"}} for name in names}
        for kind, shape in self._bodies[status].items():
            schema = reference(shape.name) if shape.is_named else shape.schema(hide, partial=self._is_selected)
            response.setdefault("content", {})[kind] = {"schema": schema}
        return response


def _phrase(status: int) -> str:
    # Python renamed these in 3.13, and a document must not depend on the Python that wrote it.
    renamed = {
        413: "Content Too Large",
        414: "URI Too Long",
        416: "Range Not Satisfiable",
        422: "Unprocessable Content",
    }
    return renamed.get(status) or next((each.phrase for each in http.HTTPStatus if each == status), f"Status {status}")
