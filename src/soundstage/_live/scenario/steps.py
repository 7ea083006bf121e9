"""Performing one step of a scenario."""

from __future__ import annotations

import asyncio
import base64
import json
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import unquote, urlsplit

import msgspec

from soundstage._captures.live_calls import LiveCall
from soundstage._captures.pointers import value_at
from soundstage._live.scenario import schema
from soundstage._live.scenario.values import StepError, Values

if TYPE_CHECKING:
    from playwright.async_api import Locator, Page

_FETCH = """async ([url, method, headers, body, timeout]) => {
    const options = {method, headers, body, redirect: "manual", signal: AbortSignal.timeout(timeout)};
    const response = await fetch(url, options);
    return {redirected: response.type === "opaqueredirect", status: response.status, text: await response.text()};
}"""
# Shorter values are ids and flags more often than credentials, and hiding them would blot out the recording.
_SHORTEST_HIDDEN = 8
_SIGN_IN = "The sign-in is missing or has expired: renew the scenario's secrets, or sign in at an earlier step."


@dataclass(frozen=True, slots=True)
class Driver:
    page: Page
    origin: str
    values: Values
    # Every call so far, in order of start. The tap fills each in as its answer arrives.
    calls: list[LiveCall]
    default_timeout_ms: int

    async def perform(self, step: schema.Step) -> None:
        if isinstance(step, schema.WaitForTimeout):
            await asyncio.sleep(step.duration_ms / 1000)
            return
        timeout = step.timeout_ms or self.default_timeout_ms
        earlier = len(self.calls)
        await self._act(step, timeout)
        if isinstance(step, schema.Click | schema.Press) and step.save_response:
            await self._save_response(step.save_response, earlier, timeout)

    async def _act(self, step: schema.Step, timeout: int) -> None:
        match step:
            case schema.Goto(destination=to):
                await self.page.goto(self.values.url(to.url, to.query), wait_until=step.wait_until, timeout=timeout)
            case schema.Click():
                await self._find(step.locator).click(button=step.button, click_count=step.click_count, timeout=timeout)
            case schema.Press():
                await self._find(step.locator).press(step.key, timeout=timeout)
            case schema.Fill():
                await self._find(step.locator).fill(self.values.of(step.value), timeout=timeout)
            case schema.SelectOption():
                await self._find(step.locator).select_option(self.values.of(step.value), timeout=timeout)
            case schema.Check() | schema.Uncheck():
                await self._find(step.locator).set_checked(isinstance(step, schema.Check), timeout=timeout)
            case schema.WaitFor():
                await self._find(step.locator).wait_for(state=step.state, timeout=timeout)
            case schema.Request():
                await self._request(step, timeout)

    def _find(self, locator: schema.Locator) -> Locator:
        if isinstance(locator, schema.Css):
            return self.page.locator(f"css={locator.selector}")
        if isinstance(locator, schema.Role):
            return self.page.get_by_role(cast("Any", locator.role), name=locator.name, exact=True)
        return self.page.get_by_test_id(locator.value)

    async def _request(self, step: schema.Request, timeout: int) -> None:
        if not self.page.url.startswith(f"{self.origin}/"):
            raise StepError(f"The page has left {self.origin}, the only origin for requests. Go back with a goto step.")
        headers = [[header.name, header.prefix + await self._header(header, step)] for header in step.headers]
        body = None if step.json is msgspec.UNSET else json.dumps(self.values.filled(step.json), ensure_ascii=False)
        if body is not None and not any(name.lower() == "content-type" for name, _ in headers):
            headers.append(["content-type", "application/json"])
        url = self.origin + self.values.url(step.path, step.query)
        answer = await self.page.evaluate(_FETCH, [url, step.method, headers, body, timeout])
        if answer["redirected"]:
            raise StepError("The application answered with a redirect. Request the final path, or sign in first.")
        status = answer["status"]
        if status not in step.expected_status and (step.expected_status or (step.save and status >= 400)):
            raise StepError(f"The application answered with status {status}. {_advice(status)}")
        if step.save:
            self.values.save(step.save, _parsed(answer["text"]))

    async def _header(self, header: schema.Header, step: schema.Request) -> str:
        source = header.value
        if isinstance(source, schema.BasicCredentials):
            return base64.b64encode(":".join(map(self.values.of, source.parts)).encode()).decode()
        if not isinstance(source, schema.CookieValue | schema.StoredValue):
            return self.values.of(source)
        value = await self._read_from_page(source)
        if not isinstance(value, str):
            raise StepError(f"The page has no cookie or stored string for the header {header.name}. {_SIGN_IN}")
        if len(value) >= _SHORTEST_HIDDEN:
            self.values.hide(value, f"page:{step.step_id}.{header.name}")
        return value

    async def _read_from_page(self, source: schema.CookieValue | schema.StoredValue) -> object:
        if isinstance(source, schema.CookieValue):
            cookies = await self.page.context.cookies(self.page.url)
            return next((unquote(cookie["value"]) for cookie in cookies if cookie["name"] == source.name), None)
        stored = await self.page.evaluate("key => localStorage.getItem(key)", source.key)
        return value_at(_parsed(stored), source.json_pointer) if stored and source.json_pointer else stored

    async def _save_response(self, wanted: schema.SaveResponse, earlier: int, timeout: int) -> None:
        path = re.compile("[^/]+".join(map(re.escape, self.values.url(wanted.path).split("{*}"))))

        def answered() -> list[LiveCall]:
            return [
                call
                for call in self.calls[earlier:]
                if call.ended and call.method == wanted.method and path.fullmatch(urlsplit(call.url).path)
            ]

        deadline = asyncio.get_running_loop().time() + timeout / 1000
        while not (succeeded := [call for call in answered() if 200 <= (call.status or 0) < 300]):
            if asyncio.get_running_loop().time() > deadline:
                status = next((call.status for call in answered() if call.status), None)
                advice = f"It got status {status}. {_advice(status)}" if status else "Check save_response."
                raise StepError(f"No {wanted.method} {wanted.path} succeeded within {timeout} ms. {advice}")
            await asyncio.sleep(0.02)
        self.values.save(wanted.save, _parsed(succeeded[0].response_body or b""))


def _advice(status: int) -> str:
    if status in (401, 403):
        return _SIGN_IN
    return "Check the application's log." if status >= 500 else "Correct the request, or what the step expects."


def _parsed(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise StepError("The step needs JSON to read a value from, and got something else. Check its path.") from None
