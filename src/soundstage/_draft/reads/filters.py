"""The arguments that choose which entities a list holds. Having no effect is always a rival."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from soundstage._draft.reads.samples import Sample
from soundstage._rules.conditions import form_of
from soundstage._rules.criteria import predicate_of
from soundstage._rules.model import EntityType, Listing, Model, Role
from soundstage._rules.paths import Path, readings, resolve, values_at
from soundstage._rules.predicates import passes, tests_in
from soundstage._runtime.refusals import RefusalError
from soundstage._values import UNKNOWN, Predicate, listed, text
from soundstage._wire import clocks, conventions
from soundstage._wire.arguments import BODY
from soundstage._wire.filters import UnreadableFilterError, is_domain, read_filter
from soundstage._wire.operators import spelled_operator
from soundstage._wire.words import affinity, folded, last_part, words

_PROSE = {"description", "body", "content", "summary", "text", "note", "comment", "bio", "excerpt", "message"}
_NAMES = {"name", "title", "email", "login", "username", "slug", "subject", "firstname", "lastname", "mail", "sku"}


def find_filters(model: Model, listing: Listing, samples: Sequence[Sample]) -> None:
    names = list(dict.fromkeys(name for each in samples for name in each.arguments if name not in listing.roles))
    # One that is sent alone is the easiest to read, and then helps with the others.
    names.sort(key=lambda name: min(len(each.arguments) for each in samples if name in each.arguments))
    for by_name in (True, False):
        for name in [name for name in names if name not in listing.roles]:
            own = [each for each in samples if name in each.arguments]
            options = _named(model, listing, name, own) if by_name else _unnamed(model, listing, name, own)
            if role := _best(listing, name, own, options, by_name):
                listing.roles[name] = role
                for sample in own:
                    if (test := test_of(listing, name, role, sample)) and sample.is_sound(test):
                        sample.tests[name] = test


def test_of(listing: Listing, name: str, role: Role, sample: Sample) -> Predicate | None:
    try:
        return predicate_of(sample.scope.rows, listing, name, role, sample.arguments[name])
    except RefusalError:
        return None


def _best(listing: Listing, name: str, samples: list[Sample], options: Iterator[Role], by_name: bool) -> Role | None:
    best: tuple[tuple[int, int], Role] | None = None
    for role in options:
        tests = {each: test for each in samples if (test := test_of(listing, name, role, each))}
        sound = {each: test for each, test in tests.items() if each.is_sound(test)}
        before, after = (sum(each.surplus(test if on else None) for each, test in sound.items()) for on in (0, 1))
        narrows = after < before or any(_excludes(each, test) for each, test in sound.items() if not each.is_whole)
        shows = any(each.shown for each in sound)
        fits = _fits(listing, name, samples, by_name, role, tests, sound, before, narrows, shows)
        rank = (-len(sound), after)
        if fits and (
            best is None or rank[0] < best[0][0] or (rank[0] == best[0][0] and 2 * after < best[0][1] and not by_name)
        ):
            best = rank, role
            if len(sound) == len(samples) and not after:
                break
        elif fits and best and by_name and rank[0] == best[0][0] and after < best[0][1] and role.paths == best[1].paths:
            best = rank, role
    return best[1] if best else None


def _fits(
    listing: Listing,
    name: str,
    samples: list[Sample],
    by_name: bool,
    role: Role,
    tests: dict[Sample, Predicate],
    sound: dict[Sample, Predicate],
    before: int,
    narrows: bool,
    shows: bool,
) -> bool:
    if by_name:
        alone = [each for each in tests if len(each.tests) == min(len(other.tests) for other in tests)]
        fits = (
            bool(sound)
            and (2 * len(sound) >= len(tests) or (role.kind == "search" and set(alone) <= sound.keys()))
            and (narrows or not before)
        )
    else:
        fits = shows and narrows and len(sound) == len(tests) and 2 * len(tests) >= len(samples)
        alone = [s for s in sound if all(n == name or n in listing.roles for n in s.arguments)]
        fits = fits and 4 * sum(s.surplus(sound[s]) for s in alone) <= sum(s.surplus() for s in alone)
    return fits


def _excludes(sample: Sample, test: Predicate) -> bool:
    return bool(sample.shown) and any(passes(sample.scope.rows, each, test) is False for each in sample.pool)


def _named(model: Model, listing: Listing, name: str, samples: list[Sample]) -> Iterator[Role]:
    spelled, values = folded(last_part(name)), [each.arguments[name] for each in samples]
    if any(_is_expression(value, name) for value in values) and (
        spelled in conventions.EXPRESSION or isinstance(values[0], dict) or is_domain(values[0]) or name == BODY
    ):
        _find_aliases(model, listing, name, samples)
        yield Role("expression")
        if any(isinstance(each, str) and ":" in each for each in values):
            yield Role("expression", operator="contains")
    has_operators = any(isinstance(each, str) and spelled_operator(each) for v in values for each in listed(v))
    for _, path, operator in readings(model, listing.type, name):
        if path[0] not in model.types[listing.type].links and _is_mostly_unknown(samples, path):
            continue
        if has_operators and operator == "eq":
            yield Role("filter", [path], operator="spelled")
        yield from _variants(model, listing.type, path, operator, values)
    if spelled in conventions.SEARCH and (search := _search(model, listing, name, samples)):
        yield search


def _variants(model: Model, type_name: str, path: Path, operator: str, values: list[Any]) -> Iterator[Role]:
    link = model.types[type_name].links.get(path[0])
    is_text = link is None and all(type(each) is str and not clocks.read(each) for each in values)
    yield Role("filter", [path], operator=operator)
    if link is None and len(path) == 1 and model.types[type_name].fields[path[0]] == "array":
        yield from (Role("filter", [[*path, member]], operator=operator) for member in ("name", "id", "value", "key"))
    if operator == "eq" and any("," in text(each) for each in values):
        yield Role("filter", [path], operator="eq", every=True)
    if operator == "eq" and is_text:
        yield from (Role("filter", [path], operator=each) for each in ("ieq", "contains"))
    if operator == "eq" and all(text(each) in ("true", "false", "1", "0") for each in values):
        yield Role("filter", [path], operator="present")
    if operator in ("gt", "lt", "gte", "lte"):
        yield Role("filter", [path], operator=operator[:2] if len(operator) == 3 else operator + "e")
    if operator == "like":
        yield Role("filter", [path], operator="regex")


def _is_expression(value: Any, name: str) -> bool:
    if isinstance(value, str) and re.fullmatch(r"[\w.@-]*", value):
        return False
    try:
        return any(True for _ in tests_in(read_filter(value, last_part(name))))
    except UnreadableFilterError:
        return False


def _find_aliases(model: Model, listing: Listing, name: str, samples: list[Sample]) -> None:
    """Names in an expression that are no field's, such as `tag` for the slug of any of a post's tags."""
    role = Role("expression")
    for sample in samples:
        value = sample.arguments[name]
        test = test_of(listing, name, role, sample)
        if (test and sample.is_sound(test)) or not sample.shown or not _is_expression(value, name):
            continue
        spelled = [each[1] for each in tests_in(read_filter(value, last_part(name))) if each[1] not in listing.aliases]
        unread = [each for each in spelled if not resolve(sample.scope.rows, listing.type, each)] or spelled
        for word in unread[:1]:
            paths = sorted(_paths(model, listing.type), key=lambda path: -affinity(last_part(word), " ".join(path)))
            for path in paths[:40]:
                listing.aliases[word] = path
                test = test_of(listing, name, role, sample)
                if test and sample.is_sound(test) and not sample.surplus(test) and _excludes(sample, test):
                    break
                del listing.aliases[word]


def _paths(model: Model, type_name: str) -> list[Path]:
    types, paths = model.types, list[Path]()
    for name, kind in types[type_name].fields.items():
        if "@" not in name and kind != "object":
            paths.append([name])
            if link := types[type_name].links.get(name):
                inner = types[link.type]
                paths += [
                    [name, each]
                    for each in inner.fields
                    if each in inner.links or folded(each) in _NAMES | {"code", "key"}
                ]
    for holder, entity_type in types.items():
        for name, link in entity_type.links.items():
            if link.type == type_name and link.by is None and name not in entity_type.derived:
                paths += [
                    [f"<{holder}:{name}", each] for each in (*entity_type.key, *entity_type.links) if each != name
                ]
    return paths


def _unnamed(model: Model, listing: Listing, name: str, samples: list[Sample]) -> Iterator[Role]:
    values = [each.arguments[name] for each in samples]
    if all(text(each).lower() in ("true", "false", "", "all") or isinstance(each, dict) for each in values):
        return
    paths = sorted(
        _paths(model, listing.type), key=lambda path: len(path) / 10 - affinity(last_part(name), " ".join(path))
    )
    first = next((each for each in samples if each.shown), None)
    if first is None:
        return
    held = [(path, values_at(first.scope.rows, first.shown[0], path)) for path in paths]
    sent = set(text(first.arguments[name]).split(",")) | set(map(text, listed(first.arguments[name])))
    is_small = all(len(text(each)) < 3 for each in values) and len(set(map(text, values))) < 2
    for path, own in held:
        if sent & set(map(text, own)) and (not is_small or affinity(last_part(name), " ".join(path)) > 0.2):
            yield Role("filter", [path], operator="eq")
    is_time = all(clocks.read(each) for each in values)
    is_bound = set(words(name)) & {"min", "max", "from", "to", "since", "until", "before", "after", "above", "below"}
    for path, own in held:
        if (
            len(path) == 1
            and own
            and (
                clocks.read(own[0])
                if is_time
                else is_bound
                and form_of(own[0]) in ("number", "numeral")
                and path[0] not in model.types[listing.type].links
            )
        ):
            yield from (Role("filter", [path], operator=each) for each in ("gte", "lte", "gt", "lt"))
    if all(type(each) is str and not each.isdigit() for each in values) and (
        search := _search(model, listing, name, samples)
    ):
        yield search


def _texts(model: Model, type_name: str) -> list[str]:
    entity_type = model.types[type_name]
    return [each for each, kind in entity_type.fields.items() if kind == "string" and _is_plain(entity_type, each)]


def _is_plain(entity_type: EntityType, name: str) -> bool:
    return name not in entity_type.links and "@" not in name and name[:1] not in ("$", "_")


def searchable(model: Model, type_name: str) -> list[str]:
    """The fields that a search is likely to look at, the label first."""
    likely = [
        each
        for each in _texts(model, type_name)
        if {folded(part) for part in each.split(".")} & (_PROSE | _NAMES) or set(words(each)[-1:]) & _NAMES
    ]
    return sorted(likely, key=lambda each: each != model.types[type_name].label)


def _search(model: Model, listing: Listing, name: str, samples: list[Sample]) -> Role | None:
    entity_type = model.types[listing.type]
    texts, likely = _texts(model, listing.type), searchable(model, listing.type)
    texts.sort(key=lambda each: (each != entity_type.label, each not in likely, each in entity_type.derived))
    # Last, the words inside lists and free-form objects.
    texts += [n for n, kind in entity_type.fields.items() if kind in ("array", "object") and _is_plain(entity_type, n)]
    samples = [
        s
        for s in samples
        if all(
            n == name or n in s.tests or (n in listing.roles and listing.roles[n].kind != "filter") for n in s.arguments
        )
        and len(s.tests) == min(len(each.tests) for each in samples)
    ] or samples
    for operator in ("contains", "each contains", "word"):
        found: dict[str, set[tuple[int, str]]] = {}
        for field in texts:
            tests = [
                (each, test_of(listing, name, Role("search", [[field]], operator=operator), each)) for each in samples
            ]
            # A hidden state may explain a few that were not shown, but only for a field that found something.
            hits = {(s.seen.at, e.key) for s, t in tests for e in s.shown if t and passes(s.scope.rows, e, t) is True}
            if sum(each.surplus(test) for each, test in tests if test) <= len(hits):
                found[field] = hits
        chosen = _cover(found, {(each.seen.at, entity.key) for each in samples for entity in each.shown})
        if chosen is not None and (chosen or entity_type.label in found):
            chosen = chosen or [entity_type.label or ""]
            doubtful = [[each] for each in found if each not in chosen and each in likely]
            return Role("search", [[each] for each in chosen], doubtful, operator)
    return None


def _cover(found: dict[str, set[tuple[int, str]]], wanted: set[tuple[int, str]]) -> list[str] | None:
    chosen = []
    for field, hits in found.items():
        if hits & wanted:
            chosen.append(field)
            wanted = wanted - hits
    return None if wanted else chosen


def _is_mostly_unknown(samples: list[Sample], path: Path) -> bool:
    """A word such as `name` may mean a search, where the field of that name is only shown elsewhere."""
    held = [values_at(each.scope.rows, entity, path) for each in samples for entity in each.pool[:50]]
    is_text = any(type(value) is str for values in held for value in values)
    return is_text and folded(last_part(path[0])) in _NAMES and 4 * sum(UNKNOWN in each for each in held) > len(held)
