"""The least that an ASGI application can do, on the server of `serve`: `python -m benchmarks.bare PORT SIZE`."""

import contextlib
import sys

from support.cli import free_port, listening


@contextlib.contextmanager
def bare_server(size=171):
    port = free_port()
    with listening([sys.executable, "-m", __name__, str(port), str(size)], port) as server:
        yield server


async def _app(scope, receive, send):
    await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
    await send({"type": "http.response.body", "body": _BODY})


if __name__ == "__main__":
    from soundstage._serve import running

    _BODY = b"x" * int(sys.argv[2])
    _HEADERS = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(_BODY))]
    with running.bind("127.0.0.1", int(sys.argv[1])) as listener:
        running.start_listening(listener)
        running.run(_app, listener)
