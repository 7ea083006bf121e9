"""Tasks in process: what starting and scoring add to a rollout's own calls."""

import itertools
from functools import partial

from benchmarks.episodes import apart, ratio_row, timed
from benchmarks.processes import interleaved
from benchmarks.rows import BenchmarkError, Row

_FEW, _MANY, _TIMES = 100, 100_000, 200
_FAMILIES = {"a question": "colour_of_label", "three writes": "split_label"}
_FILLING = """
from .main import DEFAULTS, app

@app.start
def fill(recorded, store):
    model = store.get("label", 1)
    for _ in range({} - len(store.find("label"))):
        store.create("label", DEFAULTS, name=model["name"], color=model["color"], repo=model["repo"])
"""


def tasks(bench):
    times = bench.scaled(_TIMES)
    for rows in (_FEW, bench.scaled(_MANY)):
        subject = bench.labels_app(f"labels-{rows}", rows=_FILLING.format(rows))
        pairs = apart(_overheads, subject, rows, times, bench.rounds)
        yield ratio_row(f"Starting and scoring a task of the app, with {rows:,} rows", pairs, "item reads", 20)
    subjects = (bench.drafts[-1], bench.app)
    results = {each.name: apart(_rollouts, each, times, bench.rounds) for each in subjects}
    figures = {name: bare / scored for name, (scored, bare, _) in results.items()}
    rates = (
        f"{1 / scored:,.0f} of {1 / bare:,.0f}, {calls:.1f} calls each" for scored, bare, calls in results.values()
    )
    yield Row("Scored rollouts a second", figures, "the same calls with no task", measured="; ".join(rates))


def _overheads(subject, rows, times, rounds):
    """By family: the seconds of starting and scoring, and of an item read."""
    import soundstage

    stage = soundstage.load(subject.bundle, trust_code=True)
    reader = stage.episode()
    if (held := len(reader.state()["entities"]["label"])) != rows:
        raise BenchmarkError(f"The starting state has {held:,} labels, and not {rows:,}.")
    read = partial(timed, partial(_read, reader, f"{subject.collection}/1"), 5 * times)
    pairs = {}
    for name, family in _FAMILIES.items():
        (task,) = stage.tasks(1, kinds=[family])
        overhead = partial(_start_and_score, task, _played(task, task.episode()))
        pairs[name] = interleaved(rounds, partial(timed, overhead, times), read)
    return pairs


def _rollouts(subject, times, rounds):
    """The seconds of a scored rollout and of its calls alone, and how many calls it has."""
    import soundstage

    stage = soundstage.load(subject.bundle, trust_code=True)
    tasks = stage.tasks(6, kinds=list(_FAMILIES.values())) if subject.linked else stage.tasks(50)

    def each_task(play):
        turns = itertools.cycle(tasks)

        def one():
            stage._world.answers.clear()  # A draft would answer a repeated read from its cache.
            play(next(turns))

        return timed(one, len(tasks) * max(times // len(tasks), 1))

    scored = partial(each_task, lambda task: _score(task, _played(task, task.episode())))
    bare = partial(each_task, lambda task: _played(task, stage.episode(task.seed)))
    return *interleaved(rounds, scored, bare), sum(len(task.solution) for task in tasks) / len(tasks)


def _read(episode, path):
    if episode.request("GET", path).status != 200:
        raise BenchmarkError(f"GET {path} failed.")


def _played(task, episode):
    for step in task.solution:
        episode.call(step.tool, step.arguments)
    return episode


def _start_and_score(task, played):
    task.episode()
    _score(task, played)


def _score(task, episode):
    if task.score(episode, task.answer).reward != 1:
        raise BenchmarkError(f"The solution of {task.id} did not score 1.")
