"""Other tools on the same capture, from an environment of their own: tests/envs/peers.txt."""

import json
import re
import socket
import subprocess
from functools import partial

from support.cli import free_port, listening

from benchmarks.bare import bare_server
from benchmarks.bench import TIMES_LOAD
from benchmarks.load import request, seconds_a_call
from benchmarks.processes import Cost, cost_of, side_by_side
from benchmarks.rows import BenchmarkError, Row
from benchmarks.tracker import ORIGIN, write_capture

_LIST_ENTRIES = """
import sys, haralyzer
for page in haralyzer.HarParser.from_file(sys.argv[1]).pages:
    for entry in page.entries:
        print(entry.request.method, entry.response.status, entry.request.url)
"""
_REPLAYED_ENTRIES, _REPLAYED_CALLS = 200, 2000


def peers(bench):
    python = _environment()
    mitmdump = [str(python.with_name("mitmdump")), "--set", f"confdir={bench.folder / 'mitmproxy'}"]
    for package, work, measure in (
        ("haralyzer", "listing the entries", partial(cost_of, python, "-c", _LIST_ENTRIES, bench.capture)),
        ("mitmproxy2swagger", "both passes", partial(_swagger, python, bench)),
        ("mitmproxy", "`mitmdump -nr`", partial(cost_of, *mitmdump, "-nr", bench.capture)),
    ):
        ratio, cost = bench.against_json_load(measure, min(bench.rounds, 2))
        yield Row(f"{_release(python, package)}, {work}", {"": ratio}, TIMES_LOAD, measured=str(cost))
    bare, replay = _replay(mitmdump, bench)
    work = f"{_release(python, 'mitmproxy')}, item reads from its server replay"
    yield Row(work, {"": bare / replay}, "bare handlers", measured=f"{1 / replay:,.0f} of {1 / bare:,.0f} a second")


def _environment():
    import pytest
    from support.envs import environment

    try:
        return environment("peers", python=(3, 12))
    except pytest.skip.Exception as absent:
        raise BenchmarkError(f"mitmproxy {absent}.") from None


def _release(python, package):
    script = f"import importlib.metadata as m; print(m.version({package!r}))"
    return f"{package} {subprocess.check_output([python, '-c', script], text=True).strip()}"


def _swagger(python, bench):
    """The first pass lists paths, for a person to choose from. The second describes those that were chosen."""
    spec = bench.folder / "swagger.yaml"
    spec.unlink(missing_ok=True)
    command = (python.with_name("mitmproxy2swagger"), "-i", bench.capture, "-o", spec, "-p", ORIGIN, "-f", "har")
    first = cost_of(*command)
    spec.write_text(re.sub(r"ignore:(?=/api/v1/\w+(/\{id\})?\s)", "", spec.read_text()))
    second = cost_of(*command)
    return Cost(first.seconds + second.seconds, max(first.megabytes, second.megabytes))


def _replay(mitmdump, bench):
    """Seconds a call, of the bare handler and of the replay. Its upstream is a port that we hold and never open."""
    with socket.socket() as closed, bare_server() as bare:
        closed.bind(("127.0.0.1", 0))
        origin, port = f"http://127.0.0.1:{closed.getsockname()[1]}", free_port()
        capture = write_capture(bench.folder / "replayed.har", _REPLAYED_ENTRIES, origin)
        settings = ("connection_strategy=lazy", "server_replay_reuse=true", "server_replay_extra=404")
        command = [*mitmdump, "--quiet", "--mode", f"reverse:{origin}@127.0.0.1:{port}", "--server-replay", capture]
        entries = json.loads(capture.read_bytes())["log"]["entries"]
        urls = (each["request"]["url"] for each in entries if each["request"]["method"] == "GET")
        path = next(url.removeprefix(origin) for url in urls if "/users/" in url)
        reads = [request("GET", path)] * bench.scaled(_REPLAYED_CALLS)
        with listening([*command, *(f"--set={each}" for each in settings)], port) as replay:
            return side_by_side(
                bench.rounds, lambda: seconds_a_call(bare, reads * 10), lambda: seconds_a_call(replay, reads)
            )
