"""Episodes over HTTP: isolation, forks, snapshots, expiry, limits and the control token."""

import re
import time

import pytest
from support.cli import serving
from support.served import LABELS, RECORDED, call_tool, client, create, message, names, new_episode, rpc, running

import soundstage
from soundstage._captures.callers import Caller
from soundstage._runtime.endpoints import Outcome

START = "/_soundstage/episodes"


def test_episodes_do_not_see_each_other(http, episode):
    other = new_episode(http)
    create(episode, "mine")
    create(other, "yours")
    assert (names(episode), names(other), names(http)) == ([*RECORDED, "mine"], [*RECORDED, "yours"], RECORDED)
    assert call_tool(other, "get_labels")["body"][-1]["name"] == "yours"
    assert re.fullmatch("[0-9a-f]{32}", episode.id)


def test_the_same_seed_and_calls_give_the_same_bytes(http):
    first, second = new_episode(http, seed=7), new_episode(http, seed=7)
    assert create(first) == create(second)
    assert first.get(LABELS).content == second.get(LABELS).content


def test_a_fork_starts_where_its_parent_is_and_then_goes_its_own_way(http, episode):
    create(episode, "shared")
    fork = new_episode(http, fork_of=episode.id)
    create(fork, "later")
    assert (names(episode), names(fork)) == ([*RECORDED, "shared"], [*RECORDED, "shared", "later"])
    assert fork.get("/api/about").json()["self"].startswith(fork.url)
    create(http, "default")
    assert names(new_episode(http, fork_of="default")) == [*RECORDED, "default"]


def test_diff_trajectory_and_reset(episode):
    create(episode)
    episode.get("/api/never-recorded")
    diff = episode.get("/_soundstage/diff").json()
    assert "a11y" in str(diff["created"])
    assert not diff["changed"] and not diff["deleted"]
    steps = episode.get("/_soundstage/trajectory").json()
    assert [(step["method"], step["status"]) for step in steps] == [("POST", 201), ("GET", 501)]
    episode.post("/_soundstage/reset").raise_for_status()
    assert episode.get("/_soundstage/trajectory").json() == []
    assert names(episode) == RECORDED


@pytest.mark.parametrize(("read", "method", "write"), [("snapshot", "POST", "restore"), ("state", "PUT", "state")])
def test_a_snapshot_or_a_state_moves_to_another_episode(http, episode, read, method, write):
    create(episode)
    saved = episode.get(f"/_soundstage/{read}").json()
    assert http.request(method, f"/_soundstage/{write}", json={"not": "one"}).status_code == 400
    assert names(http) == RECORDED
    http.request(method, f"/_soundstage/{write}", json=saved).raise_for_status()
    assert names(http) == [*RECORDED, "a11y"]
    assert create(http, "next")["id"] == create(episode, "next")["id"]


def test_an_ended_episode_is_unknown(http, episode):
    assert http.delete(episode.url).status_code == 204
    fork = http.post(START, json={"fork_of": episode.id})
    for answer in (episode.get("/_soundstage/diff"), http.delete(episode.url), fork):
        assert (answer.status_code, answer.json()["code"]) == (404, "target_unavailable")


def test_a_lost_episode_never_looks_like_the_applications_404(http, episode):
    http.delete(episode.url)
    for answer in (episode.get(f"{LABELS}/1"), episode.delete(f"{LABELS}/1"), episode.post("/mcp"), episode.get("/")):
        assert (answer.status_code, answer.headers["x-soundstage-source"]) == (501, "refused")
        assert "lost" in answer.json()["message"]


def test_task_episodes_are_signed_in_and_any_episode_can_name_its_caller(labels_har):
    stage = soundstage.load(labels_har)
    tasks = stage.tasks(count=1)
    world = stage._world
    world.has_code, world.callers = True, [Caller("ann"), Caller("bo")]
    world.endpoints["get_labels"].handler = lambda call, _: Outcome(200, {}, str(call.request.caller))
    with running(stage, read_tasks=lambda: tasks) as url, client(url) as http:
        asked = [{}, {"task": 0}, {"caller": "bo"}, {"task": 0, "caller": "bo"}]
        assert [new_episode(http, **each).get(LABELS).text for each in asked] == ["None", "ann", "bo", "bo"]
        assert "ann, bo" in http.post(START, json={"caller": "cy"}).json()["remediation"]["action"]


@pytest.mark.parametrize(
    ("content", "status"),
    [
        ("", 201),
        ('{"seed": null}', 201),
        ("{", 400),
        ("[]", 400),
        ('{"seed": "1"}', 400),
        ('{"seed": true}', 400),
        ('{"sead": 1}', 400),
        ('{"fork_of": []}', 400),
        ('{"task": "none"}', 404),
    ],
)
def test_what_starts_an_episode(http, content, status):
    assert http.post(START, content=content).status_code == status


def test_control_routes_say_what_is_wrong(episode):
    assert "no task" in episode.post("/_soundstage/score").json()["message"]
    wrong_method = episode.get("/_soundstage/reset")
    assert (wrong_method.status_code, wrong_method.headers["allow"]) == (405, "POST")
    assert "trajectory" in episode.get("/_soundstage/nothing").json()["remediation"]["action"]


def test_the_number_of_episodes_is_limited(shop_har):
    with serving(shop_har, env={"SOUNDSTAGE_MAX_EPISODES": "2"}) as server, client(server.url) as http:
        first, _ = new_episode(http), new_episode(http)
        refused = http.post(START)
        assert (refused.status_code, refused.json()["details"]["limit"]) == (429, "episodes")
        http.delete(first.url)
        assert http.post(START).status_code == 201


def test_an_idle_episode_expires_and_frees_its_place(shop_har):
    limits = {"SOUNDSTAGE_MAX_EPISODES": "1", "SOUNDSTAGE_MAX_EPISODE_IDLE_SECONDS": "1"}
    with serving(shop_har, env=limits) as server, client(server.url) as http:
        create(http)
        idle = new_episode(http)
        time.sleep(1.1)
        assert http.post(START).status_code == 201
        assert "idle" in idle.get(LABELS).json()["message"]
        assert names(http) == [*RECORDED, "a11y"]  # The default episode stays.


def test_with_a_control_token_an_agent_can_only_call_the_application(shop_har):
    with serving(shop_har, "--control-token", "sesame") as server:
        trainer = client(server.url, headers={"Authorization": "Bearer sesame"})
        agent = new_episode(trainer)
        create(agent)
        assert call_tool(agent, "get_labels")["status"] == 200
        assert agent.get("/.well-known/agent-env.json").status_code == 200
        routes = ["episodes", "tasks", "reset", "reset/", "diff", "trajectory", "score", "snapshot", "restore", "state"]
        paths = ["/agentenv", "/agentenv/", *(f"/_soundstage/{route}" for route in routes)]
        for headers in ({}, {"Authorization": "Bearer sesam"}, {"Authorization": b"Bearer \xe9"}):
            for url in (base + path for base in (agent.url, server.url) for path in paths):
                assert agent.get(url, headers=headers).status_code == 401, url
                assert agent.post(url, json=message("data/reset"), headers=headers).status_code == 401, url
            assert agent.delete(agent.url, headers=headers).status_code == 401
        assert names(agent) == [*RECORDED, "a11y"]
        trainer.post(f"{agent.url}/_soundstage/reset").raise_for_status()
        assert names(agent) == RECORDED
        assert "sesame" not in server.output()


def test_an_episode_starts_from_a_bundles_task_and_is_scored(labels_har, tmp_path):
    soundstage.build(labels_har, tmp_path / "shop", tasks=3)
    tasks = soundstage.load(tmp_path / "shop").load_tasks(tmp_path / "shop/envs/shop-example/tasks.jsonl")
    with serving(tmp_path / "shop") as server, client(server.url) as http:
        assert http.get("/_soundstage/tasks").status_code == 401
        http.headers["Authorization"] = re.search(r"Bearer \w+", server.output())[0]
        assert [each["prompt"] for each in http.get("/_soundstage/tasks").json()["tasks"]] == [t.prompt for t in tasks]
        for task in tasks:
            episode = new_episode(http, task=task.id)
            assert episode.post("/_soundstage/score").status_code == 401
            assert http.post(f"{episode.url}/_soundstage/score").json()["reward"] == 0
            for step in task.solution:
                rpc(episode, "/mcp", "tools/call", name=step.tool, arguments=step.arguments)
            episode.get("/api/never-recorded")
            fork = new_episode(http, fork_of=episode.id)
            score = http.post(f"{fork.url}/_soundstage/score", json={"answer": task.answer})
            assert (score.json()["reward"], score.json()["refusals"]) == (1, 1)
    with serving(tmp_path / "shop", "--no-tasks") as server, client(server.url) as http:
        assert http.get("/_soundstage/tasks").json() == {"tasks": []}


def test_a_varied_start_follows_the_seed(http):
    starts = [new_episode(http, seed=seed, vary=True).get(LABELS).json() for seed in (1, 1, 2)]
    assert starts[0] == starts[1] != starts[2] != http.get(LABELS).json()
