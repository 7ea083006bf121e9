"""`soundstage check`: what an edit of the model broke, and what it mended."""

import json

import pytest
from support import corpus
from support.har import call, label_calls, write_har

import soundstage
from soundstage._rules.files import dump_model
from soundstage._rules.opening import open_model

MODEL = "envs/shop-example/model.json"


def edit(bundle, change):
    model = json.loads((bundle / MODEL).read_text())
    change({operation["name"]: operation for operation in model["operations"]})
    (bundle / MODEL).write_text(json.dumps(model, indent=4))


def test_an_unedited_bundle_is_sound_however_it_is_laid_out(cli, bundle):
    edit(bundle, lambda operations: None)
    result = cli("check", bundle, "--json")
    assert (result["status"], result["edited"], result["calls"], result["reproduced"]["now"]) == (
        "sound",
        False,
        12,
        12,
    )


def test_a_harmless_edit_of_a_real_model_breaks_nothing(cli, tmp_path):
    soundstage.build(corpus.path("json-server"), tmp_path / "out", name="shop-example")
    edit(tmp_path / "out", lambda operations: [each.update(description="Mine.") for each in operations.values()])
    result = cli("check", "out", "--json")
    assert (result["edited"], result["broken"], result["mended"]) == (True, [], [])


def test_a_wrong_value_is_named_by_record_and_pointer(cli, bundle):
    (bundle / MODEL).write_text((bundle / MODEL).read_text().replace('"docs"', '"manual"'))
    assert {each["ordinal"] for each in cli("check", bundle, "--json", status=1)["broken"]} == {0, 2, 6, 11}
    said = cli("check", bundle, status=1)
    assert "Broken: get_labels_by_id\n  record 2, GET /api/labels/2: agree -> wrong" in said
    assert '/body/name: expected "docs", got "manual"' in said


@pytest.mark.parametrize(
    ("answer", "said"),
    [({"status": 202}, "expected 204, got 202"), ({"body": ["show", "label", "no such view"]}, "no such view")],
)
def test_a_wrong_program_is_named(cli, bundle, answer, said):
    edit(bundle, lambda operations: operations["delete_labels_by_id"]["programs"][-1]["answer"].update(answer))
    first = cli("check", bundle, "--json", status=1)["broken"][0]
    assert first["operation"] == "delete_labels_by_id"
    assert said in first["reason"]


def test_an_override_that_serves_a_withheld_write_mends_it(cli, tmp_path):
    syncs = [call("POST", "/api/sync", {"queued": depth**3}, sent={"depth": depth}) for depth in (2, 5, 7)]
    cli("build", write_har(tmp_path / "shop.har", [*label_calls(), *syncs]), "out")
    (tmp_path / "mine.py").write_text(
        'def post_sync(call, store):\n    return {"queued": call.arguments["depth"] ** 3}'
    )
    result = cli("check", "out", "--overrides", "mine.py", "--json")
    assert {(each["operation"], each["now"]) for each in result["mended"]} == {("post_sync", "agree")}
    (tmp_path / "mine.py").write_text('def post_sync(call, store):\n    call.refuse("Not yet.")')
    assert "still not as recorded: post_sync" in cli("check", "out", "--overrides", "mine.py")


def test_a_model_that_does_not_parse_or_a_capture_gets_one_message(cli, bundle, labels_har):
    edit(bundle, lambda operations: operations["get_labels"].update(progams=[]))
    assert "progams" in cli("check", bundle, status=1)
    assert "is not a bundle" in cli("check", labels_har, status=1)


@pytest.mark.parametrize(
    ("expression", "fault"),
    [
        (["argg", "name"], "/body, has the unknown operator 'argg'"),
        (["object", {"a": ["join", "x", ["argg", "name"]]}], "/body/1/a/2, has the unknown operator 'argg'"),
        (["find", "label", {"by": ["id"], "none": ["nul"]}, ["arg", "id"]], "/body/2/none, has the unknown operator"),
        (["apply", "uper", ["arg", "name"]], "/body, has the unknown transform 'uper'"),
        (["apply", "upper"], "/body, gives 'apply' the wrong number of operands"),
        (["list", "name"], "/body/1, has no expression"),
        (["object", [["const", 1]]], "/body/1, has no object"),
        (["find", "label", {"none": ["absent"]}, ["arg", "id"]], "/body/2, lacks the member 'by'"),
    ],
)
def test_an_expression_that_cannot_run_is_refused_on_opening_by_name_and_place(cli, bundle, expression, fault):
    edit(bundle, lambda operations: operations["post_labels"]["programs"][0]["answer"].update(body=expression))
    assert f"operation post_labels, at /programs/0/answer{fault}" in cli("check", bundle, status=1)


@pytest.mark.parametrize(
    ("test", "fault"),
    [(["not", ["test", ["name"], "eqq", "x"]], "/1, has the unknown operator 'eqq'"), (["nor"], ", has no test")],
)
def test_so_is_a_test_that_cannot_run(bundle, test, fault):
    edit(bundle, lambda operations: operations["get_labels"]["listing"].update(defaults=[{"test": test}]))
    with pytest.raises(soundstage.SoundstageError, match=f"get_labels, at /listing/defaults/0/test{fault}"):
        soundstage.load(bundle)


@pytest.mark.parametrize("name", corpus.EACH)
def test_what_the_learner_writes_opens(name):
    open_model(dump_model(corpus.stage(name)._model), name)


def test_a_constant_may_look_like_any_expression(bundle):
    edit(bundle, lambda operations: operations["post_labels"]["programs"][0]["answer"].update(body=["const", ["argg"]]))
    assert soundstage.load(bundle).episode().call("post_labels", {"name": "x", "color": "fff000"}).body == ["argg"]
