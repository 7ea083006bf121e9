"""WebSockets and event streams that stay open and say nothing more, until the client leaves."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any

Event = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Event]]
Send = Callable[[Event], Awaitable[None]]
Header = tuple[bytes, bytes]


async def hold_events(headers: list[Header], first: bytes, receive: Receive, send: Send) -> None:
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    # A comment, which clients ignore. Some report the stream as open only once a byte of it has come.
    await send({"type": "http.response.body", "body": first or b":\n\n", "more_body": True})
    await until_closed(receive)


async def hold_socket(scope: Event, receive: Receive, send: Send) -> None:
    """A browser fails the connection unless one of the subprotocols that it offered is chosen."""
    await receive()
    await send({"type": "websocket.accept", "subprotocol": next(iter(scope.get("subprotocols") or ()), None)})
    await until_closed(receive)


async def deny_socket(status: int, headers: list[Header], body: bytes, send: Send) -> None:
    await send({"type": "websocket.http.response.start", "status": status, "headers": headers})
    await send({"type": "websocket.http.response.body", "body": body})


async def until_closed(receive: Receive) -> None:
    while not (await receive())["type"].endswith(".disconnect"):
        pass
