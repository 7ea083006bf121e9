"""Whether each operation reads or writes, and which of its calls failed."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

from soundstage._draft.recording.operations import ABOUT_THE_ANSWER, RecordedCall, RecordedOperation
from soundstage._values import ABSENT, is_empty, text
from soundstage._wire import conventions
from soundstage._wire.media import is_stream
from soundstage._wire.words import folded, words

# A GraphQL query's root field is a noun, at most with one of these. A mutation's starts with a verb.
_OF_NOUNS = {"all", "my", "current", "recent", "by", "for", "connection", "page"}


def writes(op: RecordedOperation) -> bool:
    operation = op.operation
    if operation.style == "graphql":
        return any(seen.call.wrapping["mutates"] for seen in op.calls)
    if operation.method == "POST":
        return _is_hidden_mutation(op) if operation.style == "persisted" else not _is_query(op)
    if operation.variant and operation.style == "rest" and operation.method == "GET":
        # Where an argument names the operation, a GET may well be `?action=delete`.
        return bool(op.verbs & conventions.WRITE_VERBS - {"log", "new"}) and not op.verbs & conventions.READ_VERBS
    return operation.method in ("PUT", "PATCH", "DELETE")


def _is_hidden_mutation(op: RecordedOperation) -> bool:
    """Of a query that is known only by its hash. In doubt it writes, since a write is never replayed."""
    if op.verbs & {"mutation", *conventions.WRITE_VERBS} or op.verbs & conventions.READ_VERBS:
        return bool(op.verbs & {"mutation", *conventions.WRITE_VERBS})
    fields = [each for seen in op.calls if type(seen.body.get("data")) is dict for each in seen.body["data"].items()]
    return any(map(_shows_what_it_sent, op.calls)) or not all(
        type(value) is list or (type(value) is not bool and (len(words(name)) == 1 or _OF_NOUNS & set(words(name))))
        for name, value in fields
    )


def _shows_what_it_sent(seen: RecordedCall) -> bool:
    """More than the one value that a read finds its entity by."""
    shown = _payload(seen)
    return isinstance(shown, dict) and sum(shown.get(name, ABSENT) == v for name, v in seen.call.body.items()) > 1


def only_streams(op: RecordedOperation, calls: list[RecordedCall]) -> bool:
    """A POST that is answered with a stream, such as a chat's, and after which no read is seen to differ."""
    streamed = [seen for seen in op.calls if seen.status < 300]
    kinds = (seen.headers.get("content-type", "").partition(";")[0].lower() for seen in streamed)
    if op.operation.method != "POST" or not any(map(is_stream, kinds)):
        return False
    return not any(_leaves_a_trace(seen, calls) for seen in streamed[:20])


def _leaves_a_trace(write: RecordedCall, calls: list[RecordedCall]) -> bool:
    """A read differs across it with no other write between, or a later read is the first to show what it sent."""
    earlier, later = ([each for each in part if not each.op.writes] for part in (calls[: write.at], calls[write.at :]))
    others = [each.at for each in calls if each.op.writes and each.op is not write.op]
    before = {(each.op, text(each.tree)): each for each in earlier}
    for after in later:
        twin = before.get((after.op, text(after.tree)))
        if twin and twin.body != after.body and not any(twin.at < at < after.at for at in others):
            return True
    old, new = (" ".join(text(each.body) for each in part) for part in (earlier, later))
    return any(text([each])[1:-1] in new and each not in old for each in write.spellings if len(each) > 8)


def note_failures(op: RecordedOperation) -> None:
    operation = op.operation
    usual = Counter(type(_payload(seen)) for seen in op.calls if seen.status < 300)
    gives_things = bool(usual.keys() - {bool, type(None)}) or any(_payload(seen) is True for seen in op.calls)
    is_item = not operation.writes and "{" in operation.template.rstrip("/").rpartition("/")[2]
    is_item = is_item and any(_has_id(seen.body) for seen in op.calls if seen.status < 300)
    for seen in op.calls:
        nothing = _payload(seen) is None or _payload(seen) is False
        is_silent_failure = nothing and gives_things and (operation.style != "rest" or seen.body is None)
        is_silent_failure = is_silent_failure or (is_item and _is_hollow(seen.body))
        seen.ok = seen.status < 400 and not (_says_it_failed(seen) or is_silent_failure or _says_none(seen))


def _is_query(op: RecordedOperation) -> bool:
    """A POST that only asks. Its route must say so, or its arguments must be those of a list."""
    if any(seen.status == 201 for seen in op.calls):
        return False
    if op.verbs & {"version", "ping", "whoami", "info", "me"} and not any(seen.call.body for seen in op.calls):
        return True
    last = op.literals[-1] if op.literals else ""
    is_plural = last.lower().endswith("s") and len(op.verbs) == 1 and not op.operation.variant
    if op.verbs & conventions.READ_VERBS and not op.verbs & conventions.WRITE_VERBS and not is_plural:
        return True
    if op.calls and all(_is_a_page(seen.body) for seen in op.calls if seen.status < 300) and op.calls[0].status < 300:
        return not op.verbs & conventions.WRITE_VERBS
    names = {folded(name) for seen in op.calls for name in seen.call.body}
    listing = conventions.LIMIT | conventions.SORT | conventions.EXPRESSION | conventions.OFFSET | conventions.SELECT
    asks = listing | conventions.CURSOR | conventions.PAGE | conventions.SEARCH
    return bool(names - {"size", "count", "text", "order"}) and names <= asks and not op.verbs & conventions.WRITE_VERBS


def _payload(seen: RecordedCall) -> Any:
    if seen.call.style == "rest" or not isinstance(seen.body, dict):
        return seen.body
    if seen.call.style == "persisted":
        data = seen.body.get("data")
        return next(iter(data.values())) if isinstance(data, dict) and len(data) == 1 else data
    return seen.body.get("data" if seen.call.style == "graphql" else "result")


def _says_it_failed(seen: RecordedCall) -> bool:
    body, payload = seen.body, _payload(seen)
    if not isinstance(body, dict):
        return False
    if seen.call.variant and not is_empty(body.get("errors", body.get("error"))):
        return True
    if not isinstance(payload, dict) or "id" in payload:
        return False
    if payload.get("ok") is False or payload.get("success") is False or payload.get("status") in ("error", "fail"):
        return True
    if any(
        re.fullmatch(r"NOT_[A-Z]+|FAILED|FAILURE|ERROR", str(payload.get(name)))
        for name in ("result", "status", "outcome")
    ):
        return True
    complaints = [each for name, each in payload.items() if name.lower().endswith("errors") and isinstance(each, list)]
    return any(complaints) or str(payload.get("__typename")).endswith("Error") or "errorCode" in payload


def _says_none(seen: RecordedCall) -> bool:
    """{"exists": false}, or {"count": 0} from the deletion of one entity."""
    if not isinstance(seen.body, dict) or len(seen.body) != 1:
        return False
    ((name, value),) = seen.body.items()
    operation = seen.op.operation
    if operation.method == "DELETE" and operation.template.rstrip("/").endswith("}"):
        return value in (0, False) and not {"count", "deleted", "affected", "removed", "n"}.isdisjoint(words(name))
    return value is False and name in ("exists", "found") and "{" in operation.template


def _has_id(body: Any) -> bool:
    return isinstance(body, dict) and any(folded(name) in conventions.ID_NAMES for name in body)


def _is_hollow(body: Any) -> bool:
    return isinstance(body, dict) and all(is_empty(each) or name in ABOUT_THE_ANSWER for name, each in body.items())


def _is_a_page(body: Any) -> bool:
    if not isinstance(body, dict) or _has_id(body) or not any(isinstance(each, list) for each in body.values()):
        return False
    numbers = {folded(name) for name, value in body.items() if type(value) is int}
    return any("total" in each for each in numbers) and bool(
        numbers & {"page", "perpage", "pagesize", "limit", "offset"}
    )
