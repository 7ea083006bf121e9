"""What the network and the server's edge would do to a call, for one that stays in process."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from urllib.parse import urlsplit

from soundstage._runtime.messages import Request
from soundstage._serve.web import Header, Response, Stream, joined

Answer = Callable[[Request], Response]


def exchange(answer: Answer, method: str, url: str, headers: Iterable[Header], body: bytes) -> Response:
    scheme, authority, path, query, _ = urlsplit(url)
    sent = joined((name.lower(), value) for name, value in headers)
    own = {"host": authority.rpartition("@")[2], "x-forwarded-proto": scheme}
    response = answer(Request(method, path or "/", query, own | sent, body))
    if response.status in (204, 304):
        return Response(response.status, response.headers)
    length = [] if type(response) is Stream else [(b"content-length", b"%d" % len(response.body))]
    return Response(response.status, [*response.headers, *length], b"" if method == "HEAD" else response.body)
