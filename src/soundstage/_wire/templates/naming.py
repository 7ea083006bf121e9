"""Names for parameters, tools and environments."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from soundstage._wire.routes import is_version
from soundstage._wire.templates.routes import Shape, Slot

LONGEST_TOOL_NAME = 60
_FIXED_NAMES = {
    "numeric": "id",
    "uuid": "uuid",
    "hex": "hash",
    "iso-date": "date",
    "after-uid-literal": "uid",
    "opaque-token": "uid",
}
# They say where the API lives, not what a call does.
_UNINFORMATIVE = frozenset({"api", "apis", "namespaces", "default"})
_NOT_A_NAME = re.compile(r"[^a-z0-9]+")


def parameter_names(shape: Shape) -> list[str]:
    """A distinct name for each slot, left to right."""
    return distinct(_parameter_name(shape, index, part) for index, part in enumerate(shape) if isinstance(part, Slot))


def tool_name(method: str, shape: Shape, parameters: Sequence[str]) -> str:
    """`get_dashboards_by_uid` for GET /api/dashboards/uid/{uid}. Pass all of an API's names through `distinct`."""
    words = [method]
    for part, following in zip(shape, (*shape[1:], ""), strict=True):
        if isinstance(part, Slot) or part in _UNINFORMATIVE or is_version(part):
            continue
        if not (part == "uid" and isinstance(following, Slot)):
            words.append(part.partition(".")[0])
    if parameters:
        words += ["by", *parameters]
    return _identifier("_".join(words))


def distinct(names: Iterable[str]) -> list[str]:
    """`names` within the length that tools allow, with `_2`, `_3`... after each one that was already taken."""
    taken: dict[str, None] = {}
    counts: dict[str, int] = {}
    for name in names:
        candidate = stem = name[:LONGEST_TOOL_NAME].rstrip("_")
        while candidate in taken:
            counts[stem] = counts.get(stem, 1) + 1
            suffix = f"_{counts[stem]}"
            candidate = stem[: LONGEST_TOOL_NAME - len(suffix)].rstrip("_") + suffix
        taken[candidate] = None
    return list(taken)


def environment_name(origin: str) -> str:
    """`grafana-example` for http://grafana.example, `127-0-0-1-3105` for http://127.0.0.1:3105."""
    return _identifier(origin.rpartition("://")[2]).replace("_", "-")


def _parameter_name(shape: Shape, index: int, slot: Slot) -> str:
    if slot.rule in _FIXED_NAMES:
        return _FIXED_NAMES[slot.rule]
    before = shape[index - (2 if slot.half == "name" else 1)]
    noun = _identifier(_singular(before)) if isinstance(before, str) else ""
    return f"{noun}_{slot.half or 'id'}".lstrip("_")


def _singular(word: str) -> str:
    if word.endswith("ies") and not word.endswith(("series", "species", "movies", "cookies")):
        return word[:-3] + "y"
    if word.endswith(("sses", "xes", "ches", "shes", "statuses")):
        return word[:-2]
    return word if word.endswith(("ss", "series", "species", "status")) else word.removesuffix("s")


def _identifier(text: str) -> str:
    return _NOT_A_NAME.sub("_", text.lower()).strip("_")
