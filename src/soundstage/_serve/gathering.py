"""A transport that holds small writes until the event loop's turn ends.

uvicorn writes an answer's head and body apart, which makes two packets. And calls that are answered in a row, with no
system call between them, find the processor's caches warm.
"""

from __future__ import annotations

import asyncio
from typing import Any

_LARGEST_HELD = 16 * 1024


class GatheringTransport:
    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop = transport, loop
        self._held: list[bytes] = []
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if len(data) > _LARGEST_HELD:
            self.flush()
            self._transport.write(data)
            return
        if not self._held:
            self._loop.call_soon(self.flush)
        self._held.append(data)

    def flush(self) -> None:
        held, self._held = self._held, []
        if held and not self.is_closing():
            self._transport.write(b"".join(held))

    def close(self) -> None:
        self.flush()
        self._transport.close()
