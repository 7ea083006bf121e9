"""What each argument of an operation is for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from soundstage._report.words.expressions import COMPARISONS, UNEXPECTED, Wording, path
from soundstage._report.words.phrases import code, noun, sentence, series
from soundstage._rules.model import Operation, Program, Role
from soundstage._values import Expr

_PAGING = {
    "limit": "sets the size of a page",
    "offset": "says how many to skip",
    "end": "says where the page ends",
    "page": "chooses the page",
    "cursor": "goes on from an earlier page",
    "last": "takes so many from the end",
    "before": "goes back from a later page",
    "direction": "sets the direction of the sort",
    "expression": "is a filter expression over the fields",
}


def meanings(operation: Operation, programs: list[Program], say: Wording) -> dict[str, str]:
    """`programs` are those that are served."""
    uses: dict[str, list[str]] = defaultdict(list)
    for name, use in _uses(operation, programs, say):
        uses[name].append(use)
    return {name: sentence("; ".join(dict.fromkeys(own))) for name, own in uses.items()}


def _uses(operation: Operation, programs: list[Program], say: Wording) -> Iterator[tuple[str, str]]:
    for locate in operation.locate:
        pairs = [pair for each in locate.by for pair in each.items()]
        for _, name in pairs:
            keys = series((path([field]) for field, own in pairs if own == name), "or")
            yield name, f"names the {noun(locate.type)} by its {keys}"
            if locate.wildcard:
                yield name, f"{code(locate.wildcard)} stands for any"
    for name, role in operation.listing.roles.items() if operation.listing and programs else ():
        try:
            yield name, _role(say, name, role)
        except UNEXPECTED:
            yield name, f"has the role {code(role.kind)}"
    for effect in (effect for program in programs for effect in program.effects):
        for name, fields in effect.takes.items():
            yield from ((name, each) for each in say.settings(fields, ["arg", name]))
    for name, words in operation.switches.items():
        yield name, f"adds members to the answer: {series(map(code, words))}" if any(words) else "adds members"
    for name, member in operation.embeds.items():
        yield name, f"adds {code(member)} to the answer"
    if operation.omits:
        yield operation.omits, "names members to leave out of the answer"
    for name in operation.selects:
        yield name, "chooses the members of the answer"
    for name, values in operation.ignores.items():
        known = series((say.quote(each, name) for each in values or ()), "or", 4)
        yield name, "has no effect" + (f" when it is {known}" if known else "")


def _role(say: Wording, name: str, role: Role) -> str:
    fields = series(map(path, role.paths), "or")
    if role.kind in ("filter", "table"):
        cases = [f"{say.quote(key, name)} keeps {_kept(say, test)}" for key, test in role.cases.items() if test]
        return "; ".join([*([_filter(role, fields)] if role.kind == "filter" else []), *cases[:6]]) or "filters"
    if role.kind == "search":
        return f"searches {fields}"
    if role.kind == "sort":
        known = f", or {series(map(code, role.cases), 'or', 8)}" if role.cases else ""
        return f"sorts by {fields}" if fields else f"sorts by the field that it names{known}"
    return _PAGING[role.kind]


def _kept(say: Wording, test: Expr) -> str:
    return "all" if test == ["and"] else f"those whose {say.test(test)}"


def _filter(role: Role, fields: str) -> str:
    if role.operator in COMPARISONS:
        return f"keeps those whose {fields} {COMPARISONS[role.operator]} this"
    return f"filters by {fields}" + (", with an operator before the value" if role.operator == "spelled" else "")
