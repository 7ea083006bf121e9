"""Errors that one operation showed and another may share. Their words are not known there, so the call is refused."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from soundstage._draft.errors import causes
from soundstage._draft.failures import contained
from soundstage._draft.recording.operations import RecordedOperation, Recording
from soundstage._rules.expressions import parts_of
from soundstage._rules.model import Answer, Guard, Locate, Model
from soundstage._values import text


def refuse_unseen_errors(model: Model, recording: Recording) -> None:
    shown = [guard for op in recording.ops for guard in op.operation.guards if guard.answer]
    missing = {op: {each.name: each.missing for each in op.operation.locate if each.missing} for op in recording.ops}
    for op in recording.ops:
        with contained(op):
            operation = op.operation
            for locate in [each for each in operation.locate if each.missing is None]:
                locate.missing = _not_found(op, locate, missing)
            likely = [*_of_states(op, shown), *_of_lists(op, shown), *_of_deletions(model, op, shown)]
            for guard in likely:
                if not any(each.when == guard.when for each in operation.guards):
                    operation.guards.append(replace(guard, answer=None))


def _not_found(
    op: RecordedOperation, locate: Locate, missing: dict[RecordedOperation, dict[str, Answer]]
) -> Answer | None:
    """A 404 says that a URL names nothing, whatever the method. PUT is left out, as it may create."""
    if op.operation.variant or op.operation.method == "PUT" or locate.optional or locate.every:
        return None
    same_url = (own for other, own in missing.items() if other.operation.template == op.operation.template)
    answers = (own[locate.name] for own in same_url if locate.name in own)
    return next((each for each in answers if each.status == 404 and each.body != ["absent"]), None)


def _of_states(op: RecordedOperation, shown: list[Guard]) -> Iterator[Guard]:
    """An entity in the bin may be missing for every call, and a state that stops one change may stop the others."""
    located = {each.name for each in op.operation.locate}
    main = [effect for program in op.operation.programs for effect in program.effects[:1]]
    changes = {each.target: text(each.takes) for each in main if each.kind == "update" and each.takes}
    for guard in [each for each in shown if each.kind in ("hidden", "state")]:
        _, name, field = next(part for part in parts_of(guard.when) if part[0] == "of")
        if name in located if guard.kind == "hidden" else name in changes and field not in changes[name]:
            yield guard


def _of_lists(op: RecordedOperation, shown: list[Guard]) -> Iterator[Guard]:
    listing = op.operation.listing
    if listing and any(role.kind == "page" for role in listing.roles.values()):
        yield from (each for each in shown if each.kind == "page")
    checked = {each.subject for each in shown if each.kind == "field"}
    yield from (each for each in causes.strays(op) if each.subject in checked)


def _of_deletions(model: Model, op: RecordedOperation, shown: list[Guard]) -> Iterator[Guard]:
    """What stops the deletion of one thing that it links to may stop that of the others."""
    last = [effect for program in op.operation.programs for effect in program.effects[-1:] if effect.kind == "delete"]
    for holder in sorted({each.when[2] for each in shown if each.kind == "referenced"}):
        holder_type = model.types[holder]
        for field, link in holder_type.links.items():
            for effect in last if link.on_delete == "cascade" and field not in holder_type.derived else ():
                if link.type == effect.type:
                    yield Guard("referenced", f"{holder} {field}", ["referenced", effect.target, holder, field])
