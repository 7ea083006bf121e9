"""The pytest plugin: its fixture in this very suite, and whole runs of a user's suite."""

import asyncio
import io
import json
import subprocess
import sys

import httpx
import pytest
import requests
from support.cli import PATIENCE_SECONDS
from support.har import ORIGIN, label_calls, write_har
from support.paths import ROOT
from support.served import LABELS, NEW

GITEA = pytest.mark.soundstage(ROOT / "src/soundstage/_serve/example/recording.har.gz")
REPO = "/api/v1/repos/fernway/trailmap"
SUITE = f"""
import httpx, pytest

@pytest.mark.parametrize("round", range(3))
def test_fresh(stand_in, round):
    httpx.post(stand_in.url + "{LABELS}", json={NEW}, trust_env=False)
    assert len(stand_in.client().get("{LABELS}").json()) == 3

def test_swallows_a_refusal(stand_in):
    stand_in.session().get("{ORIGIN}/api/users")

def test_sets_up_in_vain(stand_in):
    stand_in.episode.request("POST", "/api/teams")

@pytest.mark.soundstage(allow_refusals=True)
def test_expects_a_refusal(stand_in):
    assert stand_in.client().get("/api/users").status_code == 501

def test_fails(stand_in):
    stand_in.client().post("{LABELS}", json={NEW})
    assert False

@pytest.mark.soundstage("absent.har")
def test_no_source(stand_in): ...
"""


@GITEA
def test_every_way_in_reaches_the_same_episode(stand_in):
    labels, url = f"{REPO}/labels", f"https://git.example{REPO}/labels"

    async def create():
        async with httpx.AsyncClient(transport=stand_in.transport) as http:
            return await http.post(url, json={"name": "async", "color": "#336699"})

    stream = io.BytesIO(json.dumps({"name": "file", "color": "#336699"}).encode())
    made = [
        stand_in.client().post(labels, json={"name": "sync", "color": "#336699"}),
        asyncio.run(create()),
        stand_in.session().post(url, data=stream, headers={"Content-Type": "application/json"}),
        requests.post(stand_in.url + labels, json={"name": "port", "color": "#336699"}, timeout=120),
    ]
    assert [answer.status_code for answer in made] == [201] * 4
    assert made[2].json()["url"].startswith("https://git.example/")
    assert [each["fields"]["name"] for each in stand_in.episode.diff()["created"]] == ["sync", "async", "file", "port"]
    assert stand_in.session().get(url, headers={"Origin": "https://git.example"}).ok
    assert stand_in.session().head(url).content == stand_in.client().head(labels).content == b""
    assert stand_in.session().delete(made[2].json()["url"]).status_code == 204


@pytest.mark.parametrize("flags", [(), ("-n", "2")], ids=["alone", "xdist"])
@pytest.mark.slow
def test_a_users_suite(tmp_path, flags):
    write_har(tmp_path / "shop.har", label_calls())
    (tmp_path / "pytest.ini").write_text("[pytest]\nsoundstage_source = shop.har\n")
    (tmp_path / "test_shop.py").write_text(SUITE)
    words = [sys.executable, "-m", "pytest", "-W", "error", "--strict-markers", *flags]
    said = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE_SECONDS).stdout
    assert "3 failed, 4 passed, 1 error" in said, said
    assert "POST /api/teams\n  Sent through `episode`" in said
    assert "GET /api/users\n  The recording has no call of GET /api/users. Record one." in said
    assert f'201 POST {LABELS} {{"name":"a11y"' in said and 'created {"type": "label"' in said
    assert "absent.har" in said and "SoundstageError" not in said
