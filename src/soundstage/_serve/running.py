"""Owning a port, and running an ASGI application on it until a signal comes."""

from __future__ import annotations

import asyncio
import contextlib
import errno
import os
import signal
import socket
from collections.abc import Iterator
from typing import Any, cast

import uvicorn

from soundstage._serve.upgrades import HttpProtocol
from soundstage._serve.web import App
from soundstage.errors import SoundstageError

_BACKLOG = 2048  # uvicorn's own default: a trainer opens hundreds of connections at once.
_DRAIN_SECONDS = 2  # Calls are quick, so only a stalled client is still there after this.
# Longer than the 5 to 90 seconds for which common clients reuse a connection, so that the client is the one to close.
_KEEP_ALIVE_SECONDS = 120


def bind(host: str, port: int) -> socket.socket:
    """Claim the port; 0 picks a free one. Nothing can connect until `run`."""
    if not 0 <= port <= 65535:
        raise SoundstageError(f"There is no port {port}.", "Give --port a number up to 65535, or 0 for any free port.")
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, ValueError) as error:
        raise SoundstageError(
            f"Cannot find the address of {host!r}.", "Give --host an address of this machine, such as 127.0.0.1."
        ) from error
    # "localhost" names both families, and more clients can reach IPv4.
    family, kind, protocol, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    with _binding_errors(host, port), contextlib.ExitStack() as on_failure:
        listener = on_failure.enter_context(socket.socket(family, kind, protocol))
        if os.name == "posix":  # On Windows this option would let two servers share the port.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
        on_failure.pop_all()
    return listener


def start_listening(listener: socket.socket) -> str:
    """Let clients connect, and give the URL for them. They wait in the queue until `run`."""
    host, port = listener.getsockname()[:2]
    with _binding_errors(host, port):
        listener.listen(_BACKLOG)
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class Server(uvicorn.Server):
    """`run([listener])` serves until SIGINT or SIGTERM, or until another thread sets `should_exit`."""

    def __init__(self, app: App) -> None:
        super().__init__(
            uvicorn.Config(
                app,
                interface="asgi3",
                http=HttpProtocol,
                ws=cast("Any", _web_socket),
                ws_ping_interval=None,
                lifespan="off",
                log_config=None,
                log_level="error",
                access_log=False,
                proxy_headers=False,
                server_header=False,
                date_header=False,  # The same calls give the same bytes.
                backlog=_BACKLOG,
                timeout_keep_alive=_KEEP_ALIVE_SECONDS,
                timeout_graceful_shutdown=_DRAIN_SECONDS,
            )
        )
        self.stopped_by: signal.Signals | None = None

    def handle_exit(self, sig: int, frame: object) -> None:
        # uvicorn's own handler raises the signal again afterwards, which would end us before we could say so.
        self.force_exit = self.should_exit
        self.should_exit = True
        self.stopped_by = signal.Signals(sig)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Dropping a stalled client ends its call quietly; uvicorn would cancel the call and log a traceback.
        asyncio.get_running_loop().call_later(_DRAIN_SECONDS / 2, self._drop_clients)
        await super().shutdown(sockets)

    def _drop_clients(self) -> None:
        for connection in list(self.server_state.connections):
            connection.transport.abort()


def _web_socket(**connection: Any) -> asyncio.Protocol:
    """Imported on use, since few servers ever meet one."""
    from uvicorn.protocols.websockets.wsproto_impl import WSProtocol

    return WSProtocol(**connection)


def run(app: App, listener: socket.socket) -> signal.Signals | None:
    """Serve until stopped, and give the signal that did it."""
    server = Server(app)
    server.run([listener])
    return server.stopped_by


@contextlib.contextmanager
def _binding_errors(host: str, port: int) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            remedy = "Stop what is using it, or choose another with --port (0 picks a free one)."
            raise SoundstageError(f"Port {port} on {host} is in use.", remedy, "target_unavailable") from error
        raise SoundstageError(
            f"Cannot listen on {host}, port {port}: {error.strerror}.",
            "Give --host an address of this machine, and --port a number above 1023.",
            "access_denied" if isinstance(error, PermissionError) else "invalid_request",
        ) from error
