"""What is kept from one call for the next, such as a route's parents and their addresses, never outlives a write."""

import pytest
from support import corpus

pytestmark = pytest.mark.slow

REPO = "/api/v1/repos/fernway/trailmap"


def warmed():
    episode = corpus.stage("gitea").episode()
    key = episode.request("POST", f"{REPO}/labels", json={"name": "kept", "color": "#336699"}).body["id"]
    for _ in range(3):
        assert episode.request("GET", f"{REPO}/labels/{key}").body["url"].endswith(f"{REPO}/labels/{key}")
    return episode, key


def test_a_renamed_parent_is_found_and_shown_by_its_new_name_in_that_episode_alone():
    episode, key = warmed()
    other, moved = episode.fork(), REPO.replace("trailmap", "atlas")
    assert episode.request("PATCH", REPO, json={"name": "atlas"}).status == 200
    assert episode.request("GET", f"{REPO}/labels/{key}").status >= 400
    assert episode.request("GET", f"{moved}/labels/{key}").body["url"].endswith(f"{moved}/labels/{key}")
    assert other.request("GET", f"{REPO}/labels/{key}").body["url"].endswith(f"{REPO}/labels/{key}")
    assert other.request("GET", f"{moved}/labels/{key}").status >= 400


def test_an_item_is_not_found_below_another_parent():
    episode, key = warmed()
    assert episode.request("GET", f"/api/v1/repos/fernway/route-api/labels/{key}").status == 404
