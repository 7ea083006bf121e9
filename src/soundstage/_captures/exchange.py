"""One HTTP request and its answer, the same whatever format recorded it."""

from __future__ import annotations

from dataclasses import dataclass

# Names are lower case. A transport credential keeps its name, with the value None.
Headers = tuple[tuple[str, str | None], ...]


@dataclass(frozen=True, slots=True)
class Message:
    headers: Headers = ()
    # Lower-case type/subtype, without parameters.
    media_type: str | None = None
    # Dechunked and decompressed; text is UTF-8. None when the recording does not hold the whole body.
    body: bytes | None = b""

    def header(self, name: str) -> str | None:
        return next((value for key, value in self.headers if key == name), None)


@dataclass(frozen=True, slots=True)
class Exchange:
    ordinal: int
    method: str
    origin: str
    # Path and query as recorded: still percent-encoded, dot segments kept, the query without its "?".
    path: str
    query: str
    request: Message
    # None when no answer was recorded.
    status: int | None
    response: Message
    # Seconds since the Unix epoch.
    started: float | None = None
    ended: float | None = None
    # 0 when the request carried no credential. Scrubbing numbers the callers from 1; without it, they are all 1.
    caller: int = 0
    # Whether every secret in it is a dummy.
    scrubbed: bool = False

    def scrubbed_as(self, caller: int) -> Exchange:
        line = self.ordinal, self.method, self.origin, self.path, self.query
        return Exchange(*line, self.request, self.status, self.response, self.started, self.ended, caller, True)
