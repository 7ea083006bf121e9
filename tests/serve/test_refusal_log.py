"""`serve --log-refusals`, and reading its file."""

import json
import os

import pytest
from support.cli import run_cli, serving
from support.front_end import OPENED, page
from support.har import label_calls, write_har
from support.served import LABELS, NEW, call_tool, client, create, message, new_episode, raw

from soundstage import SoundstageError
from soundstage._live.refusal_log import read_rollouts

SECRET = "k3J9x0Qm7ZpL2vB8nW4cR6tY1uH5"
LINE = {"format": "soundstage-refusals", "version": 1, "rollout": "a", "from_start": True, "requests": []}


def told(rollout):
    return [f"{each.method} {each.path}{'!' * (at in rollout.refused)}" for at, each in enumerate(rollout.requests)]


def test_each_rollout_with_a_refusal_is_logged_whole_and_scrubbed(tmp_path):
    log, capture = tmp_path / "log.jsonl", write_har(tmp_path / "a.har", [page("/sum", "<p>2</p>"), *label_calls()])
    long = NEW | {"name": "x " * 50_000}
    with serving(capture, "--log-refusals", log) as server, client(server.url) as http:
        create(new_episode(http))
        episode = new_episode(http)
        episode.headers.update({"Authorization": f"Bearer {SECRET}", "Referer": episode.url})
        episode.post(LABELS, json=long)
        episode.put(f"/api/keys?api_key={SECRET[::-1]}", json={"password": "hunter2-9x", "note": SECRET})
        assert len(read_rollouts(log)) == 1  # Before it has ended.
        call_tool(episode, "get_labels")
        fork = new_episode(http, fork_of=episode.id)
        fork.get("/sum", headers=OPENED)
        episode.post("/_soundstage/reset")
        episode.post("/api/upload", content=b"\xff\x00")
        episode.get(LABELS)
        new_episode(http, vary=True).get("/api/other")
    first, forked, after_reset, varied = read_rollouts(log)
    assert told(first) == ["POST /api/labels", "PUT /api/keys!", "GET /api/labels"]
    assert told(forked) == [*told(first), "GET /sum!"]
    assert told(after_reset) == ["POST /api/upload!", "GET /api/labels"]
    assert (json.loads(first.requests[0].body), after_reset.requests[0].body) == (long, b"\xff\x00")
    assert (first.from_start, varied.from_start, first.requests[0].caller) == (True, False, "caller-1")
    assert not any(each in log.read_text() for each in (SECRET, SECRET[::-1], "hunter2", episode.id, "authorization"))
    assert os.name != "posix" or log.stat().st_mode & 0o777 == 0o600


def test_odd_requests_are_logged_and_read_back(labels_har, tmp_path):
    heads = [b"OPTIONS *", b"GET //a/../%ff?x=%&&#", b"GET http://localhost/a", b"GET /a?b=\\{|"]
    with serving(labels_har, "--log-refusals", tmp_path / "log") as server, client(server.url) as http:
        for head in heads:
            sent = head + b" HTTP/1.1\r\nHost: localhost\r\nX-Odd: \xff\r\nConnection: close\r\n\r\n"
            assert b" 501 " in raw(server.port, sent), head
        arguments = {"label_id": "\ud800", "other": "\ud800"}
        http.post("/mcp", content=json.dumps(message("tools/call", name="get_labels_by_id", arguments=arguments)))
        http.post("/api/x", content=b'{"password": "\\ud800abcdefgh"}', headers={"Content-Type": "application/json"})
        assert "Traceback" not in server.output()
    (rollout,) = read_rollouts(tmp_path / "log")
    assert len(rollout.refused) > len(heads)


def test_a_file_of_another_kind_is_not_added_to(labels_har):
    before = labels_har.read_bytes()
    ran = run_cli("serve", labels_har, "--port", 0, "--log-refusals", labels_har, status=1)
    assert "not a log" in ran.stderr and labels_har.read_bytes() == before


def test_a_line_that_was_cut_short_costs_no_other(tmp_path, caplog):
    whole = json.dumps(LINE, separators=(",", ":"))
    (tmp_path / "log").write_text(f"{whole[:50]}\n{whole}\r\n")
    assert len(read_rollouts(tmp_path / "log")) == 1
    assert "line 1" in caplog.text


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (json.dumps(LINE | {"version": 2}), "Upgrade"),
        (json.dumps(LINE | {"requests": [{"method": "GET", "path": "@other.example/"}]}), "not a logged rollout"),
        ("[1]", "not a logged rollout"),
        ("text", "not a logged rollout"),
    ],
)
def test_a_bad_log_gets_a_clear_error(tmp_path, content, said):
    (tmp_path / "log").write_text(content)
    with pytest.raises(SoundstageError, match=said):
        read_rollouts(tmp_path / "log")
