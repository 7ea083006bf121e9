"""What happens while a scenario runs.

Events are kept raw and redacted only at the end, since a value may prove secret after it was first seen: a token is
in the sign-in's answer before any step saves it.
"""

from __future__ import annotations

import base64
import hashlib
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from soundstage._captures.credentials import clean_header
from soundstage._captures.live_calls import LiveCall, Pairs, media_type, timestamp
from soundstage._captures.scrub.replacing import Replacer
from soundstage._captures.urls import split_url, without_userinfo
from soundstage._live.scenario import schema

if TYPE_CHECKING:
    from playwright.async_api import Page, WebSocket

Event = dict[str, Any]

_PAGE_TEXT = ("text", "message", "stack", "name", "payload_text", "suggested_filename", "failure")
_LONGEST_FRAME = 65_536


class EventLog:
    def __init__(self, capture: schema.Capture) -> None:
        self.step_index = 0
        self.calls: list[LiveCall] = []
        self.items: list[Event] = []
        # How many things each limit left out.
        self.omitted: Counter[str] = Counter()
        self._capture = capture
        self._limits = schema.DEFAULT_LIMITS | capture.limits
        self._keeps_content = capture.network != schema.Network()
        self._transactions: dict[int, str] = {}

    def listen(self, page: Page) -> None:
        def worker(started: Any) -> None:
            self._add("worker-created", url=started.url, name=None)
            started.on("close", lambda _: self._add("worker-closed", url=started.url, name=None))

        def popup(opened: Any) -> None:
            self._add("popup-opened", url=opened.url, name=None)
            opened.on("close", lambda _: self._add("popup-closed", url=opened.url, name=None))

        def frame(kind: str) -> Callable[[Any], None]:
            return lambda each: self._add(kind, url=each.url, name=each.name or None)

        listeners: dict[str, dict[str, Callable[[Any], None]]] = {
            "console": {"console": lambda said: self._add("console", level=said.type, text=said.text, url=page.url)},
            "page-errors": {"pageerror": lambda bug: self._add("page-error", message=bug.message, stack=bug.stack)},
            "websockets": {"websocket": self._websocket},
            "frames": {f"frame{what}": frame(f"frame-{what}") for what in ("attached", "detached", "navigated")},
            "workers": {"worker": worker},
            "popups": {"popup": popup},
            "downloads": {
                "download": lambda file: self._add(
                    "download-cancelled", suggested_filename=file.suggested_filename, url=file.url
                )
            },
        }
        for family in dict.fromkeys(self._capture.events):
            for name, listener in listeners.get(family, {}).items():
                page.on(name, listener)  # type: ignore[call-overload]

    def began(self, call: LiveCall) -> None:
        self.calls.append(call)
        if not (self._keeps_content or "network" in self._capture.events):
            return
        if len(self._transactions) >= self._limits["max_network_transactions"]:
            self.omitted["max_network_transactions"] += 1
            return
        self._transactions[id(call)] = f"request-{len(self._transactions) + 1}"
        self._network("request", call, call.request_headers, observed_at=timestamp(call.started))
        self._content("request", call, call.request_headers, call.request_body, self._capture.network.request_body)

    def ended(self, call: LiveCall) -> None:
        if id(call) not in self._transactions:
            return
        elapsed = int(((call.ended or call.started) - call.started) * 1e6) / 1000
        timing = {"started_at": timestamp(call.started), "elapsed_ms": max(elapsed, 0)}
        if call.status is not None:
            self._network("response", call, call.response_headers, status=call.status)
            wanted = self._capture.network.response_body
            self._content("response", call, call.response_headers, call.response_body, wanted)
            self._network("request-finished", call, call.request_headers, **timing)
        elif call.failure:
            self._network("request-failed", call, call.request_headers, failure=call.failure, **timing)
        else:
            self._network("request-unfinished", call, call.request_headers, reason="capture-ended")

    def redacted(self, redactor: Replacer) -> list[Event]:
        return [_redacted(event, redactor) for event in self.items]

    def _add(self, kind: str, **members: Any) -> None:
        if len(self.items) >= self._limits["max_events"]:
            self.omitted["max_events"] += 1
        else:
            self.items.append({"sequence": len(self.items) + 1, "step_index": self.step_index, "kind": kind, **members})

    def _network(self, kind: str, call: LiveCall, headers: Pairs, **members: Any) -> None:
        common = {
            "transaction_id": self._transactions[id(call)],
            "method": call.method,
            "url": call.url,
            "resource_type": call.resource_type,
            "header_names": sorted({name.lower() for name, _ in headers}),
            "status": None,
            "failure": None,
        }
        self._add(kind, **common | members)

    def _content(self, phase: str, call: LiveCall, headers: Pairs, body: bytes | None, wanted: bool) -> None:
        if not self._keeps_content:
            return
        described: dict[str, Any] = {"state": "not_requested"}
        if wanted and body is None:
            described = {"state": "unavailable", "message": "The browser did not give the whole body."}
        elif wanted and body is not None and len(body) > self._limits["max_network_body_bytes"]:
            # Nobody needs to hear that a script or an image was large.
            self.omitted["max_network_body_bytes"] += call.resource_type in ("fetch", "xhr")
            described = {"state": "unavailable", "message": "The body passes max_network_body_bytes."}
        elif wanted:
            form = "browser-exposed-request-bytes" if phase == "request" else "browser-decoded-response-bytes"
            kind = media_type(headers) or None
            described = {"state": "captured", "content": body, "media_type": kind, "representation": form}
        self._add(
            "network-content",
            transaction_id=self._transactions[id(call)],
            source_event_sequence=len(self.items),
            phase=phase,
            headers=headers if self._capture.network.header_values else None,
            body=described,
        )

    def _websocket(self, socket: WebSocket) -> None:
        def frame(kind: str, payload: str | bytes) -> None:
            size = len(payload.encode(errors="replace") if isinstance(payload, str) else payload)
            # All or nothing: half a secret would escape redaction.
            text = (payload if size <= _LONGEST_FRAME else "") if isinstance(payload, str) else None
            described = {"payload_type": "binary" if text is None else "text", "payload_text": text}
            self._add(kind, url=socket.url, payload_bytes=size, truncated=size > _LONGEST_FRAME, **described)

        self._add("websocket-opened", url=socket.url)
        socket.on("framesent", lambda payload: frame("websocket-frame-sent", payload))
        socket.on("framereceived", lambda payload: frame("websocket-frame-received", payload))
        socket.on("close", lambda _: self._add("websocket-closed", url=socket.url))


def described_url(url: str, redactor: Replacer) -> dict[str, Any]:
    shown = redactor.replace(without_userinfo(url) or "")
    parts = split_url(shown)
    return {"url": shown, "origin": parts.origin if parts else None, "redacted": shown != url}


def described_bytes(content: bytes) -> dict[str, Any]:
    return {
        "encoding": "base64",
        "content": base64.b64encode(content).decode(),
        "bytes": len(content),
        "sha256": hashlib.sha256(content).hexdigest(),
    }


def _redacted(event: Event, redactor: Replacer) -> Event:
    shown = event | {name: redactor.replace(event[name]) for name in _PAGE_TEXT if event.get(name)}
    if "url" in event:
        shown["url"] = described_url(event["url"], redactor)
    if event["kind"] == "network-content":
        shown["headers"] = _redacted_headers(event["headers"], redactor)
        if (content := event["body"].get("content")) is not None:
            kept = redactor.replace_bytes(content)
            shown["body"] = event["body"] | described_bytes(kept) | {"redacted": kept != content}
    return shown


def _redacted_headers(headers: Pairs | None, redactor: Replacer) -> dict[str, Any]:
    if headers is None:
        return {"state": "not_requested"}
    items = []
    for name, value in headers:
        kept = clean_header(name, value)
        kept = kept and redactor.replace(kept)
        items.append({"name": name.lower(), "value": kept, "redacted": kept != value})
    return {"state": "captured", "items": items}
