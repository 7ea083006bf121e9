"""Reading a live instance's whole starting state, and checking that the recording began there too."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from soundstage._captures.exchange import Exchange
from soundstage._captures.runs import Run
from soundstage._captures.scrub.scan import is_secret_name
from soundstage._live.crawl.asking import Asker
from soundstage._live.crawl.crawler import Crawler
from soundstage._live.errors import BudgetSpentError
from soundstage._live.explore.templates import Observed, observed_in
from soundstage._live.guards.guard import named
from soundstage._live.guards.names import is_sign_in
from soundstage._live.habits import request_of
from soundstage._live.instance import LiveInstance
from soundstage._rules.model import Model
from soundstage._values import ABSENT, leaves, text
from soundstage._wire.bodies import answer_body
from soundstage._wire.words import words
from soundstage._wording import counted

# A reset that seeds the data anew gives it other times, and other tags of its versions.
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T .]\d\d:\d\d.*|\w{3}, \d\d \w{3} \d{4} .*|1\d{9}(?:\d{3}){0,3}(?:\.\d+)?")
_OF_THE_MOMENT = {"etag", "rev", "csrf", "uptime", "took", "elapsed", "duration"}
_SHOWN = 3


@dataclass(slots=True)
class Survey:
    run: str
    calls: int = 0
    # False when the budget ran out first.
    is_complete: bool = True
    # How many recorded reads from before the first write were repeated, and how each that no longer holds differs.
    checked: int = 0
    changed: list[str] = field(default_factory=list)
    # Recorded calls that look like reads and were not repeated, and routes whose keys no answer lists.
    left_alone: list[str] = field(default_factory=list)
    unlisted: list[str] = field(default_factory=list)
    # The calls that a guard stopped, or that crashed the instance.
    problems: list[str] = field(default_factory=list)
    was_reset: bool = False

    @property
    def starts_as_recorded(self) -> bool | None:
        """None when the recording has no read to tell by."""
        return not self.changed if self.checked else None

    def warnings(self) -> list[str]:
        """What the user should hear, a paragraph each."""
        told = [self._difference()] if self.changed else []
        if not self.is_complete:
            told.append("The budget ran out before all was read. Raise it with --budget N, and the survey goes on.")
        if self.left_alone:
            told.append(f"Not known to be reads, so not surveyed: {_some(self.left_alone)}. --read PATTERN allows one.")
        if self.unlisted:
            told.append(f"No answer lists the keys of {_some(self.unlisted)}, so only the recorded ones were read.")
        return [*told, *self.problems[:_SHOWN]]

    def _difference(self) -> str:
        state = "The reset does not give" if self.was_reset else "The instance is not in"
        remedy = "Mend the reset, or record again just after one." if self.was_reset else "The survey is the start."
        share = f"{len(self.changed):,} of {counted(self.checked, 'read')} from before its first write"
        return f"{state} the state that the recording began in. {share} changed: {_some(self.changed)}. {remedy}"


def survey(live: LiveInstance, model: Model, runs: Sequence[Run]) -> Survey:
    """`runs` are the bundle's. Reads that an experiment found are surveyed as the recorded ones are."""
    recorded = [
        each for run in runs if run.kind == "recording" for each in run.exchanges if each.origin == model.origin
    ]
    found = [each for run in runs if run.kind == "experiment" for each in run.exchanges]
    calls = [each for each in _with_new_routes(model, recorded, found) if not _is_stream(each.exchange)]
    reads = [each for each in calls if each.exchange.method != "HEAD" and live.is_read(request_of(each.exchange))]
    early = set(map(id, itertools.takewhile(lambda each: not _writes(live, each), recorded)))
    early_reads = [each for each in reads if id(each.exchange) in early]
    live.forget_state()
    result = Survey(live.begin("survey", fresh=True), was_reset=live.can_reset, left_alone=_left_alone(calls, reads))
    asker, before, unfinished = Asker(live, model.callers), live.calls, live.unfinished_survey
    crawler = Crawler(asker, calls, reads)
    earlier = [each for run in runs if run.name in unfinished and run.follows is None for each in run.exchanges]
    asker.reuse(earlier if live.run.follows is None else [])
    unfinished.append(result.run)
    try:
        _check_start(asker, early_reads, result)
        crawler.crawl(early_reads)
        unfinished.clear()
    except BudgetSpentError:
        result.is_complete = False
    result.calls, result.problems, result.unlisted = live.calls - before, asker.problems, crawler.unlisted()
    live.end()
    return result


def _with_new_routes(model: Model, recorded: list[Exchange], found: list[Exchange]) -> list[Observed]:
    calls, own = observed_in(model, [*recorded, *found]), set(map(id, recorded))
    known = {(each.exchange.method, each.template, each.call.variant) for each in calls if id(each.exchange) in own}
    return [e for e in calls if id(e.exchange) in own or (e.exchange.method, e.template, e.call.variant) not in known]


def _is_stream(exchange: Exchange) -> bool:
    """Its events are no part of the starting state."""
    return exchange.status == 101 or exchange.response.media_type == "text/event-stream"


def _writes(live: LiveInstance, exchange: Exchange) -> bool:
    """A browser also asks for pages and scripts, and may report to the server before its user has done anything."""
    if (exchange.status or 0) >= 400 or is_sign_in(exchange.method, exchange.path, exchange.request.body):
        return False
    is_asset = exchange.method == "GET" and "json" not in (exchange.response.media_type or "")
    return not is_asset and not live.is_read(request_of(exchange))


def _left_alone(calls: Sequence[Observed], reads: Sequence[Observed]) -> list[str]:
    routes = {each.template for each in reads}
    doubted = (each for each in calls if each.exchange.method == "GET" and each.template not in routes)
    return list(dict.fromkeys(f"GET {each.template}" for each in doubted if isinstance(each.answer, dict | list)))


def _check_start(asker: Asker, reads: Sequence[Observed], result: Survey) -> None:
    for recorded in {id(each.exchange): each.exchange for each in reads}.values():
        request = request_of(recorded)
        if (now := asker.ask(request, recorded)) is None:
            continue
        result.checked += 1
        differing = _differences(recorded, now)
        # What differs between two live answers too is the application's own doing.
        if differing and now.status == recorded.status and (again := asker.ask(request, recorded, again=True)):
            varying = _differences(now, again)
            differing = [place for place in differing if place not in varying]
        if differing:
            result.changed.append(f"{named(request)} ({differing[0]})")


def _differences(then: Exchange, now: Exchange) -> list[str]:
    if then.status != now.status:
        return [f"status {now.status}"]
    old, new = (dict(leaves(_sets_sorted(answer_body(each.response)))) for each in (then, now))
    differing = (path for path in old | new if not _is_same(path, old.get(path, ABSENT), new.get(path, ABSENT)))
    return [".".join(map(str, path)) or "the body" for path in differing]


def _sets_sorted(value: Any) -> Any:
    """A list of words is often a set, whose order changes when the application restarts."""
    if isinstance(value, dict):
        return {name: _sets_sorted(each) for name, each in value.items()}
    if isinstance(value, list):
        return sorted(value) if all(isinstance(each, str) for each in value) else list(map(_sets_sorted, value))
    return value


def _is_same(path: tuple[Any, ...], old: Any, new: Any) -> bool:
    if old == new or old is ABSENT or new is ABSENT:
        return bool(old == new)
    name = str(path[-1]) if path else ""
    is_time = all(each is None or _TIME.fullmatch(text(each)) for each in (old, new))
    return is_time or is_secret_name(name) or not _OF_THE_MOMENT.isdisjoint(words(name))


def _some(items: Sequence[str]) -> str:
    return ", ".join(items[:_SHOWN]) + (f" and {len(items) - _SHOWN:,} more" if items[_SHOWN:] else "")
