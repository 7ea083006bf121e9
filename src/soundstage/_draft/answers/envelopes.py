"""Each program's answer: its status, its headers, and the envelope around its entities."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec

from soundstage._draft.answers.entity_placement import EntityPlacer
from soundstage._draft.answers.optional_parts import when_sent
from soundstage._draft.answers.page_links import LinkHabits, link_header, page_link
from soundstage._draft.answers.page_metadata import page_columns, page_fact
from soundstage._draft.failures import contained
from soundstage._draft.history.lifetimes import Lifetimes
from soundstage._draft.history.timeline import Timeline
from soundstage._draft.recording.operations import (
    ABOUT_THE_ANSWER,
    ELEMENT,
    INCLUDED,
    Position,
    RecordedCall,
    RecordedOperation,
    Recording,
)
from soundstage._draft.recording.totals import stated_total
from soundstage._draft.schema.facts import Facts
from soundstage._draft.schema.findings import Schema
from soundstage._draft.synthesis.candidates import Column, argument_columns, found_columns
from soundstage._draft.synthesis.search import Explainer, constant, constant_of, gives, known
from soundstage._draft.writes.implicit_changes import is_version
from soundstage._draft.writes.programs import NEW, Plan
from soundstage._rules.criteria import PAGING_KINDS, criteria_of
from soundstage._rules.expressions import evaluate, parts_of
from soundstage._rules.interpreter import claimed_by
from soundstage._rules.listing import matches
from soundstage._rules.model import Answer, Model, Program
from soundstage._rules.paging import page_of
from soundstage._rules.scope import Page, Scope
from soundstage._runtime.refusals import RefusalError
from soundstage._values import ABSENT, UNKNOWN, Expr, is_number, text
from soundstage._wire import conventions
from soundstage._wire.arguments import BODY, BULK, unclaimed
from soundstage._wire.selections import words_in
from soundstage._wire.words import affinity, words

# For each place in a list's answer, the rules that other lists have there.
Envelopes = dict[tuple[str, ...], list[Expr]]


def find_answers(
    model: Model,
    recording: Recording,
    schema: Schema,
    facts: Facts,
    lifetimes: Lifetimes,
    representations: dict[Position, str],
    timeline: Timeline,
    plans: list[Plan],
) -> None:
    link_habits = LinkHabits()
    for op in recording.ops:
        if not op.writes and op.examples:
            dividers = [op.counting] if op.counting else _form_dividers(op)
            for is_sent in (True, False) if dividers else (False,):
                sent: Expr = ["sent", *dividers] if len(dividers) == 1 else ["any", *(["sent", e] for e in dividers)]
                program = Program(Answer(0, ["absent"]), sent if is_sent else [])
                op.operation.programs.append(program)
                calls = [each for each in op.examples if each.arguments.keys().isdisjoint(dividers) != is_sent]
                plans = [*plans, Plan(op, program, calls)]
    for plan in [each for each in plans if each.op.operation.each == BODY]:
        bulk = [seen for seen in plan.calls if BULK in seen.steps[0].tree]
        if 0 < len(bulk) < len(plan.calls):
            program = Program(plan.program.answer, ["sent", BULK], plan.program.effects)
            plan.op.operation.programs.insert(0, program)
            plans, plan.calls = (
                [*plans, Plan(plan.op, program, bulk)],
                [seen for seen in plan.calls if seen not in bulk],
            )
    # The list that was paged the most shows best what every list's envelope holds.
    envelopes: Envelopes = {}
    for plan in sorted(plans, key=_variety, reverse=True):
        with contained(plan.op):
            if not plan.op.writes and not plan.op.operation.listing:
                _ignore_options(plan.op)
            plan.program.answer = _AnswerFinder(
                model, recording, schema, facts, lifetimes, representations, link_habits, timeline, plan, envelopes
            ).answer()


def _variety(plan: Plan) -> tuple[int, int]:
    bodies = [seen.body for seen in plan.calls if isinstance(seen.body, dict) and plan.op.operation.listing]
    return len({name for body in bodies for name in body}), len({seen.query for seen in plan.calls})


def _form_dividers(op: RecordedOperation) -> list[str]:
    """The arguments that turn a bare list into an envelope, or into its one item."""
    bare, wrapped = ([seen for seen in op.examples if isinstance(seen.body, list) == side] for side in (True, False))
    plain = {name for seen in bare for name in seen.arguments}
    names = Counter(name for seen in wrapped for name in seen.arguments if name not in plain)
    roles = op.operation.listing.roles if op.operation.listing else {}
    everywhere = [name for name, count in names.items() if count == len(wrapped)]
    paging = [name for name in names if name in roles and roles[name].kind in PAGING_KINDS]
    places = [name for name in paging if roles[name].kind != "limit"]
    for dividers in (
        ([name for name in everywhere if name[0] == "@"][:1], places, paging, everywhere[:1]) if bare else ()
    ):
        if dividers and not any(seen.arguments.keys().isdisjoint(dividers) for seen in wrapped):
            return dividers
    return []


def _ignore_options(op: RecordedOperation) -> None:
    """Arguments of an item read that no rule uses. Replay shows whether they did make a difference."""
    claimed = claimed_by(op.operation)
    for seen in op.examples if op.position else ():
        for name, value in unclaimed(seen.tree, claimed):
            values = op.operation.ignores.setdefault(name, [])
            if values is not None and text(value) not in values:
                values.append(text(value))


class _AnswerFinder:
    def __init__(
        self,
        model: Model,
        recording: Recording,
        schema: Schema,
        facts: Facts,
        lifetimes: Lifetimes,
        representations: dict[Position, str],
        link_habits: LinkHabits,
        timeline: Timeline,
        plan: Plan,
        envelopes: Envelopes,
    ) -> None:
        self._model, self._recording, self._facts, self._link_habits = model, recording, facts, link_habits
        self._op, self._envelopes = plan.op, envelopes
        self._counts = plan.op.position is None or plan.op.counting in plan.calls[0].arguments
        own = [each for each in schema.positions if each.op is plan.op and each in representations and not self._counts]
        if plan.program.when or len(plan.op.operation.programs) > 1:
            own = [each for each in own if plan.op.writes or any(seen in plan.calls for seen, _ in each.samples)]
        self._positions = {each.path: each for each in own}
        status = Counter(seen.status for seen in plan.calls).most_common(1)[0][0]
        calls = plan.calls[:40] + plan.calls[40:][-20:]
        pairs = [(seen, self._scope(timeline, seen)) for seen in calls if seen.status // 100 == status // 100]
        paged = [pair for pair in pairs if pair[1].page is not None]
        self._calls, self._scopes = map(list, zip(*(paged or pairs), strict=True))
        self._status = status
        self._placer = EntityPlacer(
            model, recording, facts, lifetimes, representations, plan.op, self._positions, self._calls, self._scopes
        )
        columns = argument_columns(self._scopes, distance=0.5) + found_columns(self._scopes, hops=1)
        columns.append(Column(["path"], "path", [scope.path for scope in self._scopes], 0.6))
        columns.append(Column(["query"], "query", [scope.query or ABSENT for scope in self._scopes], 0.4))
        self._explainer = Explainer(self._scopes, columns, 0.7)
        self._page_columns = (
            page_columns(self._scopes, list(body) if isinstance(body := self._calls[0].body, dict) else [])
            if paged
            else []
        )
        self._page_fact = partial(page_fact, plan.op, self._scopes, self._page_columns)

    def answer(self) -> Answer:
        headers = {}
        for name in dict.fromkeys(name for seen in self._calls for name in seen.headers):
            wanted = [seen.headers.get(name, ABSENT) for seen in self._calls]
            if name == "content-type":
                headers[name] = constant(next(each for each in wanted if each is not ABSENT))
            elif expr := self._header(name, wanted):
                headers[name] = expr
        for name, rules in [
            (path[1], rules) for path, rules in self._envelopes.items() if path[:1] == ("@",) and self._page_columns
        ]:
            if name not in headers and all(evaluate(scope, rules[0]) in (None, ABSENT) for scope in self._scopes):
                headers[name] = rules[0]
        self._envelopes |= {
            ("@", name): [rule]
            for name, rule in headers.items()
            if rule[0] in ("links", "cases", "or") and ("@", name) not in self._envelopes
        }
        return Answer(self._status, self._value((), [seen.body for seen in self._calls]), headers)

    def _scope(self, timeline: Timeline, seen: RecordedCall) -> Scope:
        step = seen.steps[-1]
        scope, listing = timeline.scope(seen, step, after=True), self._op.operation.listing
        scope.arguments = scope.arguments | seen.arguments
        if step.kind == "create" and (made := timeline.entity(step.target, seen.at)):
            scope.found[NEW] = made
        if listing is not None and self._op.filters_as:
            swept = [
                e
                for s in seen.steps
                if (e := timeline.entity(s.target, seen.at) or timeline.entity(s.target, seen.at - 1))
            ]
            scope.page = Page(listing, swept, swept, len(swept), 0, None)
        elif listing is not None and (listing.source is None or listing.source[0] in scope.found):
            try:
                rest = [] if self._op.writes else unclaimed(seen.tree, claimed_by(self._op.operation))
                lenient = msgspec.structs.replace(scope, fill_gaps=True)
                criteria = criteria_of(
                    lenient, listing, [each for each in rest if each[0] not in self._op.operation.ignores]
                )
                page = page_of(listing, criteria.paging, matches(lenient, listing, criteria))
                is_right = len(page.items) == len(seen.shown) or self._counts
                total = stated_total(seen)
                is_whole = (
                    not lenient.estimated
                    or total == page.total
                    or (total is None and len(page.items) < (page.limit or 10**9))
                )
                scope.page = page if is_right and is_whole and (total in (None, page.total, len(page.items))) else None
            except RefusalError:  # Its paging is not understood, so it says nothing about pages.
                scope.page = None
        return scope

    def _header(self, name: str, wanted: list[Any]) -> Expr | None:
        if name == "link":
            return link_header(self._model, self._link_habits, self._op, self._scopes, wanted)
        if (
            self._page_columns
            and (link := page_link(self._model, self._link_habits, self._op, self._scopes, wanted, name))
            and "://" in text(wanted)
        ):
            return link
        if name == "etag":
            holder = next(
                (n for n, e in reversed(self._scopes[0].found.items()) if "$etag" in self._model.types[e.type].fields),
                None,
            )
            return ["of", holder, "$etag"] if holder and not self._op.operation.listing else None
        numbers = [int(each) if text(each).isdecimal() else None if each in (ABSENT, "") else each for each in wanted]
        expr = self._page_fact(name, numbers) or (self._page_text(wanted) if self._page_columns else None)
        expr = expr or when_sent(self._op, self._scopes, numbers, lambda own: self._page_fact(name, own))
        for column in self._explainer.columns if expr is None and "total" in name else ():
            if gives(count := ["apply", "length", column.expr], self._scopes, numbers) and isinstance(
                known(column.values)[0], list
            ):
                return count
        expr = expr or self._explainer.explain(name, wanted)
        return expr or (["unknown"] if "total" in name else None)

    def _page_text(self, wanted: list[Any]) -> Expr | None:
        facts = [replace(each, values=["*" if v is None else v for v in each.values]) for each in self._page_columns]
        return Explainer(self._scopes, facts).computed("", wanted)

    def _value(self, path: tuple[str, ...], wanted: list[Any]) -> Expr:
        is_outside = bool(self._page_columns) and not any(each[: len(path)] == path for each in self._positions)
        for rule in self._envelopes.get(path, ()) if is_outside and not self._counts else ():
            if gives(rule, self._scopes, wanted):
                return rule
        rule = self._own_value(path, wanted)
        kinds = {part[0] for part in parts_of(rule)}
        has_own_base = any(part[0] == "link" and part[2]["base"][0] == "const" for part in parts_of(rule))
        if is_outside and kinds & {"page", "link"} and not has_own_base and not kinds & {"of", "unknown", "page-sum"}:
            self._envelopes.setdefault(path, []).append(rule)
        return rule

    def _own_value(self, path: tuple[str, ...], wanted: list[Any]) -> Expr:
        if path == (INCLUDED,) and any(isinstance(each, list) for each in wanted):
            return self._placer.included(wanted)
        if expr := self._placer.entities(path, wanted):
            return self._around_entities(path, wanted, expr)
        values = [each for each in known(wanted) if each is not ABSENT]
        if path and (expr := self._page_fact(path[-1], wanted, exactly=True)):
            return expr
        inside = any(each[: len(path)] == path for each in self._positions)
        if (
            self._op.writes
            and not inside
            and all(seen.call.body == w != {} for seen, w in zip(self._calls, wanted, strict=True))
        ):
            return ["body"]
        if not inside and (picked := self._picked(wanted) or self._asked(wanted) or self._tallied(wanted)):
            return picked
        if (
            values
            and all(type(each) is dict for each in values)
            and (inside or self._page_columns or not path or len(values[0]) < 30)
        ):
            return self._object(path, wanted, values, inside)
        return self._list_or_leaf(path, wanted, values, inside)

    def _list_or_leaf(self, path: tuple[str, ...], wanted: list[Any], values: list[Any], inside: bool) -> Expr:
        is_wrapped = bool(values) and all(type(each) is list and len(each) == 1 for each in values)
        if is_wrapped and (inside or (self._page_columns and "://" in text(values[0]) and type(values[0][0]) is dict)):
            element = self._value((*path, ELEMENT), [each[0] if type(each) is list else each for each in wanted])
            return ["or", ["list", element], ["absent"]] if ABSENT in wanted and not inside else ["list", element]
        rule = self._leaf(path, wanted)
        is_drawn = any(part[0] == "token" for part in parts_of(rule))
        return ["unknown"] if is_drawn and path and self._recurs(path[-1]) else rule

    def _object(self, path: tuple[str, ...], wanted: list[Any], values: list[Any], inside: bool) -> Expr:
        if (
            not inside
            and not self._page_columns
            and (whole := self._explainer.computed(path[-1] if path else "", wanted))
        ):
            return whole
        elsewhere = [
            each[-1]
            for each in self._envelopes
            if each and each[:-1] == path and self._page_columns and not self._counts
        ]
        members = {
            name: self._value((*path, name), [_member_of(each, name) for each in wanted])
            for name in dict.fromkeys([*(name for each in values for name in each), *elsewhere])
        }
        members = {name: each for name, each in members.items() if each != ["absent"]}
        members |= self._results_of_signs() if not path else {}
        is_fixed = all(each[0] == "const" for each in members.values()) and len(values) == len(known(wanted))
        if not is_fixed and not inside and len(values) < len(known(wanted)):
            return self._optional_object(wanted, values, members)
        return constant(values[0]) if is_fixed else ["object", members]

    def _optional_object(self, wanted: list[Any], values: list[Any], members: dict[str, Expr]) -> Expr:
        """One that some answers leave out."""
        first = next((each for each in members.values() if each[0] != "const"), ["unknown"])
        first = next((each for each in members.values() if each[0] in ("link", "or", "page")), first)
        whole = ["unless-empty", first, ["object", members], ["absent"]]
        return (
            whole
            if first[0] in ("link", "or", "page")
            else when_sent(self._op, self._scopes, wanted, lambda own: None if ABSENT in own else ["object", members])
            or (["object", members] if 4 * len(values) > 3 * len(known(wanted)) else ["unknown"])
        )

    def _around_entities(self, path: tuple[str, ...], wanted: list[Any], expr: Expr) -> Expr:
        """With the members that are about the answer, and only where an argument asks for them."""
        names = [name for name in ABOUT_THE_ANSWER if not path and isinstance(wanted[0], dict) and name in wanted[0]]
        about = {name: self._leaf((name,), [each.get(name, ABSENT) for each in wanted]) for name in names}
        if path and ABSENT in wanted and expr[0] != "unknown":
            rule = expr[1] if expr[0] == "or" else expr
            asked = when_sent(
                self._op, self._scopes, wanted, lambda own: None if ABSENT in own else rule, by_value=True
            )
            expr = asked if asked and self._op.writes else expr
        return ["headed", ["object", about], expr] if about else expr

    def _picked(self, wanted: list[Any]) -> Expr | None:
        """An object with a member for each field that is shown."""
        objects = [each for each in wanted if type(each) is dict and each]
        table = {name: value for each in objects for name, value in each.items()}
        fields = self._model.types[self._op.position.type or ""].fields if self._op.position else {}
        if len(table) < 2 or not all(name.partition(".")[0] in fields for name in table):
            return None
        for argument in self._op.operation.selects:
            rule = ["picked", argument, table, max(objects, key=len)]
            if gives(rule, self._scopes, wanted):
                return rule
        return None

    def _tallied(self, wanted: list[Any]) -> Expr | None:
        """How many of the matches have each value of a field."""
        objects = [each for each in wanted if type(each) is dict]
        if (
            not self._page_columns
            or not any(objects)
            or not all(type(n) is int for each in objects for n in each.values())
        ):
            return None
        zeros = [name for name in objects[0] if all(name in each for each in objects)]
        zeros = zeros if any(0 in each.values() for each in objects) else []
        for field in self._model.types[self._scopes[0].page.listing.type].fields if self._scopes[0].page else ():
            if gives(rule := ["page-counts", field, zeros], self._scopes, wanted):
                return rule
        return None

    def _when_empty(self, name: str, wanted: list[Any]) -> Expr | None:
        """A member that says one thing of an empty list, and another of the rest."""
        empty, filled = (
            [w if bool(s.page and s.page.items) == side else UNKNOWN for s, w in zip(self._scopes, wanted, strict=True)]
            for side in (False, True)
        )
        rules = [self._explainer.explain(name, empty, generates=True), constant_of(filled)]
        latest = (
            each
            for each in self._page_columns
            if each.expr[0] == "page-latest" and gives(each.expr, self._scopes, filled)
        )
        rules[1] = rules[1] or next((each.expr for each in latest), None)
        if rules[1] and rules[1][0] == "page-latest":
            rules[0] = rules[0] or ["unknown"]
        return ["cases", ["page", "is-empty"], {"true": rules[0]}, rules[1]] if all(rules) else None

    def _asked(self, wanted: list[Any]) -> Expr | None:
        """Counts that are there when an argument names them, as in `meta=total_count,filter_count`."""
        objects = [(s, each) for s, each in zip(self._scopes, wanted, strict=True) if type(each) is dict and each]
        for name in objects[0][0].arguments if objects and self._page_columns else ():
            if all(set(words_in(scope.arguments.get(name))) == each.keys() for scope, each in objects):
                said = {
                    word for seen in self._recording.calls if seen.ok for word in words_in(seen.arguments.get(name))
                }
                has_two = any("filter" in words(word) for word in said)
                counts = {
                    w: ["count-all"] if has_two and "total" in words(w) else ["page", "total"] for w in sorted(said)
                }
                counts |= {word: ["unknown"] for word in counts if not words(word)}  # A wildcard names no count.
                members = {w: ["cases", ["asks", name, w], {"true": rule}, ["absent"]] for w, rule in counts.items()}
                whole = ["cases", ["sent", name], {"true": ["object", members]}, ["absent"]]
                return whole if gives(whole, self._scopes, wanted) else None
        return None

    def _results_of_signs(self) -> dict[str, Expr]:
        """A receipt that tells what an increment or an append came to does so for every field."""
        sent = ((seen, name) for seen in self._recording.writes if not seen.op.position for name in seen.arguments)
        tells = any(name[-1:] in "+-" and isinstance(s.body, dict) and name[:-1] in s.body for s, name in sent)
        effects = [e for program in self._op.operation.programs for e in program.effects[:1] if e.kind == "update"]
        return {
            field: [
                "cases",
                ["any", ["sent", f"{field}+"], ["sent", f"{field}-"]],
                {"true": ["of", effect.target, field]},
                ["absent"],
            ]
            for effect in (effects if tells and not self._op.position else ())
            for field in self._model.types[effect.type].fields
            if f"{field}+" in effect.takes
        }

    def _leaf(self, path: tuple[str, ...], wanted: list[Any]) -> Expr:
        name, values = path[-1] if path else "", known(wanted)
        expr = (
            page_link(
                self._model,
                self._link_habits,
                self._op,
                self._scopes,
                wanted,
                " ".join([each for each in path if each != ELEMENT][-2:]),
            )
            if self._page_columns
            else None
        )
        if self._counts and self._page_columns and all(text(each).isdecimal() for each in values):
            total = self._page_fact("total", [each if each is UNKNOWN else int(each) for each in wanted])
            expr = ["apply", "text", total] if total and type(values[0]) is str else total
        if (
            self._page_columns
            and any(type(each) is list and each for each in values)
            and gives(["page-keys"], self._scopes, wanted)
        ):
            return ["page-keys"]
        expr = expr or self._document_member(path, wanted) or self._receipt(name, wanted)
        expr = expr or (self._latest_version(name, values) if self._page_columns else None)
        expr = expr or self._explainer.explain(name, wanted, generates=True)
        if expr and expr[0] == "of" and self._page_columns and not self._is_about_parent(expr, values):
            expr = constant_of(wanted)
        expr = expr or when_sent(
            self._op,
            self._scopes,
            wanted,
            lambda own: self._page_fact(name, own, exactly=True) or self._explainer.explain(name, own),
        )
        expr = expr or (self._when_empty(name, wanted) if self._page_columns else None) or self._page_fact(name, wanted)
        return self._unless_accidental(path, wanted, name, values, expr)

    def _unless_accidental(
        self, path: tuple[str, ...], wanted: list[Any], name: str, values: list[Any], expr: Expr | None
    ) -> Expr:
        """A timing needs no rule, and a count that happened to stay the same is no constant."""
        if expr is None and all(map(is_number, values)) and conventions.TIMINGS & set(words(name)):
            return constant(Counter(values).most_common(1)[0][0])
        if expr and expr[0] == "const" and self._op.operation.listing and self._counts and text(expr[1]).isdecimal():
            return ["unknown"]
        if expr and expr[0] == "const" and self._page_columns and len(path) > 2 and len(values) == 1 < len(wanted):
            expr = None if is_number(values[0]) else expr  # One count among the matches, seen once.
        for is_exact in (True, False) if ABSENT in wanted else ():
            expr = expr or when_sent(self._op, self._scopes, wanted, partial(_unexplained, is_exact))
        return expr or ["unknown"]

    def _recurs(self, name: str) -> bool:
        """A token that two reads share is computed, as a digest is, so one drawn at random would be wrong."""
        bodies = (seen.body for seen in self._recording.calls if seen.ok and not seen.op.writes)
        given = [each[name] for each in bodies if isinstance(each, dict) and type(each.get(name)) is str]
        return not self._op.writes and len(set(given)) < len(given)

    def _is_about_parent(self, rule: Expr, values: list[Any]) -> bool:
        """A word that a list's envelope shares with every entity of its parent's type is no copy."""
        entity = self._scopes[0].found.get(rule[1])
        held = {
            text(self._facts.latest(each, rule[-1], 0)) for each in self._facts.entities(entity.type if entity else "")
        }
        return len(rule) != 3 or len(held - {text(UNKNOWN)}) != 1 or len(set(map(text, values))) > 1

    def _latest_version(self, name: str, values: list[Any]) -> Expr | None:
        """A list that tells how far a counter of changes has come."""
        is_counted = f"every {name}" in self._model.sequences and all(text(each).isdecimal() for each in values)
        latest: Expr = ["last-serial", f"every {name}"]
        return (["apply", "text", latest] if type(values[0]) is str else latest) if is_counted else None

    def _document_member(self, path: tuple[str, ...], wanted: list[Any]) -> Expr | None:
        for column in self._explainer.columns:
            field = column.expr[-1]
            is_here = (
                column.expr[0] == "of" and field[:1] == "$" and field.split(".")[1:] == list(path) and field != "$key"
            )
            if is_here and gives(column.expr, self._scopes, wanted):
                return column.expr
        return None

    def _receipt(self, name: str, wanted: list[Any]) -> Expr | None:
        """The key of what the call made or named, however small the number."""
        for column in self._explainer.columns:
            is_list = column.expr[0] == "arg" and all(isinstance(each, list) for each in column.values)
            if is_list and self._op.writes and gives(count := ["apply", "length", column.expr], self._scopes, wanted):
                return count
            entity = (
                self._scopes[0].found.get(column.expr[1]) if column.expr[0] == "of" and len(column.expr) == 3 else None
            )
            if entity and is_version(name) and affinity(name, column.name) == 1 and not self._op.operation.listing:
                return column.expr
            if entity and column.expr[2] in self._model.types[entity.type].key:
                is_named = column.expr[1] == NEW or affinity(name, column.name) >= 0.5 or name == column.expr[2]
                options = [column.expr, ["apply", "text", column.expr], ["apply", "number", column.expr]] * is_named
                if expr := next((each for each in options if gives(each, self._scopes, wanted)), None):
                    return expr
        return None


def _member_of(holder: Any, name: str) -> Any:
    """Where a link's whole object is left out, so is its address."""
    if type(holder) is dict:
        return holder.get(name, ABSENT)
    return ABSENT if holder is ABSENT and name in ("href", "uri", "url") else UNKNOWN


def _unexplained(is_exact: bool, wanted: list[Any]) -> Expr | None:
    return None if is_exact and ABSENT in wanted else ["unknown"]
