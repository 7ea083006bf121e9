"""Running an app's task families. One that fails is named with its line, and the others go on."""

from __future__ import annotations

import contextlib
import inspect
import re
from collections.abc import Callable, Iterator
from functools import partial
from random import Random
from typing import Any

from soundstage._app import deadline
from soundstage._app.entities import Entity
from soundstage._app.faults import defined_at, fault
from soundstage._app.signals import MisuseError
from soundstage._app.world import AppWorld
from soundstage._runtime.episode import Episode
from soundstage._runtime.refusals import RefusalError
from soundstage._runtime.world import World
from soundstage._tasks.authoring import Ask, Decline, Family, Tools, store_of
from soundstage._tasks.files import stored_task
from soundstage._tasks.loading import unknown_names
from soundstage._tasks.proposals import Proposal, Start
from soundstage._tasks.solutions import Played, SolutionError
from soundstage._values import is_number, listed, text
from soundstage.errors import SoundstageError

# Takes the author's line, a prompt if there is one, and what is wrong.
Complain = Callable[[str, str, str], None]
MOST_ASKED = 400
_SECONDS, _MOST_STEPS = 20, 300


def families_of(world: World) -> dict[str, Family]:
    modules = world.package.task_modules() if isinstance(world, AppWorld) and world.package else []
    found = dict.fromkeys(each for module in modules for each in vars(module).values() if isinstance(each, Family))
    named: dict[str, Family] = {}
    for each in found:
        name = re.sub(r"[^A-Za-z0-9]+", "_", each.function.__name__).strip("_")[:60] or "family"
        named[name if name not in named else f"{name}_{len(named)}"] = each
    return named


def proposals_of(start: Start, name: str, family: Family, complain: Complain) -> list[Proposal]:
    """In a seeded order. Each is solved as it is yielded, while the loop's variables still hold its values."""
    by_prompt: dict[str, list[tuple[Proposal, Any]]] = {}
    for ask, place in _asks(start, start.episode(), name, family, complain):
        try:
            solved = guarded("Its solution", ask.solve, partial(_solved, start.episode(), ask, place))
            by_prompt.setdefault(ask.prompt, []).append(solved)
        except SoundstageError as error:
            complain(place, ask.prompt, _worded(error))
    proposals = []
    for (proposal, outcome), *others in by_prompt.values():
        if all(other == outcome for _, other in others):
            proposals.append(proposal)
        else:
            complain(proposal.place, proposal.prompt, "Its prompt is ambiguous: it is yielded with several outcomes.")
    has_rule = any(isinstance(each.answer, Decline) for each in proposals)
    for proposal in proposals:
        proposal.is_inferred = has_rule
    Random(f"order {name} {start.seed}").shuffle(proposals)
    return proposals


def solved_again(start: Start, episode: Episode, name: str, family: Family, prompt: str) -> Proposal | None:
    """Do one of the family's requests in an episode that has moved on, if it still makes that request there."""
    for ask, place in _asks(start, episode.fork(), name, family, lambda *_: None):
        if ask.prompt == prompt:
            with contextlib.suppress(SoundstageError):  # It was written for the starting state.
                proposal: Proposal = guarded("Its solution", ask.solve, partial(_solved, episode, ask, place))[0]
                return proposal
            break
    return None


def guarded(what: str, function: Callable[..., Any], work: Callable[[], Any], seconds: int = _SECONDS) -> Any:
    """Run an author's code. Whatever goes wrong becomes an error that names their line."""
    try:
        return deadline.within(seconds, work)
    except (Exception, SystemExit, deadline.OvertimeError) as error:
        raise fault(what, _explained(error, seconds), function) from error


def _explained(error: BaseException, seconds: int) -> BaseException:
    match error:
        case deadline.OvertimeError():
            misuse = MisuseError(f"it ran for over {seconds} seconds", "Look for a loop that never ends.")
        case RefusalError():
            misuse = MisuseError(error.unknown, "Leave out what is not known.")
        case SolutionError() | SoundstageError():
            misuse = MisuseError(str(error), "")
        case _:
            return error
    return misuse.with_traceback(error.__traceback__)


def _worded(error: SoundstageError) -> str:
    return f"{error.message} {error.remedy.removesuffix('Nothing was changed.')}".strip()


def _asks(start: Start, episode: Episode, name: str, family: Family, complain: Complain) -> Iterator[tuple[Ask, str]]:
    function, place, mark = family.function, defined_at(family.function) or name, episode._store.mark()
    if not inspect.isgeneratorfunction(function):
        complain(place, "", "The family yields nothing. Write `yield Ask(prompt, solve)`.")
        return
    try:
        asks = guarded("The family", function, lambda: function(store_of(episode), Random(f"{name} {start.seed}")))
        for _ in range(MOST_ASKED):
            ask = guarded("The family", function, lambda: next(asks, asks))
            if ask is asks:
                return
            here = re.sub(r"\d+", str(asks.gi_frame.f_lineno), place, count=1)
            if episode._store.mark() != mark:
                complain(here, "", "The family changed the store, which it may only read.")
                return
            if isinstance(ask, Ask) and isinstance(ask.prompt, str) and ask.prompt.strip() and callable(ask.solve):
                yield ask, here
            else:
                complain(here, "", "The family must yield Ask(prompt, solve): a text and a function.")
    except SoundstageError as error:
        complain(place, "", _worded(error))


def _solved(episode: Episode, ask: Ask, place: str) -> tuple[Proposal, Any]:
    played = Played(episode)
    answer = ask.solve(Tools(episode._world, played.take))
    if len(played.steps) > _MOST_STEPS:
        raise MisuseError(f"it makes {len(played.steps)} calls", f"No agent makes more than {_MOST_STEPS}.")
    # A lambda gives back its last call's body without meaning to.
    answer = None if played.replies and answer is played.replies[-1].body else _answer(answer)
    checks = [dict(each) for each in ask.checks]
    stored_task({"prompt": ask.prompt, "solution": [], "checks": checks or None}, "It")
    named = [{"type": name.partition(".")[0]} for name in ask.free]
    for cause in unknown_names(episode._world, [], [*checks, *named]):
        raise MisuseError(cause, "Correct its `checks` or `free`.")
    target = f"{ask.about.type}/{ask.about.key}" if isinstance(ask.about, Entity) else ask.about and str(ask.about)
    proposal = Proposal(ask.prompt, played.steps, answer, target, dict(ask.free), checks, place)
    return proposal, (answer, played.episode.diff())


def _answer(value: Any) -> Any:
    if isinstance(value, Decline):
        mentions = [value.mentions] if isinstance(value.mentions, str | int) else value.mentions
        if not mentions or not all(text(each).strip() for each in mentions):
            raise MisuseError("its Decline has no mentions", "Give words of which any right reply would have one.")
        return Decline(f"I changed nothing. {value.reply}", [text(each) for each in mentions])
    if isinstance(value, bool):
        return "yes" if value else "no"
    value = sorted(value, key=text) if isinstance(value, set) else list(value) if isinstance(value, tuple) else value
    is_sayable = all(is_number(each) or (isinstance(each, str) and each.strip()) for each in listed(value))
    if value == [] or not is_sayable:
        raise MisuseError(f"it returns {value!r:.80}", "Return text, a number, a list of those, a Decline or None.")
    return value
