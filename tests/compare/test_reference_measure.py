"""Our measure against the reference implementation, on real probes with answers damaged at random."""

import copy
import importlib.util
import json
import random
import sys
from dataclasses import replace

import pytest
from support.paths import shared
from support.standins import REFUSAL, Prepared, exchanges, judged, replies_in

from soundstage._judge.probe import call_of

NAMES = ["ghost", "gitea", "json-server", "label-studio", "mlflow", "pocketbase", "redmine", "vendure", "wordpress"]
VERDICTS = ["agree", "near", "refused", "wrong"]


@pytest.fixture(scope="module")
def reference():
    spec = importlib.util.spec_from_file_location("reference_measure", shared("tools/fidelity.py"))
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def damaged(reply, rng, *, keep_ids):
    harm = rng.choice(["none"] * 6 + ["refuse", "status", "drop", "add", "value", "value", "renumber"])
    reply = copy.deepcopy(reply)
    found = list(places(reply.body))
    if harm in {"refuse", "status"}:
        return REFUSAL if harm == "refuse" else replace(reply, status=418)
    if keep_ids:
        found = [(holder, key) for holder, key in found if key not in {"id", "number"}]
    if harm == "renumber":
        for holder, key in found:
            if key in {"id", "number"} and type(holder[key]) is int:
                holder[key] += 1
    elif found and harm != "none":
        holder, key = rng.choice(found)
        if harm == "drop":
            del holder[key]
        else:
            holder["more" if harm == "add" and isinstance(holder, dict) else key] = rng.choice([None, 1, True, "x", []])
    return reply


def reference_score(reference, monkeypatch, folder, replies):
    """The reference's score for these replies, and the requests that it would have sent."""
    requests, answers = [], iter(replies)

    def send(request):
        requests.append(request)
        reply = next(answers)
        headers = reply.headers | {"x-soundstage-source": reply.source}
        return reference.Answer(reply.status, headers, reference.parse(reply.content.decode()))

    monkeypatch.setattr(reference, "from_har", lambda path: send)
    return reference.score(folder, har="prepared"), requests


@pytest.mark.parametrize("name", NAMES)
def test_verdicts_and_requests_are_those_of_the_reference(name, reference, monkeypatch):
    folder = shared(f"apps/{name}")
    first, second = exchanges(folder / "probe-a.har"), exchanges(folder / "probe-b.har")
    third = replies_in(json.loads((folder / "probe-c.har").read_text("utf-8"))["log"]["entries"])
    tasks = json.loads((folder / "about.json").read_text("utf-8"))["tasks"]
    rng = random.Random(name)
    # The reference takes a wrong id in a read by POST for a new thing's number. We take those from writes alone.
    reads_by_post = [each.request.method == "POST" and not each.writes for each in (call_of(e, []) for e in first)]
    replies = [damaged(reply, rng, keep_ids=reads) for reply, reads in zip(third, reads_by_post, strict=True)]

    stand_in = Prepared(replies)
    ours = judged(stand_in, first, second, tasks)
    theirs, requests = reference_score(reference, monkeypatch, folder, replies)

    assert 20 < theirs["agree"] < 80
    assert [ours[each] for each in [*VERDICTS, "tasks_clean"]] == [theirs[each] for each in [*VERDICTS, "tasks_clean"]]
    sent = [(f"{each.path}?{each.query}".rstrip("?"), each.body.decode()) for each in stand_in.requests]
    assert sent == [(each.target, each.body) for each in requests]
    assert judged(Prepared(third), first, second, tasks)["agree"] == 100
