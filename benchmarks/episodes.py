"""Episodes in process. Each subject gets a process of its own, so that its heap burdens no other figure."""

import itertools
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from benchmarks.processes import side_by_side
from benchmarks.rows import BenchmarkError, Row

_FEW, _MANY, _CALLS, _BATCH = 100, 100_000, 2000, 20
_GIVE_UP_SECONDS = 120


def episodes(bench):
    many, calls = bench.scaled(_MANY), bench.scaled(_CALLS)
    results = {}
    for subject in bench.subjects:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            results[subject.name] = process.submit(_seconds, subject, many, calls, bench.rounds).result()
    for work, mine, other, unit, target in (
        (f"An item read with {many:,} entities, against {_FEW}", "read among many", "read", "times", 2),
        (f"A create with {many:,} entities, against {_FEW}", "create among many", "create", "times", 2),
        ("Starting, resetting or forking a fresh episode, the slowest", "episode", "read", "item reads", 5),
    ):
        figures = {name: seconds[mine] / seconds[other] for name, seconds in results.items()}
        measured = "; ".join(f"{each[mine] * 1e6:.1f} against {each[other] * 1e6:.1f}" for each in results.values())
        yield Row(work, figures, unit, target, measured=f"{measured} µs")


def _seconds(subject, many, calls, rounds):
    import soundstage

    stage = soundstage.load(subject.bundle)
    fresh, small, large = stage.episode(), _Filled(stage, subject, _FEW), _Filled(stage, subject, many)

    def create_among_few():
        batches = [_timed(_Filled(stage, subject, _FEW).create, _BATCH) for _ in range(max(calls // _FEW, 1))]
        return sum(batches) / len(batches)

    measures = {
        "read": partial(_timed, small.read, calls),
        "read among many": partial(_timed, large.read, calls),
        "create": create_among_few,
        "create among many": partial(_timed, large.create, calls // 5),
        "episode": lambda: max(_timed(each, calls) for each in (stage.episode, fresh.reset, fresh.fork)),
    }
    return dict(zip(measures, side_by_side(rounds, *measures.values()), strict=True))


class _Filled:
    """An episode that has created `count` items."""

    def __init__(self, stage, subject, count):
        self._episode, self._subject, self._numbers = stage.episode(), subject, itertools.count()
        deadline, keys = time.process_time() + _GIVE_UP_SECONDS, []
        while len(keys) < count:
            keys.append(self.create()["id"])
            if time.process_time() > deadline:
                raise BenchmarkError(f"{subject.name} created only {len(keys):,} items in {_GIVE_UP_SECONDS} s.")
        # Spread over the whole collection.
        self._paths = itertools.cycle([f"{subject.collection}/{key}" for key in keys[:: max(count // _CALLS, 1)]])

    def create(self):
        return self._call("POST", self._subject.collection, json=self._subject.draft(next(self._numbers)))

    def read(self):
        # The header keeps the call out of the cache of recent answers, which would hold all of a small collection.
        return self._call("GET", next(self._paths), headers={"If-None-Match": '"none"'})

    def _call(self, method, path, **parts):
        reply = self._episode.request(method, path, **parts)
        if reply.status >= 300:
            raise BenchmarkError(f"{method} {path} got status {reply.status}: {reply.body}")
        return reply.body


def _timed(action, times):
    started = time.process_time()
    for _ in range(times):
        action()
    return (time.process_time() - started) / times
