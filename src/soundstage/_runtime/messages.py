"""What goes into an episode, and what comes out."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import msgspec

Source = Literal["state", "recording", "estimated", "refused"]


@dataclass(slots=True)
class Request:
    method: str
    # Path and query as sent: still percent-encoded, the query without its "?".
    path: str
    query: str = ""
    # Names are lower case.
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""
    # The recorded caller that it counts as if it carries no credential.
    caller: str | None = None


@dataclass(slots=True)
class Reply:
    """An answer of the stand-in.

    `body` is a JSON value when the content type is JSON, text for other text, bytes for binary content and None
    when there is no body. `source` says where the answer came from. `exact` is False only for another call's
    recording, which `replay_only` may give.
    """

    status: int
    headers: dict[str, str]
    body: Any
    source: Source
    exact: bool = True
    # The value of each Set-Cookie header, which alone cannot be joined into one.
    cookies: tuple[str, ...] = ()

    @property
    def content_type(self) -> str | None:
        return self.headers.get("content-type")

    @property
    def content(self) -> bytes:
        """The body as it goes on the wire."""
        if isinstance(self.body, bytes):
            return self.body
        if "json" not in (self.content_type or ""):
            if self.body is None:
                return b""
            if isinstance(self.body, str):
                return self.body.encode("utf-8", "replace")
        elif self.body is None and self.status in (204, 205, 304):
            return b""
        try:
            return msgspec.json.encode(self.body)
        except UnicodeEncodeError:  # A lone surrogate has only an escaped spelling.
            return json.dumps(self.body, separators=(",", ":")).encode()


class Target(Protocol):
    """What calls can be sent to: an episode, or a live application. Both speak as the recorded origin would."""

    def send(self, request: Request, /) -> Reply: ...

    def reset(self) -> None: ...


@dataclass(frozen=True, slots=True)
class Tool:
    """One operation of the application, as an agent sees it."""

    name: str
    description: str
    input_schema: dict[str, Any]
    method: str
    path_template: str
    read_only: bool
