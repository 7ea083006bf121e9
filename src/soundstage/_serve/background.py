"""A server in a thread of this process, which starts and stops at once."""

from __future__ import annotations

import asyncio
import contextlib
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import Future

from soundstage._serve import running
from soundstage._serve.web import App


@contextlib.contextmanager
def in_thread(app: App) -> Iterator[str]:
    """Serve on a free loopback port until the block ends, and give the URL."""
    with running.bind("127.0.0.1", 0) as listener:
        server, url = _Server(app), running.start_listening(listener)
        thread = threading.Thread(target=asyncio.run, args=(server.serve([listener]),), name="soundstage", daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.stopping.set_result(None)
            thread.join()


class _Server(running.Server):
    """uvicorn's own polls for its end and then waits for clients, which would cost each test a fifth of a second."""

    def __init__(self, app: App) -> None:
        super().__init__(app)
        self.stopping: Future[None] = Future()

    async def main_loop(self) -> None:
        await asyncio.wrap_future(self.stopping)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for server in self.servers:
            server.close()
        await asyncio.sleep(0)  # A connection that was just accepted is not listed until now.
        self._drop_clients()
        await asyncio.gather(*self.server_state.tasks)
