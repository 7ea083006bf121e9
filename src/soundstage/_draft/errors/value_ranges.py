"""What a field's recorded values have in common: a type, a sign, a format or a closed set. Size is never one."""

from __future__ import annotations

import re
import string
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from soundstage._rules.conditions import fits_form, form_of
from soundstage._rules.model import Guard
from soundstage._values import Expr, is_empty, is_number, kind_of, text
from soundstage._wire.words import last_part, words

# Fields that are named for a choice, which takes fewer values to show, and those that hold whatever people write.
_CHOICES = frozenset(words("status state stage type kind role priority severity level visibility mode format"))
_FREE = frozenset(words("name title label subject description summary text body content note comment message"))
_FEWEST_OF_A_FORMAT, _FEWEST_WHOLE_NUMBERS = 3, 6
_MOST_CHOICES, _MOST_CODES, _MOST_WORDS = 12, 6, 3
_CODE = re.compile(r"[a-z][a-zA-Z_-]*|[A-Z_-]+")
_RUN = re.compile(r"([A-Za-z0-9]+)")
_CLASSES = {"0-9": string.digits, "a-z": string.ascii_lowercase, "A-Z": string.ascii_uppercase}


def outside(name: str, field: str, values: Sequence[Any], *, is_text: bool, is_growing: bool) -> Iterator[Guard]:
    """Guards for an argument unlike `values`, in which each entity counts once. A form sends everything as text."""
    filled = [each for each in values if not is_empty(each)]
    if not filled:
        return
    said = set(words(last_part(field))[-1:])
    yield Guard("form", name, ["misshapen", name, _forms(filled, is_free=bool(said & _FREE), is_text=is_text)])
    if sign := _other_sign(name, filled):
        yield Guard("sign", name, sign)
    may_be_closed = said & _CHOICES or not (said & _FREE or is_growing)
    if may_be_closed and (choices := _closed_set(filled, is_named=bool(said & _CHOICES))):
        allowed = sorted({*choices, *(text(each) for each in values if each in (None, ""))})
        yield Guard("choice", name, ["all", ["sent", name], ["not", ["among", ["arg", name], allowed]]])


def _forms(values: list[Any], *, is_free: bool, is_text: bool) -> list[str]:
    texts = sorted({each for each in values if type(each) is str})
    forms = {kind_of(each) for each in values if type(each) is not str}
    if forms & {"integer", "number"}:
        is_whole = "number" not in forms and len(set(map(text, values))) >= _FEWEST_WHOLE_NUMBERS
        forms = forms - {"integer"} | {"integer" if is_whole else "number"} | ({"numeral"} if is_text else set())
    if texts:
        forms.add(_format_of(texts, is_free=is_free))
    return sorted(forms | ({"string"} if is_text and forms & {"boolean", "array", "object"} else set()))


def _format_of(texts: list[str], *, is_free: bool) -> str:
    if all(form_of(each) == "clock" for each in texts):
        return "clock"
    for form in ("email", "url", "numeral", "color"):
        is_shown = len(texts) >= _FEWEST_OF_A_FORMAT or (not is_free and (form in ("email", "url") or "#" in texts[0]))
        if is_shown and all(fits_form(each, form) for each in texts):
            return form
    return (not is_free and len(texts) >= _FEWEST_OF_A_FORMAT and _pattern_of(texts)) or "string"


def _pattern_of(texts: list[str]) -> str | None:
    """Runs of letters and digits between the same marks, as in `AB-1042` or `09:30`. Mere words are no format."""
    pieces = [_RUN.split(each) for each in texts]
    marks = pieces[0][::2]
    if any(each[::2] != marks for each in pieces) or not "".join(marks).isascii():
        return None
    runs = [_class_of("".join(each[at] for each in pieces)) for at in range(1, len(pieces[0]), 2)]
    is_wordy = all("a-z" in each for each in runs) and not "".join(marks).strip(" .-_'")
    if is_wordy or (" " in "".join(marks) and any("a-z" in each for each in runs)):
        return None
    return "^" + "".join(re.escape(mark) + run for mark, run in zip(marks, [*runs, ""], strict=True)) + "$"


def _class_of(letters: str) -> str:
    used = set(letters)
    if used <= set(string.hexdigits) and not letters.isdigit() and not letters.isalpha():
        return "[0-9a-fA-F]+"
    return "[" + "".join(name for name, members in _CLASSES.items() if not used.isdisjoint(members)) + "]+"


def _other_sign(name: str, values: list[Any]) -> Expr | None:
    if not all(is_number(each) or form_of(each) == "numeral" for each in values):
        return None
    negative = [text(each).startswith("-") for each in values]
    if not any(negative):
        return ["below", ["arg", name], ["const", 0]]
    return ["below", ["const", 0], ["arg", name]] if all(negative) and len(values) >= _FEWEST_OF_A_FORMAT else None


def _closed_set(values: list[Any], *, is_named: bool) -> list[str]:
    if not all(type(each) is str and len(each) < 30 and form_of(each) in ("word", "string") for each in values):
        return []
    counts = Counter(values)
    if is_named:
        return list(counts) if len(counts) < len(values) and len(counts) <= _MOST_CHOICES else []
    # Towns and people recur too, but there are more of them, and they are spelled as prose is.
    is_few = len(counts) <= _MOST_CODES if all(map(_CODE.fullmatch, counts)) else 1 < len(counts) <= _MOST_WORDS
    is_few = is_few and not any(" " in each for each in counts)
    # The share of values that were seen once estimates how often the next is a new one (Good and Turing).
    once = sum(count == 1 for count in counts.values())
    return list(counts) if is_few and len(values) >= max(4, 2 * len(counts), 5 * once) else []
