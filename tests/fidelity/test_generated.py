"""The learner on applications made from a seed, and the generator against itself."""

import functools
import json

import pytest
from fidelity import thresholds
from fidelity.generated.application import CONVENTIONS, Application
from fidelity.generated.cli import main
from fidelity.tables import mean_of
from support.standins import Prepared, exchanges, judged, replies_in

EACH_CONVENTION = pytest.mark.parametrize("seed", range(len(CONVENTIONS)), ids=CONVENTIONS)


@functools.cache
def recorded(seed, run):
    return Application.of(seed).record(run)[0]


def test_unseen_applications_are_learned():
    results = {each.name: each.compare() for each in map(Application.of, thresholds.GENERATED_SEEDS)}
    mean = mean_of(results.values())
    scores = {name: (result["agree"], result["wrong"]) for name, result in results.items()}
    assert mean["agree"] >= thresholds.GENERATED_MIN_AGREE, scores
    assert mean["wrong"] <= thresholds.GENERATED_MAX_WRONG, scores


@EACH_CONVENTION
def test_the_application_agrees_with_itself(seed, tmp_path):
    tasks = Application.of(seed).write(tmp_path, ["probe-a", "probe-b"])
    first, second = exchanges(tmp_path / "probe-a.har"), exchanges(tmp_path / "probe-b.har")
    third = replies_in(recorded(seed, "probe-c").entries)
    assert judged(Prepared(third), first, second, tasks)["agree"] == 100


@EACH_CONVENTION
def test_the_probe_is_fair_but_is_no_replay(seed):
    train, probe = recorded(seed, "train"), recorded(seed, "probe-a")

    def kinds(client):
        verbs = {(op.verb, op.kind.role, op.action) for op in client.ops}
        return verbs | {(field, test) for op in client.ops for field, test, _ in op.where} | set(client.problems)

    def calls(client):
        return [
            (each["request"]["url"], str(each["request"].get("postData")), each["response"]) for each in client.entries
        ]

    assert kinds(probe) <= kinds(train)
    assert {"not_found", "missing", "invalid", "duplicate"} <= set(train.problems)
    taught = calls(train)
    assert sum(each in taught for each in calls(probe)) < len(probe.entries) / 2


def test_a_seed_always_gives_the_same_files(tmp_path, capsys):
    for folder in ("one", "other"):
        main(["--seeds", "3", "--convention", "stripe", "--write", str(tmp_path / folder)])
    one, other = ({path.name: path.read_bytes() for path in tmp_path.glob(f"{name}/*/*")} for name in ("one", "other"))
    assert one == other
    assert one["probe-a.har"] != one["probe-b.har"]
    assert json.loads(one["about.json"])["tasks"][0]["first"] == 0
