"""A server in a thread of this process."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator

from soundstage._serve import running
from soundstage._serve.web import App


@contextlib.contextmanager
def in_thread(app: App) -> Iterator[str]:
    """Serve on a free loopback port until the block ends, and give the URL."""
    with running.bind("127.0.0.1", 0) as listener:
        server, url = running.Server(app), running.start_listening(listener)
        thread = threading.Thread(target=server.run, args=([listener],), name="soundstage", daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()
