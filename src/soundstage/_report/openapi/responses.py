"""An endpoint's responses. All are planned from the model first, and only then shown what was recorded."""

from __future__ import annotations

import http
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from soundstage._captures.messages import media_type
from soundstage._captures.scrub.hiding import Hider
from soundstage._report.openapi.endpoints import Endpoint
from soundstage._report.openapi.entities import Schemas
from soundstage._report.openapi.shapes import Shape
from soundstage._report.words.phrases import markdown
from soundstage._rules.model import Answer, Operation
from soundstage._values import ABSENT, UNKNOWN

_JSON = "application/json"
_MOST_CAUSES = 12
REFUSAL = {"$ref": "#/components/schemas/SoundstageRefusal"}


class Responses:
    def __init__(self, endpoints: list[Endpoint], schemas: Schemas, hide: Hider) -> None:
        self._schemas, self._hide = schemas, hide
        # By status, then by media type.
        self._bodies: dict[Endpoint, dict[int, dict[str, Shape]]] = {each: defaultdict(dict) for each in endpoints}
        self._headers: dict[tuple[Endpoint, int], set[str]] = defaultdict(set)
        # An API words all its errors of one status alike, so they share a schema.
        self._errors: dict[int, Shape] = {}
        for endpoint in endpoints:
            for operation, _ in endpoint.rules:
                for answer in _answers(operation):
                    self._plan(endpoint, operation, answer)
        for endpoint in endpoints:
            self._show(endpoint)

    def of(self, endpoint: Endpoint) -> dict[str, Any]:
        bodies = sorted(self._bodies[endpoint].items())
        responses = {
            str(status): self._response(endpoint, status, each) for status, each in bodies if 99 < status < 600
        }
        if own := responses.get("501"):
            # The application itself answers 501 here.
            json = own.setdefault("content", {}).setdefault(_JSON, {"schema": REFUSAL})
            json["schema"] = {"anyOf": [json["schema"], REFUSAL]}
        return {"501": {"$ref": "#/components/responses/Refused"}} | responses

    def _shape(self, endpoint: Endpoint, status: int, kind: str) -> Shape:
        shapes = self._bodies[endpoint][status]
        if kind not in shapes and status >= 400 and "json" in kind:
            if status not in self._errors:
                self._errors[status] = self._schemas.new(f"{_phrase(status).removesuffix(' Error')} error")
            shapes[kind] = self._errors[status]
        return shapes.setdefault(kind, Shape())

    def _plan(self, endpoint: Endpoint, operation: Operation, answer: Answer) -> None:
        self._bodies[endpoint].setdefault(answer.status, {})
        self._headers[endpoint, answer.status] |= answer.headers.keys() - {"content-type"}
        if answer.body == ["absent"]:
            return
        declared = answer.headers.get("content-type", [])
        kind = (media_type(declared[1]) if declared[:1] == ["const"] else None) or _JSON
        shape, body = self._shape(endpoint, answer.status, kind), answer.body
        if operation.style == "graphql":
            data = body[1].get("data") if body[:1] == ["object"] else None
            if data and operation.variant:
                self._schemas.plan(shape.member("data").member(operation.variant), data, partial=True)
                shape.member("data").partial = shape.partial = True
        elif body[:1] != ["const"] or operation.style == "rest":
            partial = bool(operation.selects or operation.embeds or operation.omits)
            self._schemas.plan(shape, body, partial=partial)
            shape.partial = shape.partial or (partial and not shape.name)

    def _show(self, endpoint: Endpoint) -> None:
        for record in endpoint.records:
            status, response = record.exchange.status or 0, record.exchange.response
            self._bodies[endpoint].setdefault(status, {})
            if record.answer is not ABSENT and record.answer is not UNKNOWN:
                is_structured = isinstance(record.answer, dict | list)
                shape = self._shape(endpoint, status, response.media_type or (_JSON if is_structured else "*/*"))
                if not isinstance(record.answer, bytes):
                    shape.add(record.answer, self._schemas.recognise if status < 400 else None)

    def _response(self, endpoint: Endpoint, status: int, shapes: dict[str, Shape]) -> dict[str, Any]:
        errors = endpoint.rules[0][1].errors() if endpoint.is_plain else []
        causes = [markdown(cause) for own, cause in errors if own == status][:_MOST_CAUSES]
        listing = "".join(f"\n- {cause}" for cause in causes)
        response: dict[str, Any] = {"description": _phrase(status) + (f", when:\n{listing}" if causes else "")}
        if names := sorted(self._headers[endpoint, status]):
            response["headers"] = {name: {"schema": {"type": "string"}} for name in names}
        if shapes:
            response["content"] = {kind: {"schema": self._schema(shape)} for kind, shape in shapes.items()}
        return response

    def _schema(self, shape: Shape) -> dict[str, Any]:
        return {"$ref": f"#/components/schemas/{shape.name}"} if shape.name else shape.schema(self._hide)


def _answers(operation: Operation) -> Iterator[Answer]:
    yield from (program.answer for program in operation.programs)
    yield from (locate.missing for locate in operation.locate if locate.missing and not locate.optional)
    yield from (guard.answer for guard in operation.guards if guard.answer)


def _phrase(status: int) -> str:
    # Python renamed these in 3.13, and a document must not depend on the Python that wrote it.
    renamed = {
        413: "Content Too Large",
        414: "URI Too Long",
        416: "Range Not Satisfiable",
        422: "Unprocessable Content",
    }
    return renamed.get(status) or next((each.phrase for each in http.HTTPStatus if each == status), f"Status {status}")
