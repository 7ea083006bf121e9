import base64
import json
import os
import signal
import subprocess
import sys

import pytest
from support.cli import PATIENCE_SECONDS, command, run_cli
from support.live_app import BINARY, LARGE, PASSWORD, SESSION, TOKEN

from soundstage._cli.main import main

pytestmark = pytest.mark.slow

# The page plays the user. It leaves without reading the sign-in's answer, which loses the body for most recorders.
SIGN_IN = f"""<script>
fetch('/api/login', {{method: 'POST', body: JSON.stringify({{password: {json.dumps(PASSWORD)}}})}})
  .then(() => location.replace('/home'))
</script>"""
HOME = """<script type=module>
await new Promise(heard => new EventSource('/events').onmessage = heard)
await fetch('/echo', {method: 'PUT', body: new Blob([new Uint8Array([0, 255, 1, 254])])})
for (const path of ['/api/notes', '/large', '/moved', '/cached', '/cached']) await (await fetch(path)).blob()
await fetch('/cut').then(answer => answer.blob()).catch(() => {})
for (const path of ['/cut-chunks', '/cut-chunks/at-once', '/chunks', '/see-other'])
  await fetch(path).then(got => got.blob()).catch(() => {})
await new Promise(heard => new Worker('/worker.js', {type: 'module'}).onmessage = heard)
window.open('/tab')
</script>"""


def start(app, output):
    words = command("record", app.url, "-o", output, "--headless", "--json")
    return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True)


def calls_by_path(app, output):
    found = {}
    for entry in json.loads(output.read_text())["log"]["entries"]:
        found.setdefault(entry["request"]["url"].removeprefix(app.url), []).append(entry)
    return found


def test_every_body_is_kept_until_ctrl_c(app, chromium, tmp_path):
    app.pages |= {"/": SIGN_IN, "/home": HOME, "/tab": "<script>fetch('/done')</script>"}
    output = tmp_path / "notes.har"
    with start(app, output) as process:
        finished = app.done.wait(PATIENCE_SECONDS)
        # A terminal signals the whole group, Playwright's driver included.
        os.killpg(process.pid, signal.SIGINT)
        stdout, stderr = process.communicate(timeout=PATIENCE_SECONDS)
    assert finished and process.returncode == 0 and "Traceback" not in stderr, stderr
    assert json.loads(stdout)["writes"] == 2

    calls = calls_by_path(app, output)

    def answer(path, index=0):
        return calls[path][index]["response"]["content"]["text"]

    assert json.loads(answer("/api/login"))["token"] == TOKEN
    assert json.loads(calls["/api/login"][0]["request"]["postData"]["text"]) == {"password": PASSWORD}
    assert SESSION in str(calls["/api/login"][0]["response"]["headers"])
    assert SESSION in str(calls["/api/notes"][0]["request"]["headers"])
    assert base64.b64decode(calls["/echo"][0]["request"]["postData"]["text"]) == b"\x00\xff\x01\xfe"
    assert json.loads(answer("/large")) == LARGE
    assert calls["/moved"][0]["response"]["status"] == 302
    assert {"name": "Set-Cookie", "value": "moved=1"} in calls["/moved"][0]["response"]["headers"]
    assert base64.b64decode(answer("/binary")) == BINARY
    assert answer("/cached", 0) != answer("/cached", 1)
    assert "fetch('/done')" in answer("/tab")
    assert "text" not in calls["/cut"][0]["response"]["content"]
    assert answer("/cached?worker", 0) != answer("/cached?worker", 1)
    assert "text" not in calls["/see-other"][0]["response"]["content"]
    assert answer("/chunks") == "one"
    assert "text" not in calls["/cut-chunks"][0]["response"]["content"]
    assert "text" not in calls["/cut-chunks/at-once"][0]["response"]["content"]
    assert answer("/done") == "{}"


def test_a_browser_that_goes_away_ends_the_recording(app, chromium, tmp_path):
    app.pages["/"] = "<script>fetch('/links').then(() => fetch('/done'))</script>"
    launcher = tmp_path / "browser"
    launcher.write_text(f'#!/bin/sh\necho $$ > "$0.pid"\nexec {chromium} "$@"\n')
    launcher.chmod(0o755)
    output = tmp_path / "notes.har"
    words = command("record", app.url, "-o", output, "--headless", "--browser", launcher)
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        app.done.wait(PATIENCE_SECONDS)
        os.kill(int((tmp_path / "browser.pid").read_text()), signal.SIGTERM)
        said, _ = process.communicate(timeout=PATIENCE_SECONDS)
    assert process.returncode == 0 and "Traceback" not in said, said
    assert {"/", "/links"} <= calls_by_path(app, output).keys()


@pytest.mark.parametrize(
    ("words", "remedy"),
    [(["--browser", "/no/such/browser"], "playwright install chromium"), ([], "no display")],
)
def test_no_usable_browser(app, chromium, tmp_path, words, remedy):
    no_display = {"DISPLAY": "", "WAYLAND_DISPLAY": ""}
    ran = run_cli("record", app.url, "-o", tmp_path / "a.har", *words, status=1, env=no_display)
    assert remedy in ran.stderr
    assert not list(tmp_path.iterdir())


def test_without_playwright_the_remedy_is_a_command(app, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "playwright.async_api", None)
    assert main(["record", app.url, "-o", str(tmp_path / "a.har")]) == 1
    assert "pip install '.[browser]'" in capsys.readouterr().err
