"""Cutting a page out of a list, and everything that an answer may say about it: totals, cursors and links."""

from __future__ import annotations

import base64
import binascii
import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import quote, quote_plus, unquote_plus

import msgspec

from soundstage._rules.criteria import criteria_of
from soundstage._rules.expressions import link_value, value_of
from soundstage._rules.listing import is_complete
from soundstage._rules.model import Listing
from soundstage._rules.paths import values_at
from soundstage._rules.scope import Entity, Page, Scope
from soundstage._rules.syntax import Expression, Options, operator
from soundstage._runtime.refusals import unknown_value
from soundstage._values import UNKNOWN, listed, text
from soundstage._wire.calls import query_pairs

# How a cursor is spelled: "after" and "from" an entity's key, or an offset inside text, perhaps in base64.
# The offset stands at {}, or the index before it at {-1}. A style starts "base64 ", or "base64url " for no padding.
# "keyset TEXT" is base64 about the entity before the page: its {key}, its sort values as {keyset}, and the {sort}.
OWN_CURSOR = "base64 offset:{}"
_ESCAPES: dict[str, Callable[[str], str]] = {"none": str, "plus": quote_plus, "percent": lambda part: quote(part, "")}


def window(listing: Listing, paging: dict[str, Any], matches: list[Entity]) -> tuple[int, int | None]:
    """The offset and the limit."""
    numbers = {
        kind: _number(listing, kind, value) for kind, value in paging.items() if kind not in ("cursor", "before")
    }
    limit = listing.paged_size if "page" in numbers and listing.paged_size else listing.page_size
    if (asked := numbers.get("limit")) is not None:
        limit = None if asked < 0 else min(asked, listing.largest_page or asked)
    offset = max((numbers.get("offset") or 0) - _first_offset(listing), 0)
    if (end := numbers.get("end")) is not None:
        limit = max(end - offset, 0)
    if (page := numbers.get("page")) is not None and page > listing.first_page:
        if limit is None:
            raise unknown_value(_argument(listing, "page"), text(page))
        offset += (page - listing.first_page) * limit
    if paging.get("cursor") not in (None, ""):
        offset = _offset_of(listing, text(paging["cursor"]), matches)
    if paging.get("before") not in (None, "") or numbers.get("last") is not None:
        end = _offset_of(listing, text(paging["before"]), matches) - 1 if paging.get("before") else len(matches)
        count = numbers.get("last") or limit or end
        offset, limit = max(end - count, offset), min(count, max(end - offset, 0))
    return offset, limit


def page_of(listing: Listing, paging: dict[str, Any], matches: list[Entity]) -> Page:
    offset, limit = window(listing, paging, matches)
    items = matches[offset:] if limit is None else matches[offset : offset + limit]
    return Page(listing, matches, items, len(matches), offset, limit)


def cursor_at(scope: Scope, page: Page, offset: int) -> Any:
    style = _cursor_style(page.listing)
    if style in ("after", "from"):
        at = offset - (style == "after")
        return link_value(scope.rows, page.matches[at]) if 0 <= at < len(page.matches) else None
    if style.startswith("keyset "):
        return _keyset(scope, page, style.removeprefix("keyset "), offset - 1)
    offset, style = offset - ("{-1}" in style), style.replace("{-1}", "{}")
    if style.startswith("base64"):
        spelled = base64.b64encode(style.partition(" ")[2].replace("{}", str(offset)).encode()).decode()
        return spelled.rstrip("=") if style.startswith("base64url") else spelled
    return style.replace("{}", str(offset))


def _keyset(scope: Scope, page: Page, template: str, at: int) -> Any:
    if not 0 <= at < len(page.matches):
        return None
    entity, sorts = page.matches[at], [name for name, role in page.listing.roles.items() if role.kind == "sort"]
    order = criteria_of(scope, page.listing).order if "{keyset}" in template else []
    key = scope.rows.model.types[entity.type].key
    values = [next(iter(values_at(scope.rows, entity, each.path)), None) for each in order if each.path != key]
    if UNKNOWN in values:
        return UNKNOWN
    values = [float(each) if type(each) is str and re.fullmatch(r"-?\d+\.\d+", each) else each for each in values]
    keyset = (
        "["
        + ",".join(
            json.dumps(each, ensure_ascii=False) if type(each) is str else text(each)
            for each in (*values, link_value(scope.rows, entity))
        )
        + "]"
    )
    named = '","'.join(text(each).lower() for name in sorts for each in listed(scope.arguments.get(name)))
    inner = re.sub(
        r"\{(sort|keyset|key)\}", lambda slot: {"sort": named, "keyset": keyset, "key": entity.key}[slot[1]], template
    )
    return base64.b64encode(inner.encode("utf-8", "replace")).decode()


# From the most common. None where there is no such page.
FACTS: dict[str, Callable[[Page], Any]] = {
    "total": lambda page: page.total,
    "count": lambda page: len(page.items),
    "limit": lambda page: page.limit,
    "offset": lambda page: page.offset,
    "page": lambda page: page.number,
    "pages": lambda page: page.pages,
    "pages-or-one": lambda page: max(page.pages, 1),
    "more": lambda page: page.more,
    "earlier": lambda page: page.offset > 0,
    "is-last": lambda page: not page.more,
    "is-first": lambda page: page.offset == 0,
    "is-empty": lambda page: not page.items,
    "next-page": lambda page: page.number + 1 if page.more else None,
    "previous-page": lambda page: page.number - 1 if page.offset else None,
    "next-offset": lambda page: page.end if page.more else None,
    "previous-offset": lambda page: max(page.offset - (page.limit or 0), 0) if page.offset else None,
    "first-number": lambda page: page.offset + 1,
    "last-number": lambda page: page.end,
    "last-index": lambda page: page.end - 1,
    "remaining": lambda page: page.total - page.end,
}


@operator("page")
class PageFact(Expression):
    name: str

    def evaluate(self, scope: Scope) -> Any:
        page = scope.page
        if page is None:
            return UNKNOWN
        if self.name in FACTS:
            return FACTS[self.name](page)
        wanted = {"next-cursor": page.more, "end-cursor": bool(page.items), "start-cursor": bool(page.items)}[self.name]
        return cursor_at(scope, page, page.offset + 1 if self.name == "start-cursor" else page.end) if wanted else None


@operator("count-all")
class CountAll(Expression):
    """How many the list has before any filter."""

    def evaluate(self, scope: Scope) -> Any:
        is_known = scope.page is not None and is_complete(scope.rows, scope.page.listing.type, [])
        return sum(1 for _ in scope.rows.items(scope.page.listing.type)) if is_known and scope.page else UNKNOWN


@operator("page-keys")
class PageKeys(Expression):
    def evaluate(self, scope: Scope) -> Any:
        return [link_value(scope.rows, each) for each in scope.page.items] if scope.page else UNKNOWN


@operator("page-sum")
class PageSum(Expression):
    """A field, added up over every match."""

    field: str

    def evaluate(self, scope: Scope) -> Any:
        amounts = (
            [value_of(scope.rows, each.type, each.row, self.field) for each in scope.page.matches]
            if scope.page
            else [UNKNOWN]
        )
        return UNKNOWN if UNKNOWN in amounts else round(sum(each or 0 for each in amounts), 9)


@operator("page-counts")
class PageCounts(Expression):
    """For each value of a field, how many matches have it. `zeros` are listed even when none does."""

    field: str
    zeros: list[str]

    def evaluate(self, scope: Scope) -> Any:
        held = (
            [v for each in scope.page.matches for v in values_at(scope.rows, each, [self.field])]
            if scope.page
            else [UNKNOWN]
        )
        return UNKNOWN if UNKNOWN in held else dict.fromkeys(self.zeros, 0) | Counter(map(text, held))


@operator("page-latest")
class PageLatest(Expression):
    field: str

    def evaluate(self, scope: Scope) -> Any:
        held = (
            [value_of(scope.rows, each.type, each.row, self.field) for each in scope.page.items]
            if scope.page
            else [UNKNOWN]
        )
        return UNKNOWN if UNKNOWN in held else max((each for each in held if type(each) is str), default=None)


class LinkStyle(Options):
    """How the application spells the address of another page. The file has these names with hyphens."""

    base: Expression
    # Each paging argument, with the kind of its role.
    sets: dict[str, str] = msgspec.field(default_factory=dict)
    # Change no argument; give null for this very page; name no position on the first page.
    as_sent: bool = False
    only_other: bool = False
    bare_first: bool = False
    # "none", "plus" or "percent".
    escape: str = ""
    # "sent", "sorted", "paging-first" or a list of names.
    order: str | list[str] = ""
    # Arguments to leave out.
    drops: Sequence[str] = ()


@operator("link")
class PageLink(Expression):
    """The address of another page: this call's own, with its paging arguments changed."""

    relation: str
    style: LinkStyle

    def evaluate(self, scope: Scope) -> Any:
        page = scope.page
        if page is None or (base := self.style.base.evaluate(scope)) is UNKNOWN:
            return UNKNOWN
        step = page.limit or 0
        offset = {
            "next": page.offset + step if page.more else None,
            "previous": max(page.offset - step, 0) if page.offset else None,
            "first": 0,
            "last": max(page.pages - 1, 0) * step,
            "self": page.offset,
        }[self.relation]
        if offset is None or (self.style.only_other and offset == page.offset):
            return None
        changes = {} if self.style.as_sent else _paging_arguments(scope, page, offset, self.style)
        return f"{base}?{query}" if (query := _respelled(scope.query, changes, self.style)) else base


@operator("links")
class LinkHeader(Expression):
    """An RFC 8288 Link header."""

    joiner: str
    links: dict[str, Expression]

    def evaluate(self, scope: Scope) -> Any:
        found = {relation: each.evaluate(scope) for relation, each in self.links.items()}
        return self.joiner.join(f'<{url}>; rel="{relation}"' for relation, url in found.items() if url) or None


def _paging_arguments(scope: Scope, page: Page, offset: int, style: LinkStyle) -> dict[str, str | None]:
    values = {
        "page": offset // (page.limit or 1) + page.listing.first_page,
        "offset": offset + _first_offset(page.listing),
        "cursor": cursor_at(scope, page, offset) if offset else None,
        "limit": page.limit,
    }
    bare = offset == 0 and style.bare_first
    chosen = {name: None if bare and kind != "limit" else values[kind] for name, kind in style.sets.items()}
    return {name: None if value is None else text(value) for name, value in chosen.items()}


def _respelled(query: str, changes: dict[str, str | None], style: LinkStyle) -> str:
    escape = _ESCAPES.get(style.escape)
    if escape:
        pairs = [(name, f"{escape(name)}={escape(value)}") for name, value in query_pairs(query)]
    else:
        pairs = [(unquote_plus(each.partition("=")[0]), each) for each in query.split("&") if each]
    pairs = [pair for pair in pairs if pair[0] not in style.drops]
    new = {
        name: f"{escape(name) if escape else name}={quote(value, safe='')}" for name, value in changes.items() if value
    }
    if style.order == "sent":
        pairs = [(name, new.pop(name, "" if name in changes else each)) for name, each in pairs]
    else:
        pairs = [(name, each) for name, each in pairs if name not in changes]
    pairs = [*new.items(), *pairs] if style.order == "paging-first" else [*pairs, *new.items()]
    if style.order == "sorted":
        pairs.sort(key=lambda pair: pair[0])
    elif isinstance(order := style.order, list):
        pairs.sort(key=lambda pair: order.index(pair[0]) if pair[0] in order else len(order))
    return "&".join(each for _, each in pairs if each)


def _argument(listing: Listing, kind: str) -> str:
    return next((name for name, role in listing.roles.items() if role.kind == kind), kind)


def _first_offset(listing: Listing) -> int:
    role = listing.roles.get(_argument(listing, "offset"))
    return 1 if role and role.operator == "from 1" else 0


def _cursor_style(listing: Listing) -> str:
    role = listing.roles.get(_argument(listing, "cursor"))
    return role.operator if role else OWN_CURSOR


def _number(listing: Listing, kind: str, value: Any) -> int | None:
    spelled, name = text(value), _argument(listing, kind)
    if value is None:
        return None
    if spelled in listing.roles[name].cases:
        return int(listing.roles[name].cases[spelled])
    lowest = 1 if kind == "limit" else listing.first_page if kind == "page" else 0
    if not (spelled.isascii() and spelled.isdigit() and len(spelled) < 10 and int(spelled) >= lowest):
        raise unknown_value(name, spelled)
    return int(spelled)


def _offset_of(listing: Listing, cursor: str, matches: list[Entity]) -> int:
    style = _cursor_style(listing)
    if style in ("after", "from"):
        for at, entity in enumerate(matches):
            if entity.key == cursor:
                return at + (style == "after")
    elif style.startswith("keyset "):
        before, _, after = re.sub(r".*\{keyset\}", ",{key}]", style.removeprefix("keyset ")).partition("{key}")
        inner = decoded_cursor(cursor).replace("[", ",").replace('"', "")
        for at, entity in enumerate(matches):
            if inner.endswith((before + entity.key + after).replace("[", ",").replace('"', "")):
                return at + 1
    elif cursor in listing.cursors:
        return listing.cursors[cursor]
    else:
        encoded, shift, style = style.startswith("base64"), "{-1}" in style, style.replace("{-1}", "{}")
        before, _, after = (style.partition(" ")[2] if encoded else style).partition("{}")
        pattern = rf"{re.escape(before)}([0-9]{{1,9}}){re.escape(after)}"
        if match := re.fullmatch(pattern, decoded_cursor(cursor) if encoded else cursor):
            return int(match[1]) + shift
    raise unknown_value(_argument(listing, "cursor"), cursor)


def decoded_cursor(cursor: str) -> str:
    try:
        return base64.urlsafe_b64decode(cursor.replace(" ", "+").rstrip("=") + "==").decode()
    except (binascii.Error, ValueError):
        return ""
