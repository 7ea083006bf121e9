"""What an operation does."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from soundstage._captures.scrub.hiding import Hider
from soundstage._report.subject import view_of
from soundstage._report.words.arguments import meanings
from soundstage._report.words.expressions import Wording, argument, field_name, order, path
from soundstage._report.words.phrases import a, code, noun, nouns, sentence, series
from soundstage._rules.expressions import parts_of
from soundstage._rules.model import Effect, Listing, Locate, Model, Operation, Program
from soundstage._rules.reasons import hint
from soundstage._values import Expr
from soundstage._wording import counted

Standing = Literal["state", "replayed", "refused"]

_CAUSES = {
    "no-call": "no recorded call of it succeeded",
    "body-unusable": "its bodies are not whole JSON or forms",
    "no-state-target": "no read shows what it changes",
    "no-observation": "nothing was read after it",
    "unexplained-change": "no rule explains what it changed",
    "contradicted": "the recording contradicts the best rule that was found",
    "side-effect": "it also changed something that no rule explains",
    "unconfirmed": "no later read confirms what it did",
    "incomplete-entities": "its answer needs fields that were never shown",
    "no-identity": "its answers hold no entity that can be told from others",
    "no-init-recording": "it was first recorded after a write",
    "envelope-varies": "the rest of its answer varies in a way that no rule explains",
    "fields-differ": "its answers differ from the entities that they show",
    "list-differs": "no rule gives the lists that it answered",
    "learner-failed": "learning it failed",
}


def standing(operation: Operation) -> Standing:
    if operation.withheld is None and operation.programs:
        return "state"
    return "replayed" if operation.recordings else "refused"


class Rule:
    """One operation in words. Each part is a list of sentences."""

    def __init__(self, model: Model, operation: Operation, hide: Hider) -> None:
        self._model, self._operation = model, operation
        self._programs = operation.programs if standing(operation) == "state" else []
        effects = [effect for program in self._programs for effect in program.effects]
        found = {each.name: each.type for each in operation.locate}
        found |= {each.target: each.type for each in effects if each.kind == "create"}
        self._say = Wording(model, hide, found)

    def summary(self) -> str:
        """A few words, with nothing in them that needs marks."""
        operation, found = self._operation, self._say.found
        if not self._programs:
            return "Replays what was recorded" if operation.recordings else "Not served"
        if listing := operation.listing:
            parent = listing.source[0] if listing.source else listing.within[1] if listing.within else ""
            whose = f"the {nouns(listing.type)} of {a(noun(found[parent]))}" if parent in found else None
            return f"Lists {whose or nouns(listing.type)}"
        firsts = [program.effects[0] for program in self._programs if program.effects]
        if firsts := [effect for effect in firsts if effect.kind != "forget"]:
            thing = nouns(firsts[0].type) if operation.each else a(noun(firsts[0].type))
            changed = {field for each in firsts[0].takes.values() for field in each} or set(firsts[0].sets)
            whose = _part_of(changed) if {each.kind for each in firsts} == {"update"} else ""
            return f"{series((f'{effect.kind}s' for effect in firsts), 'or').capitalize()} {whose}{thing}"
        for part in parts_of(self._programs[-1].answer.body) if not operation.writes else ():
            if part[0] in ("show", "linked", "of") and part[1] in found:
                view = self._model.views.get(view_of(part) or "")
                shown = {member.name for member in view.members} if view and part[0] == "show" else set(part[2:3])
                return f"Reads {_part_of(shown)}{a(noun(found[part[1]]))}"
        return "Accepts the call" if operation.writes else "Gives a fixed answer"

    def steps(self) -> list[str]:
        return [sentence(each) for each in self._steps()]

    def errors(self) -> list[tuple[int | None, str]]:
        """When the call fails, and with what status. With none, it is refused: the error was never seen."""
        operation = self._operation
        missing = [each for each in operation.locate if each.missing and not each.optional]
        found: list[tuple[int | None, str]] = [
            (each.missing.status, f"there is no such {noun(each.type)}") for each in missing if each.missing
        ]
        found += [(each.answer.status if each.answer else None, self._say(each.when)) for each in operation.guards]
        return [(status, sentence(cause)) for status, cause in dict.fromkeys(found)]

    def arguments(self) -> dict[str, str]:
        """By the argument's name in the model."""
        return meanings(self._operation, self._programs, self._say)

    def advice(self) -> str | None:
        return hint(self._operation.withheld) if self._operation.withheld else None

    def _steps(self) -> Iterator[str]:
        operation = self._operation
        if not self._programs:
            cause = _CAUSES.get(operation.withheld or "no-call") or code(operation.withheld)
            yield f"it has no rule, because {cause}"
        if self._programs and operation.each:
            yield f"runs once for each element of {argument(operation.each)}"
        if self._programs:
            yield from map(self._located, operation.locate)
            yield from self._listed(operation.listing) if operation.listing else ()
        for program in self._programs:
            yield from self._program(program)
        if operation.recordings:
            types = list(dict.fromkeys(a(noun(name)) for each in operation.recordings for name in each.types))
            until = f", until {series(types, 'or') if len(types) < 4 else 'something in it'} changes" if types else ""
            otherwise = "where this cannot answer, " if self._programs else ""
            yield f"{otherwise}replays {counted(len(operation.recordings), 'recorded call')}{until}"
        if not self._programs:
            yield f"{'any other' if operation.recordings else 'every'} call is refused, and changes nothing"

    def _located(self, locate: Locate) -> str:
        if locate.key is not None:
            return f"is always about the same {noun(locate.type)}"
        ways = (series(f"{path([field])} is {argument(name)}" for field, name in each.items()) for each in locate.by)
        owner = f"{self._say.entity(locate.within[1])}’s" if locate.within else "the"
        return f"finds {owner} {noun(locate.type)} whose {', or whose '.join(ways)}{', if any' * locate.optional}"

    def _listed(self, listing: Listing) -> Iterator[str]:
        if listing.source:
            parent, field = listing.source
            yield f"takes the {nouns(listing.type)} in {self._say.entity(parent)}’s {path([field])}"
        elif listing.within:
            steps, parent = listing.within
            yield f"takes the {nouns(listing.type)} whose {path(steps)} is {self._say.entity(parent)}"
        else:
            yield f"takes every {noun(listing.type)}"
        for default in listing.defaults:
            unless = f", unless {series(map(argument, default.unless), 'or')} is sent" if default.unless else ""
            yield f"keeps those whose {self._say.test(default.test)}{unless}"
        if listing.patterns:
            spelled = (each.replace("{}", "FIELD").replace("{op}", "OPERATOR") for each in listing.patterns)
            patterns = (code(each.partition("=")[0]) for each in spelled)
            yield f"filters by any field, given as {series(patterns, 'or', 4)}"
        age = f"{'newest' if listing.newest_first else 'oldest'} first"
        yield "orders them " + (
            f"by {order(listing.order)}" if listing.order else "as recorded" if listing.recorded_order else age
        )
        if size := listing.page_size or listing.paged_size:
            yield f"gives {size:,} a page" + (f", and {listing.largest_page:,} at most" if listing.largest_page else "")

    def _program(self, program: Program) -> Iterator[str]:
        steps = [step for effect in program.effects for step in self._effect(effect)]
        steps.append(f"answers {program.answer.status}{self._answered(program.answer.body)}")
        if program.when not in ([], ["const", True]):
            steps[0] = f"if {self._say(program.when)}: {steps[0]}"
        elif program is not self._programs[0]:
            steps[0] = f"otherwise: {steps[0]}"
        yield from steps

    def _effect(self, effect: Effect) -> Iterator[str]:
        target = self._say(effect.among) if effect.among else self._say.entity(effect.target or effect.type)
        target += f"’s {path(effect.path)}" if effect.path else ""
        if effect.kind == "forget":
            yield f"may change any {noun(effect.type)}, so their lists are refused from then on"
        else:
            yield f"creates {a(noun(effect.type))}" if effect.kind == "create" else f"{effect.kind}s {target}"
        if effect.kind == "delete":
            links = [(name, link) for name, each in self._model.types.items() for link in each.links.values()]
            if gone := [
                nouns(name) for name, link in links if link.type == effect.type and link.on_delete == "cascade"
            ]:
                yield f"its {series(gone)} go with it"
        yield from self._say.settings({f: e for f, e in effect.sets.items() if e[:1] not in (["const"], ["absent"])})
        fixed = [(field, expr) for field, expr in effect.sets.items() if expr[:1] == ["const"] and field[:1] != "$"]
        # An empty default says the least, so it is the first to be left out.
        fixed.sort(key=lambda pair: not pair[1][-1])
        if spelled := [f"{path([field])} to {self._say.of_field(field)(expr)}" for field, expr in fixed]:
            yield f"{'defaults' if effect.kind == 'create' else 'sets'} {series(spelled, most=6)}"
        if effect.stores_rest is not None:
            yield "keeps any other member as it is sent"

    def _answered(self, body: Expr) -> str:
        for part in parts_of(body):
            if part[0] == "show":
                return f" with {self._say.entity(part[1])}"
            if part[0] == "linked":
                return f" with {self._say.entity(part[1])}’s {path([part[2]])}"
            if view := self._model.views.get(view_of(part) or ""):
                return f" with the {nouns(view.type)}"
        return " with no body" if body == ["absent"] else " with a fixed body" if body[:1] == ["const"] else ""


def _part_of(fields: set[str]) -> str:
    """`the topics of `, for an operation that is about one field."""
    names = {field_name(field).partition(".")[0] for field in fields}
    return f"the {noun(min(names))} of " if len(names) == 1 and min(names).replace("_", "").isalpha() else ""
