"""An answer's bytes are what the application's clients expect."""

import json
import pickle
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import served
from support.har import call, write_har
from support.shelf import BOOKS, NEW, rest

import soundstage
from soundstage._json import copied, dump_json, parse_json, strict_json

EVENTS = 'data: {"text": "Try"}\n\ndata: [DONE]\n\n'
LONG = "0.12345678901234567890123"


@pytest.mark.parametrize("prefix", [")]}'\n", ")]}',\n", "while(1);", "for (;;);", "{}&& ", "&&&START&&&"])
def test_json_stays_behind_its_prefix(draft, prefix):
    stage = draft([*rest(spell=lambda body: prefix + json.dumps(body)), call("GET", "/api/health", {"up": True})])
    assert stage.episode().call("get_books").body == BOOKS
    with served.running(stage) as url, served.client(url) as http:
        made = http.post("/api/books", json=NEW).text
        assert json.loads(made.removeprefix(prefix)) == {"id": 5, **NEW}
        assert [http.get("/api/books/5").text for _ in range(2)] == [made, made]
        assert http.get("/api/books/99").text == prefix + '{"error":"no such book"}'
        assert http.get("/api/health").json() == {"up": True}


@pytest.mark.parametrize("replay_only", [False, True])
def test_a_304_teaches_the_body_that_it_carries(draft, replay_only):
    cached = call("GET", "/api/settings", {"theme": "dark"}, status=304, headers={"If-None-Match": '"1"'})
    reply = draft([cached], replay_only=replay_only).episode().request("GET", "/api/settings")
    assert (reply.status, reply.body) == (200, {"theme": "dark"})


@pytest.mark.parametrize(
    ("kind", "text"),
    [("text/event-stream", EVENTS), ("application/x-ndjson", '{"a":1}\n{"a":2}\n'), ("application/jsonl", '{"a":1}\n')],
)
def test_a_finished_stream_is_replayed_for_the_same_question(draft, kind, text):
    episode = draft([call("POST", "/chat", text, sent={"ask": "What to read?"}, answer_type=kind), *rest()]).episode()
    assert episode.request("POST", "/chat", json={"ask": "What to read?"}).content == text.encode()
    assert episode.request("POST", "/chat", json={"ask": "Why?"}).source == "refused"


def test_a_route_may_stream_only_when_it_is_asked_to(draft):
    streamed = call("POST", "/chat", EVENTS, sent={"stream": True}, answer_type="text/event-stream")
    episode = draft([streamed, call("POST", "/chat", {"text": "Try"}, sent={"stream": False})]).episode()
    assert episode.request("POST", "/chat", json={"stream": True}).body == EVENTS


def test_a_stream_that_changed_something_is_no_read(draft):
    chat = call("POST", "/api/chat", EVENTS, sent={"ask": "What to read?"}, answer_type="text/event-stream")
    stage = draft([call("GET", "/api/usage", {"asked": 0}), chat, call("GET", "/api/usage", {"asked": 1})])
    assert not next(tool for tool in stage.tools if tool.name == "post_chat").read_only


@pytest.mark.parametrize("charset", ["ISO-8859-1", "windows-1251", "utf-16"])
def test_text_is_in_the_declared_charset(draft, charset):
    kind = f"application/json; charset={charset}"
    with served.running(draft(rest(answer_type=kind))) as url, served.client(url) as http:
        http.post("/api/books", json=NEW | {"title": "Säge, пила, 🪚"})
        for _ in range(2):
            assert json.loads(http.get("/api/books/5").content.decode(charset))["title"] == "Säge, пила, 🪚"


def test_a_request_is_read_in_its_declared_charset(draft):
    sent = '{"title": "Säge", "copies": 1}'.encode("latin-1")
    headers = {"content-type": "application/json; charset=iso-8859-1"}
    assert draft(rest()).episode().request("POST", "/api/books", data=sent, headers=headers).body["title"] == "Säge"


def test_long_decimals_survive_a_bundle_a_write_and_a_state(tmp_path):
    calls = rest(spell=lambda body: json.dumps(body).replace('"copies": 7', f'"copies": {LONG}'))
    soundstage.build(write_har(tmp_path / "shop.har", calls), tmp_path / "bundle")
    stage = soundstage.load(tmp_path / "bundle")
    episode, changed = stage.episode(), LONG[:-1] + "4"
    assert LONG.encode() in episode.request("GET", "/api/books/3").content
    episode.request(
        "PATCH", "/api/books/3", data=f'{{"copies": {changed}}}', headers={"content-type": "application/json"}
    )
    assert episode.diff()["changed"]
    loaded, restored = stage.episode(), stage.episode()
    loaded.load_state(episode.state())
    restored.restore(episode.snapshot())
    for each in (episode, loaded, restored):
        assert changed.encode() in each.call("get_books").content


@given(st.from_regex(r"-?(0|[1-9][0-9]{0,25})\.[0-9]{1,30}(e-?[0-9]{1,2})?", fullmatch=True))
def test_no_number_is_rounded(literal):
    value = parse_json(f'{{"a": [{literal}]}}'.encode())
    for spelled in (
        dump_json(value),
        strict_json(value),
        dump_json(copied(value)),
        dump_json(pickle.loads(pickle.dumps(value))),
    ):
        assert json.loads(spelled, parse_float=Decimal) == {"a": [Decimal(literal)]}
