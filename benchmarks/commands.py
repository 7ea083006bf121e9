"""Whole commands, from the start of their process to its end."""

from functools import partial

from benchmarks.bench import CORPUS
from benchmarks.processes import SOUNDSTAGE, cost_of, side_by_side
from benchmarks.rows import Row


def inspect(bench):
    (floor,) = side_by_side(bench.rounds, bench.floor)
    yield Row(f"The floor: `json.load` of {_size(bench.capture)}", {"": 1}, "floors", measured=str(floor))
    ratio, cost = bench.in_floors(partial(cost_of, SOUNDSTAGE, "--help"))
    yield Row("`--help`", {"": ratio}, "floors", 0.3, measured=f"{cost.seconds:.2f} s")
    ratio, cost = bench.in_floors(partial(_inspect, bench.capture))
    yield Row("`inspect --json`", {"": ratio}, "floors", 2.5, measured=str(cost))
    yield _growth("`inspect --json`", _inspect, bench)
    cost = _inspect(bench.tenfold, "--detail", "summary")
    yield Row(f"`inspect --detail summary` of {_size(bench.tenfold)}", {"": cost.megabytes}, "MB", 150)


def build(bench):
    ratio, cost = bench.in_floors(partial(bench.build, bench.capture))
    yield Row("`build`", {"": ratio}, "floors", 14, measured=str(cost))


def corpus(bench):
    recordings = sorted(CORPUS.glob("*/train.har.gz"))
    ratios = {
        path.parent.name: bench.in_floors(partial(bench.build, path), min(bench.rounds, 2)) for path in recordings
    }
    slowest = max(ratios, key=ratios.get)
    ratio, cost = ratios[slowest]
    measured = f"{cost}; the quickest is {min(ratios.values())[0]:.1f} floors"
    yield Row(
        f"`build` of the slowest of {len(ratios)} corpus recordings", {slowest: ratio}, "floors", 12, None, measured
    )


def growth(bench):
    yield _growth("`build`", bench.build, bench)


def _growth(work, measure, bench):
    """One long run meets the machine's average mood, so it is held against the mean of the short runs around it."""
    before, large, after = measure(bench.capture), measure(bench.tenfold), measure(bench.capture)
    ratio = 2 * large.seconds / (before.seconds + after.seconds)
    return Row(f"{work} of ten times the input", {"": ratio}, "times", 12, measured=str(large))


def _inspect(capture, *flags):
    return cost_of(SOUNDSTAGE, "inspect", capture, "--json", *flags)


def _size(path):
    return f"{path.stat().st_size / 1e6:.0f} MB"
