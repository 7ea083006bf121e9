"""What a filtered list says of a field that it does not show: `?status=3` lists those whose status is 3."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from soundstage._draft.history.timeline import Timeline
from soundstage._draft.reads.samples import Sample
from soundstage._rules.expressions import value_of
from soundstage._rules.model import Listing, Model
from soundstage._rules.predicates import conjuncts
from soundstage._rules.scope import Entity
from soundstage._values import UNKNOWN, text


def from_named_filters(model: Model, timeline: Timeline, listing: Listing, samples: Sequence[Sample]) -> None:
    """Before any role is known, only an argument with the very name of a state is trusted."""
    fields = model.types[listing.type].fields
    for sample in samples:
        for name, value in sample.arguments.items():
            if name in ("status", "state") and fields.get(name) == "integer" and text(value).isdecimal():
                _teach(timeline, sample, sample.shown, name, int(text(value)))


def from_tests(timeline: Timeline, samples: Sequence[Sample]) -> None:
    for sample in samples:
        tests = [test for each in sample.tests.values() for test in conjuncts(each)]
        for test in [each for each in tests if each[0] == "test" and each[2] == "eq" and len(each[1]) == 1]:
            name = test[1][0]
            if (value := _as_held(sample, name, test[3])) is not UNKNOWN:
                _teach(timeline, sample, sample.shown, name, value)


def _as_held(sample: Sample, name: str, operand: Any) -> Any:
    """The operand with the JSON type of the field, which some entity must show."""
    rows = (each.row for each in sample.pool if name in each.row)
    held = (row[name] for row in rows if not isinstance(row[name], list | dict))
    return next((each for each in held if text(each) == text(operand)), UNKNOWN)


def _teach(timeline: Timeline, sample: Sample, entities: list[Entity], name: str, value: Any) -> None:
    held = [value_of(sample.scope.rows, each.type, each.row, name) for each in entities]
    if all(each is UNKNOWN or each == value for each in held):
        for entity in [each for each, own in zip(entities, held, strict=True) if own is UNKNOWN]:
            timeline.teach(entity[:2], name, sample.seen.at, value)
