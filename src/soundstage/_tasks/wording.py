"""The model's names and values in plain English."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

from soundstage._generation.drafting.traits import MARKUP, Trait
from soundstage._generation.drafting.vocabulary import sort_of
from soundstage._values import is_number, text
from soundstage._wire import clocks
from soundstage._wire.words import ID_WORDS, plural, singular, split

_LONGEST_QUOTED = 90
_SPELLED_OUT = {
    "repo": "repository", "org": "organization", "desc": "description", "qty": "quantity", "sku": "SKU", "url": "URL",
    "html": "HTML", "api": "API", "ip": "IP", "isbn": "ISBN", "seo": "SEO", "num": "number of",
    "firstname": "first name", "lastname": "last name", "fullname": "full name", "mail": "email",
    "displayname": "display name", "descr": "description", "sql": "SQL", "params": "parameters",
    "born": "year of birth",
}  # fmt: skip
_DATES = {
    "created": "creation", "published": "publication", "placed": "order", "updated": "update", "closed": "closing",
    "born": "birth", "starts": "start", "started": "start", "ends": "end", "ended": "end", "expires": "expiry",
}  # fmt: skip
_OF_DATES = ("at", "on", "date", "time", "timestamp", "datetime", "gmt", "utc", "spent")
_ADJECTIVES = {
    "private", "public", "sticky", "active", "inactive", "exclusive", "done", "complete", "open", "draft", "pending",
    "new", "hidden", "internal", "urgent", "paid", "sent", "read", "unread", "live", "ready", "official", "billable",
}  # fmt: skip
_IRREGULAR = {"person": "people", "child": "children", "shelf": "shelves", "series": "series", "media": "media"}
_CONTAINERS = ("place", "shelf", "release", "study")


def noun(type_name: str) -> str:
    # A type that was only ever seen in a role, such as `changed_by`.
    if split(type_name)[-1:] == ("by",):
        return "user"
    return " ".join(_SPELLED_OUT.get(word, word) for word in split(type_name) if not word.isdigit()) or "item"


def nouns(type_name: str) -> str:
    own = noun(type_name)
    ending = next((each for each in _IRREGULAR if own.endswith(each)), None)
    return own.removesuffix(ending) + _IRREGULAR[ending] if ending else plural(own)


def is_person(type_name: str) -> bool:
    return sort_of(type_name) == "person"


def is_container(type_name: str) -> bool:
    return sort_of(type_name) in _CONTAINERS and not noun(type_name).endswith("run")


def preposition(child_type: str, parent_type: str) -> str:
    if is_person(parent_type):
        return "by" if sort_of(child_type) in ("remark", "article") else "of"
    if is_container(parent_type):
        return "in"
    return "on" if sort_of(child_type) == "remark" and "review" not in child_type else "of"


def field_name(trait: Trait) -> str:
    own = list(trait.words)
    if trait.end and own and singular(own[-1]) in (*ID_WORDS, "url", "name", "key", "items", "item"):
        own = own[:-1] or noun(trait.end).split()
        own[-1] = plural(singular(own[-1])) if trait.kind == "links" else own[-1]
    if len(own) > 1 and own[0] in ("is", "has", *split(trait.type)[-1:]):
        own = own[1:]
    if len(own) > 1 and own[-1] == "in" and is_year(trait):
        own = own[:-1] if own[-2] == "born" else ["year", *own[:-1]]
    if trait.kind == "moment":
        own = [*(_DATES.get(word, word) for word in own if word not in _OF_DATES), "date"]
    said = " ".join(_SPELLED_OUT.get(word, word) for word in own)
    said = singular(said) if trait.kind == "text" else said
    said = "description" if said == "body" and sort_of(trait.type) == "work" else said
    return {"assigned to": "assignee", "created by": "creator", "body": "text", "done ratio": "percentage done"}.get(
        said, said
    )


def one_of_field(trait: Trait) -> str:
    """`label` for `labels`."""
    *before, last = field_name(trait).split() or [""]
    return " ".join([*before, singular(last)])


def is_adjective(words: str) -> bool:
    return " " not in words and (words in _ADJECTIVES or (len(words) > 4 and words.endswith(("ed", "able", "ible"))))


def is_year(trait: Trait) -> bool:
    return trait.kind == "number" and all(type(each) is int and 1500 < each < 2200 for each in trait.values)


def is_quotable(value: Any) -> bool:
    """Whether a person could say it, and a reader tell where it ends."""
    spelled = text(value)
    plain = (
        spelled.isprintable() and spelled == spelled.strip() and not any(mark in spelled for mark in ("“", "”", "{it"))
    )
    return type(value) in (str, int) and 0 < len(spelled) <= _LONGEST_QUOTED and plain and not MARKUP.search(spelled)


def quoted(value: Any) -> str:
    return f"“{text(value)}”"


def said(trait: Trait, value: Any) -> str:
    if trait.kind == "moment" and (moment := clocks.read(value)):
        year, month, day, hour, minute = time.gmtime(moment[0])[:5]
        date = f"{day} {_MONTHS[month - 1]} {year}"
        return date if moment[1] == clocks.DATE else f"{date} at {hour:02}:{minute:02} UTC"
    return text(value) if is_number(value) or trait.kind in ("email", "url") else quoted(value)


def with_article(words: str) -> str:
    is_vowel = words[:1] in "aeio" or (words[:1] == "u" and not words.startswith(("us", "uni")))
    return f"{'an' if is_vowel else 'a'} {words}"


def series(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def sentence(words: str, end: str = ".") -> str:
    """A quoted sentence at the end keeps its own full stop, and gets no second one."""
    is_closed = end == "." and words.endswith((".”", "?”", "!”"))
    return words[:1].upper() + words[1:] + ("" if is_closed else end)


_MONTHS = (
    "January", "February", "March", "April", "May", "June", "July", "August", "September", "October", "November",
    "December",
)  # fmt: skip
