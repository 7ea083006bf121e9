"""New values that look like those which a field already holds."""

from __future__ import annotations

import re
from collections.abc import Callable
from random import Random
from typing import Any

from soundstage._generation.drafting import vocabulary
from soundstage._generation.drafting.traits import Trait
from soundstage._rules.transforms import TRANSFORMS
from soundstage._values import is_number, text
from soundstage._wire import clocks

_DAY = 86_400
_COLOURS = "1f6feb|2da44e|bf8700|8250df|cf222e|0a7ea4|d4762c|57606a|c2549d|3b7a57"
_NOTATION = re.compile(r"\w = |^SELECT .* FROM |^[\d\W]*$")
# These are meant to differ from one entity to the next.
_UNIQUE = ("name", "email", "code")
_GIVEN, _FAMILY = ("firstname", "givenname"), ("lastname", "familyname", "surname")


def invented(trait: Trait, random: Random, current: Any = None, name: str | None = None) -> Any:
    """A value other than `current`, or None if there is none to offer. Emails and slugs follow the entity's `name`."""
    invent = _INVENTORS.get(trait.kind)
    is_unique = trait.kind in _UNIQUE and "".join(trait.words) not in (*_GIVEN, *_FAMILY)
    taken = {text(each).casefold() for each in (*(trait.values if is_unique else ()), current)}
    for attempt in range(12) if invent else ():
        value = invent and invent(trait, random, current, None if attempt else name)
        if value is not None and text(value).casefold() not in taken:
            return value
    return None


def _name(trait: Trait, random: Random, current: Any, name: str | None) -> str:
    sort, said = vocabulary.sort_of(trait.type), "".join(trait.words)
    if said in (*_GIVEN, *_FAMILY):
        return (name or vocabulary.name_for("person", random)).split()[0 if said in _GIVEN else -1]
    if sort == "remark":
        return vocabulary.sentence_for(sort, random)
    if trait.mostly(lambda value: re.fullmatch(r"\D{0,10}\d[\d.]*", text(value))):
        return _renumbered(text(random.choice(trait.values)), random)
    return _styled(trait, name or vocabulary.name_for(sort, random))


def _styled(trait: Trait, name: str) -> str:
    values = [text(value) for value in trait.values]
    if not values or not trait.mostly(lambda value: text(value) == text(value).lower()):
        return name
    if any(" " in value for value in values):
        return name.lower()
    joiner = max("-_.", key=lambda each: sum(each in value for value in values))
    return _slug(name).replace("-", joiner)


def _code(trait: Trait, random: Random, current: Any, name: str | None) -> str | None:
    if trait.words[-1] in ("city", "town") or trait.words == ("location",):
        return vocabulary.one_of(vocabulary.CITIES, random)
    if trait.mostly(lambda value: re.search(r"\d\d", value) and "/" not in value):
        return _renumbered(random.choice(trait.values), random)
    if trait.words[-1] in ("slug", "identifier", "login", "username", "handle", "key") or trait.words == ("code",):
        return _styled(trait, _slug(name or vocabulary.name_for(vocabulary.sort_of(trait.type), random)))
    return _choice(trait, random, current, name) if trait.words[-1] != "sku" else None


def _number(trait: Trait, random: Random, current: Any, name: str | None) -> float | None:
    low, high = min(trait.values), max(trait.values)
    if low == high:
        return None
    # A few small values are a scale, such as a rating, which has nothing in between.
    if len(trait.distinct) <= 6 and high <= 100:
        return float(value) if type(value := random.choice(trait.distinct)) is float else int(value)
    near = current if is_number(current) and current else random.choice(trait.values)
    value = min(max(near * random.uniform(0.7, 1.4), low), high)
    if all(each == int(each) for each in trait.values):
        step = next(step for step in (100, 50, 10, 5, 1) if trait.mostly(lambda each: each % step == 0))  # noqa: B023
        return int(round(value / step) * step)
    return float(round(value * 4) / 4 if high > 2 else round(value, 2))


def _moment(trait: Trait, random: Random, current: Any, name: str | None) -> Any:
    moments = [moment for value in trait.values if (moment := clocks.read(value))]
    seconds, layout = own if (own := clocks.read(current)) and own[0] > 0 else max(moments)
    later = (seconds // _DAY + random.randint(3, 45)) * _DAY
    return clocks.write(later if layout == clocks.DATE else later + 12 * 3600, layout)


def _choice(trait: Trait, random: Random, current: Any, name: str | None) -> Any:
    return random.choice(trait.distinct) if trait.values else None


def _email(trait: Trait, random: Random, current: Any, name: str | None) -> str:
    own = _slug((name or "").partition("@")[0]) or _slug(vocabulary.name_for("person", random))
    return f"{own.replace('-', '.')}@{vocabulary.one_of('example.com|example.org|example.net', random)}"


def _url(trait: Trait, random: Random, current: Any, name: str | None) -> str | None:
    if trait.words[-1] not in ("website", "homepage"):
        return None
    return f"https://example.org/{_slug(name or vocabulary.name_for('place', random))}"


def _colour(trait: Trait, random: Random, current: Any, name: str | None) -> str:
    return "#" * trait.mostly(lambda value: value[0] == "#") + vocabulary.one_of(_COLOURS, random)


def _text(trait: Trait, random: Random, current: Any, name: str | None) -> Any:
    # A query or a schedule has spaces too, but a sentence would be nonsense there.
    if trait.mostly(_NOTATION.search):
        return _choice(trait, random, current, name)
    return vocabulary.sentence_for(vocabulary.sort_of(trait.type), random)


def _renumbered(value: str, random: Random) -> str:
    if year := re.search(r"\b20\d\d(?=\D*$)", value):
        return value.replace(year[0], str(int(year[0]) + random.randint(1, 3)))
    return re.sub(r"\d{1,3}(?=\D*$)", lambda last: f"{random.randrange(1, 10 ** len(last[0])):0{len(last[0])}}", value)


def _slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", TRANSFORMS["slug"](name)).strip("-")


_INVENTORS: dict[str, Callable[[Trait, Random, Any, str | None], Any]] = {
    "flag": lambda trait, random, current, name: not current if type(current) is bool else random.random() < 0.5,
    "name": _name,
    "code": _code,
    "number": _number,
    "moment": _moment,
    "choice": _choice,
    "email": _email,
    "url": _url,
    "colour": _colour,
    "text": _text,
}
