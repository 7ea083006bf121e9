"""What an author's code raises to end a call early, from any depth."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from soundstage._runtime.refusals import RefusalError


class Fail(Exception):
    """Answer the whole request so, as the application does when it turns a call down."""

    def __init__(self, status: int, body: Any = None, headers: Mapping[str, Any] | None = None) -> None:
        super().__init__(status, body, headers or {})
        self.status, self.body = status, body


class Refuse(RefusalError):
    """Answer 501 and change nothing, because what the application would do is not known."""

    def __init__(self, unknown: str) -> None:
        super().__init__("operation", unknown, "Record this call, and extend its handler.")


class CallError(Exception):
    """A GraphQL field's or an RPC method's error. Its arguments are the status, and that call's part of the answer."""


class MissingFieldError(RefusalError, KeyError):
    """A row lacks the field. An author may catch that as a KeyError; otherwise it refuses the call."""


class MisuseError(Exception):
    """The author's code asked for something that cannot be. The arguments are the cause and the remedy."""


class MalformedBodyError(RefusalError, ValueError):
    """The body is not JSON. An author may catch that as a ValueError; otherwise it refuses the call."""
