"""The recordings by operation, and what the starting state still leaves unknown."""

from __future__ import annotations

import functools
import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from soundstage._app.coverage import COVERAGE
from soundstage._app.recorded import endpoints_for
from soundstage._captures.runs import Run
from soundstage._judge.probe import Answer, ProbeCall, api_calls, decoded, is_graphql
from soundstage._judge.session import route_of
from soundstage._refine.abridging import Abridger
from soundstage._rules.world import DraftWorld
from soundstage._values import PARTIAL, UNKNOWN
from soundstage._wire.calls import MalformedRequestError, calls_in
from soundstage._wording import counted

_MOST_NAMED = 14


@dataclass(slots=True)
class Operation:
    # The method and template, and a GraphQL field or RPC method.
    label: str
    template: str | None
    # "written", "learned" or "no handler".
    state: str
    tool: str = ""
    # Each with the name of its run.
    calls: list[tuple[str, ProbeCall]] = field(default_factory=list)

    def fits(self, words: str) -> bool:
        return words in (self.tool, self.label) or all(word.lower() in self.label.lower() for word in words.split())


def operations_of(world: DraftWorld, draft: DraftWorld, runs: Sequence[Run]) -> list[Operation]:
    """The draft's routes group the calls that have no handler yet."""
    found: dict[str, Operation] = {}
    # Looking for the application's description tries many paths that it does not have.
    for run in (each for each in runs if not each.repeats and each.kind != "description"):
        for call in api_calls(run.exchanges, world.origins, world.callers).calls:
            for operation in _operations_for(world, draft, call):
                found.setdefault(operation.label, operation).calls.append((run.name, call))
    return sorted(found.values(), key=lambda each: each.label.split()[1:] + each.label.split()[:1])


def chosen(operations: Sequence[Operation], words: str) -> list[Operation]:
    return [each for each in operations if words in (each.tool, each.label)] or [e for e in operations if e.fits(words)]


def overview(operation: Operation) -> Iterator[str]:
    statuses = Counter(call.answer.status for _, call in operation.calls)
    answers = ", ".join(f"{count} x {status}" for status, count in sorted(statuses.items()))
    unseen = "" if any(call.answer.failed for _, call in operation.calls) else "; no error seen"
    yield f"{operation.label}  [{' '.join(filter(None, [operation.state, operation.tool]))}]  {answers}{unseen}"
    if names := Counter(name for _, call in operation.calls if not call.answer.failed for name in _sent_names(call)):
        yield f"    takes {_listed([name for name, _ in names.most_common()])}"


def examples(operation: Operation, most: int, width: int) -> Iterator[str]:
    """Calls that differ in their arguments' names or their answer's form come before those that repeat one."""
    forms: Counter[Any] = Counter()
    ranked = []
    for at, (run, call) in enumerate(
        {(c.target, c.request.body, c.answer.content): (r, c) for r, c in operation.calls}.values()
    ):
        form = _sent_names(call), call.answer.status, call.answer.content[:60] if call.answer.failed else None
        ranked.append((forms[form], at, run, call))
        forms[form] += 1
    for _, _, run, call in sorted(sorted(ranked, key=lambda each: each[:2])[:most], key=lambda each: each[1]):
        yield from call_lines(f"{run}#{call.ordinal}", call, width)
    if len(ranked) > most:
        yield f"... and {counted(len(ranked) - most, 'more call')}: raise --most."


def call_lines(label: str, call: ProbeCall, width: int, abridger: Abridger | None = None) -> list[str]:
    request, answer = call.request, call.answer
    conditions = [f"-H '{name}: {value}'" for name, value in request.headers.items() if _is_telling(name, value)]
    signed = [] if call.signed or request.caller else ["--as nobody"]
    if abridger and isinstance(answer.body, dict | list):
        answer = Answer(answer.status, answer.headers, json.dumps(abridger.abridged(answer.body, label)).encode())
    body = sent_briefly(request.body, width, functools.partial(abridger.text, label=label) if abridger else None)
    sent = " ".join([label, request.method, call.target, *conditions, *signed, body]).strip()
    return [sent, f"  {answer_line(answer.status, answer.headers, answer.content, width)}"]


def _is_telling(name: str, value: str) -> bool:
    is_usual = "*/*" in value or value.startswith(("application/json", "application/x-www-form"))
    return (
        name.startswith("if-") or name in ("prefer", "range") or (name in ("accept", "content-type") and not is_usual)
    )


def sent_briefly(body: bytes, width: int, shortened: Callable[[str], str] | None = None) -> str:
    """A long GraphQL document would leave no room for its variables."""
    sent = decoded(body)
    if is_graphql(sent) and sent.get("variables"):
        query = " ".join(sent["query"].split())
        body = json.dumps(sent | {"query": shortened(query) if shortened else cut(query.encode(), width // 3)}).encode()
    return cut(body, width)


def answer_line(status: int, headers: dict[str, str], content: bytes, width: int) -> str:
    telling = ("total", "count", "page", "next", "link", "location", "etag", "allow", "range")
    shown = {
        name: value for name, value in headers.items() if any(map(name.__contains__, telling)) and "access-" not in name
    }
    if content and "json" not in headers.get("content-type", "json"):
        shown["content-type"] = headers["content-type"]
    return " ".join([str(status), *(f"[{name}: {value[:200]}]" for name, value in shown.items()), cut(content, width)])


def cut(content: bytes, width: int) -> str:
    spelled = content.decode("utf-8", "replace")
    if spelled[:1] in "{[" and spelled:
        try:
            spelled = json.dumps(json.loads(spelled), ensure_ascii=False, separators=(",", ":"))
        except (ValueError, RecursionError):
            spelled = spelled.strip()  # It only looked like JSON.
    return spelled if len(spelled) <= width else f"{spelled[:width]}... ({len(spelled):,} characters)"


def state_lines(world: DraftWorld) -> Iterator[str]:
    """Of the tables that the author declared."""
    for name, table in world.tables.items():
        if table.is_written and table is not COVERAGE:
            rows = [row for _, row in world.start.items(name)]
            unknown = Counter(field for row in rows for field, value in row.items() if value is UNKNOWN)
            said = world.start.row(COVERAGE.name, name) or {"parts": []}
            notes = [
                f"unknown: {_listed([f'{field} in {count}' for field, count in unknown.items()])}" if unknown else "",
                f"{partial} known only in part" if (partial := sum(PARTIAL in row for row in rows)) else "",
                "others may exist" if any(not whole for whole, _ in said["parts"]) else "",
            ]
            yield "; ".join(filter(None, [f"{name}: {counted(len(rows), 'row')}", *notes]))


def as_json(run: str, call: ProbeCall) -> dict[str, Any]:
    request, answer = call.request, call.answer
    sent = {"method": request.method, "target": call.target, "sent": request.body.decode("utf-8", "replace")}
    return {
        "run": run,
        "ordinal": call.ordinal,
        **sent,
        "sent_headers": dict(request.headers),
        "status": answer.status,
        "headers": answer.headers,
        "body": answer.body,
    }


def _operations_for(world: DraftWorld, draft: DraftWorld, call: ProbeCall) -> list[Operation]:
    for own in (world, draft):
        if endpoints := [each for each, _, _ in endpoints_for(own, call.request)]:
            return [
                Operation(
                    " ".join(filter(None, [each.method, each.template, each.variant, *map(str, _conditions(each))])),
                    each.template,
                    "no handler" if own is not world else "written" if each.is_written else "learned",
                    each.name if own is world and each.name in world.endpoints else "",
                )
                for each in dict.fromkeys(endpoints)
            ]
    return [Operation(f"{route_of(call.request)} {_variant(call)}".strip(), None, "no handler")]


def _conditions(endpoint: Any) -> list[Any]:
    return [] if endpoint.variant else [value for place in endpoint.fixed.values() for value in place.values()]


def _parsed(call: ProbeCall) -> list[Any]:
    try:
        return calls_in(call.request.query, call.request.headers, call.request.body, named=True)[0]
    except MalformedRequestError:  # Such a call has no arguments to name.
        return []


def _variant(call: ProbeCall) -> str:
    return next((each.variant for each in _parsed(call) if each.variant), "")


def _sent_names(call: ProbeCall) -> tuple[str, ...]:
    return tuple(name for each in _parsed(call) for name in (*(f"?{name}" for name in each.query), *each.body))


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + (f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else "")
