"""Finding and starting a browser. Playwright is an optional extra, so it is imported only here, and only on use."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING

from soundstage._wording import install_extra
from soundstage.errors import SoundstageError

if TYPE_CHECKING:
    from playwright.async_api import Browser, Playwright

_COMMANDS = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge", "msedge"),
    "brave-browser",
)
_INSTALLED_AT = (
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
)
_INSTALL = "Run `playwright install chromium`, install Chromium or Chrome, or give the path of one."


@contextlib.asynccontextmanager
async def playwright() -> AsyncIterator[Playwright]:
    try:
        from playwright.async_api import async_playwright
    except ImportError:
        raise SoundstageError(
            "Recording in a browser needs Playwright, which is not installed.",
            f"{install_extra('browser')}, or record without a browser: `soundstage record URL --proxy`.",
            "capability_unavailable",
        ) from None
    async with async_playwright() as driver:
        yield driver


@contextlib.asynccontextmanager
async def launched(driver: Playwright, executable: str | None, *, headless: bool) -> AsyncIterator[Browser]:
    path = _find(driver, executable)
    if not headless and sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        raise SoundstageError(
            "There is no display to open a browser window on.",
            "Record with --proxy and your own browser or client, or run the browser headless.",
            "capability_unavailable",
        )
    try:
        # Signals are ours: the browser must outlive Ctrl-C until the last answers have been read.
        browser = await driver.chromium.launch(
            executable_path=path, headless=headless, handle_sigint=False, handle_sigterm=False, handle_sighup=False
        )
    except browser_error() as error:
        raise SoundstageError(f"{path} did not start: {reason(error)}.", _INSTALL, "provider_unavailable") from error
    try:
        yield browser
    finally:
        with contextlib.suppress(Exception):
            await browser.close()


def browser_error() -> type[Exception]:
    from playwright.async_api import Error

    return Error


def reason(error: BaseException) -> str:
    """Playwright's message without its method name, its call log or a URL, which may hold a credential."""
    first_line = (str(error) or type(error).__name__).splitlines()[0]
    return re.sub(r"^\w+\.\w+: (Error: )?| at https?://\S+", "", first_line).rstrip(". ")


def _find(driver: Playwright, chosen: str | None) -> str:
    if chosen:
        if path := shutil.which(os.path.expanduser(chosen)):
            return path
        raise SoundstageError(f"There is no browser at {chosen}.", _INSTALL, "capability_unavailable")
    for candidate in (driver.chromium.executable_path, *map(shutil.which, _COMMANDS), *_INSTALLED_AT):
        if candidate and Path(candidate).is_file():
            return candidate
    raise SoundstageError("No Chromium, Chrome or Edge is installed.", _INSTALL, "capability_unavailable")
