"""The state and coverage views, and what a build says to record next."""

import subprocess
import sys

from support.har import call, label_calls, write_har

import soundstage
from soundstage._wire.templates.rules import DEFAULT_BUILD_RULES


def viewed(capture, kind):
    return soundstage.view(capture, kind, template_rules=list(DEFAULT_BUILD_RULES))["normalized_result"]


def test_the_state_view_has_the_starting_entities_and_a_plan_for_each_tool(tmp_path):
    capture = write_har(tmp_path / "a.har", [call("GET", "/api/version", {"version": "1.2"}), *label_calls()])
    state = viewed(capture, "environment-state")
    (labels,) = (each for each in state["types"] if each["collection_template"] == "/api/labels")
    assert (labels["id_field"], labels["id_basis"]) == ("id", "path-parameter")
    bug, docs = (each for each in state["entities"] if each["type"] == labels["name"])
    assert (bug["fields"], docs["id"]) == ({"id": 1, "name": "bug", "color": "ee0701"}, 2)
    assert bug["record_ordinals"] == [1, 2, 7, 12]
    shapes = {each["tool"]: each["shape"] for each in state["views"]}
    assert (shapes["get_labels"], shapes["get_labels_by_id"]) == ("list", "item")
    assert shapes["get_version"] == "recorded" or state["documents"][0]["value"] == {"version": "1.2"}
    assert [each["insert"]["position"] for each in state["writes"] if each["insert"]] in (["sorted"], ["last"])
    effects = {each["effect"]: each["served"] for each in state["writes"]}
    assert effects == {"create": True, "update": True, "delete": True}


def test_the_coverage_view_is_the_builds_coverage(labels_har, tmp_path):
    built = soundstage.build(labels_har, tmp_path / "out", dry_run=True)["coverage"]
    view = viewed(labels_har, "environment-coverage")
    assert {name: view[name] for name in built} == built
    assert built["reads"] == {"state": 2, "recorded": 0, "recorded_reasons": {}}


def test_recording_what_is_suggested_removes_the_refusal(cli, tmp_path):
    briefs = [{"id": key, "title": title} for key, title in enumerate(["Plan", "Menu", "List"], 1)]
    texts = ["Leave at nine.", "Soup, then fish.", "Eggs and flour."]
    reads = [call("GET", f"/api/notes/{each['id']}", each | {"text": texts[each["id"] - 1]}) for each in briefs]
    write_har(tmp_path / "a.har", [call("GET", "/api/notes", briefs), *reads[:2]])
    assert soundstage.load("a.har").episode().request("GET", "/api/notes/3").status == 501
    assert "1. GET /api/notes/3" in cli("build", "a.har", "--dry-run")

    write_har(tmp_path / "b.har", reads[2:])
    report = cli("build", "a.har", "out", "--also", "b.har", "--json")
    assert "/api/notes/3" not in [each["target"] for each in report["coverage"]["record_next"]]
    assert soundstage.load("out").episode().request("GET", "/api/notes/3").body["text"] == texts[2]


SERVED_WITHOUT_THE_LEARNER = """
import sys, soundstage, soundstage._cli.serve
assert soundstage.load(sys.argv[1]).episode().call("get_labels").status == 200
assert not [name for name in sys.modules if name.startswith("soundstage._draft")]
"""


def test_a_served_bundle_does_not_import_the_learner(pristine_bundle):
    subprocess.run([sys.executable, "-c", SERVED_WITHOUT_THE_LEARNER, pristine_bundle], check=True)
