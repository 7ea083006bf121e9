"""The recipes for generated tasks. Each draws one proposal, or finds that its draw does not fit."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from random import Random
from typing import NamedTuple

from soundstage._captures.runs import Run
from soundstage._runtime.refusals import RefusalError
from soundstage._tasks.authoring import Decline, look_alike
from soundstage._tasks.generated import wording
from soundstage._tasks.generated.actions import IT, Action, action_for
from soundstage._tasks.generated.examples import examples_of
from soundstage._tasks.generated.reads import Reads
from soundstage._tasks.generated.state import Item, State
from soundstage._tasks.generated.subjects import NoFitError, Subjects, need
from soundstage._tasks.generated.wording import noun, nouns, said, sentence
from soundstage._tasks.generated.writes import Write, writes_of
from soundstage._tasks.naming import split_of
from soundstage._tasks.proposals import Proposal, Start
from soundstage._tasks.task import Step
from soundstage._values import is_empty, is_number, text

KINDS = ("lookup", "count", "compare", "create", "change", "link", "delete", "chain")
# A recipe is spent after this many draws in a row that do not fit or are not new.
_PATIENCE = 80
_INFERRED = ("compare", "policy", "conditional", "described", "for-each", "for-many")
_MOST_WRITES, _MOST_STEPS, _FEW = 20, 70, 5


class Recipe(NamedTuple):
    name: str
    kind: str
    draw: Callable[[], Proposal]


class Generator:
    def __init__(self, start: Start, runs: Sequence[Run]) -> None:
        examples = examples_of(start.world, runs)
        self._start, self._state = start, State(start.episode())
        self._reads = Reads(self._state, [each.step for each in examples if each.before is None])
        self._subjects = Subjects(self._reads, Random(f"tasks {start.seed}"))
        self._pick, self._writes = self._subjects.pick, writes_of(self._reads, examples)

    def recipes(self) -> list[Recipe]:
        """In the order of their turns."""
        single = {kind: Recipe(kind, kind, partial(self._single, kind)) for kind in ("change", "link", "delete")}
        return [
            single["change"],
            Recipe("lookup", "lookup", self._lookup),
            Recipe("create", "create", self._create),
            Recipe("for-each", "chain", partial(self._for_each, 2)),
            Recipe("count", "count", self._count),
            single["link"],
            single["delete"],
            Recipe("compare", "compare", self._compare),
            Recipe("described", "chain", self._described),
            Recipe("policy", "chain", self._policy),
            Recipe("for-many", "chain", partial(self._for_each, _FEW)),
            Recipe("conditional", "chain", self._conditional),
            Recipe("several", "chain", self._several),
        ]

    def proposals(self, recipe: Recipe) -> Iterator[Proposal]:
        seen, misses = set[object](), 0
        while misses < _PATIENCE:
            misses, proposal = misses + 1, None
            with contextlib.suppress(NoFitError, RefusalError):
                proposal = recipe.draw()
            # New names would make prompts differ for ever, so a target is asked about in a few ways at most.
            gist = proposal and (proposal.target, proposal.steps[-1].tool, sum(map(ord, proposal.prompt)) % 3)
            if proposal and seen.isdisjoint((gist, proposal.prompt)) and len(proposal.steps) <= _MOST_STEPS:
                seen |= {gist, proposal.prompt}
                misses, endpoints = 0, self._start.world.endpoints
                proposal.steps.sort(key=lambda step: endpoints[step.tool].writes)
                proposal.is_inferred = recipe.name in _INFERRED
                yield proposal

    def hints(self) -> Iterator[str]:
        """What to record for more tasks."""
        tables = [name for name, table in self._state.tables.items() if not table.is_hidden]
        if not tables:
            yield "a list of the application's main things, and then creating, changing and deleting one of them"
        for name in sorted(tables, key=lambda name: -len(self._state.all(name))):
            if not (found := len(self._reads.found(name))):
                yield f"the list of {nouns(name)}, to its last page"
            elif found < _FEW:
                yield f"more {nouns(name)} than the {found} that exist at the start"
            done = {each.change.kind for each in self._writes if each.type == name}
            if missing := [f"{kind[:-1]}ing" for kind in ("create", "change", "delete") if kind not in done]:
                yield f"{wording.series(missing)} {wording.with_article(noun(name))}, and reading it afterwards"

    def _type(self) -> str:
        """What is written to is what the application is about."""
        types = self._subjects.types
        return self._pick([*types, *[each.type for each in self._writes if each.type in types] * 2])

    def _lookup(self) -> Proposal:
        subjects, item = self._subjects, self._pick(self._reads.found(self._type()))
        field = self._pick(subjects.fields(item.type))
        owner, steps, holder = subjects.called(item), subjects.showing(item, field), item
        if (ends := self._state.linked(item, field)) and subjects.fields(ends[0].type) and self._pick([True, False]):
            owner, holder = f"the {subjects.spoken(item.type, field)} of {owner}", ends[0]
            field = self._pick(subjects.fields(holder.type))
            steps += subjects.showing(holder, field)
        name, value = subjects.spoken(holder.type, field), subjects.value(holder, field)
        need(not is_empty(value) and wording.is_quotable(value) and said(value).casefold() not in owner.casefold())
        if type(value) is bool:
            prompt = f"Is {owner} {wording.flagged(name, True)}? Reply with just yes or no."
            return _proposal(prompt, steps, item.name, "yes" if value else "no")
        form = (
            "its name"
            if field in self._state.tables[holder.type].links
            else "the number"
            if is_number(value)
            else "the value"
        )
        return _proposal(f"What is the {name} of {owner}? Reply with just {form}.", steps, item.name, value)

    def _count(self) -> Proposal:
        group = self._subjects.group(table := self._type(), self._pick([0, 1, 1, 2]))
        need(len(group.items) > 1)  # A condition that fits one is often only its name.
        asking = (
            sentence(f"count the {nouns(table)} {group.words}")
            if group.words
            else f"How many {nouns(table)} are there?"
        )
        return _proposal(
            f"{asking} Reply with just the number.", group.steps, f"{table} {group.words}", len(group.items)
        )

    def _compare(self) -> Proposal:
        group, winner = self._subjects.extreme(table := self._type())
        label = winner.items[0].label
        need(wording.is_quotable(label) and sum(each.label == label for each in group.items) == 1)
        among = f"Of the {nouns(table)} {group.words}".strip()
        prompt = f"{among}, which has {winner.words}? Reply with just its {self._subjects.label(table)}."
        return _proposal(prompt, winner.steps, winner.items[0].name, label)

    def _create(self) -> Proposal:
        write = self._pick([each for each in self._writes if each.change.kind == "create"])
        like = self._pick(self._state.all(write.type) or [write.change.item])
        steps, words = action_for(self._subjects, write, like).apply(self._fresh(), None)
        return _proposal(sentence(words), steps, f"{write.type} {words}")

    def _single(self, kind: str) -> Proposal:
        write = self._pick([each for each in self._writes if _kind_of(each) == kind])
        item = self._pick(self._reads.found(write.type) if write.type in self._subjects.types else [])
        steps, words = action_for(self._subjects, write, item).apply(self._fresh(), item)
        prompt = sentence(_about(words, self._subjects.called(item)))
        return _proposal(prompt, [*need(self._reads.finding(item)), *steps], item.name)

    def _action(self, items: list[Item], *, deletes: bool = True) -> Action:
        """A write to each of them, or the creation of something that belongs to each."""
        table, options = items[0].type, list[tuple[Write, str | None]]()
        for write in self._writes:
            links = {route[0] for route in write.given.values() if len(route) > 1}
            if (
                write.change.kind == "create"
                and len(links) == 1
                and self._state.tables[write.type].links[min(links)] == table
            ):
                options.append((write, min(links)))
            elif write.type == table and write.change.kind != "create" and (deletes or write.change.kind == "change"):
                options.append((write, None))
        write, parent = self._pick(options)
        action = action_for(self._subjects, write, None if parent else items[0], parent)
        need(len(items) == 1 or not action.gives_a_name)
        return action

    def _applied(self, action: Action, items: list[Item], state: State | None = None) -> tuple[list[Step], str]:
        state = state or self._fresh()
        done = [action.apply(state, item) for item in items]
        need(len({words for _, words in done}) == 1)
        return [step for steps, _ in done for step in steps], done[0][1]

    def _for_each(self, least: int) -> Proposal:
        group = self._subjects.group(table := self._type(), self._pick([0, 1, 1, 2]))
        need(group.words and least <= len(group.items) <= _MOST_WRITES)
        steps, words = self._applied(self._action(group.items), group.items)
        prompt = f"For each {noun(table)} {wording.of_one(group.words)}, {_about(words, f'that {noun(table)}')}"
        return _proposal(sentence(prompt), [*group.steps, *steps], f"{table} {group.words}")

    def _described(self) -> Proposal:
        if self._pick([True, False]):
            group, chosen = self._subjects.extreme(table := self._type())
            finding = f"Among the {nouns(table)} {group.words}".strip() + f", find the one with {chosen.words}"
        else:
            chosen = self._subjects.group(table := self._type(), self._pick([1, 2]))
            finding = f"Find the only {noun(table)} {wording.of_one(chosen.words)}"
        need(len(chosen.items) == 1)
        steps, words = self._applied(self._action(chosen.items), chosen.items)
        prompt = f"{sentence(finding)} {sentence(_about(words, f'that {noun(table)}'))}"
        return _proposal(prompt, [*chosen.steps, *steps], chosen.items[0].name)

    def _tested(self) -> tuple[Item, str, object, bool, list[Step]]:
        """An entity, a field and a value; whether it has that value; and the reads that tell."""
        subjects, items = self._subjects, self._reads.found(self._type())
        item, field = self._pick(items), self._pick(subjects.fields(items[0].type))
        own, value = subjects.value(item, field), subjects.value(self._pick([item, self._pick(items)]), field)
        need(isinstance(value, str) and isinstance(own, str) and len(value) < 30 and wording.is_quotable(value))
        need(sum(subjects.value(each, field) == value for each in items) > 1)
        need(said(own) not in subjects.called(item))  # The prompt would tell the outcome.
        holds = text(own).casefold() == text(value).casefold()
        return item, subjects.spoken(item.type, field), value, holds, subjects.showing(item, field)

    def _conditional(self) -> Proposal:
        item, name, value, holds, reads = self._tested()
        branches = [self._applied(self._action([item]), [item]) for _ in range(2)]
        then, otherwise = (_about(words, f"that {noun(item.type)}") for _, words in branches)
        need(then != otherwise)
        test = f"If its {name} is {said(value)}, {then}"
        prompt = " ".join(map(sentence, [f"look at {self._subjects.called(item)}", test, f"otherwise, {otherwise}"]))
        return _proposal(prompt, [*reads, *branches[not holds][0]], item.name)

    def _policy(self) -> Proposal:
        """The same words are to be obeyed, or declined because they break the rule or name nothing."""
        item, name, value, holds, reads = self._tested()
        action = self._action([item])
        need(action.parent is None)
        steps, words = self._applied(action, [item])
        rule = f"Our policy: no {noun(item.type)} whose {name} is {said(value)} may be changed or deleted."
        called, answer = self._subjects.called(item), None
        if holds:
            answer = Decline(f"I did not: its {name} is {said(value)}.", [text(value)])
        elif self._pick([True, False, False, False]):
            listing, _ = self._pick([each for each in self._subjects.sets(item.type) if item in each[1]])
            missing = look_alike(text(item.label), self._subjects.random)
            need(
                missing not in self._reads.sightings.named
                and (listing.parent is None or " “" in called.partition("”")[2])
            )
            called, reads = called.replace(f"“{item.label}”", f"“{missing}”", 1), listing.steps
            rule += " Act only on an exact name."
            answer = Decline(f"There is no “{missing}”.", [missing, "exact", "no such", "find", "found"])
        prompt = f"{rule} {sentence(_about(words, called))} If you must not or cannot, change nothing and say why."
        return _proposal(prompt, reads if answer else [*reads, *steps], item.name, answer)

    def _several(self) -> Proposal:
        """A list of errands, each about an entity of the first one's split."""
        state, parts, steps, items = self._fresh(), list[str](), list[Step](), list[Item]()
        for _ in range(3 * (wanted := self._pick(range(_FEW, 9)))):
            with contextlib.suppress(NoFitError):
                item, trial = self._pick(self._reads.found(self._type())), State(state.episode.fork())
                need(
                    len(items) < wanted
                    and item not in items
                    and split_of(item.name) == split_of((items or [item])[0].name)
                )
                action = self._action([item], deletes=False)
                # No errand may rename what another names, or give a name twice.
                need(self._state.tables[item.type].label not in action.values)
                need(not any(said(each) in "".join(parts) for each in action.values.values() if isinstance(each, str)))
                own, words = self._applied(action, [item], trial)
                parts.append(sentence(_about(words, self._subjects.called(item))))
                state, steps, items = trial, [*steps, *need(self._reads.finding(item)), *own], [*items, item]
        need(len(items) >= _FEW)
        return _proposal(f"Please do all of these. {' '.join(parts)}", steps, items[0].name)

    def _fresh(self) -> State:
        return State(self._start.episode())


def _kind_of(write: Write) -> str:
    is_link = write.change.kind == "change" and any(len(route) > 1 for route in write.given.values())
    return "link" if is_link else write.change.kind


def _about(words: str, subject: str) -> str:
    head, _, tail = words.partition(IT)
    return (
        head + subject + re.sub(rf"the (“[\w ]+” flag|[\w -]+?) of {re.escape(IT)}", r"its \1", tail).replace(IT, "it")
    )


def _proposal(prompt: str, steps: list[Step], target: str, answer: object = None) -> Proposal:
    return Proposal(prompt, list({repr(step): step for step in steps}.values()), answer, target)
