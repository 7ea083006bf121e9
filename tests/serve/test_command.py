"""`soundstage serve` and `soundstage demo`, as a person runs them."""

import json
import re
import signal
import socket
import subprocess

import pytest
from support.cli import command, run_cli, serving
from support.har import call, label_calls, write_har
from support.served import LABELS, NEW, RECORDED, call_tool, client, names, rpc


def test_the_start_up_message_has_a_line_for_an_mcp_client(server, http):
    pasted = json.loads(re.search(r"\{.*\}", server.output())[0])
    assert pasted == {"mcpServers": {"shop-example": {"type": "http", "url": f"{server.url}/mcp"}}}


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGTERM, 143), (signal.SIGINT, 130)])
def test_a_signal_stops_it_cleanly_even_with_a_stalled_client(shop_har, sent, status):
    words = command("serve", shop_har, "--port", 0, "--json")
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = json.loads(process.stderr.readline())["url"]
            with socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2]))) as stalled, client(url) as http:
                stalled.sendall(b"POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{")
                assert names(http) == RECORDED
                process.send_signal(sent)
                stdout, stderr = process.communicate(timeout=120)
        finally:
            process.kill()
    assert (process.returncode, stderr) == (status, "")
    assert json.loads(stdout) == {"status": "stopped", "signal": sent.name}


def test_a_port_in_use(server, shop_har):
    error = run_cli("serve", shop_har, "--port", server.port, "--json", status=1).json
    assert error["message"] == f"Port {server.port} on 127.0.0.1 is in use."
    assert "--port" in error["remediation"]["action"]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--port", "70000"], "no port 70000"),
        (["--control-token", ""], "control token is empty"),
        (["--overrides", "absent.py"], "absent.py"),
        (["--overrides", "broken.py"], "broken.py, line 2"),
        (["--origin", "https://other.example"], "other.example"),
    ],
)
def test_a_bad_flag_gets_one_message(shop_har, tmp_path, flags, said):
    (tmp_path / "broken.py").write_text("import sys\nsys.nothing\n")
    assert said in run_cli("serve", shop_har, "--port", 0, *flags, status=1, cwd=tmp_path).stderr


def test_replay_only_has_no_state_and_marks_another_calls_answer(shop_har):
    with serving(shop_har, "--replay-only") as server, client(server.url) as http:
        assert http.post(LABELS, json=NEW).headers["x-soundstage-source"] == "recording"
        assert "a11y" not in names(http)
        assert call_tool(http, "get_labels_by_id", label_id=999)["exact"] is False


def test_later_recordings_other_origins_and_a_name(tmp_path):
    first = write_har(tmp_path / "a.har", [*label_calls(), call("GET", "https://auth.example/api/me", {"id": 5})])
    later = write_har(tmp_path / "b.har", [call("GET", "/api/colors", ["red"])])
    origins = ["--origin", "https://shop.example", "--origin", "https://auth.example"]
    with serving(first, "--also", later, *origins, "--name", "mine") as server, client(server.url) as http:
        assert (http.get("/api/me").json(), http.get("/api/colors").json()) == ({"id": 5}, ["red"])
        assert rpc(http, "/mcp", "initialize")["result"]["serverInfo"]["name"] == "mine"


def test_the_demo_writes_reads_back_resets_and_leaves_nothing(tmp_path):
    said = run_cli("demo", cwd=tmp_path).stdout
    before, after, again = re.findall(r"200 \d+ items: (.*)", said)
    assert "Lovage" in after
    assert "Lovage" not in before
    assert again == before
    assert "A hard task, verified on the real application" in said
    assert "scores 1; one call short, it scores 0." in said
    assert "Fidelity: agrees with the live application" in said
    assert not list(tmp_path.iterdir())
