"""What goes into an episode, and what comes out."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from msgspec import Raw

from soundstage._json import dump_json
from soundstage._wire.media import charset_of, holds_json, json_in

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

    @property
    def target(self) -> str:
        return f"{self.path}?{self.query}" if self.query else self.path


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
    # What the application puts before JSON so that it cannot run as a script. It is in `content`, and not in `body`.
    prefix: str = ""

    @property
    def content_type(self) -> str | None:
        return self.headers.get("content-type")

    @property
    def content(self) -> bytes:
        """The body as it goes on the wire, in the charset that its type declares."""
        body, content_type = self.body, self.headers.get("content-type")
        if isinstance(body, bytes):
            return body
        if type(body) is Raw and not self.prefix and charset_of(content_type) == "utf-8":
            return bytes(body)
        if body is None and (not holds_json(content_type) or self.status in (204, 205, 304)):
            return b""
        charset = charset_of(content_type)
        if isinstance(body, str) and not holds_json(content_type):
            return body.encode(charset, "replace")
        content = self.prefix.encode() + dump_json(body)
        return content if charset == "utf-8" else json_in(charset, content)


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
