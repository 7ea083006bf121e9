"""The HAR 1.2 rules of har-schema 2.0.0, with formats as ajv-formats reads them.

That schema's `min` keyword and its rules for `params` have no effect in any validator, so they have none here.
A fault is told by its place and its kind, and never by the value, which may be a secret.
"""

from __future__ import annotations

import functools
import ipaddress
import re
from datetime import date
from typing import Annotated, Any, NamedTuple

import msgspec

_TIME = re.compile(
    r"\d{4}-\d\d-\d\d[Tt\s](?:(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d|\d\d:\d\d:60)(?:\.\d+)?"
    r"(?:[Zz]|[+-](?:[01]\d|2[0-3])(?::?[0-5]\d)?)",
    re.ASCII,
)
_START = r"^[0-9]{4}-?[0-9]{2}-?[0-9]{2}T?[0-9]{2}:?[0-9]{2}:?[0-9]{2}(\.[0-9]+)?"
_Stamp = Annotated[str, msgspec.Meta(pattern=_START)]
_ZonedStamp = Annotated[str, msgspec.Meta(pattern=_START + "(Z|[+-][0-9]{2}:?[0-9]{2})")]
_NotAnObject = list[Any] | str | float | bool | None

_CHARS = r"A-Za-z0-9\-._~!$&'()*+,;=:@%"
# RFC 3986, with percent escapes checked apart.
_URI = re.compile(
    rf"[A-Za-z][A-Za-z0-9+.-]*:(?://(?:[{_CHARS}]*@)?\[[0-9A-Fa-f:.]+\]|[{_CHARS}/])"
    rf"[{_CHARS}/?]*(?:#[{_CHARS}/?]*)?"
)
_SURROGATE = re.compile("[\ud800-\udfff]")
_STRAY_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")

# The two producers whose known slips the strict profile lets pass.
MITMPROXY = ("mitmproxy", "12.2.3")
PLAYWRIGHT = ("Playwright", "1.58.2")


class Fault(NamedTuple):
    pointer: str
    why: str


class _Object(msgspec.Struct, rename="camel", kw_only=True, gc=False):
    comment: str = ""


class _Pair(_Object):
    name: str
    value: str


class _Cookie(_Pair):
    path: str = ""
    domain: str = ""
    expires: str | None = None
    http_only: bool = False
    secure: bool = False


class _PostData(_Object):
    mime_type: str
    text: str = ""
    params: list[Any] | msgspec.UnsetType = msgspec.UNSET


class _Content(_Object):
    size: int
    mime_type: str
    compression: int = 0
    text: str = ""
    encoding: str = ""


class _Message(_Object):
    http_version: str
    cookies: list[_Cookie]
    headers: list[_Pair]
    headers_size: int
    body_size: int


class _Request(_Message):
    method: str
    url: str
    query_string: list[_Pair]
    post_data: _PostData | msgspec.UnsetType = msgspec.UNSET


class _Response(_Message):
    status: int
    status_text: str
    content: _Content
    redirect_url: str = msgspec.field(name="redirectURL")


class _Cached(_Object):
    last_access: _Stamp
    e_tag: str
    hit_count: int
    expires: _Stamp = ""


class _Cache(_Object):
    before_request: _Cached | None = None
    after_request: _Cached | None = None


class _Timings(_Object):
    send: float
    wait: float
    receive: float
    dns: float = 0
    connect: float = 0
    blocked: float = 0
    ssl: float = 0


class _Entry(_Object):
    started_date_time: _ZonedStamp
    time: float
    request: _Request
    response: _Response
    cache: _Cache | _NotAnObject
    timings: _Timings | _NotAnObject
    pageref: str = ""
    connection: str = ""
    address: str | msgspec.UnsetType = msgspec.field(default=msgspec.UNSET, name="serverIPAddress")


class _Program(_Object):
    name: str
    version: str


class _PageTimings(_Object):
    on_content_load: float = 0
    on_load: float = 0


class _Page(_Object):
    started_date_time: _ZonedStamp
    id: str
    title: str
    page_timings: _PageTimings


class _Log(_Object):
    version: str
    creator: _Program
    browser: _Program | msgspec.UnsetType = msgspec.UNSET
    pages: list[_Page] = []


def entry_fault(reported: dict[str, Any], producer: tuple[str, str] | None = None) -> Fault | None:
    """The first rule that an entry breaks, allowing for the slip of `producer`."""
    entry = _convert(_excused(reported, producer) if producer else reported, _Entry)
    if isinstance(entry, Fault):
        return entry
    if not _is_time(entry.started_date_time):
        return Fault("/startedDateTime", "is not a date and time")
    url = entry.request.url
    if not _URI.fullmatch(url) or ("%" in url and _STRAY_PERCENT.search(url)):
        return Fault("/request/url", "is not an RFC 3986 URI")
    for side, message in (("request", entry.request), ("response", entry.response)):
        for index, cookie in enumerate(message.cookies):
            if cookie.expires is not None and not _is_time(cookie.expires):
                return Fault(f"/{side}/cookies/{index}/expires", "is not a date and time")
    if entry.address is not msgspec.UNSET and not _ip_version(entry.address):
        return Fault("/serverIPAddress", "is not an IP address")
    return None


def log_fault(reported: dict[str, Any]) -> Fault | None:
    """The first rule that the `log` object breaks, leaving its entries aside."""
    log = _convert(reported, _Log)
    if isinstance(log, Fault):
        return log
    if log.version != "1.2":
        return Fault("/version", "is not 1.2")
    late = (index for index, page in enumerate(log.pages) if not _is_time(page.started_date_time))
    return next((Fault(f"/pages/{index}/startedDateTime", "is not a date and time") for index in late), None)


def _convert(value: Any, kind: type[_Object]) -> Any:
    try:
        return msgspec.convert(value, kind)
    except UnicodeEncodeError:
        return _convert(_without_surrogates(value), kind)
    except msgspec.ValidationError as error:
        what, _, place = str(error).partition(" - at `$")
        pointer = re.sub(r"[.\[]", "/", place).replace("]", "").rstrip("`")
        names = re.findall(r"`([^`]*)`", what)
        if "missing required field" in what:
            return Fault(f"{pointer}/{names[0]}", "is missing")
        if "matching regex" in what:
            return Fault(pointer, "is not a date and time")
        return Fault(pointer, f"is {names[-1]} where {names[0]} belongs".replace("str ", "string "))


def _without_surrogates(value: Any) -> Any:
    """msgspec cannot take a lone surrogate. To the rules, any other character outside ASCII is just the same."""
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {_without_surrogates(name): _without_surrogates(item) for name, item in value.items()}
    return [_without_surrogates(item) for item in value] if isinstance(value, list) else value


def _excused(entry: dict[str, Any], producer: tuple[str, str]) -> dict[str, Any]:
    """A copy for validation only."""
    request, address = entry.get("request"), entry.get("serverIPAddress")
    if producer == MITMPROXY and isinstance(request, dict) and isinstance(posted := request.get("postData"), dict):
        kept = {name: value for name, value in posted.items() if (name, value) != ("text", None)}
        return entry | {"request": request | {"postData": kept}}
    bracketed = isinstance(address, str) and re.fullmatch(r"\[(.*)\]", address)
    if producer == PLAYWRIGHT and bracketed and _ip_version(bracketed[1]) == 6:
        return entry | {"serverIPAddress": bracketed[1]}
    return entry


def _is_time(text: str) -> bool:
    return bool(_TIME.fullmatch(text)) and _is_date(text[:10])


@functools.lru_cache(maxsize=256)
def _is_date(text: str) -> bool:
    try:
        return bool(date.fromisoformat(text))
    except ValueError:
        return False


@functools.lru_cache(maxsize=256)
def _ip_version(text: str) -> int | None:
    try:
        return None if "%" in text else ipaddress.ip_address(text).version
    except ValueError:
        return None
