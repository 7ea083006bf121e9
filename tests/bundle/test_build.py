"""`build` and `export`: what they write, what they report and what they refuse."""

import ast
import gzip
import json
import shlex
import tomllib
import zipfile

import pytest
from support import corpus
from support.bundles import tree
from support.cli import run_cli
from support.har import call, label_calls, write_har
from support.served import LABELS, NEW

import soundstage

HOME = "envs/shop-example"
FOUR_RULES = ["after-uid-literal", "opaque-token", "sibling-variance", "prefix-variance"]


def flags(name, values):
    return [word for value in values for word in (name, value)]


def codes(report):
    return [warning["code"] for warning in report["warnings"]]


def test_the_report_describes_the_bundle(cli, labels_har, tmp_path):
    folder = tmp_path / "it's a $bundle"
    report = cli("build", labels_har, folder.name, "--json")
    files = tree(folder)
    assert {file["path"]: file["bytes"] for file in report["files"]} == {path: len(files[path]) for path in files}
    assert (report["status"], report["directory"], report["name"]) == ("built", str(folder), "shop-example")
    assert report["capture"]["evidence_id"] == json.loads(files[f"{HOME}/evidence.json"])["evidence_id"]
    assert report["manifest"]["evidence_id"] == json.loads(files[f"{HOME}/manifest.json"])["evidence_id"]
    assert report["tool_count"] == len(soundstage.load(folder).tools) == 5
    assert "post_labels" in [write["tool"] for write in report["coverage"]["writes"]["served"]]
    assert shlex.split(report["next"]) == ["soundstage", "serve", str(folder)]
    assert report["warnings"] == []
    assert report["state"]


def test_the_report_for_people_says_what_is_withheld_and_what_to_do_next(cli, tmp_path):
    write_har(tmp_path / "shop.har", [*label_calls(), call("POST", "/api/sync", {"queued": 81}, sent={"all": 1})])
    hint = cli("build", "shop.har", "--dry-run", "--json")["coverage"]["writes"]["withheld"][0]["hint"]
    said = cli("build", "shop.har")
    assert "post_sync" in said
    assert " ".join(hint.split()) in " ".join(said.split())
    assert f"soundstage serve {tmp_path / 'shop-example'}" in said


def test_two_builds_give_the_same_bytes(labels_har, tmp_path):
    for seed in "12":
        run_cli("build", labels_har, tmp_path / seed, env={"PYTHONHASHSEED": seed, "TZ": f"UTC+{seed}"})
    assert tree(tmp_path / "1") == tree(tmp_path / "2")


@pytest.mark.parametrize("name", ["json-server", "kinto", "meilisearch", "weblate"])
@pytest.mark.slow
def test_the_order_of_a_set_never_reaches_a_bundle(name, tmp_path):
    for seed in "12":
        run_cli("build", corpus.path(name), tmp_path / seed, env={"PYTHONHASHSEED": seed})
    assert tree(tmp_path / "1") == tree(tmp_path / "2")


@pytest.mark.parametrize("chosen", [[], flags("--template-rule", reversed(FOUR_RULES)), ["--format-rules-only"]])
def test_build_is_inspect_then_view_then_export(cli, labels_har, tmp_path, chosen):
    rules = cli("environment-build", labels_har, "built", *chosen, "--json")["manifest"]["template_rules"]
    assert rules[:4] == ([] if "--format-rules-only" in chosen else FOUR_RULES)
    evidence = cli("inspect-web-network-capture", labels_har, "har", "--json", raw=True)
    (tmp_path / "capture.json").write_text(evidence)
    source = {"kind": "inline", "evidence": json.loads(evidence)}
    request = {"source": source, "view": {"kind": "environment-manifest", "template_rules": rules}}
    (tmp_path / "view.json").write_text(json.dumps(request))
    manifest = cli("inspect-analysis-view", "view.json", "--json", raw=True)
    (tmp_path / "manifest.json").write_text(manifest)
    cli("environment-export", "manifest.json", "--evidence", "capture.json", "exported")
    cli("build", "capture.json", "from-evidence", *chosen)
    built = tree(tmp_path / "built")
    assert built == tree(tmp_path / "exported") == tree(tmp_path / "from-evidence")
    cli("build", labels_har, "kept", *chosen, "--no-scrub")
    cli("export", "manifest.json", "--evidence", "capture.json", "kept-exported", "--no-scrub")
    kept = tree(tmp_path / "kept")
    assert (kept[f"{HOME}/evidence.json"].decode(), kept[f"{HOME}/manifest.json"].decode()) == (evidence, manifest)
    assert kept == tree(tmp_path / "kept-exported")


def test_export_refuses_a_pair_that_does_not_belong_together(cli, bundle, labels_har, tmp_path):
    manifest, evidence = bundle / HOME / "manifest.json", bundle / HOME / "evidence.json"
    assert "other Evidence" in cli("export", manifest, "--evidence", labels_har, "out", status=1)
    assert "not an environment manifest" in cli("export", evidence, "--evidence", manifest, "out", status=1)
    manifest.write_text(manifest.read_text().replace("get_labels", "get_others"))
    error = cli("export", manifest, "--evidence", evidence, "out", "--json", status=1)
    assert error["code"] == "evidence_integrity_mismatch"
    assert not (tmp_path / "out").exists()


def test_a_dry_run_reports_the_same_files_and_writes_none(cli, labels_har, tmp_path):
    planned = cli("build", labels_har, "new/out", "--dry-run", "--json")
    assert list(tmp_path.iterdir()) == [labels_har]
    built = cli("build", labels_har, "new/out", "--json")
    assert (planned["status"], planned["files"]) == ("planned", built["files"])


@pytest.mark.parametrize(
    ("origin", "file", "name", "warned"),
    [
        ("https://api.shop.example:8443", "x.har", "api-shop-example-8443", []),
        ("http://localhost:3000", "My Café (2).har", "my-cafe-2", ["name-from-file"]),
        ("http://10.1.2.3", "shop.v2.HAR", "shop-v2", ["name-from-file"]),
        ("http://[::1]:80", "shop.json", "shop", ["name-from-file"]),
    ],
)
def test_the_name_is_the_hosts_unless_that_says_nothing(cli, tmp_path, origin, file, name, warned):
    report = cli("build", write_har(tmp_path / file, label_calls(origin)), "--json")
    assert (report["name"], codes(report), report["directory"]) == (name, warned, str(tmp_path / name))
    assert soundstage.load(name).name == name


def test_a_file_name_that_gives_no_name_asks_for_one(cli, tmp_path):
    capture = write_har(tmp_path / "録画.har", label_calls("http://127.0.0.1:3105"))
    assert "--name" in cli("build", capture, status=1)
    assert cli("build", capture, "--name", "My_shop.2", "--json")["warnings"] == []


@pytest.mark.parametrize("name", ["", "../up", "a b", 'a"\nimage = "x', "a\n", "$(id)", "a__b", "NUL", "a" * 64])
def test_a_name_that_is_not_portable_is_refused(cli, labels_har, tmp_path, name):
    assert "portable" in cli("build", labels_har, "out", f"--name={name}", status=1)
    assert list(tmp_path.iterdir()) == [labels_har]


def test_recorded_text_never_becomes_code(cli, tmp_path):
    payload = "'\"\\\n'''\"\"\"); import os; os.system('PAYLOAD') # $(PAYLOAD) `PAYLOAD` {name} \x1b]0;PAYLOAD\x07"
    quoted = "".join(f"%{byte:02X}" for byte in payload.encode())
    calls = [call("GET", f"/api/a{quoted}", {payload: payload}), call("POST", f"/api/b{quoted}", {}, sent={payload: 1})]
    said = cli("build", write_har(tmp_path / "$(PAYLOAD)\n.har", calls), "out")
    assert "\x1b" not in said
    files = tree(tmp_path / "out")
    for path in ("README.md", "tasks/smoke.json", f"{HOME}/Dockerfile", f"{HOME}/env.toml"):
        assert b"payload" not in files[path].lower()
    verifier = ast.parse(files["artifacts/check_shop-example/verify.py"])
    assert not [node for node in ast.walk(verifier) if isinstance(node, ast.Attribute) and node.attr == "system"]
    settings = tomllib.loads(files[f"{HOME}/env.toml"].decode())
    assert settings == {"environment_name": "shop-example", "env_provider_type": "server"}


def test_later_recordings_and_joined_origins(cli, tmp_path):
    first = write_har(tmp_path / "a.har", [*label_calls(), call("GET", "https://auth.example/api/me", {"id": 5})])
    later = write_har(tmp_path / "b.har", [call("GET", "/api/colors", ["red"])])
    cli("build", first, "out", "--also", later, *flags("--origin", ["shop.example", "auth.example"]))
    episode = soundstage.load("out").episode()
    assert [episode.request("GET", path).body for path in ("/api/me", "/api/colors")] == [{"id": 5}, ["red"]]
    assert (tmp_path / "out" / HOME / "evidence-2.json").exists()


BAD_CAPTURES = {
    "empty": b"",
    "cut off": b'{"log": {"entries": [{"request": ',
    "another kind": b"%PDF-1.7",
    "no entries": b'{"log": {"version": "1.2", "entries": []}}',
    "cut-off gzip": gzip.compress(b'{"log": {"entries": []}}', mtime=0)[:-12],
}


@pytest.mark.parametrize("kind", [*BAD_CAPTURES, "missing", "no API calls"])
def test_a_bad_capture_gets_one_error_and_nothing_is_written(cli, tmp_path, kind):
    capture = tmp_path / "bad.har"
    if kind in BAD_CAPTURES:
        capture.write_bytes(BAD_CAPTURES[kind])
    elif kind == "no API calls":
        write_har(capture, [call("GET", "/", "<p>", answer_type="text/html")])
    error = cli("build", capture, "new/out", "--json", status=1)
    assert error["message"] and error["remediation"]["action"]
    assert error["code"] != "execution_failure"
    assert set(tmp_path.iterdir()) <= {capture}


@pytest.mark.parametrize("dry", [[], ["--dry-run"]])
@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["", "out"], "empty"),
        (["labels.har\0", "out"], "no file name"),
        (["labels.har", ""], "empty"),
        (["labels.har", "out\0"], "no file name"),
        (["labels.har", "out", "--package-tarball", ""], "empty"),
        (["labels.har", "out", "--package-tarball", "absent.whl"], "not a file"),
        (["labels.har", "out", "--package-tarball", "labels.har"], "not a whole wheel"),
        (["labels.har", "out", "--also", ""], "empty"),
        (["labels.har", "."], "not empty"),
        (["labels.har", "labels.har/out"], "not a directory"),
        (["labels.har", "out", *flags("--template-rule", ["opaque-token"] * 2)], "repeated"),
        (["labels.har", "out", "--tasks", "0"], "--tasks"),
    ],
)
def test_a_bad_argument_is_refused_by_a_dry_run_too(cli, labels_har, tmp_path, words, said, dry):
    error = cli("build", *words, *dry, "--json", status=1)
    assert (error["code"], said in str(error)) == ("invalid_request", True)
    assert list(tmp_path.iterdir()) == [labels_har]


def test_a_package_of_ones_own_is_read_through_and_carried(cli, bundle, labels_har, tmp_path):
    (wheel,) = (bundle / HOME / "package").iterdir()
    own = tmp_path / "any $(name).bin"
    own.write_bytes(wheel.read_bytes())
    report = cli("build", labels_har, "out", "--package-tarball", own, "--json")
    assert report["package_source"]["kind"] == "tarball"
    assert tree(tmp_path / "out" / HOME / "package") == {wheel.name: own.read_bytes()}
    own.write_bytes(wheel.read_bytes()[:5000] + b"damage" + wheel.read_bytes()[5006:])
    assert "not a whole wheel" in cli("build", labels_har, "again", "--package-tarball", own, "--dry-run", status=1)
    for metadata in ("Name: other\nVersion: 1", "Name: soundstage\nVersion: 1;id"):
        with zipfile.ZipFile(own, "w") as other:
            other.writestr("x-1.dist-info/METADATA", metadata)
        assert "not a package of Soundstage" in cli("build", labels_har, "again", "--package-tarball", own, status=1)


def test_the_python_function_is_the_command(cli, labels_har, tmp_path):
    planned = cli("build", labels_har, "out", "--dry-run", "--json")
    assert soundstage.build(labels_har, "out", dry_run=True) == planned
    soundstage.build(labels_har, tmp_path / "out")
    assert soundstage.load(tmp_path / "out").episode().request("POST", LABELS, json=NEW).status == 201


def test_one_of_a_thing_is_reported_in_the_singular(cli, tmp_path):
    write_har(tmp_path / "one.har", [call("GET", "/api/labels", [{"id": 1, "name": "bug"}])])
    said = cli("build", "one.har", "out")
    assert "1 request;" in said
    assert "1 entity of 1 type\n" in said
    assert "1 of 1 recorded call." in cli("check", "out")
