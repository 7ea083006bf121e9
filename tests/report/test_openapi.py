import json
import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from support import corpus
from support.cli import run_cli
from support.har import call, har, label_calls, write_har
from support.openapi import assert_valid, misfit_requests, misfits, operation_for, operations

import soundstage
from soundstage._bundle.inputs import Recording
from soundstage._captures.runs import Run
from soundstage._captures.scrub.hiding import Hider
from soundstage._cli.main import main
from soundstage._report.openapi.document import as_json, document_of
from soundstage._report.subject import Subject


def described(source, folder):
    assert main(["openapi", str(source), "-o", str(folder / "openapi.json")]) == 0
    return json.loads((folder / "openapi.json").read_text("utf-8"))


def described_with(stage, capture):
    runs = [Run("recording-1", "recording", Recording.open(capture).exchanges)]
    return json.loads(as_json(document_of(Subject(stage._world, runs, Hider([capture])))))


def described_calls(calls, folder):
    document = described(write_har(folder / "calls.har", calls), folder)
    assert misfits(document, har(calls)["log"]["entries"])[1] == []
    return document


@pytest.mark.parametrize("name", corpus.EACH)
def test_each_application_has_a_valid_document_that_its_answers_fit(name):
    # The model that other tests have learned already.
    document = described_with(corpus.stage(name), corpus.path(name))
    entries = corpus.har(name)["log"]["entries"]
    assert_valid(document)
    checked, found = misfits(document, entries)
    assert found == misfit_requests(document, entries) == []
    bodies = [each["response"]["content"] for each in entries if each["response"]["content"].get("text")]
    assert checked >= 0.9 * sum("json" in each.get("mimeType", "") for each in bodies)
    by_id = {each["operationId"]: each for _, _, each in operations(document)}
    links = [
        link for each in by_id.values() for r in each["responses"].values() for link in r.get("links", {}).values()
    ]
    for link in links:
        assert link["parameters"].keys() <= {each["name"] for each in by_id[link["operationId"]]["parameters"]}


def test_an_entity_has_one_named_schema_that_says_something(tmp_path):
    document = described_calls(label_calls(), tmp_path)
    label = {"$ref": "#/components/schemas/Label"}

    def schema(method, path, status):
        return operation_for(document, method, path)["responses"][status]["content"]["application/json"]["schema"]

    assert schema("GET", "/api/labels", "200") == {"type": "array", "items": label}
    assert schema("GET", "/api/labels/1", "200") == schema("POST", "/api/labels", "201") == label
    assert schema("GET", "/api/labels/1", "404") == {"$ref": "#/components/schemas/NotFoundError"}
    assert "content" not in operation_for(document, "DELETE", "/api/labels/1")["responses"]["204"]
    for wrong in ({"id": "1", "name": "bug", "color": "ee0701"}, {"id": 1}, []):
        assert misfits(document, [call("GET", "/api/labels/1", wrong)])[1]


def test_a_client_can_follow_the_links_from_a_create(labels_har, tmp_path):
    document, episode = described(labels_har, tmp_path), soundstage.load(labels_har).episode()
    create = operation_for(document, "POST", "/api/labels")
    (example,) = create["requestBody"]["content"]["application/json"]["examples"].values()
    made = episode.request("POST", "/api/labels", json=example["value"]).body
    answers = {}
    for path, method, each in operations(document):
        if link := create["responses"]["201"]["links"].get(each["operationId"]):
            values = {name: made[value.removeprefix("$response.body#/")] for name, value in link["parameters"].items()}
            answers[method] = path.format(**values)
    assert answers.keys() == {"get", "patch", "delete"}
    assert episode.request("GET", answers["get"]).body == made


def test_odd_routes_parameters_and_bodies_stay_valid(tmp_path):
    odd = [
        call("PROPFIND", "/api/files", {"ok": True}, status=207),
        call("GET", "/api/search?tag=a&tag=b&page[size]=2&where=%7B%22n%22%3A1%7D", {"7": {"a": 1}, "8": None}),
        call("GET", "/api/logo", b"\x89PNG\0", answer_type="image/png"),
        call("GET", "/api/export", "a,b\n1,2", answer_type="text/csv"),
        call("POST", "/api/forms", {"ok": 1.5}, sent="a=1&b[]=2", sent_type="application/x-www-form-urlencoded"),
        call("POST", "/api/bulk", [], sent=[1, 2]),
        call("GET", "/api/teapot", {"$ref": "#/nowhere", "properties": {"type": 3}}, status=418),
        call("GET", "/api/lost", status=0),
        call(
            "POST",
            "/api/rpc",
            {"jsonrpc": "2.0", "id": 1, "result": 3},
            sent={"jsonrpc": "2.0", "id": 1, "method": "sum"},
        ),
        call(
            "POST",
            "/api/rpc",
            {"jsonrpc": "2.0", "id": 2, "result": ""},
            sent={"jsonrpc": "2.0", "id": 2, "method": "who"},
        ),
    ]
    document = described_calls(label_calls() + odd, tmp_path)
    assert_valid(document)
    search = {each["name"]: each for each in operation_for(document, "GET", "/api/search")["parameters"]}
    assert search["tag"]["schema"]["type"] == "array"
    assert search["page[size]"]["schema"]["type"] == "integer"
    assert search["where"]["content"]["application/json"]["schema"]["type"] == "object"
    methods = operation_for(document, "POST", "/api/rpc")["requestBody"]["content"]["application/json"]["schema"][
        "anyOf"
    ]
    assert [each["properties"]["method"] for each in methods] == [{"const": "sum"}, {"const": "who"}]


NAMES = st.sampled_from(["id", "name", "color", "items", "7", "value", "", "a.b", "$ref"])
LEAVES = st.none() | st.booleans() | st.integers(0, 3) | st.sampled_from([0.5, "", "bug", "2026-02-30", "a@b.co"])
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner), max_leaves=8)


@pytest.fixture(scope="module")
def labels_stage(tmp_path_factory):
    return soundstage.load(write_har(tmp_path_factory.mktemp("labels") / "labels.har", label_calls()))


@settings(max_examples=60)
@given(st.lists(st.tuples(st.sampled_from(["", "/1"]), st.sampled_from([200, 404, 501]), VALUES), max_size=6))
def test_whatever_was_answered_fits_though_the_model_says_otherwise(labels_stage, tmp_path_factory, answers):
    calls = [call("GET", f"/api/labels{path}", json.dumps(answer), status=status) for path, status, answer in answers]
    capture = write_har(tmp_path_factory.getbasetemp() / "any.har", label_calls() + calls)
    document = described_with(labels_stage, capture)
    assert misfits(document, label_calls() + calls) == (11 + len(calls), [])


def test_yaml_is_the_same_document_under_either_version_of_yaml(tmp_path):
    calls = [
        *label_calls(),
        call("GET", "/api/theme", {"color": "1e5000", "code": "089", "word": "no", "odd": "\ud83d"}),
    ]
    capture = write_har(tmp_path / "shop.har", calls)
    run_cli("openapi", capture, "-o", tmp_path / "api.yml")
    text = (tmp_path / "api.yml").read_text("utf-8")
    assert yaml.safe_load(text) == run_cli("openapi", capture).json
    assert not re.search(r"- (1e5000|089)$|[&*]id\d", text, re.M)


def test_a_bundle_has_the_document_of_its_capture(labels_har, tmp_path):
    soundstage.build(labels_har, tmp_path / "bundle")
    assert described(tmp_path / "bundle", tmp_path) == described(labels_har, tmp_path)


@pytest.mark.parametrize("command", ["openapi", "report"])
def test_bad_input_is_told_and_nothing_is_lost(command, labels_har, tmp_path, capsys):
    soundstage.build(labels_har, bundle := tmp_path / "bundle")
    model, output = next(bundle.rglob("model.json")), tmp_path / "out"
    before = labels_har.read_bytes(), model.read_bytes()
    for arguments, complaint in [
        ([labels_har, "-o", labels_har], "one of the inputs"),
        ([bundle, "-o", model], "one of the inputs"),
        ([labels_har, "-o", tmp_path], "not the name of a file"),
        ([labels_har, "-o", tmp_path / "absent" / "out"], "no folder"),
        ([tmp_path / "absent.har", "-o", output], "absent.har"),
        ([bundle, "--also", labels_har, "-o", output], "already been learned"),
        ([labels_har, "-o", output, *(["--again", labels_har] if command == "report" else ["--format", "xml"])], "--"),
    ]:
        assert main([command, *map(str, arguments)]) == 1
        assert complaint in capsys.readouterr().err
    assert (labels_har.read_bytes(), model.read_bytes()) == before
    assert not output.exists()
