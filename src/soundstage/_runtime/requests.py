"""A request from the arguments that people give an HTTP client."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode, urlsplit

from soundstage._json import strict_json
from soundstage._runtime.messages import Request
from soundstage._values import ABSENT
from soundstage._wire.arguments import pairs_of_tree
from soundstage.errors import SoundstageError


def request_of(
    method: str,
    target: str,
    *,
    json: Any = ABSENT,
    data: Mapping[str, Any] | bytes | str | None = None,
    params: Mapping[str, Any] | None = None,
    headers: Mapping[str, str] | None = None,
) -> Request:
    """`target` is a path or a whole URL."""
    path, _, query = target.partition("#")[0].partition("?")
    path = urlsplit(path).path if "://" in path else path if path.startswith("/") else f"/{path}"
    if params:
        query = "&".join(filter(None, [query, urlencode(list(pairs_of_tree(dict(params))))]))
    sent = {name.lower(): value for name, value in headers.items()} if headers else {}
    body = data.encode() if isinstance(data, str) else data if isinstance(data, bytes) else b""
    if json is not ABSENT and json is not None:
        body, sent = _encoded(json), {"content-type": "application/json", **sent}
    elif isinstance(data, Mapping):
        body = urlencode(list(pairs_of_tree(dict(data), indexed=True))).encode()
        sent.setdefault("content-type", "application/x-www-form-urlencoded")
    return Request(method.upper(), path, query, sent, body)


def _encoded(value: Any) -> bytes:
    try:
        return strict_json(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise SoundstageError(f"The body is not JSON: {error}.", "Send objects, lists, text and numbers.") from error
