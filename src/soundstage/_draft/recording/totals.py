"""What a list's answer says of the entities that it does not show."""

from __future__ import annotations

from typing import Any

from soundstage._draft.recording.operations import RecordedCall
from soundstage._values import leaves, text
from soundstage._wire.words import words

USUAL_SIZES = (10, 15, 20, 25, 30, 40, 50, 100, 200, 250, 500, 1000)
_PLAIN_TOTALS = {
    "total",
    "count",
    "item",
    "result",
    "element",
    "size",
    "x",
    "meta",
    "pagination",
    "page",
    "data",
    "record",
}


def stated_total(seen: RecordedCall) -> int | None:
    position, found = seen.op.position, []
    numbers: list[tuple[str, Any]] = [(name, value.rpartition("/")[2]) for name, value in seen.headers.items()]
    if isinstance(seen.body, dict):
        outside = _without(seen.body, position.path if position else ())
        numbers += [(" ".join(map(str, path[-2:])), value) for path, value in leaves(outside)]
    for name, value in numbers:
        own = set(words(name))
        is_named = (
            own & {"total", "count", "hit", "found", "range"}
            and not own & {"per", "limit"}
            and ("total" in own or "size" not in own)
        )
        is_of_pages = "page" in words(name.split()[-1] if name else "") or "totalpage" in own
        if is_named and not is_of_pages and type(value) is not bool and text(value).isdecimal():
            found.append(
                ("total" in own or "filter" in own, 2 * ("filter" in own) + (own <= _PLAIN_TOTALS), int(text(value)))
            )
    total = max(found, default=(False, 0, -1))[2]
    return total if total >= len(seen.shown) else None


def _without(body: Any, path: tuple[str, ...]) -> Any:
    if not path or not isinstance(body, dict) or path[0] not in body:
        return {} if not isinstance(body, dict) or path[:1] == ("{}",) else body
    return {**body, path[0]: _without(body[path[0]], path[1:])}


def tells_of_more(seen: RecordedCall) -> bool:
    """Whether a list's answer points to a further page, or counts more than it shows."""
    outside = _without(seen.body, seen.op.position.path if seen.op.position else ())
    named = [*((str(path[-1]), value) for path, value in leaves(outside) if path), *seen.headers.items()]
    onward = any(value and value != "false" and {"next", "more"} & set(words(name)) for name, value in named)
    return onward or 'rel="next"' in seen.headers.get("link", "") or (stated_total(seen) or 0) > len(seen.shown)


def may_be_first_page(seen: RecordedCall) -> bool:
    """A list of a usual page size, with no total and no other answer that is longer, may have been cut short."""
    count = len(seen.shown)
    if count not in USUAL_SIZES or stated_total(seen) is not None:
        return False
    alike = (other for other in seen.op.examples if other.tree.keys() <= seen.tree.keys())
    is_counted = any(other.found == seen.found and stated_total(other) == count for other in seen.op.examples)
    return not is_counted and not any(len(other.shown) > count for other in alike)
