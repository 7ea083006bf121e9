"""An HTTP client that does so little that it can keep a server busy from one core."""

import contextlib
import json
import os
import socket

import httptools
from support.cli import PATIENCE_SECONDS

from benchmarks.processes import cost_so_far
from benchmarks.rows import BenchmarkError

_CONNECTIONS = 16


def request(method, path, body=None):
    head = f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAccept: application/json, text/event-stream\r\n"
    if body is None:
        return f"{head}\r\n".encode()
    content = json.dumps(body)
    return f"{head}Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n{content}".encode()


def send_all(server, requests):
    """The bodies of the answers, which must all be successes. Each connection has one request under way."""
    bodies = []
    with contextlib.ExitStack() as stack:
        address = ("127.0.0.1", server.port)
        lines = [stack.enter_context(socket.create_connection(address, PATIENCE_SECONDS)) for _ in range(_CONNECTIONS)]
        for start in range(0, len(requests), _CONNECTIONS):
            batch = list(zip(lines, requests[start : start + _CONNECTIONS], strict=False))
            for line, each in batch:
                line.sendall(each)
            bodies += [_Answer().read(line, each) for line, each in batch]
    return bodies


def seconds_a_call(server, requests, check=lambda body: True):
    """The server's CPU time for each of the requests. The client's is not counted."""
    before = cost_so_far(server.process).seconds
    with _on_separate_cores(server):
        bodies = send_all(server, requests)
    # A thread that is still running has not been charged yet, so a trial run of a few calls may see nothing.
    spent = max(cost_so_far(server.process).seconds - before, 1e-6)
    for body in bodies:
        if not check(body):
            raise BenchmarkError(f"A call was not answered as it should be: {body[:500]!r}")
    return spent / len(requests)


@contextlib.contextmanager
def _on_separate_cores(server):
    """On one core the client would interrupt the server at every write, and leave its caches cold."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(server.process.pid, {max(cores)})
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


class _Answer:
    def __init__(self):
        self._body, self._whole = bytearray(), False

    def read(self, line, sent):
        parser = httptools.HttpResponseParser(self)
        while not self._whole:
            if not (chunk := line.recv(1 << 16)):
                raise BenchmarkError(f"The server hung up on {sent[:200]!r}.")
            parser.feed_data(chunk)
        if parser.get_status_code() >= 300:
            raise BenchmarkError(f"{sent[:200]!r} got status {parser.get_status_code()}: {self._body[:500]!r}")
        return bytes(self._body)

    def on_body(self, chunk):
        self._body += chunk

    def on_message_complete(self):
        self._whole = True
