"""A served bundle, called over loopback."""

import json
from functools import partial
from urllib.parse import urlsplit

from support.cli import serving

from benchmarks.bare import bare_server
from benchmarks.bench import TIMES_LOAD
from benchmarks.load import request, seconds_a_call, send_all
from benchmarks.processes import cost_so_far, interleaved
from benchmarks.rows import Row

_ITEMS, _EPISODES, _WRITES = 2000, 10_000, 10
_WORK = {
    "Computed item reads over HTTP": 1 / 3,
    "Computed item reads over MCP": 1 / 3,
    "Creates over HTTP": 1 / 5,
    "Reads of one item over HTTP, which a draft caches": 1 / 3,
}


def start(bench):
    results = {each.name: bench.against_json_load(partial(_first_answer, each)) for each in bench.subjects}
    measured = "; ".join(str(cost) for _, cost in results.values())
    figures = {name: ratio for name, (ratio, _) in results.items()}
    yield Row("`serve BUNDLE`, until it answers", figures, TIMES_LOAD, 2, measured=measured)


def calls(bench):
    with bare_server() as bare:
        results = {each.name: _call_costs(bench, each, bare) for each in bench.subjects}
    for index, (work, target) in enumerate(_WORK.items(), 1):
        figures = {name: seconds[0] / seconds[index] for name, seconds in results.items()}
        rates = "; ".join(f"{1 / seconds[index]:,.0f} of {1 / seconds[0]:,.0f}" for seconds in results.values())
        yield Row(work, figures, "bare handlers", at_least=target, measured=f"{rates} a second")


def memory(bench):
    count = bench.scaled(_EPISODES)
    figures = {each.name: _memory_with_episodes(each, count) for each in bench.subjects}
    yield Row(f"{count:,} live episodes, ten writes each", figures, "MB", 200)


def _first_answer(subject):
    with serving(subject.bundle, "--trust-code") as server:
        send_all(server, [request("POST", subject.collection, subject.item(0))])
        return cost_so_far(server.process)


def _call_costs(bench, subject, bare):
    """Seconds a call: of the bare handler, then of each kind of work."""
    count = bench.scaled(_ITEMS)
    with serving(subject.bundle, "--trust-code") as server:
        # More items than the cache of recent answers holds, so that going round them never finds one there.
        made = send_all(server, _creates(subject, "", count))
        keys = [json.loads(body)["id"] for body in made]
        reads = [request("GET", f"{subject.collection}/{key}") for key in keys]
        calls = list(map(_tool_call_for(server, subject, reads[0]), keys))

        def creates():
            return seconds_a_call(server, _creates(subject, _new_episodes(server, 1)[0], count // 2), _is_ours)

        http, mcp, same = (
            partial(seconds_a_call, server, each, _is_ours) for each in (reads, calls, reads[:1] * count)
        )
        return interleaved(bench.rounds, partial(seconds_a_call, bare, reads * 2), http, mcp, creates, same)


def _tool_call_for(server, subject, read):
    """Makes the MCP request for an item. The trajectory names the tool that answers `read`."""
    send_all(server, [read])
    listing = request("POST", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
    steps, listed = map(json.loads, send_all(server, [request("GET", "/_soundstage/trajectory"), listing]))
    name = steps[-1]["tool"]
    (schema,) = (tool["inputSchema"] for tool in listed["result"]["tools"] if tool["name"] == name)

    def tool_call(key):
        arguments = dict(zip(schema["required"], [*subject.scope, key], strict=True))
        params = {"name": name, "arguments": arguments}
        return request("POST", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})

    return tool_call


def _memory_with_episodes(subject, count):
    with serving(subject.bundle, "--trust-code") as server:
        prefixes = _new_episodes(server, count)
        for write in range(_WRITES):
            send_all(server, [request("POST", each + subject.collection, subject.item(write)) for each in prefixes])
        return cost_so_far(server.process).megabytes


def _new_episodes(server, count):
    starts = [request("POST", "/_soundstage/episodes", {"seed": seed}) for seed in range(count)]
    return [urlsplit(json.loads(body)["url"]).path for body in send_all(server, starts)]


def _creates(subject, prefix, count):
    return [request("POST", prefix + subject.collection, subject.item(number)) for number in range(count)]


def _is_ours(body):
    return b'"bench ' in body
