"""Names and values in plain English."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from soundstage._generation.drafting.vocabulary import sort_of
from soundstage._values import is_number, text
from soundstage._wire.words import ID_WORDS, plural, singular, split

_LONGEST_QUOTED = 90
_SPELLED_OUT = {
    "repo": "repository", "org": "organization", "desc": "description", "qty": "quantity", "sku": "SKU", "url": "URL",
    "html": "HTML", "api": "API", "ip": "IP", "isbn": "ISBN", "seo": "SEO", "num": "number of",
    "firstname": "first name", "lastname": "last name", "fullname": "full name", "mail": "email",
    "displayname": "display name", "descr": "description", "sql": "SQL", "params": "parameters",
    "born": "year of birth", "msg": "message", "realname": "real name",
}  # fmt: skip
_PHRASES = {
    "assigned to": "assignee", "assignedto": "assignee", "created by": "creator", "check in": "check-in",
    "check out": "check-out",
}  # fmt: skip
_ADJECTIVE = r"\w{2,}[^e]ed|\w+[ai]ble|(?:in)?active|exclusive|done|private|public|internal|hidden|open|in \w+"
_IRREGULAR = {"person": "people", "child": "children", "shelf": "shelves", "series": "series", "media": "media"}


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


def field_name(type_name: str, name: str, *, is_link: bool = False) -> str:
    own = list(split(name.removeprefix("attributes.").removeprefix("data.")))
    if re.search(r"\.(?:items|edges|nodes)$", name):  # GraphQL's wrappers of a list.
        own = own[:-1]
    if is_link and len(own) > 1 and singular(own[-1]) in (*ID_WORDS, "url", "name", "key"):
        own = [*own[:-2], plural(own[-2]) if own[-1].endswith("s") else own[-2]]
    if len(own) > 1 and own[0] in ("is", "has", "new", "count", *split(type_name)[-1:]):
        own = own[1:]
    if (phrase := " ".join(own)) in _PHRASES:
        return _PHRASES[phrase]
    endings = {"in": [], "at": ["date"], "on": ["date"], "by": ["by", "field"]}
    own[-1:] = endings.get(own[-1], own[-1:]) if own[1:] else own
    return " ".join(_SPELLED_OUT.get(word, word) for word in own)


def counting(name: str) -> str:
    """For a field that holds a whole number."""
    return f"number of {name}" if singular(name) != name else name


def is_naming(field: str) -> bool:
    return "".join(split(field)).endswith(("name", "title", "subject", "label", "summary", "login"))


def flag(value: Any) -> bool | None:
    """A form sends its flags as text."""
    return {"true": True, "false": False}.get(text(value).casefold())


def flagged(name: str, is_on: bool) -> str:
    """What follows "is": "not verified", or "flagged “admin”"."""
    return "not " * (not is_on) + (name if re.fullmatch(_ADJECTIVE, name) else f"flagged “{name}”")


def flagging(name: str, is_on: bool, subject: str) -> str:
    if re.fullmatch(_ADJECTIVE, name):
        return f"mark {subject} as {flagged(name, is_on)}"
    return f"turn {'on' if is_on else 'off'} the “{name}” flag of {subject}"


def of_one(clauses: str) -> str:
    """Clauses about several entities, said of one."""
    return re.sub(r"(“[^”]*”)|\bthat are\b", lambda found: found[1] or "that is", clauses)


def is_quotable(value: Any) -> bool:
    """Whether a person could say it, and a reader tell where it ends."""
    spelled = text(value)
    is_plain = spelled.isprintable() and spelled == spelled.strip() and not re.search(r"[“”]|</?\w+>|\{it", spelled)
    return (type(value) in (str, bool) or is_number(value)) and 0 < len(spelled) <= _LONGEST_QUOTED and is_plain


def said(value: Any) -> str:
    return f"“{value}”" if isinstance(value, str) else text(value)


def with_article(words: str) -> str:
    is_vowel = words[:1] in "aeio" or (words[:1] == "u" and not words.startswith(("us", "uni")))
    return f"{'an' if is_vowel else 'a'} {words}"


def series(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def sentence(words: str, end: str = ".") -> str:
    """A quoted sentence at the end keeps its own full stop, and gets no second one."""
    is_closed = end == "." and words.endswith((".”", "?”", "!”"))
    return words[:1].upper() + words[1:] + ("" if is_closed else end)
