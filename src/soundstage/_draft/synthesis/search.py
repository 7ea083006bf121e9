"""Finding an expression that gives a value in every example. A few examples fit nonsense, so names must agree
wherever the values alone could be a coincidence.
"""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec

from soundstage._draft.synthesis.candidates import Column, element_columns
from soundstage._draft.synthesis.generated_values import generated
from soundstage._draft.synthesis.text_templates import template_of
from soundstage._rules.expressions import evaluate, parts_of
from soundstage._rules.scope import Scope
from soundstage._rules.syntax import parse
from soundstage._rules.transforms import FAILURES, TRANSFORMS, transformed
from soundstage._runtime.refusals import RefusalError
from soundstage._values import ABSENT, UNKNOWN, Expr, is_empty, is_number, same, text
from soundstage._wire import clocks, tokens
from soundstage._wire.conventions import TOTAL_WORDS
from soundstage._wire.words import affinity, folded, last_part, stem, words

_NEVER_BY_CHANCE = ("md5", "sha1", "sha256", "base64")


def constant(value: Any) -> Expr:
    return ["absent"] if value is ABSENT else ["const", value]


def known(values: Sequence[Any]) -> list[Any]:
    return [value for value in values if value is not UNKNOWN]


def constant_of(wanted: Sequence[Any]) -> Expr | None:
    values = known(wanted)
    return constant(values[0]) if values and all(same(values[0], each) for each in values) else None


def gives(expr: Expr, scopes: Sequence[Scope], wanted: Sequence[Any]) -> bool:
    rule = parse(expr)
    try:
        pairs = [(rule.evaluate(s), value) for s, value in zip(scopes, wanted, strict=True) if value is not UNKNOWN]
    except RefusalError:
        return False
    pairs = [pair for pair in pairs if pair[0] is not UNKNOWN]
    return bool(pairs) and all(same(*pair) for pair in pairs)


def telling(values: Sequence[Any]) -> float:
    """How unlikely it is that these values match by chance. 1 is enough."""
    weights = {}
    for value in values:
        spelled = text(value)
        is_plain = is_empty(value) or type(value) is bool or spelled in ("0", "1")
        is_word = type(value) is str and spelled.isalpha() and len(spelled) < 8
        weights[spelled] = 0.2 if is_plain else 0.4 if len(spelled) < 3 else 0.7 if is_word else 1
    return sum(weights.values())


class Explainer:
    """`bar` is the evidence needed where names do not agree."""

    def __init__(self, scopes: Sequence[Scope], columns: Sequence[Column], bar: float = 1) -> None:
        self.scopes, self.columns, self._bar = scopes, sorted(columns, key=lambda each: each.distance), bar
        self._indexes: dict[int, dict[str, list[tuple[Column, str]]]] = {}

    def without(self, field: str) -> Explainer:
        """One that does not use a field, nor what lies beyond it. What is worked out so far is kept."""
        other = Explainer(self.scopes, [each for each in self.columns if each.expr[1:2] != [field]], self._bar)
        other._indexes = {
            pivot: {mark: [each for each in own if each[0].expr[1:2] != [field]] for mark, own in index.items()}
            for pivot, index in self._indexes.items()
        }
        return other

    def explain(self, name: str, wanted: Sequence[Any], *, generates: bool = False) -> Expr | None:
        if not known(wanted):
            return None
        return (
            self.computed(name, wanted)
            or (generated(self.scopes, wanted) if generates else None)
            or self.structured(name, wanted, generates)
            or constant_of(wanted)
            or self.unless_empty(name, wanted)
        )

    def computed(self, name: str, wanted: Sequence[Any], skip: str = "") -> Expr | None:
        """A copy of a column, a transform of one, or a template over several. `skip` is a field not to use."""
        usable = [at for at, value in enumerate(wanted) if value is not UNKNOWN]
        if not usable:
            return None
        pivot = next((at for at in usable if not is_empty(wanted[at]) and wanted[at] is not False), usable[0])
        options = [each for each in self._index(pivot).get(_mark(wanted[pivot]), ()) if each[0].expr[1:2] != [skip]]
        scored = [(score, at) for at, each in enumerate(options) if (score := self._score(name, wanted, usable, *each))]
        if scored:
            column, transform = options[max(scored, key=lambda each: (each[0], -each[1]))[1]]
            return ["apply", transform, column.expr] if transform else column.expr
        columns = [each for each in self.columns if each.expr[1:2] != [skip]] if skip else self.columns
        if type(wanted[pivot]) is str and not clocks.read(wanted[pivot]):
            decoded = [each if each is UNKNOWN else tokens.decoded(each) for each in wanted]
            if all(known(decoded)) and (inner := template_of(decoded, columns)):
                return ["apply", "base64", inner]
            template = template_of(wanted, columns)
            # It was cut to fit each text once, and a text may recur with other values beside it.
            template = template if template and gives(template, self.scopes, wanted) else None
            return template if template and (len(template) > 2 or telling(known(wanted)) >= self._bar) else None
        return self._converted(name, wanted, pivot, columns)

    def _index(self, pivot: int) -> dict[str, list[tuple[Column, str]]]:
        if pivot not in self._indexes:
            index = self._indexes[pivot] = defaultdict(list)
            for column in self.columns:
                value = column.values[pivot]
                if value is not UNKNOWN:
                    index[_mark(value)].append((column, ""))
                if value is UNKNOWN or value is None or value is ABSENT or column.distance >= 1.5:
                    continue
                for transform, mark in (_scalar_marks if type(value) in (str, int, bool) else _marks)(value):
                    index[mark].append((column, transform))
        return self._indexes[pivot]

    def _score(self, name: str, wanted: Sequence[Any], usable: list[int], column: Column, transform: str) -> float:
        matched = []
        for at in usable:
            value = column.values[at]
            if value is UNKNOWN:
                continue
            value = transformed(transform, value) if transform else value
            if not same(value, wanted[at]):
                return 0
            matched.append(value)
        named = max(affinity(name, column.name), affinity(last_part(name), last_part(column.name)))
        if column.expr[0] == "field" and len(column.expr) == 3 and not transform:
            # `author_name` for the name of the author.
            named = max(named, folded(name) == stem(column.expr[1]) + folded(column.expr[2]))
        if transform == "length" and isinstance(column.values[usable[0]], list) and TOTAL_WORDS & set(words(name)):
            named = 0.8 if set(words(name)) & set(words(column.name)) - {"item"} else named
        evidence = telling(matched) + (transform in _NEVER_BY_CHANCE)
        if len(matched) > 5 and type(matched[0]) is bool and 1 < matched.count(True) < len(matched) - 1:
            evidence += 1 + len(matched) / 8
        if 2 * len(matched) < len(usable) or not any(value is not None and value is not ABSENT for value in matched):
            return 0
        is_flat = len(usable) > 1 and len(set(map(text, matched))) == 1 and column.expr[0] != "arg"
        if (named < 0.7 or (is_flat and evidence < 0.5)) and (evidence + named < self._bar + is_flat):
            return 0
        return 10 + 2 * named - column.distance - bool(transform)

    def _converted(self, name: str, wanted: Sequence[Any], pivot: int, columns: Sequence[Column]) -> Expr | None:
        """The same moment in another layout, or the same amount in another unit."""
        moment, target = clocks.read(wanted[pivot]), wanted[pivot]
        for column in columns:
            value, named = column.values[pivot], affinity(last_part(name), last_part(column.name))
            named = 0.5 if named < 0.4 and set(words(column.name)) < set(words(name)) else named
            if moment and clocks.read(value) and (named >= 0.4 or column.expr[0] == "arg"):
                options: list[Expr] = [["clock", moment[1], column.expr]]
                day_part = text(target)[len(clocks.DATE) :]
                options += [["join", ["clock", clocks.DATE, column.expr], day_part]] * bool(
                    re.match(r".(00:00|23:59|12:00)", day_part)
                )
            elif (
                is_number(target)
                and is_number(value)
                and value
                and target
                and named >= 0.4
                and not moment
                and value != target
                and column.distance < 1
            ):
                digits = len(text(target).partition(".")[2])
                options = [["scale", round(target / value, places), digits, column.expr] for places in (0, 1, 2, 3)]
                options = options if len(set(map(text, known(wanted)))) > 1 else []
            else:
                continue
            if found := next((each for each in options if gives(each, self.scopes, wanted)), None):
                return found
        return None

    def structured(self, name: str, wanted: Sequence[Any], generates: bool = False) -> Expr | None:
        values = known(wanted)
        if all(type(each) is dict and 0 < len(each) < 80 for each in values):
            members = {}
            for member in dict.fromkeys(member for each in values for member in each):
                inner = [each if each is UNKNOWN else each.get(member, ABSENT) for each in wanted]
                members[member] = self.explain(member, inner, generates=generates)
            return _folded(["object", members], list(members.values()), wanted)
        if not all(type(each) is list for each in values) or not any(values):
            return None
        if mapped := self._mapped(name, wanted, generates):
            return mapped
        if len({len(each) for each in values}) > 1 or len(values[0]) > 40:
            return None
        inners = [[each if each is UNKNOWN else each[at] for each in wanted] for at in range(len(values[0]))]
        elements = [self.explain(name, inner, generates=generates) for inner in inners]
        return _folded(["list", *elements], elements, wanted)

    def _mapped(self, name: str, wanted: Sequence[Any], generates: bool) -> Expr | None:
        """One element for each of another list's."""
        places = [at for at, value in enumerate(wanted) if value is not UNKNOWN]
        for column in self.columns:
            sources = [column.values[at] for at in places]
            lengths = [len(each) if type(each) is list else 0 if is_empty(each) else -1 for each in sources]
            if column.expr[0] not in ("arg", "element") or lengths != [len(wanted[at]) for at in places]:
                continue
            spread = [(at, each) for at in places for each in column.values[at] or ()]
            scopes = [msgspec.structs.replace(self.scopes[at], element=each) for at, each in spread]
            outer = [
                replace(c, values=[c.values[at] for at, _ in spread], distance=c.distance + 1) for c in self.columns
            ]
            outer = [each for each in outer if not text(each.expr[1:2]).startswith(text(column.expr[1:2])[:-2])]
            inner = Explainer(scopes, element_columns([each for _, each in spread]) + outer, 0.5)
            body = inner.explain(name, [each for at in places for each in wanted[at]], generates=generates)
            if body and ("element" in text(body) or len(set(lengths)) > 1):
                return ["each", column.expr, body]
        return None

    def unless_empty(self, name: str, wanted: Sequence[Any]) -> Expr | None:
        """A value that has a stand-in for when what it is made from is empty."""
        for fallback in dict.fromkeys(
            text(each) for each in known(wanted) if not isinstance(each, dict | list) or not each
        ):
            others = [UNKNOWN if text(each) == fallback else each for each in wanted]
            spare = constant(next(each for each in wanted if text(each) == fallback))
            first = self.computed(name, others) if known(others) else None
            reads = [part for part in parts_of(first) if part[0] in ("arg", "query", "field", "of")] if first else []
            options = [["or", first, spare], *(["unless-empty", each, first, spare] for each in reads)] if first else []
            # The rule must give the stand-in too, and not merely fail to give anything else.
            for option in [each for each in options if gives(each, self.scopes, wanted)]:
                if all(
                    evaluate(s, option) is not UNKNOWN
                    for s, w in zip(self.scopes, wanted, strict=True)
                    if text(w) == fallback
                ):
                    return option
            if len(known(wanted)) > 8:
                break
        return None


def _folded(expr: Expr, parts: list[Expr | None], wanted: Sequence[Any]) -> Expr | None:
    if None in parts:
        return None
    return constant_of(wanted) if all(part and part[0] in ("const", "absent") for part in parts) else expr


def _marks(value: Any) -> list[tuple[str, str]]:
    """The mark of what each transform makes of a value."""
    marks = []
    for transform, function in TRANSFORMS.items():
        try:
            marks.append((transform, _mark(function(value))))
        except FAILURES:
            continue
    return marks


_scalar_marks = functools.lru_cache(maxsize=4096, typed=True)(_marks)


def _mark(value: Any) -> str:
    return f"{type(value) is str:d}{text(value)[:200]}"
