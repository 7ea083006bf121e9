"""Kills, full disks and signals while a bundle is written, and damage to one afterwards."""

import json
import os
import resource
import signal
import subprocess
import sys

import pytest
from support.bundles import tree
from support.cli import run_cli, serving
from support.served import RECORDED, client, names

import soundstage

HOME = "envs/shop-example"

# Runs the command, and signals it just before its Nth audited event of one kind: a fault at a moment that we choose.
SIGNALLED = """
import os, sys
from soundstage._cli.main import main
number, event, mention, count, *words = sys.argv[1:]
seen = []
def hook(name, details):
    if name == event and mention in str(details[0]):
        seen.append(name)
        if len(seen) == int(count):
            os.kill(os.getpid(), int(number))
sys.addaudithook(hook)
sys.exit(main(words))
"""


def signalled(number, event, mention, count, *words, **options):
    arguments = [str(word) for word in (int(number), event, mention, count, *words)]
    return subprocess.run([sys.executable, "-c", SIGNALLED, *arguments], capture_output=True, timeout=300, **options)


@pytest.mark.parametrize("moment", [("open", "-partial/", 1), ("open", "-partial/", 7), ("os.rename", "-partial", 1)])
def test_a_kill_leaves_no_bundle_and_the_next_build_tidies_up(labels_har, tmp_path, moment):
    out = tmp_path / "out"
    assert signalled(signal.SIGKILL, *moment, "build", labels_har, out).returncode == -signal.SIGKILL
    assert not out.exists()
    soundstage.build(labels_har, out)
    assert sorted(tmp_path.iterdir()) == [labels_har, out]


def test_sigint_before_the_bundle_stage_writes_nothing(labels_har, tmp_path):
    done = signalled(signal.SIGINT, "open", "labels.har", 1, "build", labels_har, tmp_path / "out", "--json")
    assert (done.returncode, json.loads(done.stdout)["code"]) == (130, "cancelled")
    assert list(tmp_path.iterdir()) == [labels_har]


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_the_write_names_the_written_bundle(labels_har, tmp_path, sent):
    done = signalled(sent, "open", "-partial/", 3, "build", labels_har, tmp_path / "out", "--json")
    error = json.loads(done.stdout)
    assert (done.returncode, error["code"]) == (128 + sent, "cancelled")
    assert str(tmp_path / "out") in error["message"]
    assert soundstage.load(tmp_path / "out").tools


@pytest.mark.parametrize("exists", [False, True])
def test_a_full_disk_leaves_things_as_they_were(labels_har, tmp_path, exists):
    out = tmp_path / "new" / "out"
    if exists:
        out.mkdir(parents=True)
    before = sorted(tmp_path.rglob("*"))

    def allow_only_small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    env = {"PYTHONDONTWRITEBYTECODE": "1"}
    said = run_cli("build", labels_har, out, status=1, preexec_fn=allow_only_small_files, env=env).stderr
    assert "Nothing was written" in said
    assert sorted(tmp_path.rglob("*")) == before


def test_an_empty_directory_is_filled_even_when_a_shell_is_in_it(labels_har, tmp_path, monkeypatch):
    private, here = tmp_path / "private", tmp_path / "here"
    private.mkdir(mode=0o700)
    (tmp_path / "link").symlink_to(private)
    soundstage.build(labels_har, tmp_path / "link")
    assert private.stat().st_mode & 0o777 == 0o700
    here.mkdir()
    signalled(signal.SIGKILL, "open", "-partial/", 3, "build", labels_har, ".", cwd=here)
    monkeypatch.chdir(here)
    soundstage.build(labels_har, ".")
    assert sorted(os.listdir()) == sorted(os.listdir(private))
    assert tree(here) == tree(private)


DAMAGE = {
    "missing": lambda path: path.unlink(),
    "empty": lambda path: path.write_bytes(b""),
    "cut off": lambda path: path.write_bytes(path.read_bytes()[:200]),
    "one byte": lambda path: path.write_bytes(path.read_bytes().replace(b"soundstage", b"soundstagf", 1)),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("file", ["soundstage.json", "model.json", "evidence.json", "manifest.json", "package/*"])
def test_a_damaged_bundle_is_refused_by_the_name_of_the_file(bundle, file, damage):
    (path,) = (bundle / HOME).glob(file)
    DAMAGE[damage](path)
    with pytest.raises(soundstage.SoundstageError) as refusal:
        soundstage.load(bundle)
    assert str(path) in refusal.value.message


def test_an_index_cannot_name_a_file_outside_the_bundle(bundle):
    index = bundle / HOME / "soundstage.json"
    index.write_text(index.read_text().replace('"evidence.json"', '"../../evidence.json"'))
    (bundle / HOME / "evidence.json").rename(bundle / "evidence.json")
    with pytest.raises(soundstage.SoundstageError, match="not a whole bundle index"):
        soundstage.load(bundle)


def test_a_newer_bundle_says_to_upgrade(bundle):
    (bundle / HOME / "soundstage.json").write_text('{"format": "soundstage-bundle", "version": 99}')
    with pytest.raises(soundstage.SoundstageError, match="Upgrade Soundstage"):
        soundstage.load(bundle)


def test_a_folder_that_is_no_bundle(tmp_path):
    assert "is not a bundle" in run_cli("serve", tmp_path, "--port", 0, status=1).stderr


def test_an_edited_model_is_served_as_it_stands(bundle):
    model = bundle / HOME / "model.json"
    model.write_text(model.read_text().replace('"docs"', '"manual"'), "utf-8-sig", newline="\r\n")
    with serving(bundle) as server, client(server.url) as http:
        assert names(http) == ["bug", "manual"]


def test_a_manifest_and_its_evidence_are_served_without_a_bundle(bundle):
    pair = [bundle / HOME / "manifest.json", "--evidence", bundle / HOME / "evidence.json"]
    with serving(*pair) as server, client(server.url) as http:
        assert names(http) == RECORDED
