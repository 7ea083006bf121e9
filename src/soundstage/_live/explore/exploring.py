"""One run of `soundstage record --explore`: learn, fetch what is unknown, and repeat."""

from __future__ import annotations

import contextlib
import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote, quote_plus

from soundstage._captures.exchange import Message
from soundstage._captures.live_calls import Pairs
from soundstage._captures.scrub.scan import find_secrets
from soundstage._generation.gaps import Gap, gaps_of, grouped
from soundstage._live.client import Client
from soundstage._live.errors import BudgetSpentError
from soundstage._live.explore.capture import Capture
from soundstage._live.explore.fetching import Fetcher
from soundstage._live.explore.forms import Example, Form, calls_in, forms_of
from soundstage._live.explore.plan import Kind, Planned, plan
from soundstage._live.explore.questions import Purpose
from soundstage._live.explore.reads import Answers, key_of
from soundstage._live.explore.signing import Signer
from soundstage._live.journal import Journal
from soundstage._live.target import Target
from soundstage._rules.world import DraftWorld
from soundstage._values import leaves
from soundstage._wire.bodies import answer_body
from soundstage.errors import SoundstageError

_LAST_PURPOSE = max(purpose.round for purpose in Purpose)
_MOST_ROUNDS = 8
# A round this small is not worth splitting, and one that adds less than this share is not worth another.
_SMALL_ROUND, _LITTLE = 50, 0.01

End = Literal["done", "budget", "stopped"]


@dataclass(frozen=True, slots=True)
class Options:
    budget: int
    rate: float
    headers: Pairs = field(default_factory=list)
    # Shell patterns of paths, and of GraphQL fields or JSON-RPC methods, that must not be called.
    skip: Sequence[str] = ()
    insecure: bool = False
    # Patterns of GETs that the user knows to be reads.
    vouched: Sequence[str] = ()


@dataclass(slots=True)
class Explored:
    end: End = "done"
    rounds: int = 0
    requests: int = 0
    # The calls in the file, and those added to it by purpose.
    calls: int = 0
    added: dict[str, int] = field(default_factory=dict)
    # Why each of these operations was not called.
    left_alone: dict[str, str] = field(default_factory=dict)
    # What only the user can record: writes and their errors.
    by_hand: list[Gap] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def explore(
    source: str | os.PathLike[str], output: Path, target: Target, options: Options, *, say: Callable[[str], None]
) -> Explored:
    """Write the capture with the explored calls after its own. However this ends, the calls so far are kept."""
    capture = Capture.open(source)
    if not capture.whole and output.exists() and os.path.samefile(source, output):
        raise SoundstageError(f"The result is a HAR file, and would replace {output}.", "Give -o another file.")
    view = _View.of(capture, target, options)
    target.check_reachable()
    journal, result = Journal(output, capture.log), Explored()
    client = Client(target, budget=options.budget, rate=options.rate, insecure=options.insecure, say=say)
    signer = Signer(capture, [each.exchange for each in view.examples], options.headers)
    fetcher = Fetcher(target, client, signer, capture, journal.append)
    try:
        with contextlib.closing(client):
            _run_rounds(view, fetcher, client, result, say)
    except BudgetSpentError:
        result.end = "budget"
    except KeyboardInterrupt:
        result.end = "stopped"
    except BaseException as error:
        if journal.finish(even_if_empty=False) and isinstance(error, SoundstageError):
            remedy = f"{error.remedy} What was fetched until then is in {output} (calls: {fetcher.kept.total():,})."
            raise SoundstageError(error.message, remedy, error.code, error.details) from error
        raise
    journal.finish(even_if_empty=True)
    result.requests, result.calls, result.added = client.made, len(capture.log["entries"]), dict(fetcher.kept)
    reasons = {tool: reason for (tool, _, _), reason in fetcher.given_up.items()}
    result.warnings += [f"Some reads of {tool} were given up, after {reason}." for tool, reason in reasons.items()]
    return result


def preview(source: str | os.PathLike[str], target: Target, options: Options) -> tuple[list[dict[str, Any]], Explored]:
    """The calls that the capture alone suggests, without credentials. Nothing is sent."""
    view = _View.of(Capture.open(source), target, options)
    planned = view.plan(_LAST_PURPOSE, view.current_answers(), Counter(), options.budget)
    result = Explored(end="budget" if len(planned) > options.budget else "done", left_alone=view.left_alone)
    return [_described(each) for each in planned[: options.budget]], result


def _run_rounds(view: _View, fetcher: Fetcher, client: Client, result: Explored, say: Callable[[str], None]) -> None:
    result.left_alone = view.left_alone
    fetcher.answers |= view.current_answers()
    witness, is_current = view.witness()
    if _differs(fetcher.begin(witness.exchange), answer_body(witness.exchange.response)) and is_current:
        result.warnings.append(
            "The application has changed since the capture ended. Such a change may be taken for the effect of a "
            "recorded write: if the environment is worse for it, record again and explore at once."
        )
    for number in range(_MOST_ROUNDS):
        left, before = client.budget - client.made, fetcher.kept.total()
        planned = view.plan(number, fetcher.answers, fetcher.made, left)
        planned = [each for each in planned if each.kind not in fetcher.given_up]
        # The next model will know better what the rest of the budget is best spent on.
        chosen = planned if len(planned) <= left else planned[: max(left // 2, _SMALL_ROUND)]
        if chosen:
            result.rounds += 1
            refused = sum(each.refused for each in chosen)
            say(f"Round {result.rounds}: reads to make: {len(chosen):,}   of which the model refuses: {refused:,}")
        for each in chosen:
            fetcher.fetch(view.world, view.forms, each)
        added = fetcher.kept.total() - before
        view = _View.of(view.capture, view.target, view.options) if added else view
        if number >= _LAST_PURPOSE and len(chosen) == len(planned) and added <= _LITTLE * before:
            break
    result.by_hand = [gap for gap, _ in grouped(gaps_of(view.world, most_each=1)) if not gap.is_read]


@dataclass(frozen=True)
class _View:
    """The capture as one round's model understands it."""

    capture: Capture
    target: Target
    options: Options
    world: DraftWorld
    forms: list[Form]
    left_alone: dict[str, str]

    @classmethod
    def of(cls, capture: Capture, target: Target, options: Options) -> _View:
        from soundstage._draft.pipeline import learn

        # This fails for an origin that was not recorded, so no credential goes where it has not been before.
        world = DraftWorld(learn([capture.exchanges], name="explored", origins=[target.origin]))
        own = list(filter(capture.is_users_own, capture.exchanges))
        forms, left_alone = forms_of(world, own, options.skip, options.vouched)
        if not forms:
            raise SoundstageError(
                f"The capture has no successful read of {target.origin} with a JSON answer to explore from.",
                "Record one call of each list, and of each kind of item. Exploring does the rest.",
            )
        return cls(capture, target, options, world, forms, left_alone)

    @property
    def examples(self) -> list[Example]:
        places = {id(exchange): at for at, exchange in enumerate(self.capture.exchanges)}
        return sorted((each for form in self.forms for each in form.examples), key=lambda e: places[id(e.exchange)])

    def plan(self, number: int, answers: Answers, made: Counter[Kind], budget: int) -> list[Planned]:
        exchanges = self.capture.exchanges
        return plan(self.world, self.forms, exchanges, round=number, answers=answers, made=made, budget=budget)

    def current_answers(self) -> Answers:
        """The recorded calls that no write has followed."""
        answers: Answers = {}
        for each in self.capture.exchanges:
            if (each.status or 0) < 400 and any(operation.writes for operation, *_ in calls_in(self.world, each)):
                answers.clear()
            elif each.origin == self.target.origin and each.status not in (None, 304, 401, 429):
                answers[key_of(each.method, each.path, each.query, each.request.body)] = each
        return answers

    def witness(self) -> tuple[Example, bool]:
        """A late read that needed the sign-in and names nothing that may be gone, and whether no write followed it."""
        current = set(map(id, self.current_answers().values()))

        def fitness(example: Example) -> tuple[bool, ...]:
            is_general = not any(name[0] == "{" for name in example.arguments)
            return example.exchange.caller > 0, id(example.exchange) in current, is_general, not example.arguments

        best = max(reversed(self.examples), key=fitness)
        return best, id(best.exchange) in current


def _differs(now: Any, then: Any) -> bool:
    """Clocks and counters move by themselves. Things that have come or gone are a change."""
    return {path for path, _ in leaves(now)} != {path for path, _ in leaves(then)}


def _described(planned: Planned) -> dict[str, Any]:
    request = planned.read.request
    target = request.target
    sent = Message(media_type=request.headers.get("content-type"), body=request.body)
    exchange = replace(planned.read.example.exchange, path=request.path, query=request.query, request=sent)
    body = request.body.decode("utf-8", "replace")
    for secret in find_secrets([replace(exchange, response=Message())]):
        for spelled in (secret.value, quote(secret.value, safe="*"), quote_plus(secret.value)):
            target, body = target.replace(spelled, "[REDACTED]"), body.replace(spelled, "[REDACTED]")
    described = {"method": request.method, "target": target, "body": body or None}
    return described | {"tool": planned.kind[0], "purpose": planned.questions.purpose.label, "refused": planned.refused}
