import codecs
import json

import pytest
from support.cli import run_cli
from support.har import call, write_har
from support.paths import shared

import soundstage

SURFACE = {"kind": "api-surface", "limit": 2}


@pytest.fixture
def evidence(labels_har):
    return soundstage.inspect(labels_har)


def test_flags_request_files_and_python_give_the_same_evidence(cli, saved, labels_har, evidence):
    expected = cli("view", labels_har, "api-surface", "--limit", 2, "--json").stdout
    assert json.loads(expected) == soundstage.view(labels_har, SURFACE)
    file = saved(evidence, "evidence.json")
    labels_har.unlink()
    assert cli("view", file, "api-surface", "--limit=2", "--json").stdout == expected
    for source in (
        {"kind": "inline", "evidence": evidence},
        {"kind": "evidence-file", "path": str(file)},
        {"kind": "evidence-file", "path": str(file), "evidence_id": evidence["evidence_id"]},
    ):
        request = {"source": source, "view": SURFACE}
        assert cli("inspect-analysis-view", saved(request), "--format", "json").stdout == expected
        assert cli("inspect-analysis-view", json.dumps(request), "--json").stdout == expected
        assert soundstage.view(request) == json.loads(expected)
    assert run_cli("view", "-", "--json", input=json.dumps(request)).stdout == expected


@pytest.mark.parametrize(
    ("name", "mark", "encoding"),
    [
        ("request.json", codecs.BOM_UTF8, "utf-8"),
        ("REQUEST.JSON", codecs.BOM_UTF16_LE, "utf-16-le"),
        ("request", codecs.BOM_UTF16_BE, "utf-16-be"),
        ("request.txt", b"", "utf-8"),
    ],
)
def test_a_request_as_windows_saves_it_gives_the_same_view(cli, tmp_path, evidence, name, mark, encoding):
    text = json.dumps({"source": {"kind": "inline", "evidence": evidence}, "view": SURFACE}, indent=2)
    (tmp_path / name).write_bytes(mark + (text + "\n").replace("\n", "\r\n").encode(encoding))
    assert cli("inspect-analysis-view", tmp_path / name, "--json").json == soundstage.view(evidence, SURFACE)


def test_a_bad_source_is_one_json_error(cli, saved, evidence):
    def refusal(source):
        return cli("view", saved({"source": source, "view": SURFACE}), "--json", status=1).json

    edited = evidence | {"limitations": []}
    assert refusal({"kind": "inline", "evidence": edited})["code"] == "evidence_integrity_mismatch"
    retained = refusal({"kind": "retained-evidence", "evidence_id": evidence["evidence_id"]})
    assert "only a server holds" in retained["message"]
    whole = str(saved(evidence, "whole.json"))
    other = refusal({"kind": "evidence-file", "path": whole, "evidence_id": "ev_" + "0" * 64})
    assert other["details"]["issues"][0]["path"] == ["source", "evidence_id"]
    broken = str(saved(evidence | {"confidence": 7}, "broken.json"))
    details = refusal({"kind": "evidence-file", "path": broken})["details"]
    assert (details["path"], details["content_issues"][0]["path"]) == (broken, ["confidence"])
    assert "There is no file" in refusal({"kind": "evidence-file", "path": broken + "x"})["message"]


def test_slips_are_told_how_to_go_on(cli, saved, labels_har, evidence):
    assert cli("view", labels_har, "--json").json == soundstage.view(labels_har)
    assert "--facet is required: one of traces" in cli("view", labels_har, "qlog", status=1).stderr
    assert "must be one of summary, capture" in cli("view", labels_har, "manifest", status=1).stderr
    assert "view is required" in cli("view", saved({"source": {}}), status=1).stderr
    assert "must be an object" in cli("view", saved([1]), status=1).stderr
    summary = saved(soundstage.view(evidence))
    assert "not that of a whole capture" in cli("view", summary, "api-surface", status=1).stderr


def table(ran):
    return [line.split() for line in ran.stdout.splitlines()]


def test_tables_for_people(cli, labels_har):
    assert ["total", "records", "12"] in table(cli("view", labels_har, "summary"))
    for detail in ("preview", "complete"):
        page = table(cli("view", labels_har, "capture", "--offset", 3, "--limit", 1, "--detail", detail))
        assert page[1][:4] == ["3", "POST", "201", "https://shop.example/api/labels"]
        assert " ".join(page[-1]) == "Rows 4 to 4 of 12. Next: --offset 4"
    row = ["GET", "/api/labels/{numeric}", "5", "200,", "404", "application/json"]
    assert row in table(cli("view", labels_har, "api-surface"))
    manifest = cli("view", labels_har, "environment-manifest")
    assert ["post_labels", "POST", "/api/labels", "2", "201"] in table(manifest)
    assert "--build-rules" in manifest.stdout
    assert "--build-rules" not in cli("view", labels_har, "environment-manifest", "--build-rules").stdout


def test_state_and_coverage_tables(cli, labels_har):
    assert ["post_labels", "create"] in table(cli("view", labels_har, "environment-coverage"))
    assert ["post_labels", "create", "yes", "-"] in table(cli("view", labels_har, "environment-state"))


def test_qlog_and_protobuf_tables(cli):
    qlog, grpc = shared("captures/made/qlog/aioquic-1.5.0-loss-server.qlog"), shared("captures/made/grpc/grpc.mitm")
    stream = ["--trace-index", 0, "--stream-id", 0, "--direction", "sent"]
    assert table(cli("view", qlog, "qlog", "--facet", "ranges", *stream))[0] == ["START", "END"]
    assert "UNIQUE BYTES" in cli("view", qlog, "qlog", "--facet", "streams", *stream[:2]).stdout
    assert "transport:" in cli("view", qlog, "capture").stdout
    assert "grpc" in cli("view", grpc, "protobuf", "--collection", "bodies").stdout
    fields = table(cli("view", grpc, "protobuf", "--collection", "fields", "--record", 0, "--field", "text"))
    assert (fields[0][-1], fields[1][0]) == ("TEXT", "0")


@pytest.mark.parametrize("kind", ["capture", "api-surface", "environment-manifest"])
def test_control_characters_never_reach_the_terminal(cli, tmp_path, kind):
    capture = write_har(tmp_path / "evil.har", [call("GET\x07", "/api/\x1b[2J\u202e\x9b\ud800", {})])
    printed = cli("view", capture, kind).stdout
    assert r"\x1b[2J\u202e\x9b\ud800" in printed
    assert printed.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("text", "cause"),
    [("```json\n{}\n```", "Markdown code fence"), ("// a\n{}", "comment"), ('{"view": {/* a */}}', "comment")],
)
def test_what_was_pasted_into_a_request_is_named(cli, tmp_path, text, cause):
    (tmp_path / "request.json").write_text(text)
    assert f"it has a {cause} at line 1" in cli("view", tmp_path / "request.json", status=1).stderr
