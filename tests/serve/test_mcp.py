"""MCP in both generations: with the official clients, then message by message."""

import base64
import json
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.cli import run_cli
from support.envs import environment
from support.served import RECORDED, call_tool, client, message, names, rpc

NEWEST = "2026-07-28"
META = {"io.modelcontextprotocol/protocolVersion": NEWEST, "io.modelcontextprotocol/clientCapabilities": {}}
HEADERS = {"MCP-Protocol-Version": NEWEST, "Mcp-Method": "tools/call", "Mcp-Name": "get_labels"}


@pytest.mark.slow
@pytest.mark.parametrize(("sdk", "version"), [("mcp1", "2025-11-25"), ("mcp2", NEWEST)])
def test_the_official_client_creates_a_label_finds_it_and_resets(episode, sdk, version):
    script = Path(__file__).with_name("mcp_client.py")
    done = subprocess.run([environment(sdk), script, episode.url], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    created, after, reset = (seen[step]["structuredContent"] for step in ("created", "after", "reset"))
    assert seen["version"] == version
    assert (created["status"], created["source"], created["content_type"]) == (201, "state", "application/json")
    assert json.loads(seen["created"]["content"][0]["text"]) == created
    assert [label["name"] for label in after["body"]] == [*RECORDED, "a11y"]
    assert [label["name"] for label in reset["body"]] == RECORDED
    assert seen["failed"]["isError"]
    read_only = {tool["name"]: tool["annotations"]["readOnlyHint"] for tool in seen["tools"]}
    assert (read_only["get_labels"], read_only["post_labels"]) == (True, False)


@pytest.mark.parametrize(("asked", "agreed"), [("2024-11-05", "2024-11-05"), ("1999-01-01", "2025-11-25")])
def test_the_handshake_agrees_on_a_version(http, asked, agreed):
    assert rpc(http, "/mcp", "initialize", protocolVersion=asked)["result"]["protocolVersion"] == agreed


def test_notifications_streams_and_batches(http):
    notification = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    assert http.post("/mcp", json=notification).status_code == 202
    assert (http.get("/mcp").status_code, http.delete("/mcp").status_code) == (405, 405)
    replies = http.post("/mcp", json=[message("ping"), notification, message("nope") | {"id": "two"}]).json()
    assert [(reply["id"], "result" in reply) for reply in replies] == [(1, True), ("two", False)]


NOTIFICATION = {"jsonrpc": "2.0", "method": "notifications/cancelled"}


@pytest.mark.parametrize(
    ("sent", "version", "status", "code"),
    [
        (message("ping") | {"id": None}, "2025-06-18", 400, -32600),
        (NOTIFICATION, "1999-01-01", 400, -32022),
        ({"jsonrpc": "2.0", "id": 1, "result": {}}, "1999-01-01", 400, -32022),
        (NOTIFICATION | {"params": {"_meta": dict.fromkeys(META, "1999-01-01")}}, NEWEST, 400, -32022),
        (NOTIFICATION | {"params": []}, "2025-06-18", 400, -32602),
        ([message("ping")] * 21, "2025-03-26", 400, -32600),
        ([NOTIFICATION], "1999-01-01", 400, -32022),
        *(([message("ping")], version, 400, -32600) for version in ("2024-11-05", "2025-06-18", "2025-11-25", NEWEST)),
        ([message("initialize")], "2025-03-26", 400, -32600),
        ([message("tools/list", _meta=META)], "2025-03-26", 400, -32600),
        (message("ping", _meta=META), NEWEST, 404, -32601),
    ],
)
def test_each_revision_refuses_what_it_lacks(http, sent, version, status, code):
    answer = http.post("/mcp", json=sent, headers={"MCP-Protocol-Version": version, "Mcp-Method": "ping"})
    assert (answer.status_code, answer.json()["error"]["code"]) == (status, code)
    assert http.post("/mcp", json=NOTIFICATION, headers={"MCP-Protocol-Version": NEWEST}).status_code == 202


@pytest.mark.parametrize(("version", "kind"), [("2025-03-26", list), ("2025-06-18", dict)])
def test_on_stdio_the_handshake_decides_on_batches(version, kind):
    sent = [message("initialize", protocolVersion=version), [message("ping")]]
    lines = run_cli("mcp", input="".join(json.dumps(each) + "\n" for each in sent)).stdout.splitlines()
    assert type(json.loads(lines[1])) is kind


@pytest.mark.parametrize(
    ("meta", "headers", "code"),
    [
        (META, HEADERS | {"Mcp-Name": "post_labels"}, -32020),
        (META, HEADERS | {"Mcp-Method": "tools/list"}, -32020),
        (META, {}, -32020),
        ({}, HEADERS, -32602),
        ({"io.modelcontextprotocol/protocolVersion": NEWEST}, HEADERS, -32602),
        (
            META | {"io.modelcontextprotocol/protocolVersion": "2099"},
            HEADERS | {"MCP-Protocol-Version": "2099"},
            -32022,
        ),
    ],
)
def test_a_request_that_disagrees_with_itself_is_refused(http, meta, headers, code):
    answer = http.post("/mcp", json=message("tools/call", name="get_labels", _meta=meta), headers=headers)
    assert (answer.status_code, answer.json()["error"]["code"]) == (400, code)


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"", -32700),
        (b'{"jsonrpc": "2.0", "id": NaN}', -32700),
        (b"[" * 100_000, -32700),
        (b"[" * 500 + b"]" * 500, -32700),
        (b"[]", -32600),
        (b'{"jsonrpc": "2.0", "id": {}, "method": "ping"}', -32600),
        (json.dumps(message("resources/list")).encode(), -32601),
        (json.dumps(message("tools/call", name="\ud800")).encode(), -32602),
        (json.dumps(message("tools/call", name="get_labels", arguments=[1])).encode(), -32602),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_malformed_message_gets_a_json_rpc_error(http, content, code):
    assert http.post("/mcp", content=content).json()["error"]["code"] == code
    assert names(http) == RECORDED


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(st.characters(), max_size=5) | st.just("post_labels"),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["name", "arguments", "id", "parts", "kind", "_meta", *META]), inner)
    ),
    max_leaves=6,
)


@settings(max_examples=150)
@given(st.sampled_from(["initialize", "tools/call", "tools/list", "server/discover", "data/add"]), JSON)
def test_no_message_makes_the_server_fail(server, method, params):
    with client(server.url) as http:
        content = json.dumps(message(method) | {"params": params})
        answer = http.post("/agentenv" if method == "data/add" else "/mcp", content=content)
    assert answer.status_code < 500
    assert answer.json().get("error", {}).get("code") != -32603


def test_a_result_has_the_headers_that_tell_and_marks_a_body_that_is_cut(http):
    result = call_tool(http, "get_terms")
    assert result["headers"] == {"x-total-count": "1"}
    assert (result["truncated"]["shown_chars"], result["truncated"]["total_chars"]) == (2000, 3011)
    assert result["body"] == '{"text":"' + "é" * 1991
    assert "truncated" not in call_tool(http, "get_labels")
    assert len(http.get("/api/terms").json()["text"]) == 3000


def test_a_binary_body_is_base64(http):
    result = call_tool(http, "get_logo")
    assert (result["body_encoding"], base64.b64decode(result["body"])) == ("base64", b"\x89PNG\x00\xff")


def test_the_applications_own_error_is_an_answer(http):
    result = rpc(http, "/mcp", "tools/call", name="get_labels_by_id", arguments={"label_id": 999})["result"]
    assert (result["isError"], result["structuredContent"]["status"]) == (False, 404)
