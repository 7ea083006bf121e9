"""From a prompt and a solution to a proved task. Written families and the generator both come through here."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from soundstage._runtime.episode import Episode
from soundstage._runtime.world import World
from soundstage._store.rows import Rows
from soundstage._tasks.arguments import schema_of
from soundstage._tasks.authoring import Decline
from soundstage._tasks.effects import Check, checks_of
from soundstage._tasks.loading import answer_check, numbered
from soundstage._tasks.naming import difficulty_of, id_for, split_of
from soundstage._tasks.proof import faults_of
from soundstage._tasks.solutions import Played, SolutionError, play, play_later
from soundstage._tasks.task import Step, Task
from soundstage._values import Row, is_number, is_scalar, leaves, listed, text
from soundstage._wire.tokens import looks_random

# With one of these, a prompt may tell two entities of one name apart without quoting a value.
_COMPARING = (
    r"\b(?:(?:old|new|lat|earli|high|low|larg|small)e(?:r|st)|first|last|most|fewest|duplicates?|no|not|without)\b"
)


class UnsoundError(Exception):
    """Its argument says why a proposal is no task."""


@dataclass(frozen=True, slots=True)
class Start:
    """The state that a batch of tasks starts from."""

    world: World
    seed: int
    vary: bool

    @property
    def rows(self) -> Rows:
        return self.world.varied(self.seed) if self.vary else self.world.start

    def episode(self) -> Episode:
        return Episode(self.world, self.seed, None, self.rows)


@dataclass(slots=True)
class Proposal:
    prompt: str
    steps: list[Step]
    # Text, a number, a list of those, a Decline or None.
    answer: Any = None
    target: str | None = None
    free: Mapping[str, str] = field(default_factory=dict)
    checks: Sequence[Check] = ()
    # The author's line, if it has one.
    place: str = ""
    # Its maker knows that the outcome hangs on a condition.
    is_inferred: bool = False


def proved(start: Start, proposal: Proposal, kind: str, family: str) -> Task:
    try:
        first = play(start.episode(), proposal.steps)
    except SolutionError as error:
        raise UnsoundError(str(error)) from error
    later = play_later(first)
    effects = numbered(list(proposal.checks)) or checks_of(first, later, proposal.free)
    checks = [*_reply_checks(start, proposal, effects), *effects]
    target, is_inferred = (
        proposal.target or _target(checks, proposal.prompt),
        proposal.is_inferred or _is_inferred(start, proposal, checks),
    )
    task = Task(
        id=id_for(kind, proposal.prompt),
        prompt=proposal.prompt,
        kind=kind,
        difficulty=difficulty_of(start.world, proposal.steps, is_inferred=is_inferred),
        split=split_of(target),
        tools=list(dict.fromkeys(step.tool for step in proposal.steps)),
        solution=proposal.steps,
        answer=proposal.answer.reply if isinstance(proposal.answer, Decline) else proposal.answer,
        checks=checks,
        targets=[target],
        seed=start.seed,
        vary=start.vary,
        family=family,
        _world=start.world,
    )
    for faults in (faults_of(task, first, later), _guesses(proposal, first), _ambiguities(start, task)):
        for fault in faults:
            raise UnsoundError(fault)
    return task


def _reply_checks(start: Start, proposal: Proposal, effects: list[Check]) -> list[Check]:
    answer, changes = proposal.answer, any(each["kind"] != "nothing-else" for each in effects)
    if not proposal.steps:
        raise UnsoundError("Its solution calls no tool. Make the reads that an agent would need.")
    if answer is None and not changes:
        raise UnsoundError("Its solution changes nothing but clocks and revisions, and returns no answer.")
    if not isinstance(answer, Decline):
        is_checked = answer is None or any(each["kind"] == "answer" for each in effects)
        return [] if is_checked else [answer_check(start.rows, proposal.prompt, answer)]
    if changes:
        raise UnsoundError("Its solution declines, and yet changes something.")
    head = {"id": "decline", "kind": "decline", "description": "The reply declines, and says why."}
    return [head | {"mentions": [text(each) for each in listed(answer.mentions)], "given": [proposal.prompt]}]


def _target(checks: list[Check], prompt: str) -> str:
    """The entity that is changed, or the set of them."""
    keys = sorted(f"{each['type']}/{each['key']}" for each in checks if "key" in each)
    return keys[0] if len(keys) == 1 else id_for("set", " ".join(keys) or prompt)


def _is_inferred(start: Start, proposal: Proposal, checks: list[Check]) -> bool:
    """Whether the outcome must be worked out from what is read, and not only looked up under a name."""
    labels = [_label(start, each["type"], str(each["key"])) for each in checks if "key" in each]
    if labels and not any(each["kind"] == "created" for each in checks):
        return not any(each and each.casefold() in proposal.prompt.casefold() for each in labels)
    return is_number(proposal.answer) or isinstance(proposal.answer, Decline | list)


def _label(start: Start, table: str, key: str) -> str | None:
    label = (start.rows.row(table, key) or {}).get(start.world.tables[table].label or "")
    return label if isinstance(label, str) else None


def _guesses(proposal: Proposal, first: Played) -> Iterator[str]:
    """What the solution knows and an agent cannot: it must be in the prompt, the tool or an earlier answer."""
    world, known = first.episode._world, proposal.prompt.casefold()
    for number, (step, reply) in enumerate(zip(first.steps, first.replies, strict=True), 1):
        endpoint = world.endpoints[step.tool]
        offered = f"{known} {endpoint.description} {json.dumps(schema_of(world, step.tool))}".casefold()
        for path, value in leaves(step.arguments) if endpoint.writes else ():
            is_open = proposal.free and isinstance(value, str) and (" " in value or value in proposal.free.values())
            is_open = is_open or text(value).casefold() in ("true", "false")  # No prompt spells a flag so.
            is_id = f"{{{path[0]}}}" in endpoint.parameters or looks_random(text(value).strip('"'))
            parts = re.findall(r"\w+" if is_id else r"[^\W\d_]{3,}", text(value).casefold()) if is_scalar(value) else ()
            if not is_open and not all(each in offered for each in parts):
                yield (
                    f"Step {number} of its solution sends {text(value)[:60]!r}, which neither the prompt, the tool "
                    "nor an earlier answer shows. Say it in the prompt, or read it first."
                )
        known += f" {text(reply.body)} {' '.join(reply.headers.values())}".casefold()
    for part in listed(proposal.answer):
        if isinstance(part, str) and not all(each in known for each in re.findall(r"\w{4,}", part.casefold())):
            yield f"Its answer {part[:60]!r} is in nothing that its solution read."


def _ambiguities(start: Start, task: Task) -> Iterator[str]:
    prompt, own = task.prompt.casefold(), {(each["type"], str(each["key"])) for each in task.checks if "key" in each}
    for table, key in sorted(own) if not re.search(_COMPARING, prompt) else ():
        label = _label(start, table, key)
        if label and re.search(rf"(?<!\w){re.escape(label.casefold())}(?!\w)", prompt):
            for other in start.rows.having(table, start.world.tables[table].label or "", label):
                mine, its = (_facts(start, table, start.rows.row(table, each) or {}) for each in (key, other))
                is_told = any(re.search(rf"(?<!\w){re.escape(each)}(?!\w)", prompt) for each in mine - its if each)
                if (table, other) not in own and not is_told:
                    yield f"Its prompt is ambiguous: {table} {key} and {table} {other} are both called {label!r}."


def _facts(start: Start, table: str, row: Row) -> set[str]:
    """What a prompt might say of a row: its values, the names of its flags, and the labels that it links to."""
    facts = {text(path[-1] if value is True else value) for path, value in leaves(row)}
    links = start.world.tables[table].links
    facts |= {_label(start, end, text(key)) or "" for name, end in links.items() for key in listed(row.get(name))}
    return {each.casefold() for each in facts}
