"""Following a list to its last page, by what each answer says: the model may not know how the list is paged yet."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

from soundstage._captures.exchange import Message
from soundstage._live.explore.answers import answer_of, items_in
from soundstage._live.explore.forms import Arguments, Form
from soundstage._live.explore.reads import Answers, Read
from soundstage._values import is_scalar, text
from soundstage._wire import conventions
from soundstage._wire.arguments import named_nodes, tree_of_pairs
from soundstage._wire.calls import query_pairs
from soundstage._wire.words import folded, last_part, words

NEXT_LINK = re.compile(r'<([^>]*)>\s*;[^,<]*\brel="?next\b')
_PAGING = conventions.LIMIT | conventions.PAGE | conventions.OFFSET | conventions.CURSOR
_CURSOR_WORDS = {"cursor", "token", "bookmark", "marker", "after", "continue", "next"}
_BACKWARD_WORDS = {"prev", "previou", "previous", "start", "before", "first"}


def unread_pages(first: Read, answers: Answers, forms: Sequence[Form]) -> Iterator[Read]:
    """Each page that has no answer yet. To get the next, put this one's in `answers`."""
    read: Read | None = first
    seen, earlier = 0, set()
    while read is not None:
        if read.key not in answers:
            yield read
        exchange = answers.get(read.key)
        if exchange is None or not read.form.is_list:
            return
        answer = answer_of(read.form.operation, exchange)
        # An application that does not know a paging argument gives the same page again.
        if (items := text(items_in(answer))) in earlier:
            return
        earlier.add(items)
        seen += len(items_in(answer) or ())
        read = next_page(read, exchange.response, answer, seen, forms)


def next_page(read: Read, response: Message, answer: Any, seen: int, forms: Sequence[Form]) -> Read | None:
    """`seen` counts the items on this page and those before it."""
    items = items_in(answer)
    if not items:
        return None
    facts = dict(_envelope(answer, items))
    if changes := _linked(read, response, facts):
        return read.changed(changes)
    more = _has_more(response, facts, seen)
    if more is False or (more is None and len(items) < _page_size(read) and not _is_round(len(items))):
        return None
    # A list that was never paged is taken to be like the others, once it says that there is more or looks cut off.
    paging = read.form.paging
    if not paging.keys() - {"limit"} and (more or _is_round(len(items))):
        paging = _borrowed(read.form, forms)
    if (name := paging.get("cursor")) and (cursor := _cursor(name, facts, items)):
        return read.changed({name: cursor})
    if name := paging.get("page"):
        return read.changed({name: _number(read, name, _first_page(read.form, name)) + 1})
    if name := paging.get("offset"):
        moved = {name: _number(read, name, 0) + len(items)}
        if (end := paging.get("end")) and end in read.arguments:
            moved[end] = _number(read, end, 0) + len(items)
        return read.changed(moved)
    return None


def _is_round(size: int) -> bool:
    return size >= 10 and size % 5 == 0


def _envelope(node: Any, items: list[Any], name: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(node, dict):
        for key, each in node.items():
            yield from _envelope(each, items, f"{name}.{key}")
    elif not isinstance(node, list):
        yield name, node


def _linked(read: Read, response: Message, facts: dict[str, Any]) -> Arguments:
    """Only the paging arguments of a link are used. Wherever it points, the call goes to this list."""
    links = NEXT_LINK.findall(", ".join(value or "" for name, value in response.headers if name == "link"))
    links += [value for name, value in response.headers if value and "next" in words(name) and "?" in value]
    links += [value for name, value in facts.items() if "next" in words(name) and "?" in text(value)]
    try:
        query = urlsplit(links[0]).query if links and read.form.operation.method == "GET" else ""
    except ValueError:
        return {}
    paging = {}
    for name, value in query_pairs(query):
        dotted = list(named_nodes(tree_of_pairs([(name, "")])))[-1]
        if folded(last_part(dotted)) in _PAGING or dotted in read.form.paging.values():
            paging[dotted if dotted in read.form.places else name] = value
    return paging


def _has_more(response: Message, facts: dict[str, Any], seen: int) -> bool | None:
    said = facts | {name: value for name, value in response.headers if "total" in name or "next" in name}
    for name, value in said.items():
        own = set(words(last_part(name)))
        if isinstance(value, bool) and own & {"more", "next"}:
            return value
        if own & {"next"} and value in (None, ""):
            return False
    totals = [
        int(text(value))
        for name, value in said.items()
        if text(value).isdecimal() and len(text(value)) < 10 and _is_total(set(words(last_part(name))))
    ]
    return seen < max(totals) if totals else None


def _is_total(own: set[str]) -> bool:
    return "total" in own and own <= {"x", "wp", "total", "count", "item", "result", "element", "doc", "size", "record"}


def _page_size(read: Read) -> int:
    """The fewest items that a page may hold and still not be the last."""
    form, listing = read.form, read.form.operation.listing
    limit = form.paging.get("limit")
    sizes = [len(items_in(each.answer) or ()) for each in form.examples if limit not in each.arguments]
    if limit in read.arguments:
        asked = _number(read, limit or "", 1)
        return min(asked, listing.largest_page or asked) if listing else asked
    return (listing and listing.page_size) or max(sizes, default=1)


def _borrowed(form: Form, forms: Sequence[Form]) -> dict[str, str]:
    for other in forms:
        if other.operation.method == form.operation.method and other.paging.keys() - {"limit"}:
            form.places |= {name: other.places[name] for name in other.paging.values()}
            return other.paging
    return {}


def _cursor(name: str, facts: dict[str, Any], items: list[Any]) -> Any:
    offered = [
        value
        for member, value in facts.items()
        if is_scalar(value)
        and _CURSOR_WORDS & set(words(last_part(member)))
        and _BACKWARD_WORDS.isdisjoint(words(member))
    ]
    if offered:
        return offered[-1]
    return items[-1].get("cursor", items[-1].get("id")) if "after" in words(name) else None


def _first_page(form: Form, name: str) -> int:
    if "0" in map(text, form.values(name)):
        return 0
    return form.operation.listing.first_page if form.operation.listing else 1


def _number(read: Read, name: str, otherwise: int) -> int:
    spelled = text(read.arguments.get(name))
    return int(spelled) if spelled.isdecimal() and len(spelled) < 10 else otherwise
