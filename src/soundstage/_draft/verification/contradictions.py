"""What becomes of an operation whose program gets a recorded call wrong.

Calls of that sort are refused, if something tells them from the calls that it gets right. A read that was right for
the same arguments at another time points to a write that did more than was learned. Otherwise it is withheld.
"""

from __future__ import annotations

from soundstage._draft.recording.operations import RecordedCall, RecordedOperation, Recording
from soundstage._judge.outcomes import Verdict
from soundstage._rules.model import Effect, Guard, Role
from soundstage._values import Expr, text

Verdicts = dict[RecordedCall, Verdict]


def refuse_contradicted(recording: Recording, op: RecordedOperation, verdicts: Verdicts) -> None:
    """`verdicts` has those of the operation's calls, and for a read those of the writes too."""
    operation = op.operation
    wrong = [seen for seen in op.examples if verdicts.get(seen) == "wrong"]
    right = [seen for seen in op.examples if verdicts.get(seen) in ("agree", "near")]
    wrong = _without_unknown_values(op, wrong, right)
    for seen in wrong:
        guard = _telling_apart(op, seen, right)
        if len(wrong) > len(right) or not (guard or _withhold_writes(recording, seen, right, verdicts)):
            operation.contradicted_by = seen.ordinal
            operation.withheld = (
                "contradicted" if op.writes else "list-differs" if operation.listing else "fields-differ"
            )
            return
        if guard and guard not in operation.guards:
            operation.guards.append(guard)


def _withhold_writes(recording: Recording, read: RecordedCall, right: list[RecordedCall], verdicts: Verdicts) -> bool:
    """Whether no episode can now get this wrong answer, because of a write that came before it."""
    listing = read.op.operation.listing
    since = max((each.at for each in right if each.at < read.at and each.found == read.found), default=-1)
    earlier = [each for each in recording.writes if each.at < read.at and not read.op.writes and _concerns(each, read)]
    suspects = [each for each in earlier if each.at > since]
    if any(each.op.operation.withheld or verdicts.get(each) in ("wrong", "refused") for each in suspects):
        return True
    if listing is None:
        for each in suspects:
            each.op.operation.withheld, each.op.operation.contradicted_by = "side-effect", read.ordinal
        return bool(suspects)
    forget = Effect("forget", listing.type)
    if any(forget in program.effects for each in earlier for program in each.op.operation.programs):
        return True
    for program in [program for op in dict.fromkeys(each.op for each in suspects) for program in op.operation.programs]:
        program.effects.append(forget)
    return bool(suspects)


def _concerns(write: RecordedCall, read: RecordedCall) -> bool:
    if listing := read.op.operation.listing:
        return any(type_name == listing.type for type_name, _ in write.targets)
    return any(entity in write.targets for entity in list(read.found.values())[-1:])


def _without_unknown_values(
    op: RecordedOperation, wrong: list[RecordedCall], right: list[RecordedCall]
) -> list[RecordedCall]:
    """Values of a filter, a sort or an option that only wrong calls sent lose their meaning."""
    roles, ignores = op.operation.listing.roles if op.operation.listing else {}, op.operation.ignores
    for name in [*roles, *ignores]:
        values = _values(name, wrong) - _values(name, right)
        if not values or all(name in seen.arguments for seen in right):
            continue
        if name in roles and roles[name].kind in ("filter", "table", "search", "sort", "expression"):
            roles[name].cases |= dict.fromkeys(sorted(values))
            if when := _like_the_wrong(name, roles[name], wrong, right):
                op.operation.guards.append(Guard("contradicted", name, when))
        elif not op.writes and ignores.get(name):
            ignores[name] = [each for each in ignores[name] or () if each not in values]
        else:
            continue
        wrong = [seen for seen in wrong if text(seen.arguments.get(name)) not in values]
    return wrong


def _like_the_wrong(name: str, role: Role, wrong: list[RecordedCall], right: list[RecordedCall]) -> Expr | None:
    """A comparison that was misread once is misread for other values too. So is a part of a filter."""
    if role.kind in ("filter", "search") or not _values(name, right):
        return _unconfirmed(name, right)
    parts = dict.fromkeys(each for seen in wrong for each in seen.arguments if each.startswith(f"{name}."))
    tests = [["sent", each] for each in parts if not _values(each, right)]
    return ["any", *tests] if tests else None


def _telling_apart(op: RecordedOperation, seen: RecordedCall, right: list[RecordedCall]) -> Guard | None:
    """A guard that stops the wrong call and its like, and none of the right ones."""
    options = [name for name in seen.arguments if name[:1] != "{"]
    tests: dict[str, Expr] = {name: ["sent", name] for name in options if not _values(name, right)}
    if not tests and not op.writes:
        unconfirmed = [name for name in options if not _values(name, [seen]) & _values(name, right)]
        roles = op.operation.listing.roles if op.operation.listing else {}
        likelier = [name for name in unconfirmed if name not in roles or roles[name].kind != "limit"]
        tests = {name: _unconfirmed(name, right) for name in likelier or unconfirmed}
    return Guard("contradicted", ", ".join(tests), ["any", *tests.values()]) if tests else None


def _unconfirmed(name: str, right: list[RecordedCall]) -> Expr:
    confirmed = [["equal", ["arg", name], ["const", each]] for each in sorted(_values(name, right))]
    return ["all", ["sent", name], ["not", ["any", *confirmed]]]


def _values(name: str, calls: list[RecordedCall]) -> set[str]:
    return {text(seen.arguments[name]) for seen in calls if name in seen.arguments}
