"""ray_cluster.py SOURCE: a pool that joins two nodes gives what one process gives, whatever it loses."""

import dataclasses
import os
import signal
import socket
import sys

import msgspec
import ray
from ray.cluster_utils import Cluster

import soundstage
from soundstage.adapters import Rollout
from soundstage.adapters.ray import Pool

assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
stage = soundstage.load(sys.argv[1])
tasks = stage.tasks(count=8)
change = next(task for task in tasks if task.answer is None)


def ask(actor, question):
    return ray.get(actor.__ray_call__.remote(lambda _: question()))


def refused(words, action, *arguments):
    try:
        action(*arguments)
    except soundstage.SoundstageError as error:
        assert words in str(error), error
    else:
        raise AssertionError(f"No error says {words!r}.")


def play(pool, mishap):
    """Every task, in groups of three of which the last does nothing. `mishap` comes after the first and last calls."""
    group = [task for task in tasks for _ in range(3)]
    local = dict(zip(pool.start(group), map(Rollout, group), strict=True))
    working = [number for at, number in enumerate(local) if at % 3 < 2]
    for turn in range(max(len(task.solution) for task in tasks)):
        steps = {number: step for number in working for step in local[number].task.solution[turn : turn + 1]}
        calls = [(number, step.tool, step.arguments) for number, step in steps.items()]
        assert pool.step(calls) == [local[number].call(tool, arguments) for number, tool, arguments in calls]
        if turn == 0:
            mishap()
    mishap()
    answers = {number: each.task.answer if number in working else None for number, each in local.items()}
    scores = pool.score(answers)
    assert scores == [local[number].score(answer) for number, answer in answers.items()]
    assert [score.reward for score in scores] == [1.0, 1.0, 0.0] * len(tasks)
    pool.end(local)


class Fatal:
    """Ends the worker that unpickles it, halfway through a batch. With `once`, only while that file is absent."""

    def __init__(self, once=None):
        self.once = once

    def __reduce__(self):
        die = "import os; os._exit(1)"
        return exec, (
            f"import os\nif not os.path.exists({self.once!r}): os.mkdir({self.once!r}); {die}" if self.once else die,
        )


def a_batch_runs_once_or_not_at_all(pool):
    numbers = pool.start([change] * 2)
    calls = [(number, step.tool, step.arguments) for number in numbers for step in change.solution]
    refused("no rollout -1", pool.step, [*calls, (-1, "any", {})])
    refused("are not calls", pool.step, [*calls, (numbers[0], "any")])
    refused("nothing has changed", pool.step, [*calls, (numbers[0], "any", Fatal())])
    assert [score.reward for score in pool.score(dict.fromkeys(numbers))] == [0.0, 0.0]
    lost = pool.lost_workers
    pool.step([*calls, (numbers[0], "any", Fatal(os.path.join(os.environ["RAY_TMPDIR"], "died")))])
    assert [score.reward for score in pool.score(dict.fromkeys(numbers))] == [1.0, 1.0]
    assert pool.lost_workers == lost + 1
    assert pool.tools(numbers[0]) == Rollout(change).tools
    pool.end(numbers)
    refused("no rollout", pool.score, {numbers[0]: None})


def each_node_gets_one_worker_every_time(pool):
    for _ in range(4):
        pool._drop([0, 1])
        pool._run("end", {0: [], 1: []})
        nodes = {ask(actor, lambda: ray.get_runtime_context().get_node_id()) for actor in pool._actors}
        assert len(pool._actors) == len(nodes) == 2


cluster = Cluster()
try:
    small = {"num_cpus": 1, "object_store_memory": 80 * 2**20}
    cluster.add_node(include_dashboard=False, **small)
    second = cluster.add_node(**small)
    cluster.wait_for_nodes(timeout=300)
    with Pool(stage, address=cluster.address) as pool:
        each_node_gets_one_worker_every_time(pool)
        play(pool, lambda: None)
        assert pool.lost_workers == 0

        def kill_a_worker():
            pool._run("end", {0: []})
            os.kill(ask(pool._actors[0], os.getpid), signal.SIGKILL)

        play(pool, kill_a_worker)
        assert pool.lost_workers == 2
        standing = [second]
        play(pool, lambda: standing and cluster.remove_node(standing.pop()))
        a_batch_runs_once_or_not_at_all(pool)
        other = soundstage.Stage(msgspec.structs.replace(stage._model, clock=1))
        refused("another model", pool.start, [dataclasses.replace(change, _world=other._world)])
    assert not ray.is_initialized()
    refused("closed", pool.start, [change])
    print("checked")
finally:
    ray.shutdown()
    cluster.shutdown()
