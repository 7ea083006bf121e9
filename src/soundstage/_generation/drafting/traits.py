"""What sort of value each field holds, judged by its name and by the values that the state has for it."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

from soundstage._generation.drafting.vocabulary import sort_of
from soundstage._rules.conditions import form_of
from soundstage._rules.expressions import value_of
from soundstage._rules.rows import Rows
from soundstage._values import UNKNOWN, is_empty, is_number, text
from soundstage._wire import clocks, tokens
from soundstage._wire.words import ID_WORDS, split, words

Kind = Literal[
    "link", "links", "flag", "number", "moment", "choice", "name", "text", "email", "url", "colour", "code", "words",
    "pairs",    "opaque",
]  # fmt: skip

MARKUP = re.compile(r"</?\w+[^>]*>|&#?\w+;|^\s*[{\[]")
_SAMPLE = 500
# Words that say where or how a value is kept, and not what it is.
_PACKAGING = {"rendered", "raw", "attributes", "data", "info", "properties", "fields", "value", "plain"}
_PROSE = {
    "description", "body", "note", "comment", "text", "content", "excerpt", "summary", "reply", "message", "bio",
    "instruction", "caption", "detail", "plaintext", "remark", "about",
}  # fmt: skip
_STATES = {"status", "state", "stage", "priority", "visibility", "tier", "severity", "type", "kind", "level", "role"}
_CODES = {"slug", "code", "sku", "identifier", "login", "username", "handle", "phone"}
_INTERNAL = ID_WORDS | {"token", "password", "secret", "hash", "etag", "rev", "revision", "cursor", "typename", "sha"}


@dataclass(frozen=True, slots=True)
class Trait:
    type: str
    field: str
    kind: Kind
    # Those that are known and not empty, with their repeats.
    values: list[Any]
    is_always_filled: bool
    # The type that a link leads to.
    end: str | None

    @property
    def words(self) -> tuple[str, ...]:
        return telling_words(self.field)

    @property
    def distinct(self) -> list[Any]:
        return list({text(value): value for value in self.values}.values())

    def mostly(self, test: Callable[[Any], object]) -> bool:
        return _mostly(self.values, test)


def telling_words(field: str) -> tuple[str, ...]:
    """The words of the last member that says something: `title` for `title.rendered`."""
    members = [member for member in field.partition("@")[0].split(".") if member and not member.isdigit()]
    telling = [member for member in members if member.lower() not in _PACKAGING] or members
    return split(telling[-1]) if telling else ()


def are_forms(one: str, other: str) -> bool:
    """Whether two fields are one thing in two forms, as `title.raw` and `title.rendered` are."""
    return one.partition(".")[0] == other.partition(".")[0] and telling_words(one) == telling_words(other)


def traits_of(rows: Rows, type_name: str) -> dict[str, Trait]:
    entity_type, traits = rows.model.types[type_name], {}
    sample = [row for _, row in islice(rows.items(type_name), _SAMPLE)]
    for field in entity_type.fields:
        known = (value_of(rows, type_name, row, field) for row in sample)
        values = [value for value in known if value is not UNKNOWN and not is_empty(value)]
        if link := entity_type.links.get(field):
            kind: Kind = "links" if link.many else "link"
        elif sort_of(type_name) == "person" and telling_words(field) == ("title",):
            # A job, or a form of address.
            kind = "code" if values and all(type(value) is str for value in values) else "opaque"
        elif (field == entity_type.label and _mostly(values, lambda value: form_of(value) != "email")) or (
            [field] == entity_type.key and not entity_type.label and _mostly(values, _is_chosen_by_people)
        ):
            kind = "name"
        elif field in entity_type.key or field.startswith(("$", "_")):
            kind = "opaque"
        else:
            kind = _kind(field, entity_type.fields[field], values)
        traits[field] = Trait(
            type_name, field, kind, values, len(values) == len(sample) > 1, link.type if link else None
        )
    return traits


def _kind(field: str, json_type: str, values: list[Any]) -> Kind:
    own = words("_".join(telling_words(field)))
    if not own or own[-1] in _INTERNAL:
        return "opaque"
    if json_type == "boolean" or (values and all(type(value) is bool for value in values)):
        return "flag"
    if values and all(value == 0 or clocks.read(value) for value in values) and any(values):
        # The epoch and the year 1 stand for "never".
        return "moment" if _mostly(values, lambda value: value and (clocks.read(value) or (0,))[0] > 0) else "opaque"
    if values and all(map(is_number, values)):
        return "opaque" if own[-1] == "version" or set(values) <= {0, 1} else "number"
    if values and all(type(value) is list and all(type(each) is str for each in value) for value in values):
        return "words"
    if values and all(type(value) is list and all(map(is_pair, value)) for value in values):
        return "pairs"
    if not all(type(value) is str for value in values) or (not values and json_type != "string"):
        return "opaque"
    return _kind_of_text(own[-1], values)


def _is_chosen_by_people(key: Any) -> bool:
    return (
        type(key) is str
        and re.fullmatch(r"[^\W\d]+(?:[ .-][^\W\d]+)*", key) is not None
        and not tokens.looks_random(key)
    )


def is_pair(value: Any) -> bool:
    return isinstance(value, dict) and "value" in value and isinstance(value.get("key"), str)


def _kind_of_text(word: str, values: list[str]) -> Kind:
    if _mostly(values, MARKUP.search):
        return "opaque"
    if word in _PROSE:
        return "text"
    if _mostly(values, lambda value: form_of(value) == "email"):
        return "email"
    if _mostly(values, lambda value: form_of(value) == "url"):
        return "url"
    if word in ("color", "colour") and _mostly(values, lambda value: re.fullmatch(r"#?[0-9a-fA-F]{6}", value)):
        return "colour"
    if (
        not values
        or _mostly(values, tokens.looks_random)
        or _mostly(values, lambda value: value[0] == "/" or ":/" in value)
    ):
        return "opaque"
    distinct = len(set(values))
    is_short = max(map(len, values)) <= 30
    if word in _CODES and distinct > 1:
        return "code"
    if word in ("name", "title", "subject", "firstname", "lastname", "nickname") and distinct > len(values) // 2:
        return "name"
    if is_short and distinct <= 12 and (word in _STATES or 3 * distinct <= 2 * len(values)):
        return "choice"
    return "text" if _mostly(values, lambda value: value.count(" ") > 2) else "code"


def _mostly(values: list[Any], test: Callable[[Any], object]) -> bool:
    return 2 * sum(bool(test(value)) for value in values) > len(values)
