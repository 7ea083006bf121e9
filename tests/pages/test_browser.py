"""The recorded front end in a real Chromium."""

import http.server
import re
import shutil
import subprocess
import sys
import threading

import pytest
from support.cli import PATIENCE_SECONDS, serving
from support.front_end import asset, page
from support.har import label_calls
from support.paths import ROOT
from support.served import client

import soundstage

pytestmark = pytest.mark.slow
sync_api = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@pytest.fixture(autouse=True)
def needs_chromium():
    if CHROMIUM is None:
        pytest.skip("needs a system Chromium")


@pytest.fixture
def launch():
    with sync_api.sync_playwright() as driver:
        yield lambda *flags: driver.chromium.launch(executable_path=CHROMIUM, args=flags)


def shown(tab, count):
    sync_api.expect(tab.locator("li")).to_have_count(count, timeout=60_000)
    return tab.locator("li").all_inner_texts()


def test_two_browsers_work_in_their_own_episodes(serve, bundle, launch):
    http, browser, faults = serve(bundle), launch(), []
    mine, yours = (http.post("/_soundstage/episodes").json() for _ in range(2))
    tab, other = browser.new_page(), browser.new_page()
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("requestfailed", lambda request: request.url.endswith("/events") or faults.append(request.url))
    tab.goto(mine["start_url"])
    tab.get_by_label("Name").fill("a11y")
    tab.get_by_role("button").click()
    assert shown(tab, 3) == ["bug", "docs", "a11y"]
    assert tab.evaluate("getComputedStyle(document.querySelector('li')).color") == "rgb(1, 2, 3)"
    tab.wait_for_function("socket.readyState === 1 && events.readyState === 1 && document.images[0].naturalWidth")
    assert tab.evaluate("document.compatMode") == "CSS1Compat"
    reset = tab.evaluate("fetch('/_soundstage/reset', {method: 'POST'}).then(answer => answer.json())")
    assert reset["code"] == "access_denied"
    tab.goto(mine["start_url"] + "labels/3")
    assert shown(tab, 1) == ["a11y"]
    other.goto(yours["url"])
    assert shown(other, 2) == ["bug", "docs"]
    assert not faults
    assert "refused" not in {step["source"] for step in http.get(mine["url"] + "/_soundstage/trajectory").json()}


def creation_in(bundle):
    tasks = soundstage.load(bundle).tasks(count=6)
    return next(each for each in tasks if [step.tool for step in each.solution] == ["post_labels"])


def test_a_task_that_is_clicked_through_scores_1(serve, bundle, launch):
    http, task, tab = serve(bundle), creation_in(bundle), launch().new_page()
    episode = http.post("/_soundstage/episodes", json={"task": task.id}).json()
    tab.goto(episode["start_url"])
    for field, value in task.solution[0].arguments.items():
        tab.get_by_label(field).fill(value)
    tab.get_by_role("button").click()
    shown(tab, 3)
    score = http.post(episode["url"] + "/_soundstage/score").json()
    assert (score["reward"], score["refusals"]) == (1, 0)


@pytest.fixture
def elsewhere():
    """Another server of the test's own, and the connections that reached it."""
    reached = []

    class Server(http.server.ThreadingHTTPServer):
        def verify_request(self, request, _):
            request.settimeout(2)
            try:
                reached.append(request.recv(100))
            except TimeoutError:
                reached.append(b"")
            return False

    with Server(("127.0.0.1", 0), None) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", reached
        server.shutdown()


WAYS_OUT = [
    "fetch(url, {mode: 'no-cors'}).catch(() => 0)",
    "new Image().src = url",
    "navigator.sendBeacon(url)",
    "new WebSocket(url.replace('http', 'ws'))",
    "new Worker('/worker.js').postMessage(url)",
    "document.body.appendChild(document.createElement('iframe')).src = url",
    "Object.assign(document.body.appendChild(document.createElement('form')), {action: url}).submit()",
    "Object.assign(document.body.appendChild(document.createElement('a')), {href: url, target: '_blank'}).click()",
    "window.open(url)",
    "location.href = url",
]


@pytest.mark.parametrize("flags", [(), ("--disable-features=ConnectionAllowlists",)], ids=["recent", "older"])
def test_a_page_reaches_no_other_host(serve, launch, elsewhere, flags):
    url, reached = elsewhere
    calls = [page("/", f'<link rel="preconnect" href="{url}"><body><script></script></body>')]
    http = serve([*calls, asset("/worker.js", "onmessage = event => fetch(event.data)"), *label_calls()])
    tab = launch(*flags).new_page()
    for way in WAYS_OUT:
        tab.goto(str(http.base_url))
        tab.evaluate(f"url => {{ {way} }}", url)
        tab.wait_for_timeout(150)
        assert not any(reached), way


def test_the_example_scores_a_task(bundle):
    task = creation_in(bundle)
    with serving(bundle) as server, client(server.url) as http:
        http.get("/")
        token = re.search(r"Bearer (\w+)", server.output())[1]
        words = [sys.executable, ROOT / "examples/playwright_task.py", server.url, task.id]
        settings = {"SOUNDSTAGE_CONTROL_TOKEN": token, "CHROMIUM": CHROMIUM}
        done = subprocess.run(words, env=settings, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert task.prompt in done.stdout and "reward 0" in done.stdout, done.stderr
    assert "bug" in done.stdout
