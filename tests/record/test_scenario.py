import base64
import json
import signal
import subprocess
import time
from urllib.parse import quote

import httpx
import jsonschema
import pytest
from support.cli import PATIENCE_SECONDS, command
from support.live_app import CSRF, PASSWORD, SESSION, TOKEN
from support.paths import ROOT

from soundstage._captures.exchanges import exchanges_of
from soundstage._cli.main import main
from soundstage._evidence.envelope import authenticate
from soundstage._live.scenario.schema import input_schema

EVERYTHING = {"network": {"request_body": True, "response_body": True, "header_values": True}}
SECRET = {"source": "secret", "secret_id": "password"}
PAGE = """
<input id=password type=password><input data-testid=title><input type=checkbox id=a><input type=checkbox id=b checked>
<select><option value=low>Low<option value=high>High</select><button>Sign in</button><p hidden>Welcome</p>
<script>
const $ = selector => document.querySelector(selector)
const post = (path, body) => fetch(path, {method: 'POST', body: JSON.stringify(body)}).then(answer => answer.json())
$('button').onclick = async () => {
  const signedIn = await post('/api/login', {password: password.value})
  await fetch('/echo/leak?p=' + encodeURIComponent(password.value), {method: 'POST', body: btoa('x:' + password.value)})
  localStorage.auth = JSON.stringify(signedIn)
  console.log('signed in with', password.value)
  $('p').hidden = false
}
$('[data-testid]').onkeydown = event => event.key == 'Enter' && confirm('Sure?') && post('/api/notes', {
  title: event.target.value, a: a.checked, b: b.checked, rank: $('select').value, zone: Intl.DateTimeFormat().resolvedOptions().timeZone,
  seeded: [localStorage.theme, sessionStorage.tab, document.cookie]})
</script>"""  # noqa: E501


def literal(value):
    return {"source": "literal", "value": value}


def css(selector):
    return {"kind": "css", "selector": selector}


def request(method, path, **more):
    return {"action": "request", "method": method, "path": path, **more}


def scenario(url, *actions, **more):
    return {
        "browser": {"mode": "launch"},
        "start_url": {"url": url},
        "secrets": [{"secret_id": "password", "environment_variable": "NOTES_PASSWORD"}],
        "actions": [{"step_id": f"s{index}", **action} for index, action in enumerate(actions)],
        "capture": EVERYTHING,
        **more,
    }


@pytest.fixture(autouse=True)
def password(monkeypatch):
    monkeypatch.setenv("NOTES_PASSWORD", PASSWORD)


@pytest.fixture
def run(tmp_path, capsys):
    def run(document, name="capture-browser-scenario", status=0):
        path = tmp_path / "scenario.json"
        path.write_text(json.dumps(document), encoding="utf-8-sig")
        assert main([name, str(path), "--json"]) == status, capsys.readouterr().err
        printed = capsys.readouterr()
        return json.loads(printed.out), printed.err

    return run


def every_action(url):
    title, saves_id = {"kind": "test_id", "value": "title"}, [{"name": "note", "json_pointer": "/id"}]
    sign_in = {
        "method": "POST",
        "path": "/api/{*}",
        "save": [{"name": "token", "json_pointer": "/token", "secret": True}],
    }
    headers = [
        {"name": "authorization", "prefix": "Bearer ", "value": {"source": "saved", "name": "token"}},
        {"name": "x-csrf", "value": {"source": "local_storage", "key": "auth", "json_pointer": "/csrf"}},
        {"name": "x-sid", "value": {"source": "cookie", "name": "sid"}},
        {"name": "x-basic", "value": {"source": "basic_credentials", "parts": [literal("ada"), SECRET]}},
    ]
    return scenario(
        url,
        {"action": "fill", "locator": css("#password"), "value": SECRET},
        {"action": "click", "locator": {"kind": "role", "role": "button", "name": "Sign in"}, "save_response": sign_in},
        {"action": "wait_for", "locator": css("p"), "state": "visible"},
        {"action": "fill", "locator": title, "value": literal("Milk")},
        {"action": "check", "locator": css("#a")},
        {"action": "uncheck", "locator": css("#b")},
        {"action": "select_option", "locator": css("select"), "value": literal("high")},
        {
            "action": "press",
            "locator": title,
            "key": "Enter",
            "save_response": {"method": "POST", "path": "/api/notes", "save": saves_id},
        },
        request(
            "PATCH",
            "/api/notes/{saved:note}",
            query=[{"name": "why", "value": literal("a b")}],
            headers=headers,
            json={"parent": "{saved:note}", "title": "No. {saved:note}"},
            expected_status=[200],
        ),
        {"action": "wait_for_timeout", "duration_ms": 1},
        {"action": "goto", "destination": {"url": url + "/api/notes/{saved:note}"}, "wait_until": "load"},
        environment={"timezone": "Asia/Tokyo"},
        storage={
            "cookies": [{"name": "lang", "value": literal("de"), "destination": {"url": url}}],
            "local_storage": [{"origin": url, "entries": [{"name": "theme", "value": literal("dark")}]}],
            "session_storage": [{"origin": url, "entries": [{"name": "tab", "value": literal("2")}]}],
        },
        capture=EVERYTHING
        | {
            "after_each_step": ["dom", "url"],
            "at_end": ["screenshot", "dom", "accessibility", "url", "history", "storage"],
            "events": ["console", "page-errors", "network", "websockets", "frames", "workers", "popups", "downloads"],
        },
    )


@pytest.mark.slow
def test_every_action_runs_and_no_secret_reaches_the_evidence(app, chromium, run):
    app.pages["/"] = PAGE
    evidence, _ = run(every_action(app.url))
    steps = authenticate(evidence)["normalized_result"]["steps"]
    assert [step["status"] for step in steps] == ["completed"] * 12
    assert steps[0]["step_id"] == "scenario_start"
    assert {artifact["state"] for artifact in steps[-1]["artifacts"].values()} == {"captured"}
    assert app.notes[3] == {
        "id": 3,
        "title": "No. 3",
        "parent": 3,
        "a": True,
        "b": False,
        "rank": "high",
        "zone": "Asia/Tokyo",
        "seeded": ["dark", "2", "lang=de"],
    }
    _, target, sent, _ = next(seen for seen in app.seen if seen[0] == "PATCH")
    assert target == "/api/notes/3?why=a+b"
    assert [sent["authorization"], sent["x-csrf"], sent["x-sid"]] == [f"Bearer {TOKEN}", CSRF, SESSION]
    assert base64.b64decode(sent["x-basic"]).decode() == f"ada:{PASSWORD}"

    events = evidence["normalized_result"]["events"]["items"]
    bodies = [base64.b64decode(event["body"].get("content", "")).decode() for event in events if "body" in event]
    everything = json.dumps(evidence) + "".join(bodies)
    for secret in ("FAKE", quote(PASSWORD), base64.b64encode(f"x:{PASSWORD}".encode()).decode(), sent["x-basic"]):
        assert secret not in everything
    assert "signed in with [REDACTED:password]" in [event.get("text") for event in events]

    calls = {(each.method, each.path): each for each in exchanges_of(evidence)}
    assert ("POST", "/echo/leak") not in calls
    assert json.loads(calls["POST", "/api/login"].response.body) == {
        "token": "[REDACTED:saved:token]",
        "user": {"id": 7},
        "csrf": "[REDACTED:page:s8.x-csrf]",
    }
    assert json.loads(calls["GET", "/api/notes/3"].response.body) == app.notes[3]
    assert calls["PATCH", "/api/notes/3"].request.header("authorization") is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("step", "advice"),
    [
        (request("GET", "/api/notes", expected_status=[200]), "has expired"),
        (request("GET", "/moved"), "redirect"),
        ({"action": "click", "locator": css("#none"), "timeout_ms": 100}, "locator"),
        (request("GET", "/links", save=[{"name": "x", "json_pointer": "/none"}]), "json_pointer"),
    ],
)
def test_a_failing_step_cancels_the_rest_and_keeps_the_recording(app, chromium, run, step, advice):
    evidence, said = run(scenario(f"{app.url}/links", step, request("GET", "/done")), status=1)
    assert [step["status"] for step in evidence["normalized_result"]["steps"]] == ["completed", "failed", "cancelled"]
    assert "Step s0" in said and advice in said
    assert exchanges_of(evidence)[0].status == 200
    assert not app.done.is_set()


@pytest.mark.slow
def test_ctrl_c_keeps_the_recording_and_limits_are_reported(app, chromium, tmp_path):
    wait = {"action": "wait_for_timeout", "duration_ms": 600_000}
    document = scenario(f"{app.url}/links", request("GET", "/large"), request("GET", "/done"), wait)
    words = command("capture-browser-scenario", json.dumps(document))
    with subprocess.Popen(words, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        app.done.wait(PATIENCE_SECONDS)
        process.send_signal(signal.SIGINT)
        _, said = process.communicate(timeout=PATIENCE_SECONDS)
    assert process.returncode == 130, said
    assert "max_network_body_bytes" in said
    evidence = json.loads((tmp_path / "scenario.evidence.json").read_text())
    assert next(each for each in exchanges_of(evidence) if each.path == "/large").response.body is None


@pytest.mark.slow
def test_a_running_browser_is_used_and_left_running(app, chromium, run, tmp_path):
    flags = ["--headless", "--no-sandbox", "--remote-debugging-port=0", f"--user-data-dir={tmp_path}/profile"]
    quiet = ["--disable-background-networking", "--disable-component-update", "--no-first-run"]
    with subprocess.Popen([chromium, *flags, *quiet, "about:blank"], stderr=subprocess.DEVNULL) as browser:
        try:
            announced = tmp_path / "profile" / "DevToolsActivePort"
            while not (announced.exists() and announced.read_text()):
                assert browser.poll() is None
                time.sleep(0.1)
            endpoint = f"http://127.0.0.1:{announced.read_text().split()[0]}"
            tab = httpx.put(f"{endpoint}/json/new", trust_env=False, timeout=120).json()["id"]
            connect = {"mode": "connect", "cdp_endpoint": endpoint, "target_id": tab}
            evidence, _ = run(scenario(f"{app.url}/links", request("GET", "/cached"), browser=connect))
            assert "/cached" in [each.path for each in exchanges_of(evidence)]
            assert tab in httpx.get(f"{endpoint}/json/list", trust_env=False, timeout=120).text
        finally:
            browser.terminate()


def test_validation_counts_and_needs_no_browser_or_secret(run, monkeypatch):
    monkeypatch.delenv("NOTES_PASSWORD")
    document = every_action("https://notes.example")
    assert run(document, "validate-browser-scenario")[0] == {"valid": True, "actions": 11, "secrets": 1}
    jsonschema.validate(document, json.loads(json.dumps(input_schema())))


def test_an_unset_secret_fails_before_anything_starts(app, run, monkeypatch):
    monkeypatch.delenv("NOTES_PASSWORD")
    error, _ = run(scenario(app.url, request("GET", "/")), status=1)
    assert "NOTES_PASSWORD" in error["message"]
    assert app.seen == []


def header(name, value):
    return request("GET", "/", headers=[{"name": name, "value": value}])


@pytest.mark.parametrize(
    ("actions", "more", "path"),
    [
        ([], {}, ["actions"]),
        ([request("GET", "/")], {"extra": 1}, []),
        ([{"action": "hover"}], {}, ["actions", 0, "action"]),
        ([request("GET", "/", step_id="1st")], {}, ["actions", 0, "step_id"]),
        ([request("GET", "/"), request("GET", "/", step_id="s0")], {}, ["actions", 1, "step_id"]),
        ([{"action": "wait_for_timeout", "duration_ms": 1, "timeout_ms": 1}], {}, ["actions", 0]),
        ([{"action": "fill", "locator": css("a"), "value": SECRET}], {"secrets": []}, ["actions", 0, "value"]),
        ([request("POST", "/", json=["{secret:other}"])], {}, ["actions", 0, "json", 0]),
        ([request("GET", "//other.example/")], {}, ["actions", 0, "path"]),
        ([request("GET", "/\\other.example/")], {}, ["actions", 0, "path"]),
        ([request("GET", "/", json=None)], {}, ["actions", 0, "json"]),
        ([request("GET", "/{saved:id}", save=[{"name": "id", "json_pointer": "/id"}])], {}, ["actions", 0, "path"]),
        ([header("Cookie", literal("a"))], {}, ["actions", 0, "headers", 0, "name"]),
        (
            [header("a", {"source": "basic_credentials", "parts": [literal("ada"), literal("FAKE")]})],
            {},
            ["actions", 0, "headers", 0, "value", "parts"],
        ),
        ([request("GET", "/")], {"start_url": {"url": "https://ada:FAKE@notes.example"}}, ["start_url", "url"]),
        ([request("GET", "/")], {"capture": {"limits": {"max_evnts": 1}}}, ["capture", "limits"]),
        (
            [request("GET", "/")],
            {"browser": {"mode": "connect", "cdp_endpoint": "http://other.example:9222", "target_id": "a"}},
            ["browser", "cdp_endpoint"],
        ),
    ],
)
def test_an_invalid_scenario_is_refused_at_the_fault(run, actions, more, path):
    error, _ = run(scenario("https://notes.example", *actions, **more), "validate-browser-scenario", status=1)
    assert error["code"] == "invalid_request"
    assert [issue["path"] for issue in error["details"]["issues"]] == [path]
    assert "FAKE" not in str(error)


@pytest.mark.slow
def test_the_scenario_in_the_manual_runs(app, chromium, run, monkeypatch):
    monkeypatch.setenv("APP_PASSWORD", PASSWORD)
    app.pages["/"] = PAGE
    example = (ROOT / "docs" / "recording.md").read_text("utf-8").split("```json")[1].split("```")[0]
    evidence, _ = run(json.loads(example.replace("http://localhost:3000", app.url)))
    read_back = next(each for each in exchanges_of(evidence) if each.path == "/api/notes/3")
    assert json.loads(read_back.response.body) == {"id": 3, "title": "Milk"}
