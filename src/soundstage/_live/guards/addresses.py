"""Whether a request gives the application an address that it did not have: a URL, a host or a mail domain."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import unquote

import can_ada

from soundstage._captures.exchange import Exchange
from soundstage._live.guards.history import History
from soundstage._live.guards.names import calls_of
from soundstage._runtime.messages import Request
from soundstage._values import leaves
from soundstage._wire.bodies import answer_body
from soundstage._wire.words import folded, words

# URL parsers forgive missing and backward slashes after the schemes of the web.
_URL = re.compile(r"(?i)(?<![a-z0-9])(?:(?:https?|wss?|ftp):[/\\]*|[a-z][a-z0-9+]{1,30}://)[^\s\"'<>]+")
_MAIL = re.compile(r"(?<=[\w\"])@((?:[\w-]{1,63}\.)+[^\W\d]{2,}|\[[\w.:]+\])")
# No top-level domain is called so: `logo@2x.png` and `report.pdf` are files.
_FILE = re.compile(r"(?i)\.(?:png|jpe?g|gif|svg|webp|pdf|txt|csv|json|ya?ml|xml|html?|css|js)$")
_HOST = re.compile(r"(?:[/\\]{2})?(?:[^\s/@]+@)?([\w.-]+|\[[\w:.]+\])(:\d+)?(?:[/:?#]\S*)?")
_HOST_WORDS = {"host", "hostname", "ip", "proxy", "relay", "upstream"}
_ADDRESS_WORDS = {"url", "uri", "href", "link", "endpoint", "webhook", "hook", "callback", "server", "address", "addr"}
_ADDRESS_WORDS |= {"remote", "target", "destination", "broker", "dsn"}
_NUMERIC_HOST = re.compile(r"(?i)(?:\d{1,3}(?:\.\d{1,3}){3}|localhost)(?::\d+)?(?:/\S*)?")
# RFC 2606: no mail is delivered to these.
_RESERVED = re.compile(r"(?:^|\.)(?:test|example|invalid|example\.(?:com|net|org))$")


@dataclass(frozen=True, slots=True)
class Address:
    kind: Literal["url", "host", "mail"]
    # With its port, if that is not the usual one.
    host: str
    member: str


class Addresses:
    def __init__(self, origins: Iterable[str], recorded: Iterable[Exchange], history: History) -> None:
        self._recorded, self._unread = list(recorded), history.reader()
        self._own = {_host_of(origin) for origin in origins}
        self._sent: set[Address] = set()
        self._held: set[Address] = set()

    def new_in(self, request: Request) -> str | None:
        given = [each for each in _in_request(request) if each.host not in self._own]
        if given:
            self._catch_up(given)
        return next((each.host for each in given if not self._is_known(each)), None)

    def _catch_up(self, given: list[Address]) -> None:
        while self._recorded:
            each = self._recorded.pop()
            headers = {name: value for name, value in each.request.headers if value}
            self._sent.update(_in_request(Request("", each.path, each.query, headers, each.request.body or b"")))
        if not all(map(self._is_known, given)):
            answers = (each.response for each in self._unread() if (each.status or 400) < 400)
            self._held.update(address for each in answers for address in _in_tree(answer_body(each)))

    def _is_known(self, address: Address) -> bool:
        """What the recording sent may go anywhere. What an answer held may go back under the same name."""
        if address.kind == "mail":
            is_held = any(each.kind == "mail" and each.host == address.host for each in self._held)
            return is_held or bool(_RESERVED.search(address.host)) or any(address.host == e.host for e in self._sent)
        if address in self._held or any(each.kind != "mail" and each.host == address.host for each in self._sent):
            return True
        # Where hosts are the application's data, as a mail server's domains are, made-up ones are data too.
        is_made_up = address.kind == "host" and _RESERVED.search(address.host)
        alike = (each for each in self._sent if (each.kind, each.member) == ("host", address.member))
        return bool(is_made_up) and any(_RESERVED.search(each.host) for each in alike)


def _in_request(request: Request) -> Iterator[Address]:
    yield from (each for each in _in_text("", unquote(request.path)) if each.kind == "url")
    yield from _in_tree(dict(request.headers))
    for call in calls_of(request):
        yield from _in_tree([call.query, call.body])
    # Parsing keeps only the last of a repeated member, and another parser may keep the first.
    for spelled in (unquote(request.query.replace("&", " ").replace("+", " ")), _json_text(request.body)):
        yield from (each for each in _in_text("", spelled) if each.kind == "url" and not _is_parsed(each, request))


def _is_parsed(address: Address, request: Request) -> bool:
    return any(each.host == address.host for call in calls_of(request) for each in _in_tree([call.query, call.body]))


def _json_text(body: bytes) -> str:
    spelled = body.decode(errors="replace").replace("\\/", "/") if body.lstrip()[:1] in (b"{", b"[") else ""
    return re.sub(r"\\u[0-9a-fA-F]{4}[^\s\"]*|\\.", " ", spelled)


def _in_tree(tree: Any) -> Iterator[Address]:
    for path, value in leaves(tree):
        if isinstance(value, str):
            yield from _in_text(next((each for each in reversed(path) if isinstance(each, str)), ""), value)


def _in_text(member: str, value: str) -> Iterator[Address]:
    name, plain = folded(member), value.replace("\\/", "/").strip().removeprefix("mailto:")
    urls = _URL.findall(plain) if ":" in plain else []
    yield from (Address("url", host, name) for url in urls if (host := _host_of(url)))
    mails = _MAIL.findall(_URL.sub("", plain)) if "@" in plain else []
    if not urls and (bare := _bare_host(member, plain, is_mail=bool(mails))) and not _FILE.search(bare):
        yield Address("host", bare, name)
    yield from (Address("mail", domain.lower(), "") for domain in mails if not _FILE.search(domain))


def _bare_host(member: str, value: str, *, is_mail: bool) -> str | None:
    last, found = set(words(member)[-1:]), _HOST.fullmatch(value)
    if not found or (is_mail and ":" not in value) or not re.search(r"\w", found[1]):
        return None
    is_qualified = "." in found[1].strip(".") or ":" in found[1] or found[2] or found[1].lower() == "localhost"
    is_named = last & _HOST_WORDS or (last & _ADDRESS_WORDS and is_qualified)
    is_plain = _NUMERIC_HOST.fullmatch(value) and "version" not in last
    return (found[1] + (found[2] or "")).lower() if is_named or is_plain else None


def _host_of(url: str) -> str:
    try:
        parsed = can_ada.parse(url.rstrip(".,;:!?)"))
    except (ValueError, TypeError):
        return url.partition("//")[2].rpartition("@")[2].lower()  # A laxer parser may still make something of it.
    return parsed.host.lower() or parsed.protocol
