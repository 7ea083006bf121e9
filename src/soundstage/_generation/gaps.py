"""What to record next: the concrete calls that would remove the most refusals.

Reads are tried, on the starting state, and one that is refused is itself the call to record. Writes are judged by
what their programs lack.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from soundstage._generation.trials import Trial, tool_arguments, trials_of, unused_value
from soundstage._rules.expressions import parts_of
from soundstage._rules.model import Operation
from soundstage._rules.reasons import hint
from soundstage._rules.rows import Store
from soundstage._rules.world import DraftWorld
from soundstage._runtime.dispatch import dispatch
from soundstage._runtime.messages import Request
from soundstage._runtime.tools import request_for
from soundstage._values import listed, text
from soundstage._wire.routes import is_placeholder
from soundstage.errors import SoundstageError

Kind = Literal["fields", "list", "read", "write", "error"]
# Guesses at how an operation's calls divide: those that fail in one given way, those with one given filter, and those
# whose arguments differ from every recorded call's.
_FAILING_SHARE, _FILTERED_SHARE, _OTHER_ARGUMENTS_SHARE = 0.05, 0.25, 0.5
_MOST_CHOICES = 6


@dataclass(frozen=True, slots=True)
class Gap:
    """One call to record.

    `weight` is the refusals that it would remove, if every operation were called once: 1 is all of one operation's.
    `request` is the whole call, where the model can say it; `target` is otherwise a template.
    """

    method: str
    target: str
    why: str
    weight: float
    # A whole call of an operation that was only seen to read, so that a recorder may make it unasked.
    is_read: bool
    tool: str
    kind: Kind
    request: Request | None = None


def gaps_of(world: DraftWorld, *, most_each: int = 200) -> list[Gap]:
    """The heaviest first. Of each operation, at most `most_each` entities are tried."""
    if world.fill_gaps or world.replay or world.has_code:
        world = DraftWorld(world.model)
    survey = _Survey(world, most_each)
    gaps = [gap for operation in world.model.operations for gap in survey.gaps(operation)]
    return sorted(gaps, key=lambda gap: -gap.weight)


def grouped(gaps: list[Gap]) -> list[tuple[Gap, int]]:
    """The gaps of one kind in one tool as one, with their summed weight, and how many calls it stands for."""
    groups: dict[tuple[str, str, str], list[Gap]] = {}
    for gap in gaps:
        groups.setdefault((gap.tool, gap.kind, gap.why if gap.kind == "error" else ""), []).append(gap)
    summed = [(replace(each[0], weight=sum(gap.weight for gap in each)), len(each)) for each in groups.values()]
    return sorted(summed, key=lambda pair: (-round(pair[0].weight, 6), pair[1]))


class _Survey:
    def __init__(self, world: DraftWorld, most_each: int) -> None:
        self._world, self._most = world, most_each
        served = [each for each in world.model.operations if each.withheld is None]
        # A write that answers with its entity is refused wherever a read of that entity is.
        self._answering = Counter(name for each in served if each.writes for name in _shown_types(each))
        # And nothing can be called missing while its list is partial.
        self._locating = Counter(locate.type for each in served for locate in each.locate if locate.missing)

    def gaps(self, operation: Operation) -> Iterator[Gap]:
        trials = trials_of(self._world.start, operation, 1 if operation.writes else self._most)
        first = trials[0] if trials else Trial({}, {})
        if not operation.writes:
            for trial in trials:
                yield from self._read_gaps(operation, trial, 1 / len(trials))
            if operation.withheld and not first.found and any(each.arguments for each in operation.recordings):
                why = f"It is replayed, and refused for other arguments. {hint(operation.withheld)}"
                gap = _gap(operation, first.arguments, "read", why, _OTHER_ARGUMENTS_SHARE)
                yield replace(gap, is_read=False, request=None)
        elif operation.withheld:
            why = f"It is withheld ({operation.withheld}). {hint(operation.withheld)}"
            yield _gap(operation, first.arguments, "write", why, 1)
        if operation.withheld is None:
            yield from self._error_gaps(operation, first)

    def _read_gaps(self, operation: Operation, trial: Trial, share: float) -> Iterator[Gap]:
        if (refusal := self._refusal(operation, trial.arguments)) is None:
            for choice in _choices(operation):
                refusal = self._refusal(operation, trial.arguments | choice)
                if refusal and refusal["kind"] == "collection":
                    why = "The list is known only in part with this filter. Read it through its last page."
                    yield _gap(operation, trial.arguments | choice, "list", why, share * _FILTERED_SHARE)
        elif refusal["kind"] == "collection" and operation.listing:
            weight = share * (1 + _FAILING_SHARE * self._locating[operation.listing.type])
            why = "The list is known only in part. Read it through its last page."
            yield _gap(operation, trial.arguments, "list", why, weight)
        elif refusal["kind"] == "field":
            why = "Its answer has fields that no recorded call showed."
            others = self._answering[trial.subject.type] if trial.subject and not operation.listing else 0
            yield _gap(operation, trial.arguments, "fields", why, share * (1 + others))
        # Where the learner kept none of the recorded answers, as of a token, one more would not help.
        elif refusal["kind"] in ("operation", "entity") and (operation.recordings or not operation.withheld):
            why = "It is answered only for the calls that were recorded."
            yield _gap(operation, trial.arguments, "read", why, share)

    def _error_gaps(self, operation: Operation, trial: Trial) -> Iterator[Gap]:
        for locate in operation.locate:
            sent = {field: name for each in locate.by for field, name in each.items() if name in trial.arguments}
            if (
                sent
                and locate.missing is None
                and not locate.optional
                and trial.found.get(locate.name) is trial.subject
            ):
                field, name = list(sent.items())[-1]
                unused = {name: unused_value(self._world.start, locate, field, trial.arguments[name])}
                why = f"The answer for a missing {locate.type} was never seen."
                yield _gap(operation, trial.arguments | unused, "error", why, _FAILING_SHARE)
        # A wrong type is rare, and each argument has such a guard.
        unseen = [
            guard
            for guard in operation.guards
            if guard.answer is None and guard.kind not in ("form", "sign", "null", "rejected")
        ]
        if cases := list(dict.fromkeys(f"{guard.subject} ({guard.kind})" for guard in unseen))[:_MOST_CHOICES]:
            why = f"How it rejects these is unknown, so send each once: {', '.join(cases)}."
            gap = _gap(operation, trial.arguments, "error", why, _FAILING_SHARE * len(cases))
            yield replace(gap, is_read=False, request=None)

    def _refusal(self, operation: Operation, arguments: dict[str, Any]) -> dict[str, Any] | None:
        request = _request(operation, arguments)
        reply = request and dispatch(self._world, Store(self._world.start), request, 0)[0]
        return reply.body if reply and reply.source == "refused" else None


def _gap(operation: Operation, arguments: dict[str, Any], kind: Kind, why: str, weight: float) -> Gap:
    # A write needs values that only its user can choose, so of its call only the path is given.
    request = _request(operation, {n: v for n, v in arguments.items() if not operation.writes or is_placeholder(n)})
    target = operation.template if request is None else request.target
    whole = None if operation.writes else request
    return Gap(operation.method, target, why, weight, whole is not None, operation.name, kind, whole)


def _request(operation: Operation, arguments: dict[str, Any]) -> Request | None:
    try:
        return request_for(operation, tool_arguments(operation, arguments), inline=True)
    except (SoundstageError, TypeError, AttributeError):  # The model does not know enough to spell this call.
        return None


def _choices(operation: Operation) -> Iterator[dict[str, Any]]:
    """The filters that could show what a list hides by default."""
    listing = operation.listing
    hidden = [default.test[1][:1] for default in listing.defaults] if listing else []
    lifting = {name for default in listing.defaults for name in default.unless} if listing else set()
    for name, role in listing.roles.items() if listing else ():
        if name in lifting or any(path[:1] in hidden for path in role.paths) or (hidden and role.kind == "table"):
            schema = operation.parameters[name].schema if name in operation.parameters else {}
            values = dict.fromkeys([*role.cases, *map(text, listed(schema.get("enum")))])
            yield from ({name: value} for value in list(values)[:_MOST_CHOICES])


def _shown_types(operation: Operation) -> set[str]:
    shown = {part[1] for each in operation.programs for part in parts_of(each.answer.body) if part[0] == "show"}
    return {locate.type for locate in operation.locate if locate.name in shown}
