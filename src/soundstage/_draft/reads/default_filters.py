"""What a list leaves out unasked, and argument values that have a meaning of their own."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from soundstage._draft.reads.samples import Sample
from soundstage._draft.recording.operations import RecordedOperation, Recording
from soundstage._draft.schema.facts import Facts
from soundstage._draft.schema.findings import Schema
from soundstage._draft.schema.links import noun_affinity
from soundstage._rules.model import Default, Listing, Model, Role
from soundstage._rules.paths import Path, values_at
from soundstage._rules.predicates import passes, tests_in
from soundstage._values import UNKNOWN, Predicate, is_empty, text
from soundstage._wire import conventions
from soundstage._wire.words import affinity, folded, last_part, words

_STATES = frozenset(
    words("state status archived deleted closed active enabled stage trashed draft hidden visible visibility type "
          "published done completed removed kind locked private lifecycle parent owner")
)  # fmt: skip
DEFAULT = "$default"
# The start of the name of a hidden field that says whether an entity is in some list.
MEMBER = "$in "


def find_default_filters(model: Model, op: RecordedOperation, listing: Listing, samples: Sequence[Sample]) -> None:
    if (name := f"{MEMBER}{' '.join(op.literals[-2:])}") in model.types[listing.type].fields:
        listing.defaults.append(Default(["test", [name], "eq", True]))
        for sample in samples:
            _apply_defaults(listing, sample)
    _ignore_constants(op, listing, samples)
    for _ in range(2):
        if not _find_default(model, listing, samples):
            break
    by_value: dict[tuple[str, str], list[Sample]] = defaultdict(list)
    for sample in samples:
        _apply_defaults(listing, sample)
        for name in _open_arguments(listing, sample):
            by_value[name, text(sample.arguments[name])].append(sample)
    for (name, spelled), own in sorted(by_value.items(), key=lambda each: min(len(s.arguments) for s in each[1])):
        _find_meaning(model, op, listing, name, spelled, own)


def find_membership(
    model: Model,
    recording: Recording,
    schema: Schema,
    facts: Facts,
    op: RecordedOperation,
    listing: Listing,
    samples: Sequence[Sample],
) -> None:
    """A list such as /starred holds some entities and not others, and no field says which."""
    for _ in range(2):
        _find_default(model, listing, samples)
    plain = [each for each in samples if _is_understood(listing, each) and each.is_whole]
    rivals = [
        o
        for o in recording.ops
        if o.position and o.position.type == listing.type and o.position.in_list and not o.writes
    ]
    is_subset = len(rivals) > 1 or (op.nouns and noun_affinity(schema, op.nouns[0], listing.type) < 1)
    if listing.source or not is_subset or not plain or 2 * sum(each.surplus() > 0 for each in plain) < len(plain):
        return
    if sum(each.surplus() for each in plain) * 8 < sum(len(each.shown) for each in plain):
        return
    name = f"{MEMBER}{' '.join(op.literals[-2:])}"
    model.types[listing.type].fields[name] = "boolean"
    for sample in samples:
        for entity in [*sample.shown, *(sample.unshown() if sample in plain else ())]:
            facts.note(entity[:2], name, sample.seen.at, entity in sample.shown)


def _ignore_constants(op: RecordedOperation, listing: Listing, samples: Sequence[Sample]) -> None:
    """A word that many calls all sent, such as a format, must not hide what the list leaves out by itself."""
    for name, value in list(samples[0].arguments.items()) if len(samples) >= 5 else ():
        is_word = isinstance(value, str) and value.isalpha() and name not in listing.roles
        if is_word and all(each.arguments.get(name) == value for each in samples):
            op.operation.ignores[name] = [value]
            for sample in samples:
                sample.tests[name] = ["and"]


def _open_arguments(listing: Listing, sample: Sample) -> list[str]:
    filtering = ("filter", "table")
    roles = listing.roles
    return [n for n in sample.arguments if n not in sample.tests and (n not in roles or roles[n].kind in filtering)]


def _is_understood(listing: Listing, sample: Sample) -> bool:
    unread = [n for n in sample.arguments if n in listing.roles and listing.roles[n].kind in ("search", "expression")]
    return not _open_arguments(listing, sample) and all(name in sample.tests for name in unread)


def _find_default(model: Model, listing: Listing, samples: Sequence[Sample]) -> bool:
    understood = [each for each in samples if _is_understood(listing, each)]
    before = {each: each.surplus() for each in understood}
    if not any(before.values()):
        return False
    best: tuple[float, Default] | None = None
    for path in _state_paths(model, listing.type):
        # An empty value tests nothing, yet may lift the default: `?status=`.
        lifting = [name for name, role in listing.roles.items() if role.kind == "filter" and path in role.paths]
        lifting = [name for name in lifting if any(each.arguments.get(name) == "" for each in understood)]
        free = [e for e in understood if not _tests_field(e, path[0]) and e.arguments.keys().isdisjoint(lifting)]
        wrong = sum(before[each] for each in free)
        is_named = bool(_STATES & set(words(" ".join(path))))
        for test in _separators(path, free) if wrong > (0 if is_named else 2) else ():
            if (after := _surpluses_with(test, free, before, allowed=wrong / 2)) is None:
                continue
            gain = wrong - sum(after.values())
            score = gain + is_named / 2 - len(path) / 10 + bool(set(words(path[0])) & {"state", "status"}) / 4
            is_shown = sum(after[each] < before[each] for each in free) > 1 or not any(
                each.tests for each in free if before[each]
            )
            if (
                gain
                and (is_shown or "stat" in path[0])
                and (is_named or gain == wrong > 2 or (gain > 20 and 5 * gain >= 4 * wrong))
                and (best is None or score > best[0])
            ):
                best = score, Default(test, lifting)
    if best is None:
        return False
    listing.defaults.append(best[1])
    for sample in understood:
        _apply_defaults(listing, sample)
    return True


def _surpluses_with(
    test: Predicate, samples: Sequence[Sample], before: dict[Sample, int], allowed: float
) -> dict[Sample, int] | None:
    """None as soon as the test leaves more than is allowed in all. Most tests do."""
    after = {}
    for sample in samples:
        after[sample] = sample.surplus(test) if before[sample] else 0
        if (allowed := allowed - after[sample]) < 0:
            return None
    return after


def _tests_field(sample: Sample, field: str) -> bool:
    return any(test[1][0] == field for name, each in sample.tests.items() for test in tests_in(each))


def _apply_defaults(listing: Listing, sample: Sample) -> None:
    for at, default in enumerate(listing.defaults):
        sample.tests.pop(f"{DEFAULT}{at}", None)
        is_lifted = any(name in sample.arguments for name in default.unless)
        if not is_lifted and not _tests_field(sample, default.test[1][0]):
            sample.tests[f"{DEFAULT}{at}"] = default.test


def _state_paths(model: Model, type_name: str) -> list[Path]:
    entity_type, paths = model.types[type_name], list[Path]()
    for name, kind in entity_type.fields.items():
        if "@" not in name and name not in entity_type.key and kind != "object" and name[:1] != "$":
            paths.append([name])
        if (link := entity_type.links.get(name)) and not link.many and "@" not in name:
            inner = model.types[link.type].fields
            paths += [[name, each] for each in inner if inner[each] == "boolean" or folded(each) in ("status", "state")]
    return paths


def _separators(path: Path, samples: Sequence[Sample]) -> Iterator[Predicate]:
    """Tests of one field that all the shown entities pass."""
    shown, emptiness = [], set()
    for values in (values_at(each.scope.rows, entity, path) for each in samples for entity in each.shown[:40]):
        if UNKNOWN not in values:
            shown.append(values)
            emptiness.add(all(map(is_empty, values)))
            if len(emptiness) > 1:
                return
    if not shown:
        return
    yield ["test", path, "null" if True in emptiness else "present", True]
    allowed = {text(values[0]): values[0] for values in shown if len(values) == 1}
    if emptiness == {False} and 0 < len(allowed) <= 5 and not any(isinstance(v, dict | list) for v in allowed.values()):
        if len(allowed) == 1:
            yield ["test", path, "eq", *allowed.values()]
            return
        rest = (values_at(each.scope.rows, entity, path) for each in samples for entity in each.unshown())
        barred = {text(v): v for values in rest for v in values if v is not UNKNOWN and text(v) not in allowed}
        if 0 < len(barred) <= 2 and len(shown) > 2 * len(allowed):
            yield ["test", path, "nin", list(barred.values())]


def _find_meaning(
    model: Model, op: RecordedOperation, listing: Listing, name: str, spelled: str, samples: list[Sample]
) -> None:
    alone = [each for each in samples if _open_arguments(listing, each) == [name]] or samples
    is_noise = folded(last_part(name)) in conventions.NOISE
    lifted = [
        d
        for at, d in enumerate(listing.defaults)
        if any(not s.is_sound(s.tests.get(f"{DEFAULT}{at}", ["and"])) for s in alone)
    ]
    is_own = any(affinity(last_part(name), d.test[1][0]) >= 0.4 for d in listing.defaults)
    for default in lifted or ([d for d in listing.defaults if affinity(last_part(name), d.test[1][0]) >= 0.4]):
        default.unless += [name] if name not in default.unless else []
    for sample in samples:
        _apply_defaults(listing, sample)
    meaning: Predicate | None = None
    if any(each.surplus() for each in alone):
        meaning = _test_for(model, listing, name, spelled, alone)
    elif lifted or is_own or name in listing.roles or spelled in conventions.SPECIAL_VALUES:
        meaning = _test_for(model, listing, name, spelled, alone, only_named=True) or ["and"]
    elif not any(each.is_whole or each.total is not None for each in alone):
        meaning = _test_for(model, listing, name, spelled, alone, only_named=True)
    if meaning is not None:
        listing.roles.setdefault(name, Role("table")).cases[spelled] = meaning
        _add_opposite(listing.roles[name], spelled, meaning)
    elif name in listing.roles:
        listing.roles[name].cases[spelled] = None
        return
    elif is_noise or not spelled or not any(each.surplus() for each in alone):
        values = op.operation.ignores.get(name, None if is_noise else [])
        op.operation.ignores[name] = None if values is None else [*values, spelled]
    else:
        return
    for sample in samples:
        sample.tests[name] = meaning or ["and"]
        _apply_defaults(listing, sample)


def _add_opposite(role: Role, spelled: str, meaning: Predicate) -> None:
    opposite = {"true": "false", "false": "true"}.get(spelled)
    if opposite and meaning[0] == "test" and text(meaning[3]) == spelled and meaning[2] == "eq":
        role.cases.setdefault(opposite, [*meaning[:3], not meaning[3]])


def _test_for(
    model: Model, listing: Listing, name: str, spelled: str, samples: list[Sample], *, only_named: bool = False
) -> Predicate | None:
    best: tuple[float, Predicate] | None = None
    own: list[Any] = [d.test[1] for d in listing.defaults if name in d.unless] + (
        listing.roles[name].paths if name in listing.roles else []
    )
    for path in _state_paths(model, listing.type):
        for test in _separators(path, samples):
            said = " ".join([*path, text(test[3])])
            named = max(
                affinity(word, each)
                for word in (*words(last_part(name)), *words(spelled[:30]), "")
                for each in words(said)
            )
            named = max(named if named >= 0.7 else 0, 0.6 * any(path[0] == each[0] for each in own))
            enough = named or (
                not only_named and sum(len(each.shown) for each in samples) > 2 and _STATES & set(words(said))
            )
            excludes = enough and any(passes(s.scope.rows, e, test) is False for s in samples for e in s.pool)
            if excludes and not any(each.surplus(test) for each in samples):
                score = named - len(path) / 20 + (test[2] == "eq") / 10
                best = (score, test) if best is None or score > best[0] else best
    return best[1] if best else None
