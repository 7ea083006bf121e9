"""An episode as a transport adapter of requests."""

from __future__ import annotations

import http.client
import io
from types import SimpleNamespace
from typing import Any, cast

import requests
import urllib3
from requests.adapters import HTTPAdapter

from soundstage._serve.web import Response
from soundstage._testing.messages import Answer, exchange


class Adapter(HTTPAdapter):
    def __init__(self, answer: Answer) -> None:
        super().__init__()
        self._answer = answer

    def send(self, request: requests.PreparedRequest, *_: Any, **__: Any) -> requests.Response:
        method = request.method or "GET"
        headers = [(_bytes(name, "latin-1"), _bytes(value, "latin-1")) for name, value in request.headers.items()]
        response = exchange(self._answer, method, request.url or "", headers, _body(request.body))
        return self.build_response(request, _raw(response, method))


def _raw(response: Response, method: str) -> urllib3.HTTPResponse:
    """Parsed from bytes, since requests reads cookies from the standard library's own response."""
    reason = http.client.responses.get(response.status, "")
    head = [f"HTTP/1.1 {response.status} {reason}".encode(), *(b"%b: %b" % header for header in response.headers)]
    connection = SimpleNamespace(makefile=lambda _: io.BytesIO(b"\r\n".join([*head, b"", response.body])))
    parsed = http.client.HTTPResponse(cast("Any", connection), method=method)
    parsed.begin()
    headers = urllib3.HTTPHeaderDict(parsed.getheaders())
    options: dict[str, Any] = {"preload_content": False, "original_response": parsed, "request_method": method}
    return urllib3.HTTPResponse(parsed, headers, parsed.status, parsed.version, reason=reason, **options)


def _body(body: Any) -> bytes:
    """requests takes text, bytes, a file or an iterable."""
    body = body.read() if hasattr(body, "read") else body or b""
    return _bytes(body) if isinstance(body, str | bytes | bytearray) else b"".join(map(_bytes, body))


def _bytes(value: str | bytes | bytearray, encoding: str = "utf-8") -> bytes:
    return value.encode(encoding) if isinstance(value, str) else bytes(value)
