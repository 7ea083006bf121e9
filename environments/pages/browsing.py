"""Driving Chromium: under the recorder, and through each task."""

import contextlib
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

from instances import listens, wait_for
from playwright.sync_api import Error, sync_playwright

SOUNDSTAGE = [sys.executable, "-m", "soundstage"]
CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium")
VIEWPORT = {"width": 1280, "height": 800}
# No name resolves but this machine's, so the real application's pages are offline too.
OFFLINE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE *.localhost"
_QUIET_SECONDS = 0.5


@dataclass
class Seen:
    # The status and the request line of each call that the page's scripts made.
    calls: list[tuple[int, str]] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    page_errors: list[str] = field(default_factory=list)
    failure: str = ""
    answer: object = None


class User:
    """Waits after each move until the page has stopped calling."""

    def __init__(self, page):
        self.page, self._open, self._last = page, set(), 0.0
        page.set_default_timeout(20_000)
        page.on("dialog", lambda dialog: dialog.accept())
        page.on("request", lambda request: self._note(request, is_open=request.resource_type != "eventsource"))
        for event in ("requestfinished", "requestfailed"):
            page.on(event, lambda request: self._note(request, is_open=False))

    def settle(self):
        began = self._last = time.monotonic()
        while (self._open or time.monotonic() - self._last < _QUIET_SECONDS) and time.monotonic() - began < 15:
            self.page.wait_for_timeout(100)
        self._open.clear()

    def visit(self, path):
        self.page.goto("/".join(self.page.url.split("/")[:3]) + path)
        self.settle()

    def click(self, locator):
        locator.click()
        self.settle()

    def press(self, name, role="button"):
        self.click(self.page.get_by_role(role, name=name, exact=True).filter(visible=True).last)

    def choose(self, text):
        self.click(self.page.get_by_text(text, exact=True).filter(visible=True).last)

    def fill(self, selector, text):
        self.page.locator(selector).filter(visible=True).last.fill(text)
        self.settle()

    def key(self, name):
        self.page.keyboard.press(name)
        self.settle()

    def _note(self, request, *, is_open):
        (self._open.add if is_open else self._open.discard)(request)
        self._last = time.monotonic()


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def record(scenario, url: str, folder: Path) -> None:
    """`soundstage record` opens the browser, and the scenario takes a person's place in it."""
    port, wrapper = free_port(), folder / "chromium"
    flags = [CHROMIUM, OFFLINE, f"--remote-debugging-port={port}"]
    wrapper.write_text(f'#!/bin/sh\nexec {shlex.join(flags)} "$@"\n')
    wrapper.chmod(0o755)
    command = [*SOUNDSTAGE, "record", url, "-o", folder / "app.har", "--force", "--headless", "--browser", wrapper]
    with running(command), sync_playwright() as playwright:
        wait_for(lambda: listens(port), 60)
        context = playwright.chromium.connect_over_cdp(f"http://127.0.0.1:{port}").contexts[0]
        page = context.pages[0] if context.pages else context.wait_for_event("page")
        page.wait_for_url("http://**")
        page.set_viewport_size(VIEWPORT)
        try:
            scenario(User(page))
        finally:
            page.screenshot(path=folder / "recorded.png")


@contextlib.contextmanager
def running(command):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.send_signal(signal.SIGINT)


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[OFFLINE])


def click_through(browser, url: str, now, moves, screenshot: Path) -> Seen:
    """In a new profile. `moves` are functions of a `User`, and the last one's result is the answer."""
    seen = Seen()

    def note(response):
        line = f"{response.request.method} /{response.url.split('/', 3)[-1]}"
        if response.request.resource_type in ("fetch", "xhr"):
            seen.calls.append((response.status, line))
        if response.headers.get("x-soundstage-source") == "refused":
            seen.refused.append(line)

    with browser.new_context(viewport=VIEWPORT) as context:
        page = context.new_page()
        page.on("response", note)
        page.on("pageerror", lambda error: seen.page_errors.append(error.message.partition("\n")[0]))
        if now:
            page.clock.set_system_time(now)
        user = User(page)
        try:
            page.goto(url)
            for move in moves:
                seen.answer = move(user)
        except Error as error:
            seen.failure = " ".join(error.message.split())[:300]
        page.screenshot(path=screenshot)
    return seen
