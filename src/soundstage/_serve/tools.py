"""An application's operations as tools: how they are listed, and what a call gives back."""

from __future__ import annotations

import base64
import contextlib
import functools
from typing import Any

import msgspec

from soundstage._json import decode_json
from soundstage._runtime.messages import Reply, Tool
from soundstage._serve import jsonrpc
from soundstage._wire.media import holds_json

# Totals, next pages, new addresses and revisions are often in headers alone. The rest would only cost tokens.
_TELLING_WORDS = ("total", "count", "page", "cursor", "next", "link", "location", "etag", "content-range", "version")


def listing(tool: Tool) -> dict[str, Any]:
    hints = {"readOnlyHint": tool.read_only, "openWorldHint": False}
    return {"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema, "annotations": hints}


def result_of(reply: Reply, most_chars: int) -> dict[str, Any]:
    """The reply as JSON for an agent. A body of more than `most_chars` becomes the start of its text, marked as cut."""
    headers = reply.headers
    result: dict[str, Any] = {
        "status": reply.status,
        "content_type": headers.get("content-type"),
        "source": reply.source,
    }
    if not reply.exact:
        result["exact"] = False
    if telling := _telling(*headers):
        result["headers"] = {name: headers[name] for name in telling}
    body = reply.body
    if type(body) is msgspec.Raw and len(body) <= most_chars:
        result["body"] = body
        return result
    if isinstance(body, bytes) and holds_json(reply.content_type):
        with contextlib.suppress(ValueError, RecursionError):  # A handler may spell its JSON itself.
            body = decode_json(body)
    if isinstance(body, bytes):
        body, result["body_encoding"] = base64.b64encode(body).decode(), "base64"
    spelled = body if isinstance(body, (msgspec.Raw, str)) else jsonrpc.encode(body)
    if len(spelled) > most_chars:
        text = spelled if isinstance(spelled, str) else bytes(spelled).decode()
        if len(text) > most_chars:
            # Before the body, so that a client that cuts the output again still shows the mark.
            body, result["truncated"] = text[:most_chars], _cut_mark(most_chars, len(text))
    result["body"] = body
    return result


def _cut_mark(shown: int, total: int) -> dict[str, Any]:
    note = "The body is cut short. Ask for less: use a filter, or a smaller page."
    return {"shown_chars": shown, "total_chars": total, "note": note}


@functools.lru_cache(maxsize=1024)
def _telling(*headers: str) -> list[str]:
    return [header for header in headers if any(word in header for word in _TELLING_WORDS)]
