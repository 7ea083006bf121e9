"""Recording in a browser that the user drives."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from soundstage._captures.live_calls import LiveCall
from soundstage._live.chromium import browser_error, launched, playwright, reason
from soundstage._live.recorder import Recorder
from soundstage._live.tap import Tap
from soundstage._live.target import Target

if TYPE_CHECKING:
    from playwright.async_api import Browser, BrowserContext, Page

_GRACE_SECONDS = 3


async def record_in_browser(
    recorder: Recorder, *, target: Target, executable: str | None, headless: bool, insecure: bool
) -> None:
    """Record every tab until the last one is closed, or the recorder is told to stop."""
    await asyncio.to_thread(target.check_reachable)
    async with playwright() as driver, launched(driver, executable, headless=headless) as browser:
        # One tap on the whole browser also sees the first calls of new tabs and of workers.
        tap = Tap(await browser.new_browser_cdp_session(), lambda call: _keep(call, recorder, target))
        await tap.start()
        try:
            page = await _first_page(browser, tap, recorder, insecure)
            await _open(page, target, recorder)
            recorder.say(f"Recording {target.origin}. Use the application, then close the browser or press Ctrl-C.")
            await recorder.stopping.wait()
            if browser.is_connected() and page.context.pages:
                await tap.settle(_GRACE_SECONDS)
        finally:
            tap.stop()


async def _first_page(browser: Browser, tap: Tap, recorder: Recorder, insecure: bool) -> Page:
    # A service worker would answer from its own cache, out of our sight.
    context = await browser.new_context(no_viewport=True, service_workers="block", ignore_https_errors=insecure)
    browser.on("disconnected", lambda _: recorder.stopping.set())
    context.on("page", lambda page: page.on("close", lambda _: _stop_after_last(context, recorder)))
    page = await context.new_page()
    await tap.watch(page)
    context.on("page", tap.watch)
    # With no listener Playwright dismisses every "Are you sure?", before the user can answer.
    context.on("dialog", lambda _: None)
    return page


async def _open(page: Page, target: Target, recorder: Recorder) -> None:
    try:
        response = await page.goto(target.url, wait_until="commit")
    except browser_error() as error:
        if recorder.stopping.is_set():
            return
        raise target.unreachable(reason(error)) from error
    if response and response.status >= 500:
        recorder.warn(f"The application answered its first page with status {response.status}. Check its log.")


def _stop_after_last(context: BrowserContext, recorder: Recorder) -> None:
    if not context.pages:
        recorder.stopping.set()


def _keep(call: LiveCall, recorder: Recorder, target: Target) -> None:
    if call.failure in ("ConnectionRefused", "NameNotResolved") and call.url.startswith(f"{target.origin}/"):
        recorder.warn(str(target.unreachable("the connection failed")))
    # A read that got no answer says nothing. A write that got none may still have happened.
    elif call.status is not None or call.method not in ("GET", "HEAD", "OPTIONS"):
        recorder.add(call)
