"""`soundstage mcp`, as its clients see it."""

import contextlib
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import httpx
import jsonschema
import pytest
from support.cli import PATIENCE_SECONDS, command, free_port, listening
from support.envs import environment
from support.har import call, write_har
from support.live_app import live_app
from support.wire import RECORDINGS

import soundstage
from soundstage._analysis import server as analysis
from soundstage._analysis.folders import Folders
from soundstage._analysis.transports import Dispatcher, http_app
from soundstage._cli.main import main
from soundstage._serve import running

INSPECT, VIEW, EXPORT = "inspect_web_network_capture", "inspect_analysis_view", "export_environment_bundle"
SCENARIO = "capture_browser_scenario"
PING = {"jsonrpc": "2.0", "id": "ping", "method": "ping"}


def tool_call(name, identifier=1, /, **arguments):
    params = {"name": name, "arguments": json.loads(json.dumps(arguments, default=str))}
    return {"jsonrpc": "2.0", "id": identifier, "method": "tools/call", "params": params}


def cancellation(identifier):
    return {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": identifier}}


def value_of(reply):
    """A tool's result, or its error."""
    value = json.loads(reply["result"]["content"][0]["text"])
    assert reply["result"]["isError"] == ("error" in value)
    return value.get("error", value)


def retained(summary):
    return {"kind": "retained-evidence", "evidence_id": summary["normalized_result"]["parent_evidence_id"]}


class Stdio:
    """The server on a thread of this process, at the far end of two pipes."""

    def __init__(self, requests, replies):
        self._requests, self._replies = requests, replies

    def send(self, message):
        self._requests.write((message if isinstance(message, bytes) else json.dumps(message).encode()) + b"\n")

    def ask(self, message):
        self.send(message)
        return json.loads(self._replies.readline())

    def call(self, name, /, **arguments):
        return value_of(self.ask(tool_call(name, **arguments)))

    def tools(self):
        return {tool["name"]: tool for tool in self.ask(PING | {"method": "tools/list"})["result"]["tools"]}


@pytest.fixture
def stdio(monkeypatch):
    with contextlib.ExitStack() as stack:

        def start(*flags):
            ends = [stack.enter_context(open(fd, mode, 0)) for _ in "io" for fd, mode in zip(os.pipe(), ("rb", "wb"))]  # noqa: B905
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(ends[0])))
            monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BufferedWriter(ends[3])))
            thread = threading.Thread(target=main, args=[["mcp", *map(str, flags)]], daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(ends[1].close)
            return Stdio(ends[1], io.BufferedReader(ends[2]))

        yield start


@pytest.fixture
def http(tmp_path):
    tools = analysis.Analysis(Folders([tmp_path]), with_browser=False)
    with running.bind("127.0.0.1", 0) as listener, Dispatcher(tools) as dispatcher:
        server = running.Server(http_app(dispatcher, "127.0.0.1"))
        with httpx.Client(base_url=running.start_listening(listener), timeout=PATIENCE_SECONDS) as client:
            thread = threading.Thread(target=server.run, args=[[listener]])
            thread.start()
            yield client
        server.should_exit = True
        thread.join()


@pytest.fixture
def slow(monkeypatch):
    """Makes an inspection as long as that of a huge file: it reads on only once it has been cancelled."""
    started, inspect = threading.Event(), analysis.inspect_capture

    def wait_then_inspect(path, options):
        started.set()
        while not options.cancelled():
            threading.Event().wait(0.005)
        return inspect(path, options)

    monkeypatch.setattr(analysis, "inspect_capture", wait_then_inspect)
    return started


@pytest.mark.slow
@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize("client", ["mcp1", "mcp2"])
def test_the_official_clients_get_what_the_commands_print(cli, tmp_path, labels_har, client, transport):
    expected = {
        "complete": cli("inspect", labels_har, "--json").json,
        "summary": cli("inspect", labels_har, "--detail", "summary", "--json").json,
        "view": cli("view", labels_har, "api-surface", "--json").json,
    }
    cli("build", labels_har, tmp_path / "built")
    script = [environment(client), Path(__file__).with_name("analysis_client.py"), labels_har, tmp_path / "exported"]
    with contextlib.ExitStack() as stack:
        target, port = command("mcp"), free_port()
        if transport == "http":
            server = stack.enter_context(listening([*target, "--http", f"--port={port}", "--folder", tmp_path], port))
            target = [f"{server.url}/mcp"]
        done = subprocess.run([*script, *target], capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert (done.returncode, done.stderr) == (0, "")
    seen = json.loads(done.stdout)
    assert seen["tools"] == [INSPECT, VIEW, EXPORT, *[SCENARIO] * (transport == "stdio")]
    for name, evidence in expected.items():
        assert seen[name]["structuredContent"] == json.loads(seen[name]["content"][0]["text"]) == evidence
    assert (seen["refused"]["isError"], seen["refused"]["structuredContent"]) == (True, None)
    assert value_of({"result": seen["refused"]})["details"]["issues"][0]["path"] == ["view", "limit"]
    for file in seen["export"]["structuredContent"]["files"]:
        assert (tmp_path / "exported" / file["path"]).read_bytes() == (tmp_path / "built" / file["path"]).read_bytes()


def test_an_exported_bundle_is_scrubbed(stdio, tmp_path):
    secret, server = "9fK2mQx7Lp4Zr8Vt1Nw6Yb3C", stdio()
    capture = write_har(tmp_path / "a.har", [call("GET", "/api/me", {"id": 1, "api_token": secret})])
    source = {
        "kind": "retained-evidence",
        "evidence_id": server.call(INSPECT, capture_path=str(capture))["evidence_id"],
    }
    server.call(EXPORT, source=source, directory=str(tmp_path / "out"))
    (evidence,) = tmp_path.glob("out/envs/*/evidence.json")
    assert secret not in evidence.read_text() and str(tmp_path) not in evidence.read_text()


@pytest.mark.slow
def test_a_browser_scenario_is_retained_for_the_views(stdio):
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs a system Chromium")
    server = stdio()
    with live_app() as app:
        summary = server.call(
            SCENARIO,
            browser={"mode": "launch", "executable_path": chromium},
            start_url={"url": app.url},
            actions=[{"step_id": "read", "action": "request", "method": "GET", "path": "/api/notes"}],
            capture={"network": {"response_body": True}},
            detail="summary",
        )
    assert [step["step_id"] for step in summary["normalized_result"]["steps"]] == ["scenario_start", "read"]
    manifest = server.call(VIEW, source=retained(summary), view={"kind": "environment-manifest"})
    assert "get_notes" in [tool["name"] for tool in manifest["normalized_result"]["tools"]]


def test_the_advertised_schemas_are_valid_and_strict(stdio):
    tools = stdio().tools()
    for tool in tools.values():
        jsonschema.Draft202012Validator.check_schema(tool["inputSchema"])
        assert tool["inputSchema"]["additionalProperties"] is False
    accepts = jsonschema.Draft202012Validator(tools[VIEW]["inputSchema"]).is_valid
    source = {"kind": "evidence-file", "path": "/e.json"}
    assert accepts({"source": source, "view": {"kind": "qlog", "facet": "traces", "offset": 0, "limit": 10}})
    assert not accepts({"source": source, "view": {"kind": "qlog", "facet": "traces", "detail": "preview"}})


def test_retained_inline_and_file_sources_agree(stdio, tmp_path, labels_har):
    server, file = stdio(), tmp_path / "evidence.json"
    asked = {"capture_path": labels_har, "record_ordinals": [2, 0], "detail": "summary", "evidence_output": file}
    summary = server.call(INSPECT, **asked)
    evidence = json.loads(file.read_bytes())
    assert evidence == soundstage.inspect(labels_har, records=[2, 0])
    assert "replace none" in server.call(INSPECT, **asked)["remediation"]["action"]
    labels_har.unlink()
    page = {"kind": "capture", "detail": "complete", "offset": 1}
    for source in (
        retained(summary),
        {"kind": "inline", "evidence": evidence},
        {"kind": "evidence-file", "path": file},
    ):
        assert server.call(VIEW, source=source, view=page) == soundstage.view(evidence, page)


def test_the_least_recently_used_evidence_makes_room(stdio, tmp_path, monkeypatch):
    monkeypatch.setenv("SOUNDSTAGE_MAX_RETAINED_BYTES", "1000000")
    server = stdio()

    def inspected(name):
        capture = write_har(tmp_path / name, [call("GET", "/a", "x" * 100_000)])
        return retained(server.call(INSPECT, capture_path=capture, detail="summary"))

    def is_held(source):
        return "evidence_id" in server.call(VIEW, source=source, view={"kind": "summary"})

    first, second = inspected("1.har"), inspected("2.har")
    assert is_held(first)
    third = inspected("3.har")
    assert [is_held(source) for source in (first, second, third)] == [True, False, True]
    assert (
        "inspect the capture again"
        in server.call(VIEW, source=second, view={"kind": "summary"})["remediation"]["action"]
    )


def test_a_result_too_large_to_send_is_still_retained(stdio, labels_har, monkeypatch):
    monkeypatch.setenv("SOUNDSTAGE_MAX_ANALYSIS_RESULT_BYTES", "6000")
    server = stdio()
    refusal = server.call(INSPECT, capture_path=labels_har)
    assert refusal["code"] == "resource_constraint"
    source = {"kind": "retained-evidence", "evidence_id": refusal["details"]["parent_evidence_id"]}
    page = {"kind": "capture", "detail": "complete"}
    assert server.call(VIEW, source=source, view=page)["code"] == "resource_constraint"
    assert len(server.call(VIEW, source=source, view=page | {"limit": 1})["normalized_result"]["records"]) == 1


def test_declared_values_stay_out_of_argument_errors(stdio, tmp_path, labels_har):
    server = stdio()
    for arguments in (
        {"capture_path": labels_har, "s3cret-name": 1},
        {"capture_path": labels_har, "format": "s3cret", "protobuf": {"s3cret": 1}},
        {"capture_path": tmp_path / "s3cret.har"},
        {"capture_path": labels_har, "evidence_output": tmp_path / "s3cret" / "e.json"},
    ):
        refusal = server.call(INSPECT, sensitive_values=["s3cret"], **arguments)
        assert refusal["code"] == "invalid_request"
        assert "s3cret" not in json.dumps(refusal)


def test_bad_messages_are_answered_and_the_server_carries_on(stdio, tmp_path, monkeypatch):
    monkeypatch.setenv("SOUNDSTAGE_MAX_FILE_BYTES", "500")
    server = stdio()
    assert server.ask(b"{nope")["error"]["code"] == -32700
    assert "passes the limit" in server.ask(b"x" * 2000)["error"]["message"]
    assert server.ask(tool_call("nope"))["error"]["code"] == -32602
    assert "absolute" in server.call(INSPECT, capture_path="shop.har")["message"]
    assert "absolute" in server.call(INSPECT, capture_path="/a\0b")["message"]
    assert "source is required" in server.call(EXPORT, directory=tmp_path)["message"]
    assert server.call(SCENARIO, actions=[], detail="summary")["details"]["operation"] == SCENARIO
    assert server.ask(PING)["result"] == {}


def test_calls_made_before_stdin_ends_are_answered(labels_har):
    request = json.dumps(tool_call(INSPECT, capture_path=labels_har, detail="summary"))
    done = subprocess.run(command("mcp"), input=request, capture_output=True, text=True, check=True)
    assert value_of(json.loads(done.stdout))["normalized_result"]["total_records"] == 12


def test_a_cancelled_call_stops_gets_no_reply_and_writes_nothing(stdio, slow, tmp_path, labels_har):
    server = stdio()
    source = {"kind": "evidence-file", "path": labels_har}
    server.send(tool_call(INSPECT, "running", capture_path=labels_har, evidence_output=tmp_path / "e.json"))
    server.send(tool_call(EXPORT, "queued", source=source, directory=tmp_path / "bundle"))
    slow.wait()
    assert server.ask(PING)["id"] == "ping"
    server.send(cancellation("queued"))
    server.send(cancellation("running"))
    assert server.ask(tool_call(VIEW, "next", source=source, view={"kind": "summary"}))["id"] == "next"
    assert list(tmp_path.iterdir()) == [labels_har]


def test_over_http_only_its_own_session_cancels_a_call(http, slow, labels_har):
    def session():
        return {"mcp-session-id": http.post("/mcp", json=PING | {"method": "initialize"}).headers["mcp-session-id"]}

    mine, replies = session(), []
    request = {"json": tool_call(INSPECT, capture_path=labels_har), "headers": mine}
    caller = threading.Thread(target=lambda: replies.append(http.post("/mcp", **request).json()))
    caller.start()
    slow.wait()
    for headers in ({}, session()):
        assert http.post("/mcp", json=cancellation(1), headers=headers).status_code == 202
    caller.join(0.1)
    assert not replies
    http.post("/mcp", json=cancellation(1), headers=mine)
    caller.join()
    assert value_of(replies[0])["code"] == "cancelled"


def test_over_http_hanging_up_cancels_a_call(http, slow, labels_har):
    with pytest.raises(httpx.ReadTimeout):
        http.post("/mcp", json=tool_call(INSPECT, capture_path=labels_har), timeout=httpx.Timeout(None, read=0.2))
    after = tool_call(VIEW, source={"kind": "evidence-file", "path": labels_har}, view={"kind": "summary"})
    assert value_of(http.post("/mcp", json=after).json())["normalized_result"]["total_records"] == 12


def test_files_outside_the_named_folders_are_neither_read_nor_written(stdio, tmp_path, labels_har):
    inside = tmp_path / "labels"  # A prefix of the capture's path, and not its folder.
    inside.mkdir()
    (inside / "out").symlink_to(tmp_path)
    own = write_har(inside / "own.har", [call("GET", "/api/a", [])])
    server = stdio("--folder", inside)
    source = retained(server.call(INSPECT, capture_path=own, detail="summary"))
    for outside in (tmp_path, inside / "..", inside / "out"):
        schema = {"schema": {"descriptor_set_path": outside / "a.pb", "message_type": "A"}}
        for refusal in (
            server.call(INSPECT, capture_path=outside / "labels.har"),
            server.call(INSPECT, capture_path=outside / "absent.har"),
            server.call(INSPECT, capture_path=own, evidence_output=outside / "e.json"),
            server.call(INSPECT, capture_path=own, record_ordinals=[0], protobuf=schema),
            server.call(
                VIEW, source={"kind": "evidence-file", "path": outside / "labels.har"}, view={"kind": "summary"}
            ),
            server.call(EXPORT, source=source, directory=outside / "bundle"),
        ):
            assert refusal["code"] == "access_denied"
    assert sorted(tmp_path.iterdir()) == [inside, labels_har]
    assert SCENARIO not in server.tools()


def test_over_http_foreign_pages_and_other_routes_are_refused(http):
    assert http.post("/mcp", json=PING, headers={"origin": "https://other.example"}).status_code == 403
    assert http.post("/mcp", json=PING, headers={"host": "other.example"}).status_code == 421
    assert [http.get("/mcp").status_code, http.post("/", json=PING).status_code] == [405, 404]
    assert http.post("/mcp").json()["error"]["code"] == -32700
    assert http.post("/mcp", json=PING).json()["result"] == {}


def test_bad_flags_are_refused(cli, tmp_path):
    assert "--folder" in cli("mcp", "--http", status=1).stderr
    assert "no folder" in cli("mcp", "--http", "--folder", tmp_path / "absent", status=1).stderr
    assert "--http" in cli("mcp", "--port", 1, status=1).stderr


def test_a_signalled_http_server_prints_one_document(tmp_path):
    words = command("mcp", "--http", "--port=0", "--folder", tmp_path, "--json")
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        url = json.loads(server.stderr.readline())["mcp_url"]
        answer = httpx.post(url, json=PING, timeout=PATIENCE_SECONDS)
        server.send_signal(signal.SIGTERM)
        assert json.loads(server.stdout.read()) == {"status": "stopped", "signal": "SIGTERM"}
    assert (answer.status_code, server.returncode) == (200, 143)


def test_qlog_over_mcp_is_what_the_commands_print(stdio, cli, tmp_path):
    path = Path(shutil.copy(RECORDINGS / "qlog" / "aioquic-1.9.3-loss-server.qlog", tmp_path))
    stream = {"trace_index": 0, "stream_id": "0", "direction": "sent"}
    views = [
        {"facet": "traces"},
        *({"facet": facet, "trace_index": 0} for facet in ("streams", "loss-declarations", "incomplete-records")),
        *({"facet": facet, **stream} for facet in ("contributions", "ranges", "final-sizes")),
    ]
    flags = [[f"--{name.replace('_', '-')}={value}" for name, value in view.items()] for view in views]
    printed = [cli("view", path, "qlog", *each, "--json").json for each in flags]
    summary = cli("inspect", path, "qlog", "--detail=summary", "--json").json
    server = stdio()
    assert server.call(INSPECT, capture_path=path, format="qlog", detail="summary") == summary
    path.unlink()
    assert [server.call(VIEW, source=retained(summary), view={"kind": "qlog", **view}) for view in views] == printed
    assert printed[2]["normalized_result"]["items"][0]["record_ordinal"] == 104


def test_protobuf_over_mcp_is_what_the_commands_print(stdio, cli, tmp_path):
    path, schema, saved = RECORDINGS / "grpc" / "grpc.mitm", RECORDINGS / "grpc" / "shop.pb", tmp_path / "saved.json"
    flags = [
        "--protobuf-schema",
        schema,
        "--protobuf-message=shop.v1.Item",
        "--protobuf-body-pointer=/response/content",
    ]
    summary = cli("inspect", path, "--record=0", *flags, "--detail=summary", "--evidence_output", saved, "--json").json
    printed = {
        name: cli("view", saved, "protobuf", "--collection", name, "--json").json
        for name in ("bodies", "frames", "fields")
    }
    choices = {
        "schema": {"descriptor_set_path": schema, "message_type": "shop.v1.Item"},
        "body_pointers": ["/response/content"],
    }
    server = stdio()
    assert server.call(INSPECT, capture_path=path, record_ordinals=[0], protobuf=choices, detail="summary") == summary
    for name, page in printed.items():
        assert server.call(VIEW, source=retained(summary), view={"kind": "protobuf", "collection": name}) == page
    assert printed["fields"]["normalized_result"]["items"][0]["schema_name"]


@pytest.mark.parametrize("detail", ["summary", "complete"])
def test_what_was_read_before_a_schema_failed_is_retained(stdio, detail):
    schema = {"descriptor_set_path": RECORDINGS / "grpc" / "shop-missing-import.pb", "message_type": "shop.v1.Item"}
    asked = {"capture_path": RECORDINGS / "grpc" / "grpc.mitm", "record_ordinals": [0], "protobuf": {"schema": schema}}
    server = stdio()
    details = server.call(INSPECT, **asked, detail=detail)["details"]
    assert ("partial_evidence" in details) == (detail == "complete")
    source = {"kind": "retained-evidence", "evidence_id": details["parent_evidence_id"]}
    result = server.call(VIEW, source=source, view={"kind": "capture"})["normalized_result"]
    assert (result["retained_records"], result["protobuf_coverage"]["status"]) == (1, "partial")
