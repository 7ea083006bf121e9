"""Names that calls give to linked entities, and that no answer shows: `status: "Active"` comes back as an id."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from soundstage._draft.links import Values
from soundstage._draft.study import Id, Seen, Study
from soundstage._values import is_scalar, text
from soundstage._wire import conventions
from soundstage._wire.words import last_part, stem

NICKNAME = "$name"


def find_nicknames(study: Study, values: Values) -> None:
    named: dict[tuple[str, str], set[str]] = defaultdict(set)
    for seen in [each for each in study.calls if each.ok]:
        for (type_name, key), name in _namings(study, seen):
            if not any(name in values.holders[type_name][field] for field in values.naming[type_name]):
                named[type_name, name].add(key)
    for (type_name, name), keys in named.items():
        key = min(keys)
        rivals = [other for (kind, other), own in named.items() if kind == type_name and key in own]
        if len(keys) == len(rivals) == 1 and (type_name, key) in study.facts:
            study.note((type_name, key), NICKNAME, study.first_sighted((type_name, key)), name)
            study.model.types[type_name].fields[NICKNAME] = "string"
            values.holders[type_name][NICKNAME][name] = [key]
            values.naming[type_name] = list(dict.fromkeys([*values.naming[type_name], NICKNAME]))


def _namings(study: Study, seen: Seen) -> Iterator[tuple[Id, str]]:
    """For each word sent under a link's name, what that link holds in the entities that the answer shows."""
    for step in seen.steps:
        names = [(stem(last_part(argument)), value) for argument, value in step.arguments.items() if _is_a_name(value)]
        if not names:
            continue
        subjects = [step.target] if seen.op.writes and step.target in seen.shown and step.target else []
        for entity in subjects if seen.op.writes else seen.shown[:20]:
            for field, link in study.model.types[entity[0]].links.items():
                for about, value in names if link.by is None else ():
                    if about == stem(field) and is_scalar(held := study.latest(entity, field, seen.at)):
                        yield (link.type, text(held)), value


def _is_a_name(value: object) -> bool:
    is_word = type(value) is str and value[:1].isalpha() and len(value) < 60 and not set(value) & set(",|/:*")
    return is_word and text(value).lower() not in {*conventions.SPECIAL_VALUES, "open", "closed", "true", "false"}
