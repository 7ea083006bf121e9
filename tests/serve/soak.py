"""Many clients, each in its own episodes; some are slow and some drop their connections.

The test runs a few rounds. For a longer run:  python tests/serve/soak.py ROUNDS
That is on the refined Kinto. Add the word `draft` for a learned environment.
"""

import asyncio
import json
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

CLIENTS = 200
KINTO = Path(__file__).parents[2] / "environments" / "kinto"


class Work(NamedTuple):
    """Create a named item in a collection over HTTP, and list the names with a tool."""

    collection: str
    item: Callable[[str], dict]
    tool: str
    names_in: Callable[[object], list[str]]
    first_names: list[str]
    # What starts an episode.
    options: dict


LABELS = Work(
    "/api/labels",
    lambda name: {"name": name, "color": "336699"},
    "get_labels",
    lambda body: [label["name"] for label in body],
    ["bug", "docs"],
    {},
)
BUCKETS = Work(
    "/v1/buckets",
    lambda name: {"data": {"title": name}},
    "list_buckets",
    lambda body: [bucket["title"] for bucket in reversed(body["data"])],
    ["Linden Street community garden", "Shared kitchen", "Säsong 2025"],
    {"caller": "mara"},
)


class Connection:
    """Bare HTTP/1.1, since a library would cost more than the server under test and would not stall on purpose."""

    def __init__(self, port, is_slow):
        self.port, self.is_slow, self.calls = port, is_slow, 0

    async def open(self):
        self.reader, self.writer = await asyncio.open_connection("127.0.0.1", self.port)

    async def ask(self, method, path, sent=None, status=200):
        request = _request(method, path, sent)
        if self.is_slow:
            self.writer.write(request[:-5])
            await asyncio.sleep(0.02)
        self.writer.write(request[-5:] if self.is_slow else request)
        head = await self.reader.readuntil(b"\r\n\r\n")
        length = re.search(rb"content-length: (\d+)", head)
        body = await self.reader.readexactly(int(length[1])) if length else b"null"
        assert int(head[9:12]) == status, head + body
        self.calls += 1
        return json.loads(body)

    async def drop_halfway(self, method, path, sent):
        self.writer.write(_request(method, path, sent)[:-5])
        await asyncio.sleep(0)
        self.writer.transport.abort()
        await self.open()


def _request(method, path, sent):
    body = b"" if sent is None else json.dumps(sent).encode()
    head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


async def _rollout(port, work, number):
    connection = Connection(port, is_slow=number % 5 == 0)
    await connection.open()
    prefix = "/_soundstage/episodes/" + (await connection.ask("POST", "/_soundstage/episodes", work.options, 201))["id"]
    expected = list(work.first_names)
    for step in range(5):
        if (number + step) % 20 == 0:
            await connection.drop_halfway("POST", prefix + work.collection, work.item("dropped"))
        expected.append(f"client {number} step {step}")
        await connection.ask("POST", prefix + work.collection, work.item(expected[-1]), 201)
        message = {"jsonrpc": "2.0", "id": step, "method": "tools/call", "params": {"name": work.tool}}
        listed = (await connection.ask("POST", f"{prefix}/mcp", message))["result"]["structuredContent"]["body"]
        assert work.names_in(listed) == expected
    await connection.ask("DELETE", prefix, status=204)
    connection.writer.close()
    return connection.calls


def soak(server, work, rounds):
    """The calls answered, and the server's resident kB after each round. Any error or crossed state is an assertion."""

    async def one_round():
        return sum(await asyncio.gather(*(_rollout(server.port, work, number) for number in range(CLIENTS))))

    calls, memory = 0, []
    for _ in range(rounds):
        calls += asyncio.run(one_round())
        memory.append(int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1]))
    return calls, memory


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from support.cli import serving
    from support.har import label_calls, write_har

    is_draft = sys.argv[2:] == ["draft"]
    with tempfile.TemporaryDirectory() as folder:
        source = write_har(Path(folder, "a.har"), label_calls()) if is_draft else KINTO
        with serving(source, "--trust-code", "--no-tasks") as running:
            total, kilobytes = soak(running, LABELS if is_draft else BUCKETS, int(sys.argv[1]))
    print(
        f"{total} calls, no error. Resident kB by round: {kilobytes[:: max(1, len(kilobytes) // 10)]}, {kilobytes[-1]}"
    )
