"""The page that a scenario runs in, with its environment and its starting storage."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from soundstage._live.chromium import browser_error, launched, playwright, reason
from soundstage._live.scenario import schema
from soundstage._live.scenario.values import Values
from soundstage._live.target import Target
from soundstage.errors import SoundstageError

if TYPE_CHECKING:
    from playwright.async_api import Browser, CDPSession, Page, Playwright

_STORE = "([store, entries]) => entries.forEach(([name, value]) => window[store].setItem(name, value))"


@contextlib.asynccontextmanager
async def scenario_page(scenario: schema.Scenario, values: Values) -> AsyncIterator[tuple[Page, CDPSession]]:
    """The page, and the session to tap: the whole of a browser that we launched, but only that tab of the user's."""
    async with contextlib.AsyncExitStack() as stack:
        driver = await stack.enter_async_context(playwright())
        chosen = scenario.browser
        try:
            if isinstance(chosen, schema.Connect):
                page = await _connected_page(driver, chosen, scenario.environment)
                session = await page.context.new_cdp_session(page)
            else:
                browser = await stack.enter_async_context(
                    launched(driver, chosen.executable_path, headless=chosen.headless)
                )
                page = await _new_page(browser, scenario.environment)
                session = await browser.new_browser_cdp_session()
            page.set_default_timeout(scenario.command_timeout_ms)
            await _seed(page, scenario.storage, values)
        except browser_error() as error:
            raise SoundstageError(
                f"The browser could not be set up: {values.redactor().replace(reason(error))}.",
                "Check the scenario's `browser`, `environment` and `storage`.",
                "provider_unavailable",
            ) from None
        yield page, session


async def _new_page(browser: Browser, environment: schema.Environment) -> Page:
    context = await browser.new_context(
        viewport={"width": environment.viewport.width, "height": environment.viewport.height},
        device_scale_factor=environment.viewport.device_scale_factor,
        locale=environment.locale,
        timezone_id=environment.timezone,
        color_scheme=environment.color_scheme,
        reduced_motion=environment.reduced_motion,
        service_workers=environment.service_workers,
        accept_downloads=False,
    )
    return await context.new_page()


async def _connected_page(driver: Playwright, chosen: schema.Connect, environment: schema.Environment) -> Page:
    browser = await driver.chromium.connect_over_cdp(chosen.cdp_endpoint)
    for page in [page for context in browser.contexts for page in context.pages]:
        session = await page.context.new_cdp_session(page)
        if (await session.send("Target.getTargetInfo"))["targetInfo"]["targetId"] == chosen.target_id:
            await page.set_viewport_size({"width": environment.viewport.width, "height": environment.viewport.height})
            await page.emulate_media(color_scheme=environment.color_scheme, reduced_motion=environment.reduced_motion)
            await session.send("Emulation.setLocaleOverride", {"locale": environment.locale})
            await session.send("Emulation.setTimezoneOverride", {"timezoneId": environment.timezone})
            await session.send("Network.enable")
            await session.send("Network.setBypassServiceWorker", {"bypass": True})
            return page
        await session.detach()
    raise SoundstageError(
        f"The browser has no tab with the id {chosen.target_id}.",
        "Take an id from the endpoint's /json/list.",
        "target_unavailable",
    )


async def _seed(page: Page, storage: schema.Storage, values: Values) -> None:
    for cookie in storage.cookies:
        await page.context.add_cookies(
            [
                {
                    "name": cookie.name,
                    "value": values.of(cookie.value),
                    "domain": Target.parse(cookie.destination.url).host,
                    "path": "/",
                    "httpOnly": cookie.http_only,
                    "secure": cookie.secure,
                    "sameSite": cookie.same_site,
                }
            ]
        )
    for store, origins in (("localStorage", storage.local_storage), ("sessionStorage", storage.session_storage)):
        for each in origins:
            # Storage can be written only from its origin. A blank page of our own gets there without a request.
            await page.route("**/*", lambda route: route.fulfill(content_type="text/html", body=""))
            await page.goto(Target.parse(each.origin).origin)
            await page.evaluate(_STORE, [store, [[entry.name, values.of(entry.value)] for entry in each.entries]])
            await page.goto("about:blank")
            await page.unroute("**/*")
