"""Expressions and predicates as phrases. An operator that has no wording here is named, with its operands."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from soundstage._captures.scrub.hiding import Hider
from soundstage._report.words.phrases import a, code, noun, nouns, series
from soundstage._rules import interpreter  # noqa: F401  (its modules register the rest of the operators)
from soundstage._rules.expressions import OPERATORS, parts_of
from soundstage._rules.model import Model, SortKey
from soundstage._values import Expr, Predicate, listed, text
from soundstage._wording import counted

_LONGEST_QUOTED, _MOST_CASES = 90, 3
# What an edited or a newer model can raise, where an operator has other operands than those known here.
UNEXPECTED = (KeyError, TypeError, IndexError, AttributeError, ValueError)

COMPARISONS = {
    "eq": "is",
    "ieq": "is, in any case,",
    "ne": "is not",
    "gt": "is above",
    "gte": "is at least",
    "lt": "is below",
    "lte": "is at most",
    "in": "is one of",
    "nin": "is none of",
    "all": "has all of",
    "contains": "contains",
    "lacks": "does not contain",
    "word": "has a word that starts with",
    "like": "is like",
    "regex": "matches",
    "starts": "starts with",
    "ends": "ends with",
    "between": "is between",
}
_TRANSFORMS = {
    "number": "{} as a number",
    "numbers": "{} as numbers",
    "text": "{} as text",
    "texts": "{} as text",
    "boolean": "{} as true or false",
    "flag": "{} as 0 or 1",
    "trim": "{}, trimmed",
    "slug": "the slug of {}",
    "lower": "{} in lower case",
    "upper": "{} in upper case",
    "snake": "{} in snake case",
    "without-hash": "{} without its #",
    "without-dashes": "{} without dashes",
    "escape-html": "{}, escaped for HTML",
    "escape-html-quotes": "{}, escaped for HTML",
    "without-markup": "{} without markup",
    "paragraphs": "{} as HTML paragraphs",
    "percent-encode": "{}, percent-encoded",
    "last-segment": "the last segment of {}",
    "base64": "{} in base64",
    "md5": "the MD5 of {}",
    "sha1": "the SHA-1 of {}",
    "sha256": "the SHA-256 of {}",
    "two-decimals": "{} with two decimals",
    "sorted": "{}, sorted",
    "split": "{}, split at commas",
    "joined": "{}, joined by commas",
    "as-list": "{} as a list",
    "first": "the first of {}",
    "length": "the length of {}",
    "bytes": "the size of {} in bytes",
    "not": "the opposite of {}",
    "filled": "whether {} has a value",
    "json": "{} as JSON",
    "last-four": "the last four characters of {}",
    "bumped": "the version after {}",
    "bare-tag": "{} without its quotes",
    "relative": "{} without its leading slash",
    "first-four": "the first four characters of {}",
    "by-type-and-id": "{}, sorted by type and id",
    "only": "the only one of {}",
    "inspect": "{}, quoted",
}
_PAGE_FACTS = {"earlier": "the page is not the first", "is-empty": "the page is empty", "more": "more pages follow"}
_FORMS = {"email": "an e-mail address", "url": "a URL", "clock": "a time", "string": "text", "array": "a list"}


def argument(name: str) -> str:
    """Headers are named @if-match, and the one element of an envelope posts.0.title."""
    return code(re.sub(r"\.0(?=\.|$)", "[0]", name.removeprefix("@")))


def path(steps: Any) -> str:
    return code(".".join(map(field_name, steps)))


def field_name(field: str) -> str:
    """The model marks a field that is never shown with $, and a second form of one with @2."""
    return re.sub(r"^\$|@\d+$", "", field)


def order(keys: list[SortKey]) -> str:
    spelled = ("age" if key.path == ["$arrival"] else path(key.path) for key in keys)
    return ", then ".join(each + " descending" * key.descending for each, key in zip(spelled, keys, strict=True))


class Wording:
    """`found` gives the type of each entity that a program has named. `field` is what is being computed."""

    def __init__(self, model: Model, hide: Hider, found: dict[str, str] | None = None, field: str = "") -> None:
        self.model, self.hide, self.found, self.field = model, hide, found or {}, field

    def __call__(self, expr: Expr) -> str:
        try:
            return _WORDINGS[expr[0]](self, *expr[1:])
        except UNEXPECTED:
            return self._unworded(expr)

    def of_field(self, field: str) -> Wording:
        return Wording(self.model, self.hide, self.found, field)

    def entity(self, name: str) -> str:
        return f"the {noun(self.found.get(name, name))}"

    def quote(self, value: Any, name: str | None = None) -> str:
        if not self.hide.is_safe(value, self.field if name is None else name):
            return "a hidden value"
        spelled = json.dumps(int(value) if type(value) is float and value.is_integer() else value, ensure_ascii=False)
        return code(spelled) if len(spelled) <= _LONGEST_QUOTED else "a fixed value"

    def settings(self, fields: dict[str, Expr], obvious: Expr | None = None) -> Iterator[str]:
        """Fields that get the same value are said together. One that gets the `obvious` value is only named."""
        by_value: dict[str, list[str]] = defaultdict(list)
        for field, expr in fields.items():
            by_value["" if expr == obvious else f" to {self.of_field(field)(expr)}"].append(path([field]))
        for value, own in sorted(by_value.items(), key=lambda each: bool(each[0])):
            yield f"sets {series(own, most=6)}{value}"

    def test(self, predicate: Predicate) -> str:
        match predicate:
            case ["test", steps, "null" | "present" as operator, operand]:
                empty = (operator == "null") != (text(operand).lower() in ("false", "0", "no"))
                return f"{path(steps)} is {'empty' if empty else 'set'}"
            case ["test", steps, operator, operand]:
                return f"{path(steps)} {COMPARISONS.get(operator) or code(operator)} {self.quote(operand, steps[-1])}"
            case ["not", inner]:
                return f"it is not so that {self.test(inner)}"
            case ["and" | "or" as joiner, *parts]:
                return series(map(self.test, parts), joiner) or ("anything" if joiner == "and" else "nothing")
        return "a further test"

    def _unworded(self, expr: Expr) -> str:
        operands = [each for each in expr[1:] if isinstance(each, list) and each and str(each[0]) in OPERATORS]
        rule = f"the rule {code(expr[0])}" if expr else "nothing"
        return f"{rule} applied to {series(map(self, operands))}" if operands else rule


def _joined(say: Wording, *parts: Any) -> str:
    """A template, as in `{origin}/labels/{id}`."""
    holes = {
        "field": lambda *steps: ".".join(map(field_name, steps)),
        "arg": lambda name: name.strip("{}"),
        "of": lambda *s: ".".join(s),
    }
    if all(isinstance(part, str) or part[0] in holes for part in parts):
        spelled = "".join(part if isinstance(part, str) else f"{{{holes[part[0]](*part[1:])}}}" for part in parts)
        return code(spelled) if say.hide.is_safe(spelled, say.field) else "a hidden value"
    return " + ".join(say.quote(part) if isinstance(part, str) else say(part) for part in parts)


def _cases(say: Wording, operand: Expr, cases: dict[str, Expr], otherwise: Expr) -> str:
    spellings = defaultdict(list)
    for spelled, each in cases.items():
        spellings[say(each)].append(spelled)
    if len(spellings) > _MOST_CASES:
        return f"a value that depends on {say(operand)}"
    parts = [f"{value} if {say(operand)} is {_any_of(say, operand, own)}" for value, own in spellings.items()]
    return "; ".join(parts + ([] if otherwise == ["unknown"] else [f"otherwise {say(otherwise)}"]))


def _all(say: Wording, *parts: Expr) -> str:
    """That an argument is sent goes without saying, when something is then said of it."""
    return series(say(each) for each in parts if each[0] != "sent" or not _speaks_of(parts, each[1])) or "always"


def _speaks_of(parts: Sequence[Expr], name: str) -> bool:
    return any(part[0] != "sent" and name in part[1:] for each in parts for part in parts_of(each))


def _below(say: Wording, smaller: Expr, larger: Expr) -> str:
    return (
        f"{say(larger)} is above {say(smaller)}" if smaller[0] == "const" else f"{say(smaller)} is below {say(larger)}"
    )


def _unless_empty(say: Wording, tested: Expr, then: Expr, otherwise: Expr) -> str:
    return f"{say(then)}, or {say(otherwise)} if {say(tested)} is empty"


def _spelling(say: Wording, spelled: str, name: str) -> str:
    return (
        "left out" if spelled == "<absent>" else code(spelled) if say.hide.is_safe(spelled, name) else "a hidden value"
    )


def _not(say: Wording, operand: Expr) -> str:
    match operand:
        case ["sent", name]:
            return f"{argument(name)} is left out"
        case ["found", name]:
            return f"{say.entity(name)} does not exist"
        case ["equal", left, right]:
            return f"{say(left)} is not {say(right)}"
        case ["among", value, spellings]:
            return f"{say(value)} is not {_any_of(say, value, spellings)}"
        case ["has", holder, value, *_]:
            return f"{say(holder)} does not hold {say(value)}"
        case ["blank", name]:
            return f"{argument(name)} is not blank"
    return f"it is not so that {say(operand)}"


def _any_of(say: Wording, value: Expr, spellings: list[str]) -> str:
    return series((_spelling(say, each, str(value[-1])) for each in spellings), "or", 6) or "a known value"


def _find(say: Wording, type_name: str, fields: dict[str, Any], operand: Expr) -> str:
    made = ", made if it is new" if "create" in fields else ""
    return f"the {noun(type_name)} that {say(operand)} names by {series(map(path, zip(fields['by'])), 'or', 3)}{made}"


def _now(say: Wording, layout: str, later: float = 0) -> str:
    unit, size = ("day", 86400) if later % 86400 == 0 else ("hour", 3600) if later % 3600 == 0 else ("second", 1)
    return "the time of the call" + (f" plus {counted(round(later / size), unit)}" if later else "")


def _unwrapped(expr: Expr) -> Expr:
    return list(expr[1]) if expr[0] == "list" and len(expr) == 2 else expr


def _token(say: Wording, form: dict[str, Any]) -> str:
    return "a new UUID" if form["alphabet"].lower() == "uuid" else "a new random value"


def _forms(forms: list[str]) -> str:
    return series(map(_form, listed(forms)), "or")


def _form(form: str) -> str:
    if form.startswith("^"):
        return "in the format of the recorded values"
    return _FORMS.get(form) or a(noun(form.replace("numeral", "number")))


_WORDINGS: dict[str, Callable[..., str]] = {
    "const": lambda say, value: say.quote(value),
    "absent": lambda say: "nothing",
    "unknown": lambda say: "an unknown value",
    "arg": lambda say, name: argument(name),
    "element": lambda say, *steps: f"its {path(steps)}" if steps else "itself",
    "field": lambda say, *steps: f"its {path(steps)}",
    "old": lambda say, field: "its old value" if field == say.field else f"its old {path([field])}",
    "of": lambda say, name, *steps: say.entity(name) + (f"’s {path(steps)}" if steps else ""),
    "now": _now,
    "path": lambda say: "the path of the call",
    "list": lambda say, *values: f"a list of {series(map(say, values), most=3)}" if values else code("[]"),
    "object": lambda say, members: f"an object with {series(map(code, members), most=5)}" if members else code("{}"),
    "add": lambda say, left, right: f"{say(left)} plus {say(right)}",
    "subtract": lambda say, left, right: f"{say(left)} less {say(right)}",
    "merge": lambda say, old, new: f"{say(old)} merged with {say(new)}",
    "patch": lambda say, old, new: f"{say(old)} patched with {say(new)}",
    "join": _joined,
    "apply": lambda say, name, operand: _TRANSFORMS[name].format(say(operand)),
    "clock": lambda say, layout, operand: f"{say(operand)} as a time",
    "scale": lambda say, factor, digits, operand: f"{say(operand)} times {factor:g}, rounded",
    "or": lambda say, first, second: f"{say(first)}, or else {say(second)}",
    "cases": _cases,
    "each": lambda say, source, body: f"for each of {say(source)}, {say(body)}",
    "with": lambda say, held, added, by=None: f"{say(held)} with {say(_unwrapped(added))} added",
    "without": lambda say, held, removed, by=None: f"{say(held)} without {say(_unwrapped(removed))}",
    "find": _find,
    "unique": lambda say, field, joiner, operand: f"{say(operand)}, numbered if it is taken",
    "token": _token,
    "revision": lambda say, field, form: "the next revision",
    "serial": lambda say, sequence: "the next number",
    "next": lambda say, field, within, first: f"the next number within its {path([within])}",
    "equal": lambda say, left, right: f"{say(left)} is {say(right)}",
    "sent": lambda say, name: f"{argument(name)} is sent",
    "found": lambda say, name: f"{say.entity(name)} exists",
    "not": _not,
    "all": _all,
    "any": lambda say, *parts: series(map(say, parts), "or"),
    "blank": lambda say, name: f"{argument(name)} is blank",
    "among": lambda say, value, spellings: f"{say(value)} is {_any_of(say, value, spellings)}",
    "has": lambda say, holder, value, by=None: f"{say(holder)} holds {say(value)}",
    "below": _below,
    "misshapen": lambda say, name, forms: f"{argument(name)} is not {_forms(forms)}",
    "dangling": lambda say, type_name, by, name: f"{argument(name)} names no {noun(type_name)}",
    "taken": lambda say, kind, fields, own=None: f"another {noun(kind)} has that {series(map(path, zip(fields)))}",
    "referenced": lambda say, name, holder, field: f"{nouns(holder)} still refer to {say.entity(name)}",
    "page": lambda say, name: _PAGE_FACTS.get(name) or f"the page’s {noun(name)}",
    "unless-empty": _unless_empty,
    "padded": lambda say, width, operand: f"{say(operand)}, padded to {int(width)} digits",
    "masks": lambda say, name, envelope: f"{argument(name)} names a field that is not sent",
    "make": lambda say, type_name, fields: f"a new {noun(type_name)}",
    "children": lambda say, type_name, via, newest_first=False: f"the {nouns(type_name)} whose {path([via])} it is",
    "tally": lambda say, field: f"the total for {path([field])}",
    "query": lambda say: "the query of the call",
    "body": lambda say: "the body of the call",
    "last-serial": lambda say, sequence: "the last number given",
    "asks": lambda say, name, word: f"{argument(name)} lists {say.quote(word, name)}",
    "stray": lambda say, name, kind, type_name: f"a name in {argument(name)} that no {noun(type_name)} has",
    "count-all": lambda say: "their number before any filter",
    "page-sum": lambda say, field: f"the sum of {path([field])} over all matches",
    "page-counts": lambda say, field, zeros: f"the number of matches for each {path([field])}",
    "page-latest": lambda say, field: f"the page’s latest {path([field])}",
}
