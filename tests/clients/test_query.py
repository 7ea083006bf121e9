"""What a client adds to a URL, that is no part of the call."""

import pytest
from support.har import call
from support.shelf import BOOKS, NEW, names, properties, rest


@pytest.mark.parametrize(
    ("recorded", "sent"),
    [
        (lambda at: "?api_key=k9f8e7d6c5b4a3928170", "?api_key=another"),
        (lambda at: "?key=demo&token=f00dfeedf00dfeed1234", "?key=mine&token=mine"),
        (lambda at: "?access_token=a1b2c3d4e5f6a7b8" * (at % 3 == 0), "?access_token=another"),
        (lambda at: f"?oauth_nonce=n{at}x&oauth_signature=s{at}", "?oauth_nonce=1&oauth_signature=2"),
        (lambda at: "?username=ann&pwd=hunter22", "?username=bob&pwd=mine"),
        (lambda at: "?token=f00dfeedf00dfeed1234" * (at % 2), "?token=mine"),
        (lambda at: f"?token=f00dfeed{7919 * at:08}f00d", "?token=mine"),
        (lambda at: f"?ts={at}", "?ts=999"),
        (lambda at: f"?_={1767600000000 + at}", "?_=1767699999999"),
        (lambda at: f"?zz=0.{8123456 + 7919 * at}", "?zz=0.5555555"),
        (lambda at: f"?{1767600000000 + at}", "?1767699999999"),
    ],
)
def test_credentials_and_cache_busters_take_any_value(draft, recorded, sent):
    stage = draft(rest(recorded))
    episode = stage.episode()
    made = episode.request("POST", f"/api/books{sent}", json=NEW).body
    assert episode.request("GET", f"/api/books{sent}").body == [*BOOKS, made]
    assert episode.request("GET", "/api/books/3").body == BOOKS[2]
    assert list(properties(stage, "get_books_by_id")) == ["book_id"]


@pytest.mark.parametrize("name", ["since", "q", "key", "order_id"])
def test_an_argument_that_may_mean_something_is_not_ignored(draft, name):
    polls = [call("GET", f"/api/events?{name}={1767600000 + at}", {"unread": 0}) for at in range(4)]
    episode = draft([*rest(), *polls]).episode()
    assert episode.request("GET", f"/api/events?{name}=1767600000").status == 200
    assert episode.request("GET", f"/api/events?{name}=1000000000").source == "refused"


def test_a_token_that_an_answer_gave_for_one_route_is_no_credential(draft):
    token = "f00dfeedf00dfeed1234"
    feed = [call("GET", "/api/feed", {"next": token}), call("GET", f"/api/feed?token={token}", {"next": None})]
    assert draft([*feed, *rest()]).episode().request("GET", "/api/feed?token=another").source == "refused"


@pytest.mark.parametrize("home", ["/1", "/api/2", "/1.1", "/2010-04-01", "/admin/api/2024-01", "/api/v2beta1"])
def test_a_version_is_no_parameter(draft, home):
    stage = draft(rest(base=f"{home}/books"))
    assert {tool.path_template for tool in stage.tools} == {f"{home}/books", f"{home}/books/{{book_id}}"}
    assert "get_books_by_id" in names(stage)
    assert stage.episode().request("GET", f"{home}/books/3").body == BOOKS[2]
