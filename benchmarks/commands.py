"""Whole commands, from the start of their process to its end."""

import json
import subprocess
from functools import partial

from benchmarks.bench import CORPUS, TIMES_LOAD, with_app
from benchmarks.processes import SOUNDSTAGE, cost_of, side_by_side
from benchmarks.rows import BenchmarkError, Row
from benchmarks.tracker import write_api_calls

_CHECKED = 5000


def inspect(bench):
    (load,) = side_by_side(bench.rounds, bench.json_load)
    yield Row(f"`json.load` of {_size(bench.capture)}", {"": 1}, TIMES_LOAD, measured=str(load))
    ratio, cost = bench.against_json_load(partial(cost_of, SOUNDSTAGE, "--help"))
    yield Row("`--help`", {"": ratio}, TIMES_LOAD, 0.3, measured=f"{cost.seconds:.2f} s")
    ratio, cost = bench.against_json_load(partial(_inspect, bench.capture))
    yield Row("`inspect --json`", {"": ratio}, TIMES_LOAD, 2.5, measured=str(cost))
    yield _growth("`inspect --json`", _inspect, bench)[0]
    cost = _inspect(bench.tenfold, "--detail", "summary")
    yield Row(f"`inspect --detail summary` of {_size(bench.tenfold)}", {"": cost.megabytes}, "MB", 150)


def build(bench):
    ratio, cost = bench.against_json_load(partial(bench.build, bench.capture))
    yield Row(f"`build` of {_size(bench.capture)}, with scrubbing", {"": ratio}, TIMES_LOAD, 14, measured=str(cost))


def corpus(bench):
    """Each is built once, and the slowest are then measured properly."""
    costs = {path: bench.build(path) for path in sorted(CORPUS.glob("*/train.har.gz"))}
    slowest = sorted(costs, key=costs.get)[-2:]
    results = {path.parent.name: bench.against_json_load(partial(bench.build, path)) for path in slowest}
    name = max(results, key=results.get)
    ratio, cost = results[name]
    yield Row(
        f"`build` of the slowest of {len(costs)} corpus recordings", {name: ratio}, TIMES_LOAD, 12, None, str(cost)
    )


def growth(bench):
    row, cost = _growth("`build`", bench.build, bench)
    yield row
    yield Row(f"Peak memory of `build` on {_size(bench.tenfold)}", {"": cost.megabytes}, "MB", 1500)


def check(bench):
    calls = bench.scaled(_CHECKED)
    bundle = with_app(bench.bundle("checked", write_api_calls(bench.folder / "calls.har", calls)), "tracker")
    command = (SOUNDSTAGE, "check", bundle, "--trust-code")
    counts = json.loads(subprocess.run([*command, "--json"], capture_output=True).stdout).get("counts", {})
    if counts.get("agree") != calls:
        raise BenchmarkError(f"The app does not reproduce all {calls:,} calls: {counts}")
    ratio, cost = bench.against_json_load(partial(cost_of, *command))
    yield Row(f"`check` of {calls:,} recorded calls through an app", {"": ratio}, TIMES_LOAD, 5, measured=str(cost))


def _growth(work, measure, bench):
    """One long run meets the machine's average mood, so it is held against the mean of the short runs around it."""
    before, large, after = measure(bench.capture), measure(bench.tenfold), measure(bench.capture)
    ratio = 2 * large.seconds / (before.seconds + after.seconds)
    return Row(f"{work} of ten times the input", {"": ratio}, "times", 12, measured=str(large)), large


def _inspect(capture, *flags):
    return cost_of(SOUNDSTAGE, "inspect", capture, "--json", *flags)


def _size(path):
    return f"{path.stat().st_size / 1e6:.0f} MB"
