"""What holds of every episode, whatever is called: tried with seeded calls on the models of real applications."""

import json
import os
import subprocess
import sys

import pytest
from serve import random_calls as script
from serve.random_calls import answer, digest, random_calls
from support import corpus

import soundstage
from soundstage._rules.files import dump_model
from soundstage._rules.rows import Rows

# REST by id and by nested path, verb-path RPC, and GraphQL. Each costs its learning time; name more by hand.
NAMES = os.environ.get("APPS", "gitea json-server mlflow vendure").split()
SEEDS = range(int(os.environ.get("SEEDS", "2")))


def tallies_off_by(stage, state):
    """For each plain counter, how far it lies from the number of known children. Writes must not move that."""
    entities, distances = state["entities"], {}
    for name, entity_type in stage._model.types.items():
        for field, tally in entity_type.tallies.items():
            link = stage._model.types[tally.child].links.get(tally.via[0])
            if tally.where or tally.sum or len(tally.via) > 1 or link is None or link.by:
                continue
            held = [child.get(tally.via[0]) for child in entities[tally.child].values()]
            parents = [{str(key) for key in (each if isinstance(each, list) else [each])} for each in held]
            for key, row in entities[name].items():
                if type(row.get(field)) is int:
                    distances[name, key, field] = row[field] - sum(key in each for each in parents)
    return distances


def hold_for(stage, seed):
    start, episode = stage.episode(seed).state(), stage.episode(seed)
    calls = list(random_calls(stage, seed, 150))
    answers, saved = [], episode.snapshot()
    for at, call in enumerate(calls):
        if at == len(calls) // 2:
            fork, restored, halfway = episode.fork(), stage.episode(), episode.state()
            restored.restore(json.loads(json.dumps(episode.snapshot())))
        answers.append(answer(episode, *call))
        before, saved = saved, episode.snapshot()
        if answers[-1][0] >= 400 or not stage._world.operations[call[0]].writes:
            assert (saved["changes"], saved["counters"]) == (before["changes"], before["counters"]), call

    end = episode.state()
    assert end != start, "no write was served"
    was, now = tallies_off_by(stage, start), tallies_off_by(stage, end)
    assert {place: was[place] for place in was.keys() & now.keys()}.items() <= now.items()

    assert fork.state() == halfway
    for other in (fork, restored):
        assert [answer(other, *call) for call in calls[len(calls) // 2 :]] == answers[len(calls) // 2 :]
    loaded = stage.episode(seed)
    loaded.load_state(end)
    assert loaded.state() == end

    episode.reset()
    assert episode.state() == stage.episode(seed).state() == start
    assert [answer(episode, *call) for call in calls] == answers


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.slow
def test_failures_change_nothing_forks_stay_apart_and_any_process_gives_the_same_bytes(name, tmp_path):
    stage = corpus.stage(name)
    for seed in SEEDS:
        hold_for(stage, seed)
    (tmp_path / "model.json").write_bytes(dump_model(stage._model))
    words = [sys.executable, script.__file__, "7", tmp_path / "model.json"]
    elsewhere = subprocess.check_output(words, text=True, env=os.environ | {"PYTHONHASHSEED": "1", "TZ": "UTC-9"})
    assert elsewhere.strip() == digest(stage, 7)


@pytest.mark.parametrize("name", NAMES)
def test_keeping_derived_values_changes_no_answer(name):
    stage = corpus.stage(name)
    forgetful = soundstage.Stage(stage._model)
    forgetful._world.start = Rows(stage._model, stage._world.start.tables)
    for seed in SEEDS:
        kept, afresh = stage.episode(seed), forgetful.episode(seed)
        for call in random_calls(stage, seed, 150):
            assert answer(kept, *call) == answer(afresh, *call), call
