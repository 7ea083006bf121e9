"""Episodes in process. Each subject gets a process of its own, so that its heap burdens no other figure."""

import itertools
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from benchmarks.processes import interleaved
from benchmarks.rows import BenchmarkError, Row

_FEW, _MANY, _CALLS, _BATCH = 100, 100_000, 500, 20
_SPREAD, _GIVE_UP_SECONDS = 10_000, 120
# Keeps a call out of a draft's cache of recent answers, which would hold all of a small collection.
_UNCACHED = {"If-None-Match": '"none"'}


def episodes(bench):
    many, calls = bench.scaled(_MANY), bench.scaled(_CALLS)
    results = {each.name: apart(_seconds, each, many, calls, bench.rounds) for each in bench.subjects}
    for work, mine, other, unit, target in (
        (f"A lookup by key with {many:,} rows, against {_FEW}", "read among many", "read", "times", 2),
        (f"A lookup by link with {many:,} rows, against {_FEW}", "list among many", "list", "times", 2),
        (f"A create with {many:,} rows, against {_FEW}", "create among many", "create", "times", 2),
        ("Starting, resetting or forking a fresh episode, the slowest", "episode", "read", "item reads", 1),
    ):
        pairs = {name: (seconds[mine], seconds[other]) for name, seconds in results.items() if mine in seconds}
        yield ratio_row(work, pairs, unit, target)


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def ratio_row(work, pairs, unit, target):
    """Each of `pairs` is the seconds of the work, and of its unit."""
    measured = "; ".join(f"{mine * 1e6:.1f} against {other * 1e6:.1f}" for mine, other in pairs.values())
    figures = {name: mine / other for name, (mine, other) in pairs.items()}
    return Row(work, figures, unit, target, measured=f"{measured} µs")


def _seconds(subject, many, calls, rounds):
    import soundstage

    stage = soundstage.load(subject.bundle, trust_code=True)
    fresh, small, large = stage.episode(), _Filled(stage, subject, _FEW), _Filled(stage, subject, many)

    def create_among_few():
        batches = [timed(_Filled(stage, subject, _FEW).create, _BATCH) for _ in range(max(calls // _FEW, 1))]
        return sum(batches) / len(batches)

    measures = {
        "read": partial(timed, small.read, calls),
        "read among many": partial(timed, large.read, calls),
        "create": create_among_few,
        "create among many": partial(timed, large.create, calls // 5),
        "episode": lambda: max(timed(each, calls) for each in (stage.episode, fresh.reset, fresh.fork)),
    }
    if subject.linked:
        small.list(), large.list()  # The first makes the index.
        measures |= {"list": partial(timed, small.list, calls), "list among many": partial(timed, large.list, calls)}
    return dict(zip(measures, interleaved(rounds, *measures.values()), strict=True))


class _Filled:
    """An episode that has created `count` items."""

    def __init__(self, stage, subject, count):
        self._episode, self._subject, self._numbers = stage.episode(), subject, itertools.count()
        deadline, keys = time.thread_time() + _GIVE_UP_SECONDS, []
        while len(keys) < count:
            keys.append(self.create()["id"])
            if time.thread_time() > deadline:
                raise BenchmarkError(f"{subject.name} created only {len(keys):,} items in {_GIVE_UP_SECONDS} s.")
        # Spread over the whole collection.
        self._paths = itertools.cycle([f"{subject.collection}/{key}" for key in keys[:: max(count // _SPREAD, 1)]])

    def create(self):
        return self._call("POST", self._subject.collection, json=self._subject.item(next(self._numbers)))

    def read(self):
        return self._call("GET", next(self._paths), headers=_UNCACHED)

    def list(self):
        return self._call("GET", self._subject.linked, headers=_UNCACHED)

    def _call(self, method, path, **parts):
        reply = self._episode.request(method, path, **parts)
        if reply.status >= 300:
            raise BenchmarkError(f"{method} {path} got status {reply.status}: {reply.body}")
        return reply.body


def timed(action, times):
    started = time.thread_time()
    for _ in range(times):
        action()
    return (time.thread_time() - started) / times
