"""Running one call of one operation: locate, guard, list or write, and render. It both learns and serves."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from soundstage._rules import conditions, effects, finding, locating, rendering
from soundstage._rules.budget import RUN
from soundstage._rules.criteria import criteria_of
from soundstage._rules.expressions import parts_of
from soundstage._rules.listing import matches
from soundstage._rules.model import Answer, Effect, Guard, Listing, Locate, Operation, Program
from soundstage._rules.operators import ObjectOf
from soundstage._rules.paging import page_of
from soundstage._rules.plans import Plan, plan_of
from soundstage._rules.projection import projected
from soundstage._rules.reasons import hint
from soundstage._rules.rows import Settled, Store
from soundstage._rules.scope import Entity, Scope
from soundstage._rules.syntax import Expression, parse_once
from soundstage._runtime.endpoints import Outcome
from soundstage._runtime.refusals import RefusalError, unknown_argument, unknown_value
from soundstage._values import ABSENT, UNKNOWN, text
from soundstage._wire import conventions, patches
from soundstage._wire.arguments import BULK, for_element, named_nodes, tree_of_pairs, unclaimed
from soundstage._wire.calls import query_pairs
from soundstage._wire.selections import EVERYTHING, Pick, Selection, is_everything, selection_of, words_in
from soundstage._wire.words import folded

# These modules are imported for the operators that they add.
__all__ = ["conditions", "finding", "rendering", "run"]

# Text of this length costs nothing to read.
_SHORT = 100


class _FailedError(Exception):
    """The application's own error."""

    def __init__(self, answer: Answer) -> None:
        self.answer = answer


def run(scope: Scope, store: Store, operation: Operation, tree: dict[str, Any], selection: Selection | None) -> Outcome:
    """A call that the application would fail changes nothing. After a refusal, it is the caller that rolls back."""
    # As `store.metered()` does, which would add a tenth to a plain read.
    mark, outer = store.mark(), store.budget
    store.budget = budget = outer or store.new_budget()
    try:
        if _is_short_text(tree):
            scope.arguments = tree
            budget.spend(RUN + len(tree))
        else:
            scope.arguments = named_nodes(tree)
            _charge(store, operation, scope.arguments)
        plan: Plan | None = store.memo.get(id(operation)) or _new_plan(store, operation)
        if operation.switches or operation.selects or operation.embeds:
            _read_switches(scope, operation)
        if operation.omits:
            scope.omitted = words_in(scope.arguments.get(operation.omits))
        if plan and (plain := plan.plain) and selection is None and plan.claimed.issuperset(tree):
            _admit(scope, store, operation, plan)
            return Outcome(plain.status, plain.headers.copy(), plain.body.show(scope))
        return _run_program(scope, store, operation, tree, selection, plan)
    except _FailedError as failure:
        store.roll_back(mark)
        return _outcome(scope, operation, failure.answer, selection)
    finally:
        store.budget = outer


def _run_program(
    scope: Scope,
    store: Store,
    operation: Operation,
    tree: dict[str, Any],
    selection: Selection | None,
    plan: Plan | None,
) -> Outcome:
    elements = scope.arguments.get(operation.each or "")
    if operation.locate and operation.locate[-1].every and operation.listing:
        program = _sweep(scope, store, operation, operation.listing, tree)
    elif operation.each is None or not isinstance(elements, list):
        program = _run_once(scope, store, operation, tree, plan)
    else:
        program = _run_for_each(scope, store, operation, tree, elements)
    if operation.listing and operation.guards and (failure := _failure(scope, operation, paged=True)):
        raise failure
    outcome = _outcome(scope, operation, program.answer, selection)
    if operation.writes:
        for effect in _parting(operation, program):
            effects.apply(scope, store, effect, {})
        effects.forget_transient(scope, store)
    return outcome


def _new_plan(store: Store, operation: Operation) -> Plan | None:
    if type(store.start) is not Settled:
        return None
    plan = store.memo[id(operation)] = plan_of(store, operation, claimed_by(operation))
    return plan


def _is_short_text(tree: dict[str, Any]) -> bool:
    try:
        return len("".join(tree.values())) <= _SHORT and len("".join(tree)) <= _SHORT
    except TypeError:
        return False


def _charge(store: Store, operation: Operation, arguments: dict[str, Any]) -> None:
    """For the run itself, and for reading its arguments. What a write only stores is not read."""
    if store.budget is None:
        return
    store.budget.spend(RUN + len(arguments))
    for name, value in arguments.items():
        if type(value) is str and len(value) <= _SHORT and len(name) <= _SHORT:
            continue
        options = (*operation.selects, *operation.switches, *operation.embeds, operation.omits, *operation.ignores)
        is_read = not operation.writes or bool(operation.listing) or name[:1] == "{" or name in options
        if is_read or len(name) > _SHORT:
            store.budget.read([name, value if is_read else None])


def _run_for_each(
    scope: Scope, store: Store, operation: Operation, tree: dict[str, Any], elements: list[Any]
) -> Program:
    name, whole, results = operation.each or "", scope.arguments, []
    if not elements:
        raise unknown_value(name, "[]")
    for element in elements:
        single = for_element(tree, name, element)
        scope.arguments, scope.found = named_nodes(single), {}
        _charge(store, operation, scope.arguments)
        program = _run_once(scope, store, operation, single)
        results += [scope.found[effect.target] for effect in program.effects[:1] if effect.target in scope.found]
    scope.arguments, scope.results = scope.arguments | whole, results
    return program


def sweep_parts(operation: Operation, tree: dict[str, Any], query: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arguments that choose entities, and the others. A filter and a new value may have the same name."""
    filters = tree_of_pairs(query_pairs(query))
    plain = patches.plain_query(filters)
    own = {name: value for name, value in tree.items() if name not in plain or plain[name] != value}
    if not filters:
        filters = {name: own.pop(name) for name in list(own) if folded(name) in conventions.CHOOSING}
    options = (*operation.switches, *operation.selects)
    return {name: value for name, value in filters.items() if name not in options}, own


def _sweep(scope: Scope, store: Store, operation: Operation, listing: Listing, tree: dict[str, Any]) -> Program:
    filters, own = sweep_parts(operation, tree, scope.query)
    _locate(scope, operation, operation.locate)
    if not filters and any(
        each.place != "path" and name in listing.roles for name, each in operation.parameters.items()
    ):
        raise RefusalError("argument", "No recorded call of this is without a filter.", "Record one.")
    whole, scope.arguments = scope.arguments, named_nodes(filters)
    criteria = criteria_of(scope, listing, unclaimed(filters, listing.roles))
    page = page_of(listing, criteria.paging, matches(scope, listing, criteria))
    scope.arguments, subject, results = named_nodes(own), operation.locate[-1].name, []
    rest, program = _without_role(scope, store, operation, own), _chosen(scope, operation)
    for entity in page.items:
        # A cascade from an earlier one may have taken it already.
        scope.found[subject] = entity._replace(row=store.row(entity.type, entity.key) or entity.row)
        if operation.guards and (failure := _failure(scope, operation, paged=False)):
            raise failure
        _write(scope, store, program, rest)
        results.append(scope.found[subject])
    scope.arguments, scope.page = whole, replace(page, items=results)
    return program


def _run_once(
    scope: Scope, store: Store, operation: Operation, tree: dict[str, Any], plan: Plan | None = None
) -> Program:
    _admit(scope, store, operation, plan)
    program = _chosen(scope, operation)
    rest = _without_role(scope, store, operation, tree)
    if (operation.writes or not operation.listing) and (rest or program.effects):
        _write(scope, store, program, rest, _parting(operation, program))
        rest = {}
    if operation.listing:
        criteria = criteria_of(scope, operation.listing, rest.items())
        scope.page = page_of(operation.listing, criteria.paging, matches(scope, operation.listing, criteria))
    return program


def _admit(scope: Scope, store: Store, operation: Operation, plan: Plan | None) -> None:
    """Locate what the call names, and pass the guards."""
    if plan is None or (plan.parents and (scope.found or not plan.parents.find(scope, store))):
        _locate(scope, operation, operation.locate)
    else:
        for locate, keyed in plan.others:
            if keyed and (entity := keyed.find(scope)):
                scope.found[locate.name] = entity
            else:
                _locate(scope, operation, (locate,))
    if operation.guards and (
        failure := _tripped(scope, plan.guards_for(scope.arguments))
        if plan
        else _failure(scope, operation, paged=False)
    ):
        raise failure


def _parting(operation: Operation, program: Program) -> list[Effect]:
    """A deletion whose answer shows the entity as it was, with all that it held, comes after the answer."""
    if not program.effects or program.effects[-1].kind != "delete" or operation.each or operation.listing:
        return []
    shows = any(part[:2] == ["show", program.effects[-1].target] for part in parts_of(program.answer.body))
    return program.effects[-1:] if shows else []


def _write(scope: Scope, store: Store, program: Program, rest: dict[str, Any], later: Sequence[Effect] = ()) -> None:
    if rest:
        _require_stored(scope, program, rest)
    for effect in program.effects[: len(program.effects) - len(later)]:
        effects.apply(scope, store, effect, rest)
    scope.entity = scope.old = None


def _require_stored(scope: Scope, program: Program, rest: dict[str, Any]) -> None:
    prefixes = tuple(each.stores_rest for each in program.effects if each.stores_rest is not None)
    for name in rest:
        if not (prefixes and name.startswith(prefixes) and "." not in name.removeprefix(prefixes[0])):
            scope.gap(unknown_argument(name))


def _locate(scope: Scope, operation: Operation, locates: Iterable[Locate]) -> None:
    for locate in locates:
        if locate.every:
            continue
        if locate.wildcard and [scope.arguments.get(name) for name in locate.by[0].values()] == [locate.wildcard]:
            continue
        found = locating.find(scope, locate)
        if len(found) == 1:
            scope.found[locate.name] = found[0]
            continue
        _go_on_without(scope, operation, locate, found)


def _go_on_without(scope: Scope, operation: Operation, locate: Locate, found: list[Entity]) -> None:
    """Fail or refuse, unless the entity is optional. `found` has none, or several."""
    if locate.key is None and not locating.named_by(scope, locate):
        if locate.optional:
            return
        names = " or ".join(name for each in locate.by for name in each.values())
        refusal = RefusalError("error", f"No recorded call leaves out {names}.", f"Record this call without {names}.")
        raise _failure(scope, operation, paged=False, only="required") or refusal
    if found or not (locate.optional or locating.is_surely_missing(scope, locate)):
        unknown = f"The recording does not show which {locate.type} this names, or that there is none."
        if found or not (locate.missing or locate.optional):
            raise RefusalError("entity", unknown, f"Record a read of this {locate.type}.")
        scope.gap(RefusalError("entity", unknown, f"Record a read of this {locate.type}, or their whole list."))
    if locate.missing and not locate.optional:
        raise _FailedError(locate.missing)
    if not locate.optional:
        unknown = f"There is no such {locate.type}, and the recording does not show how the application says so."
        raise RefusalError("error", unknown, f"Record this call for a {locate.type} that does not exist.")


def _failure(scope: Scope, operation: Operation, *, paged: bool, only: str | None = None) -> _FailedError | None:
    guards = (each for each in operation.guards if (each.kind == "page") == paged and only in (None, each.kind))
    return _tripped(scope, ((each, parse_once(scope.rows, each.when)) for each in guards))


def _tripped(scope: Scope, guards: Iterable[tuple[Guard, Expression]]) -> _FailedError | None:
    for guard, condition in guards:
        if (verdict := condition.evaluate(scope)) is False:
            continue
        if verdict is True and guard.answer:
            return _FailedError(guard.answer)
        # An entity that answers were seen to show is not in the bin, though the mark of that was never seen on it.
        if not (verdict is UNKNOWN and guard.kind == "hidden"):
            scope.gap(_refusal_by(guard))
    return None


def _refusal_by(guard: Guard) -> RefusalError:
    if guard.kind == "rejected":
        unknown = f"The application once rejected such a call for {guard.subject}, by a rule that is not known."
        return RefusalError("error", unknown, "Give the model a guard for it.")
    if guard.kind == "contradicted":
        unknown = f"What was learned gets a recorded call with such a value of {guard.subject} wrong."
        return RefusalError("argument", unknown, hint("contradicted"))
    unknown = f"The application may reject this call ({guard.kind}: {guard.subject}), and was not seen to."
    return RefusalError("error", unknown, f"Record a call with such a value of {guard.subject}.")


def _chosen(scope: Scope, operation: Operation) -> Program:
    if operation.withheld is None:
        for program in operation.programs:
            verdict = parse_once(scope.rows, program.when).evaluate(scope) if program.when else True
            if verdict is True:
                return program
            if verdict is UNKNOWN:
                break
    reason = operation.withheld or "unexplained-change"
    raise RefusalError("operation", f"{operation.name} is not served for this call ({reason}).", hint(reason))


def _read_switches(scope: Scope, operation: Operation) -> None:
    asked = {name: words_in(scope.arguments[name]) for name in operation.embeds if scope.arguments.get(name)}
    switches = {f"{name}=*" for name in asked}
    for name, known in operation.switches.items():
        for word in words_in(scope.arguments.get(name)) or [""]:
            switches.add(f"{name}={word}")
            if word and word not in known and name not in operation.selects:
                scope.gap(unknown_value(name, word))
    scope.switches = frozenset(switches)
    for name, always in operation.selects.items():
        if (names := words_in(scope.arguments.get(name))) and not scope.switches & {f"{name}={text(names)}"}:
            inside = next((each for each in always if "{}" in each), "{}")
            chosen = [inside.replace("{}", each) for each in names] + [each for each in always if each != inside]
            if inside != "{}" and "relationships" not in always:
                fields = {field for each in scope.rows.model.types.values() for field in each.fields}
                chosen += [own for each in names if (own := f"relationships.{each}") in fields]
            scope.selection = None if is_everything(names) else selection_of(chosen)
    for name, inner in asked.items():
        scope.selection = scope.selection or Selection({"*": Pick("*")})
        if inner == ["count"]:
            scope.gap(unknown_value(name, "count"))
        below = None if not inner or inner[0] in EVERYTHING else selection_of(inner)
        scope.selection.picks[operation.embeds[name]] = Pick(operation.embeds[name], below)


def _without_role(scope: Scope, store: Store, operation: Operation, tree: dict[str, Any]) -> dict[str, Any]:
    claimed = store.memo.get(("claimed", operation.name))
    if claimed is None:
        claimed = store.memo["claimed", operation.name] = claimed_by(operation)
    rest: dict[str, Any] = {}
    if claimed.issuperset(tree):
        return rest
    for name, value in unclaimed(tree, claimed):
        if name not in operation.ignores or text(value) not in (operation.ignores[name] or ()):
            rest[name] = value
    return rest


def claimed_by(operation: Operation) -> set[str]:
    """The arguments whose every value has a meaning."""
    names = {name for locate in operation.locate for each in locate.by for name in each.values()}
    names |= {
        BULK,
        *operation.switches,
        *operation.selects,
        *operation.embeds,
        operation.omits or BULK,
        *(operation.listing.roles if operation.listing else ()),
    }
    names |= {name for name, values in operation.ignores.items() if values is None}
    for program in operation.programs:
        names |= {name for effect in program.effects for name in (*effect.takes, effect.each or BULK)}
        names |= {
            part[1]
            for part in parts_of(program.answer.body)
            if part[0] == "asks" or (part[0] == "sent" and part[1] not in operation.ignores)
        }
        exprs = [
            program.when,
            *(each for effect in program.effects for each in (effect.sets, effect.takes, effect.among)),
        ]
        names |= {part[1] for expr in exprs for part in parts_of(expr) if part[0] in ("arg", "sent")}
    return names


def _outcome(scope: Scope, operation: Operation, answer: Answer, selection: Selection | None) -> Outcome:
    headers = {}
    for name, expr in answer.headers.items():
        value = expr[1] if expr[0] == "const" else parse_once(scope.rows, expr).show(scope)
        if value is not None and value is not ABSENT:
            headers[name] = text(value)
    rule = parse_once(scope.rows, answer.body)
    if operation.style != "graphql" or selection is None:
        body = rule.show(scope)
    elif isinstance(rule, ObjectOf):
        body = {name: each.show(scope, selection if name == "data" else None) for name, each in rule.members.items()}
        body = {name: value for name, value in body.items() if value is not ABSENT}
    else:
        body = selected_data(scope, rule.show(scope), selection)
    return Outcome(answer.status, headers, body)


def selected_data(scope: Scope, body: Any, selection: Selection | None) -> Any:
    if scope.rows.budget and selection is None:
        scope.rows.budget.show(body)
    if selection is None or not isinstance(body, dict) or "data" not in body:
        return body
    return {**body, "data": projected(scope, body["data"], selection)}
