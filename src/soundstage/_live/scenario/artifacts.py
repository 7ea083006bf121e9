"""Pictures of the page after a step. Like events, they are taken raw and redacted at the end."""

from __future__ import annotations

import hashlib
import typing
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from soundstage._captures.scrub.replacing import Replacer
from soundstage._live.chromium import browser_error, reason
from soundstage._live.scenario import schema
from soundstage._live.scenario.events import described_bytes, described_url

if TYPE_CHECKING:
    from playwright.async_api import Page

_VISIBLE_TEXT = """() => [
    document.body?.innerText,
    ...[...document.querySelectorAll("input:not([type=password]), textarea")].map(field => field.value),
].join("\\n")"""
_STORED = "() => [localStorage, sessionStorage].map(store => Object.entries(store).sort())"


async def take(page: Page, wanted: Collection[schema.Artifact]) -> dict[str, Any]:
    """Each artifact's raw value, or the error that kept it from being taken."""
    taken: dict[str, Any] = {}
    for name in dict.fromkeys(wanted):
        try:
            taken[name] = await _take(page, name)
        except browser_error() as error:
            taken[name] = error
    return taken


def describe(taken: dict[str, Any], redactor: Replacer) -> dict[str, Any]:
    return {
        name: _describe(name, taken[name], redactor) if name in taken else {"state": "not_requested"}
        for name in typing.get_args(schema.Artifact)
    }


async def _take(page: Page, name: schema.Artifact) -> Any:
    match name:
        case "screenshot":
            return await page.screenshot(), [await frame.evaluate(_VISIBLE_TEXT) for frame in page.frames]
        case "dom":
            return await page.content()
        case "accessibility":
            return await page.locator(":root").aria_snapshot()
        case "history":
            return await page.evaluate("history.length"), page.url
        case "storage":
            return await page.context.cookies(page.url), *await page.evaluate(_STORED)
    return page.url


def _describe(name: str, raw: Any, redactor: Replacer) -> dict[str, Any]:
    if isinstance(raw, Exception):
        return {"state": "missing", "reason": redactor.replace(reason(raw))}
    match name:
        case "screenshot":
            image, texts = raw
            if any(redactor.replace(text) != text for text in texts):
                return {"state": "missing", "reason": "The page showed a secret."}
            value = described_bytes(image) | {"media_type": "image/png"}
        case "dom" | "accessibility":
            content = redactor.replace(raw).encode(errors="replace")
            value = {"text": content.decode(), "bytes": len(content), "sha256": hashlib.sha256(content).hexdigest()}
        case "history":
            value = {"length": raw[0], "current_url": described_url(raw[1], redactor)}
        case "storage":
            value = _storage(*raw, redactor=redactor)
        case _:
            value = described_url(raw, redactor)
    return {"state": "captured", "value": value}


def _storage(cookies: list[Any], local: list[Any], session: list[Any], *, redactor: Replacer) -> dict[str, Any]:
    def fingerprint(name: str, value: str) -> dict[str, Any]:
        # Even a digest would confirm a guess at a secret.
        secret = redactor.replace(value) != value
        return {
            "name": redactor.replace(name),
            "value_state": "redacted-secret" if secret else "hashed",
            "value_sha256": None if secret else hashlib.sha256(value.encode(errors="replace")).hexdigest(),
        }

    return {
        "cookies": [
            fingerprint(each["name"], each["value"])
            | {name: each[name] for name in ("domain", "path", "secure")}
            | {"http_only": each["httpOnly"], "same_site": each["sameSite"]}
            for each in cookies
        ],
        "local_storage": [fingerprint(*entry) for entry in local],
        "session_storage": [fingerprint(*entry) for entry in session],
    }
