"""Cut a long sequence down to the few calls that show one mismatch.

Resets are slow, so this is done offline. The calls that the miss depends on by its data are kept. Of the other writes,
as many go as can while the stand-in still misses in the same way.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from soundstage._judge.blame import arguments_of, telling
from soundstage._judge.causes import shape_of
from soundstage._judge.drawing.operations import noun_of
from soundstage._judge.figures import Sent
from soundstage._judge.guess import ID_NAME
from soundstage._judge.inventing import is_invented
from soundstage._judge.outcomes import Outcome
from soundstage._judge.probe import Call, decoded
from soundstage._judge.requests import operation_named_in
from soundstage._judge.session import Session
from soundstage._judge.slots import Slot, slots_of, with_value
from soundstage._judge.values import scalars
from soundstage._runtime.messages import Request
from soundstage._values import leaves, text

_MOST_REPLAYS, _MOST_RELATED = 40, 3


def shrunk(start: Callable[[], Session], sequence: Sequence[Sent], miss: Outcome) -> list[Call]:
    """The last call is the miss's own."""
    earlier = [each for each in sequence if each.call.ordinal < miss.ordinal]
    again = {each.call.ordinal: each.again for each in sequence}
    calls = [each.call for each in earlier]
    writes = [call for call in calls if call.writes and not call.answer.failed]
    needed = [miss.call, *_related(writes, miss)]

    def misses_after(extra: Sequence[Call]) -> bool:
        session = start()
        last = [session.step("", call, again[call.ordinal]) for call in _with_sources([*needed, *extra], calls)][-1]
        return not last.is_clean and shape_of(last) == shape_of(miss)

    return _with_sources([*needed, *_fewest(writes, misses_after)], calls)


def _fewest(calls: list[Call], holds: Callable[[Sequence[Call]], bool]) -> list[Call]:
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


def _related(writes: Sequence[Call], miss: Outcome) -> list[Call]:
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


def _with_sources(wanted: Sequence[Call], earlier: Sequence[Call]) -> list[Call]:
    """The calls in order, with those that made the things and showed the versions that they name."""
    kept: dict[int, Call] = {}
    pending = list(wanted)
    while pending:
        call = pending.pop()
        if call.ordinal not in kept:
            kept[call.ordinal] = call
            pending += [source for _, source, _ in _uses(call, earlier)]
    return [kept[ordinal] for ordinal in sorted(kept)]


def _uses(call: Call, earlier: Sequence[Call]) -> Iterator[tuple[Slot | str, Call, str | None]]:
    """Each slot or header that holds what an earlier call made: that call, and the value's place in its answer."""
    before = [each for each in earlier if each.ordinal < call.ordinal and not each.answer.failed]
    for name in ("if-match", "if-none-match"):
        showing = [each for each in before if each.answer.headers.get("etag", "") == call.request.headers.get(name)]
        yield from ((name, each, "headers.etag") for each in showing[-1:])
    made = [(each, _made_by(each)) for each in before if each.writes]
    for slot in slots_of(call.request):
        spelled = text(slot.value)
        makers = [(each, own[spelled]) for each, own in made if spelled in own and _may_name(slot, call, each)]
        yield from ((slot, *each) for each in makers[:1])


def _made_by(write: Call) -> dict[str, str | None]:
    """The outermost ids in a create's answer, and the new names that it sent."""
    if write.request.method != "POST" and write.answer.status != 201:
        return {}
    ids = [(steps, value) for steps, value in leaves(write.answer.body) if steps and ID_NAME.search(str(steps[-1]))]
    own = min(ids, key=lambda each: (len(each[0]), len(str(each[0][-1]))), default=None)
    names: dict[str, str | None] = {each: None for each in telling(arguments_of(write)) if is_invented(each)}
    return names | ({text(own[1]): ".".join(map(str, own[0]))} if own and text(own[1]) not in names else {})


def _may_name(slot: Slot, call: Call, write: Call) -> bool:
    """A small number is an id only of the kind that its place names."""
    if not text(slot.value).isdecimal():
        return True
    made = f"{write.request.path} {operation_named_in(decoded(write.request.body))}".lower()
    about = noun_of(slot.name) or noun_of(operation_named_in(decoded(call.request.body)).partition("(")[0])
    return bool(about) and about[:-1] in made


def script_of(calls: Sequence[Call]) -> list[Request]:
    """The requests, with a placeholder for each value that an earlier one's answer gives."""
    steps = {call.ordinal: step for step, call in enumerate(calls, 1)}
    script = []
    for call in calls:
        request = replace(call.request, headers={n: v for n, v in call.request.headers.items() if n not in call.signed})
        for place, source, pointer in reversed([each for each in _uses(call, calls) if each[2]]):
            placeholder = f"{{{{{steps[source.ordinal]}.{pointer}}}}}"
            if isinstance(place, str):
                request = replace(request, headers={**request.headers, place: placeholder})
            else:
                request = with_value(request, place, placeholder)
        script.append(request)
    return script


def step_json(request: Request) -> dict[str, Any]:
    """A request of a script, with only the headers that tell."""
    target = request.path + (f"?{request.query}" if request.query else "")
    headers = {name: each for name, each in request.headers.items() if name.startswith(("if-", "content-type"))}
    sent = {"headers": headers, "body": request.body.decode("utf-8", "replace")}
    target = target.replace("%7B%7B", "{{").replace("%7D%7D", "}}")
    return {"method": request.method, "target": target, **{name: each for name, each in sent.items() if each}}
