import base64
import contextlib
import json
import resource
import signal
import socket

import httpx
import pytest
from support.cli import command, free_port, listening, run_cli
from support.live_app import BINARY, LARGE, TOKEN, live_app

from soundstage._cli.main import main

SIGNED_IN = {"Authorization": f"Bearer {TOKEN}"}


@contextlib.contextmanager
def proxy(url, output, *words, **options):
    port = free_port()
    with (
        listening(command("record", url, "-o", output, "--port", port, *words), port, **options) as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=120) as client,
    ):
        yield server, client


def entries(path):
    return json.loads(path.read_text())["log"]["entries"]


def stop(server, number=signal.SIGINT):
    server.process.send_signal(number)
    return server.process.wait(120)


def test_calls_pass_through_and_are_recorded_whole(app, tmp_path):
    output = tmp_path / "notes.har"
    with proxy(app.url, output) as (server, client):
        assert client.post("/api/notes", json={"title": "né"}, headers=SIGNED_IN).json() == {"id": 3, "title": "né"}
        assert client.get("/api/notes/3?a[b]=%ff&c", headers=SIGNED_IN).status_code == 200
        assert client.delete("/api/notes/3", headers=SIGNED_IN).status_code == 204
        assert client.get("/api/notes/3", headers=SIGNED_IN).status_code == 404
        assert client.get("/large").json() == LARGE
        assert client.put("/echo", content=BINARY).content == BINARY
        assert client.head("/binary").headers["content-length"] == str(len(BINARY))
        assert stop(server) == 0
        assert "calls: 7   kinds of read: 3   kinds of write: 3   errors: 404" in server.output()

    created, read, _, _, large, binary, _ = entries(output)
    assert json.loads(created["request"]["postData"]["text"]) == {"title": "né"}
    assert read["request"]["url"] == f"{app.url}/api/notes/3?a[b]=%ff&c" == app.url + app.seen[1][1]
    assert json.loads(large["response"]["content"]["text"]) == LARGE
    assert base64.b64decode(binary["request"]["postData"]["text"]) == BINARY
    assert base64.b64decode(binary["response"]["content"]["text"]) == BINARY
    assert [path.name for path in tmp_path.iterdir()] == ["notes.har"]
    assert output.stat().st_mode & 0o077 == 0


def test_the_client_stays_on_the_proxy_and_the_recording_never_mentions_it(app, tmp_path):
    output = tmp_path / "notes.har"
    with proxy(app.url, output) as (server, client):
        page = client.get("/links")
        assert page.json() == {"next": f"{server.url}/links?page=2", "other": f"{app.url}0/x"}
        assert page.links["next"]["url"] == f"{server.url}/links?page=2"
        assert page.headers["set-cookie"] == "a=1"
        assert client.get("/moved", follow_redirects=True).url == f"{server.url}/binary"
        sent = {"parent": f"{server.url}/api/notes/1"}
        assert client.post("/echo", json=sent, headers={"Origin": server.url}).json() == sent
    assert app.seen[-1][2]["Origin"] == app.url
    assert len(entries(output)) == 4
    assert server.url not in output.read_text()


def test_rare_but_lawful_http_passes_through(app, tmp_path):
    output = tmp_path / "notes.har"
    offer = {
        "Connection": "Upgrade, HTTP2-Settings, X-Hop",
        "Upgrade": "h2c",
        "HTTP2-Settings": "AAMAAABk",
        "X-Hop": "1",
    }
    with proxy(app.url, output) as (_, client):
        assert client.post("/echo", json=[1], headers=offer).json() == [1]
        assert not {"upgrade", "x-hop"} & {name.lower() for name in app.seen[-1][2]}
        assert client.request("FROB", "/echo", json=[2]).json() == [2]
        assert client.get("/status/999").status_code == 999
        assert client.get("/members").json() == [1, 2]
        for path in ("/members", "/links"):
            length = str(len(client.get(path).content))
            assert client.head(path).headers.get("content-length", length) == length
        with client.stream("GET", "/idle") as idle:
            assert idle.status_code == 200
    assert entries(output)[3]["response"]["content"]["text"] == "[1,2]"


def test_a_prefixed_cookie_comes_back_once_under_its_own_name(app, tmp_path):
    with proxy(app.url, tmp_path / "notes.har") as (_, client):
        headers = client.get("/prefixed").headers
        assert "x-hop" not in headers
        given = headers.get_list("set-cookie")
        assert given[0] == "__Host-sid=1; Path=/; Secure"
        client.get("/binary")
        # A browser takes loopback for secure, and sends both.
        client.get("/binary", headers={"Cookie": "; ".join(each.partition(";")[0] for each in given)})
    assert [sent["Cookie"] for _, _, sent, _ in app.seen[1:]] == ["__Host-sid=1"] * 2


def test_a_coding_that_the_proxy_cannot_undo_keeps_its_header(app, tmp_path):
    class Handler(app.RequestHandlerClass):
        def do_GET(self):
            self.answer(200, BINARY, Content_Encoding="compress")

    app.RequestHandlerClass = Handler
    with proxy(app.url, tmp_path / "notes.har") as (_, client):
        answer = client.get("/packed")
    assert (answer.headers["content-encoding"], answer.content) == ("compress", BINARY)


def test_trouble_is_explained_and_the_recording_goes_on(tmp_path):
    output = tmp_path / "notes.har"
    with contextlib.ExitStack() as running:
        app = running.enter_context(live_app())
        with proxy(app.url, output, env={"SOUNDSTAGE_MAX_RECORD_BYTES": "100000"}) as (server, client):
            for path in ["/api/notes"] * 3 + ["/status/503"] * 3:
                client.get(path)
            with client.stream("GET", "/events") as events:
                assert next(events.iter_lines()) == "data: hello"
            assert client.get("/large").json() == LARGE
            assert client.post("/echo", content=b"x" * 60_000).status_code == 413
            assert client.get("/", headers={"Host": "elsewhere.example"}).status_code == 400
            assert client.get("/", headers={"Upgrade": "websocket"}).status_code == 400
            assert client.get("/cut").status_code == 502
            running.close()
            assert client.get("/binary").json()["code"] == "target_unavailable"
            assert stop(server, signal.SIGTERM) == 0
            said = server.output()
    for advice in ("has expired", "is failing", "SOUNDSTAGE_MAX_RECORD_BYTES", "base URL", "WebSockets", "is running"):
        assert advice in said
    assert "Traceback" not in said
    *_, events, large, cut = recorded = entries(output)
    assert len(recorded) == 9
    assert not any("text" in entry["response"]["content"] for entry in (events, large, cut))


def test_a_killed_recording_is_recovered(app, tmp_path, capsys):
    output = tmp_path / "notes.har"
    output.write_text("older")
    with proxy(app.url, output, "--force") as (server, client):
        client.get("/binary")
        client.get("/links")
        assert main(["record", "--recover", "-o", str(output), "--force"]) == 1
        assert "still running" in capsys.readouterr().err
        stop(server, signal.SIGKILL)
    assert output.read_text() == "older"
    with open(f"{output}.journal", "ab") as journal:
        journal.write(b'{"startedDateTime":"2026-')

    assert main(["record", app.url, "--proxy", "-o", str(output), "--force"]) == 1
    assert "--recover" in capsys.readouterr().err
    assert main(["record", "--recover", "-o", str(output)]) == 1
    assert "--force" in capsys.readouterr().err
    assert main(["record", "--recover", "-o", str(output), "--force", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["calls"] == len(entries(output)) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["notes.har"]


def test_a_full_disk_ends_the_recording_and_loses_no_earlier_call(app, tmp_path):
    output = tmp_path / "notes.har"
    small_disk = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))}
    with proxy(app.url, output, **small_disk) as (server, client):
        client.get("/links")
        client.get("/large")
        assert server.process.wait(120) == 1
        assert "Cannot write" in server.output()
    assert [entry["request"]["url"] for entry in entries(output)] == [f"{app.url}/links"]


def test_an_empty_recording_leaves_an_older_file_alone(app, tmp_path):
    output = tmp_path / "notes.har"
    output.write_text("older")
    with proxy(app.url, output, "--force") as (server, _):
        assert stop(server) == 0
        assert "No call was recorded" in server.output()
    assert output.read_text() == "older"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["ftp://localhost/"], "not an HTTP"),
        (["http://ada:FAKE@localhost/"], "password"),
        ([], "no URL"),
        (["{closed}", "--proxy"], "Cannot reach"),
        (["{closed}"], "Cannot reach"),
        (["{app}", "--port", "70000"], "no port"),
        (["{app}", "--port", "{taken}"], "Cannot listen"),
        (["{app}", "--proxy", "--headless"], "do not apply"),
        (["{app}", "--proxy", "-o", "{folder}/none/a.har"], "Cannot write"),
        (["{app}", "--proxy", "-o", "{folder}"], "is a folder"),
        (["--recover"], "nothing to recover"),
    ],
)
def test_bad_input(app, tmp_path, capsys, words, cause):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        names = {"app": app.url, "taken": app.server_port, "folder": tmp_path}
        words = [word.format(closed=f"127.0.0.1:{closed.getsockname()[1]}", **names) for word in words]
        assert main(["record", "-o", str(tmp_path / "a.har"), *words, "--json"]) == 1
    error = json.loads(capsys.readouterr().out)
    assert cause in error["message"]
    assert "FAKE" not in str(error)
    assert not list(tmp_path.iterdir())


def test_without_playwright_the_remedy_is_named(app, tmp_path):
    (tmp_path / "playwright.py").write_text("raise ImportError")
    ran = run_cli("record", app.url, "-o", tmp_path / "a.har", status=1, env={"PYTHONPATH": str(tmp_path)})
    assert "pip install '.[browser]'" in ran.stderr
