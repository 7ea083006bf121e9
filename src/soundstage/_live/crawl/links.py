"""The links in an answer that lead to more of the same API."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import urljoin, urlsplit

from soundstage._captures.exchange import Exchange
from soundstage._live.explore.nodes import nodes_in
from soundstage._live.explore.pages import NEXT_LINK
from soundstage._wire.words import words

_PLAIN_LINK = re.compile(r"(?:https?://|/)[^\s{}<>]+")
_LINK_WORDS = {"self", "link", "href", "uri", "url", "related"}


def root_of(paths: Sequence[str]) -> str:
    """The segments that all of an API's paths begin with."""
    columns = zip(*(path.rstrip("/").split("/") for path in paths), strict=False)
    return "/".join(each[0] for each in itertools.takewhile(lambda column: len(set(column)) == 1, columns))


def next_link(exchange: Exchange, answer: Any) -> tuple[str, str] | None:
    """The path and query of this list's next page."""
    headers = exchange.response.headers
    links = NEXT_LINK.findall(", ".join(value or "" for name, value in headers if name == "link"))
    links += [value for name, value in headers if value and "next" in words(name)]
    for node in nodes_in(answer):
        if not any(each.keys() for each in (node, node.parent) if each and "*" in each.place[:-1]):
            is_next = node.members.get("rel") == "next" or "next" in words(" ".join(node.place[-2:]))
            links += [
                v for name, v in node.members.items() if isinstance(v, str) and (is_next or "next" in words(name))
            ]
    targets = (_target(exchange, link) for link in links if "?" in link)
    return next((each for each in targets if each and each[0].rstrip("/") == exchange.path.rstrip("/")), None)


def links_in(exchange: Exchange, answer: Any) -> Iterator[tuple[str, bool]]:
    """Each path, and whether it is some thing's own address. Other links may be actions."""
    for node in nodes_in(answer):
        for name, value in node.members.items():
            if isinstance(value, str) and _PLAIN_LINK.fullmatch(value) and (target := _target(exchange, value)):
                is_named = set(words(name)) <= _LINK_WORDS and node.members.get("rel", "self") == "self"
                above = words(" ".join(node.place))
                is_own = is_named and ("link" not in above or "self" in (name, *above[-1:]) or "rel" in node.members)
                if not target[1]:
                    yield target[0], is_own


def _target(exchange: Exchange, link: str) -> tuple[str, str] | None:
    """An application behind a proxy may not know its own origin. Whatever a next link names, the call goes to ours."""
    try:
        url = urlsplit(urljoin(exchange.origin + exchange.path, link))
    except ValueError:
        return None
    return (url.path, url.query) if f"{url.scheme}://{url.netloc}" == exchange.origin or url.query else None
