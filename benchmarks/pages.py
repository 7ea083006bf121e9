"""A bundle's assets, fetched over loopback."""

import json
import random
from functools import partial
from urllib.parse import urlsplit

from support.cli import serving
from support.front_end import asset, front_end_calls
from support.har import write_har

from benchmarks.bare import bare_server
from benchmarks.load import request, seconds_a_call, send_all
from benchmarks.processes import SOUNDSTAGE, cost_of, cost_so_far, interleaved
from benchmarks.rows import Row

_CALLS, _EPISODES = 4000, 500
# Each script's size. The last names the application's origin, so it is put together for each answer.
_SCRIPTS = {"2 kB": 2_000, "200 kB": 200_000, "200 kB with links": 200_000}


def assets(bench):
    calls = [*front_end_calls(), *(asset(f"/static/{at}.js", _script(name)) for at, name in enumerate(_SCRIPTS))]
    cost_of(SOUNDSTAGE, "build", write_har(bench.folder / "pages.har", calls), bench.folder / "pages")
    with serving(bench.folder / "pages") as server:
        results = {name: _costs(bench, server, at, size) for at, (name, size) in enumerate(_SCRIPTS.items())}
        count = bench.scaled(_EPISODES)
        growth = _growth(server, count)
    figures = {name: bare / ours for name, (bare, ours) in results.items()}
    rates = "; ".join(f"{1 / ours:,.0f} of {1 / bare:,.0f}" for bare, ours in results.values())
    yield Row("Assets over HTTP", figures, "bare handlers", at_least=0.5, measured=f"{rates} a second")
    yield Row(f"Memory gained by each of {count:,} episodes from 400 kB of assets", {"": growth}, "kB", 4)


def _script(name):
    draw = random.Random(name)
    lines = [f"let v{draw.randrange(10**6)} = {draw.random()};" for _ in range(_SCRIPTS[name] // 30)]
    if "links" in name:
        lines[::1000] = ['fetch("https://shop.example/api/labels");'] * len(lines[::1000])
    return "\n".join(lines)[: _SCRIPTS[name]]


def _costs(bench, server, at, size):
    """The bare handler sends as many bytes."""
    requests = [request("GET", f"/static/{at}.js")] * bench.scaled(_CALLS if size < 10_000 else _CALLS // 4)
    with bare_server(size) as bare:
        timed = (
            partial(seconds_a_call, each, requests, lambda body: len(body) > size * 0.99) for each in (bare, server)
        )
        return interleaved(bench.rounds, *timed)


def _growth(server, count):
    started = send_all(server, [request("POST", "/_soundstage/episodes", {})] * count)
    prefixes = [urlsplit(json.loads(body)["url"]).path for body in started]
    before = cost_so_far(server.process).megabytes
    for at in range(len(_SCRIPTS)):
        send_all(server, [request("GET", f"{prefix}/static/{at}.js") for prefix in prefixes])
    return (cost_so_far(server.process).megabytes - before) * 1000 / count
