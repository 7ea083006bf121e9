"""Cut a long sequence down to the few calls that show one mismatch.

Resets are slow, so this is done offline. The calls that the miss depends on by its data are kept. Of the other writes,
as many go as can while the stand-in still misses in the same way.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from soundstage._judge.blame import arguments_of, telling
from soundstage._judge.causes import shape_of
from soundstage._judge.drawing.operations import noun_of
from soundstage._judge.figures import Sent
from soundstage._judge.guess import ID_NAME
from soundstage._judge.inventing import is_invented
from soundstage._judge.outcomes import Outcome
from soundstage._judge.probe import ProbeCall, decoded
from soundstage._judge.requests import operation_named_in
from soundstage._judge.session import Session
from soundstage._judge.slots import Slot, slots_of, with_value
from soundstage._judge.values import scalars
from soundstage._runtime.messages import Request
from soundstage._values import leaves, text

_MOST_REPLAYS, _MOST_RELATED = 16, 3
# By a value's spelling: each write that made it, and its place in that write's answer.
_Made = Mapping[str, list[tuple[ProbeCall, str | None]]]


class Shrinker:
    def __init__(self, start: Callable[[], Session], sequence: Sequence[Sent]) -> None:
        self._start = start
        self._calls = [each.call for each in sequence]
        self._again = {each.call.ordinal: each.again for each in sequence}
        self._made = _made_in(self._calls)
        self._sources: dict[int, list[ProbeCall]] = {}

    def shrunk(self, miss: Outcome) -> list[ProbeCall]:
        """The last call is the miss's own."""
        writes = [call for call in self._calls[: miss.ordinal] if call.writes and not call.answer.failed]
        needed = [miss.call, *_related(writes, miss)]
        extra = _fewest(writes, lambda kept: self._misses([*needed, *kept], miss))
        return self._with_sources([*needed, *extra[-_MOST_RELATED:]])

    def _misses(self, wanted: Sequence[ProbeCall], miss: Outcome) -> bool:
        session = self._start()
        last = [session.step("", call, self._again[call.ordinal]) for call in self._with_sources(wanted)][-1]
        return not last.is_clean and shape_of(last) == shape_of(miss)

    def _with_sources(self, wanted: Sequence[ProbeCall]) -> list[ProbeCall]:
        """The calls in order, with those that made the things and showed the versions that they name."""
        kept: dict[int, ProbeCall] = {}
        pending = list(wanted)
        while pending:
            call = pending.pop()
            if call.ordinal not in self._sources:
                self._sources[call.ordinal] = [source for _, source, _ in _uses(call, self._calls, self._made)]
            if call.ordinal not in kept:
                kept[call.ordinal] = call
                pending += self._sources[call.ordinal]
        return [kept[ordinal] for ordinal in sorted(kept)]


def _fewest(calls: list[ProbeCall], holds: Callable[[Sequence[ProbeCall]], bool]) -> list[ProbeCall]:
    """Drop halves, then quarters, and so on."""
    size, at = len(calls), 0
    for _ in range(_MOST_REPLAYS):
        if not calls or not size:
            break
        rest = calls[:at] + calls[at + size :]
        calls, at = (rest, at) if holds(rest) else (calls, at + size)
        if at >= len(calls):
            size, at = size // 2, 0
    return calls


def _related(writes: Sequence[ProbeCall], miss: Outcome) -> list[ProbeCall]:
    """Writes that the real answer may rest on, though the stand-in's does not."""
    if miss.words:
        return []
    values = [("", value) for each in miss.differences for _, value in scalars(each.real)]
    shown = telling([*values, *(arguments_of(miss.call)[1:] if miss.call.writes and miss.real.failed else ())])
    is_item = any(map(str.isdigit, miss.call.request.path.rpartition("/")[2]))
    related = [
        call
        for call in writes
        if shown & telling(arguments_of(call)) or (is_item and call.request.path == miss.call.request.path)
    ]
    return related[-_MOST_RELATED:]


def _uses(
    call: ProbeCall, calls: Sequence[ProbeCall], made: _Made
) -> Iterator[tuple[Slot | str, ProbeCall, str | None]]:
    """Each slot or header that holds what an earlier call made: that call, and the value's place in its answer."""
    for name in call.request.headers.keys() & {"if-match", "if-none-match"}:
        showing = [each for each in calls if each.answer.headers.get("etag") == call.request.headers[name]]
        yield from [(name, each, "headers.etag") for each in showing if each.ordinal < call.ordinal][-1:]
    for slot in slots_of(call.request):
        makers = [each for each in made.get(text(slot.value), ()) if each[0].ordinal < call.ordinal]
        yield from [(slot, write, place) for write, place in makers if _may_name(slot, call, write)][:1]


def _made_in(calls: Sequence[ProbeCall]) -> _Made:
    made = defaultdict(list)
    for write in (call for call in calls if call.writes and not call.answer.failed):
        for spelled, place in _made_by(write).items():
            made[spelled].append((write, place))
    return made


def _made_by(write: ProbeCall) -> dict[str, str | None]:
    """The outermost ids in a create's answer, and the new names that it sent."""
    if write.request.method != "POST" and write.answer.status != 201:
        return {}
    ids = [(steps, value) for steps, value in leaves(write.answer.body) if steps and ID_NAME.search(str(steps[-1]))]
    own = min(ids, key=lambda each: (len(each[0]), len(str(each[0][-1]))), default=None)
    names: dict[str, str | None] = {each: None for each in telling(arguments_of(write)) if is_invented(each)}
    return names | ({text(own[1]): ".".join(map(str, own[0]))} if own and text(own[1]) not in names else {})


def _may_name(slot: Slot, call: ProbeCall, write: ProbeCall) -> bool:
    """A small number is an id only of the kind that its place names."""
    if not text(slot.value).isdecimal():
        return True
    made = f"{write.request.path} {operation_named_in(decoded(write.request.body))}".lower()
    about = noun_of(slot.name) or noun_of(operation_named_in(decoded(call.request.body)).partition("(")[0])
    return bool(about) and about[:-1] in made


def script_of(calls: Sequence[ProbeCall]) -> list[Request]:
    """The requests, with a placeholder for each value that an earlier one's answer gives."""
    steps = {call.ordinal: step for step, call in enumerate(calls, 1)}
    script, made = [], _made_in(calls)
    for call in calls:
        request = replace(call.request, headers={n: v for n, v in call.request.headers.items() if n not in call.signed})
        for place, source, pointer in reversed([each for each in _uses(call, calls, made) if each[2]]):
            placeholder = f"{{{{{steps[source.ordinal]}.{pointer}}}}}"
            if isinstance(place, str):
                request = replace(request, headers={**request.headers, place: placeholder})
            else:
                request = with_value(request, place, placeholder)
        script.append(request)
    return script


def step_json(request: Request) -> dict[str, Any]:
    """A request of a script, with only the headers that tell."""
    headers = {name: each for name, each in request.headers.items() if name.startswith(("if-", "content-type"))}
    sent = {"headers": headers, "body": request.body.decode("utf-8", "replace")}
    target = request.target.replace("%7B%7B", "{{").replace("%7D%7D", "}}")
    return {"method": request.method, "target": target, **{name: each for name, each in sent.items() if each}}
