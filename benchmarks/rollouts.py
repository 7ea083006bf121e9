"""Scored rollouts per second, in one process and on Ray.

    python benchmarks/rollouts.py SOURCE [--workers 1 2] [--address HOST:PORT]

A rollout starts an episode, makes its task's reference calls, turns each answer into the text that a model would read,
and is scored. No model is asked, so this is the environment's share of a training step. Rounds take turns, so that a
busy machine slows each way alike.
"""

import argparse
import contextlib
import functools
import itertools
import statistics
import sys
import time

import soundstage
from soundstage.adapters import Rollout


def in_one_process(tasks):
    rollouts = [Rollout(task) for task in tasks]
    for turn in _turns(tasks):
        for at, step in turn:
            rollouts[at].call(step.tool, step.arguments)
    return [rollout.score(rollout.task.answer) for rollout in rollouts]


def on_ray(pool, tasks):
    rollouts = pool.start(tasks)
    for turn in _turns(tasks):
        pool.step((rollouts[at], step.tool, step.arguments) for at, step in turn)
    scores = pool.score({rollout: task.answer for rollout, task in zip(rollouts, tasks, strict=True)})
    pool.end(rollouts)
    return scores


def _turns(tasks):
    for steps in itertools.zip_longest(*(task.solution for task in tasks)):
        yield [(at, step) for at, step in enumerate(steps) if step]


def _rates(play, tasks):
    """By the clock, and by this process's CPU time. On Ray, the second is the most that one driver could feed."""
    started, cpu_started = time.perf_counter(), time.process_time()
    scores = play(tasks)
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    if [score.reward for score in scores] != [1] * len(tasks):
        sys.exit("A reference solution did not score 1, so there is no figure.")
    return len(tasks) / seconds, len(tasks) / cpu_seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", help="a bundle or a capture")
    parser.add_argument("--workers", type=int, nargs="*", default=[], help="the sizes of the Ray pools to measure")
    parser.add_argument("--address", help="a cluster to join, in place of a local one")
    parser.add_argument("--batch", type=int, default=1024, help="rollouts in flight (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=7, help="default: %(default)s")
    arguments = parser.parse_args()
    stage = soundstage.load(arguments.source)
    tasks = stage.tasks(count=50)
    batch = list(itertools.islice(itertools.cycle(tasks), arguments.batch))
    calls = statistics.mean(len(task.solution) for task in batch)
    print(f"{stage.name}: {len(tasks)} tasks, {calls:.1f} calls a rollout, {len(batch)} rollouts in flight\n")
    with contextlib.ExitStack() as pools:
        ways = {"One process": in_one_process}
        for at, workers in enumerate(arguments.workers):
            from soundstage.adapters.ray import Pool

            pool = pools.enter_context(Pool(stage, workers=workers, address=None if at else arguments.address))
            ways[f"Ray, {workers} worker{'s' * (workers > 1)}"] = functools.partial(on_ray, pool)
        _, *rounds = [[_rates(play, batch) for play in ways.values()] for _ in range(1 + arguments.rounds)]
    print("| Where | Rollouts a second | Slowest to fastest round | For each CPU-second of the driver |")
    print("|---|---|---|---|")
    for name, measured in zip(ways, zip(*rounds, strict=True), strict=True):
        rates, cpu_rates = zip(*measured, strict=True)
        spread = f"{min(rates):,.0f} to {max(rates):,.0f}"
        print(f"| {name} | {statistics.median(rates):,.0f} | {spread} | {statistics.median(cpu_rates):,.0f} |")


if __name__ == "__main__":
    main()
