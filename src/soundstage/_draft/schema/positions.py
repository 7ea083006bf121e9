"""The walk over every answer that finds its positions, and tells entities from envelopes and parts."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from soundstage._draft.failures import contained
from soundstage._draft.recording.operations import (
    ELEMENT,
    ENTRY,
    SHELLS,
    Position,
    RecordedCall,
    RecordedOperation,
    Recording,
    all_below,
    is_stub,
)
from soundstage._draft.schema.keys import choose_key, prefer_lasting_keys, share_keys, widen_keys
from soundstage._values import is_scalar, text
from soundstage._wire import conventions, tokens
from soundstage._wire.words import folded, last_part, words

_MOST_SAMPLES = 600
_CORES = ("node", "info", "doc", "metadata", "item", "resource", "data", "record", "source")
# Members that are part of their holder, whatever they contain.
_PARTS = ("attribute", "link", "meta", "relationship", "field", "property", "self", "pagination", "pageinfo")


def find_positions(recording: Recording) -> tuple[dict[RecordedOperation, Position], list[Position]]:
    """Each operation's tree of positions, and those in any tree that may hold entities, which have a key."""
    keyed: list[Position] = []
    addressed: dict[str, set[str]] = defaultdict(set)
    for seen in recording.calls:
        for name, value in seen.arguments.items():
            if is_scalar(value) and (name[:1] == "{" or not seen.op.writes or seen.op.operation.method == "DELETE"):
                addressed["" if name[:1] == "{" else folded(last_part(name))].add(text(value))
    roots = {}
    for op in recording.ops:
        roots[op] = root = Position(op, ())
        for seen in op.examples:
            _collect(root, seen, seen.document)
        with contained(op):
            _choose_keys(keyed, root, None, addressed)
    share_keys(keyed, list(roots.values()))
    widen_keys(keyed)
    prefer_lasting_keys(keyed, addressed[""])
    values = [
        position for root in roots.values() for position in all_below(root) if position.is_value and not position.key
    ]
    return roots, [position for position in keyed if not any(_is_like(position, other) for other in values)]


def _is_like(position: Position, other: Position) -> bool:
    own, theirs = position.samples[0][1].keys(), other.samples[0][1].keys()
    return position.holder is not None and position.name == other.name and own == theirs


def is_keyed_map(value: dict[str, Any]) -> bool:
    if not value or type(next(iter(value.values()))) is not dict:
        return False
    repeats = all(type(each) is dict and name in map(text, each.values()) for name, each in value.items())
    return repeats and (len(value) > 1 or any(name.isdigit() or tokens.looks_random(name) for name in value))


def _collect(position: Position, seen: RecordedCall, value: Any) -> None:
    if type(value) is dict and not is_keyed_map(value):
        # Later calls still get a few samples in, so that entities made late are among them.
        if len(position.samples) < _MOST_SAMPLES or (seen.op.writes and len(position.samples) < 2 * _MOST_SAMPLES):
            position.samples.append((seen, value))
            for name, member in value.items():
                if member and type(member) in (dict, list):
                    _collect(_child(position, name), seen, member)
    elif type(value) in (dict, list):
        elements = [each for each in (value.values() if type(value) is dict else value) if type(each) is dict]
        if elements:
            child = _child(position, ENTRY if type(value) is dict else ELEMENT)
            if len(child.samples) < _MOST_SAMPLES:
                child.rows.append(elements[:200])
                for each in elements[:200]:
                    _collect(child, seen, each)


def _child(position: Position, step: str) -> Position:
    if step not in position.children:
        position.children[step] = Position(position.op, (*position.path, step))
    return position.children[step]


def _choose_keys(
    keyed: list[Position], position: Position, holder: Position | None, addressed: dict[str, set[str]]
) -> None:
    position.holder = holder
    if holder is not None and position.op.operation.style == "rest":
        _set_stubs_apart(position)
    is_hypermedia = any({"rel", "ref"} & each.keys() for _, each in position.samples[:5]) and position.name.endswith(
        "links"
    )
    if position.samples and not (
        _is_envelope(position)
        or is_hypermedia
        or _is_echo(position)
        or (position.path and folded(position.path[-1]) in _PARTS)
    ):
        choose_key(position, addressed)
        if _repeats_inner_key(position) or _is_captions(position) or _is_shell(position):
            position.key, position.sure = (), False
        for core in [] if position.sure else _cores(position):
            plain = position.key
            position.core = core
            choose_key(position, addressed)
            if position.key:
                break
            position.core, position.key = None, plain
    if position.key:
        keyed.append(position)
    for step, child in position.children.items():
        for each in child.children.values() if step == position.core else [child]:
            # In some calls the entity may stand one level down, as {"deleted": true, "previous": {…}}.
            is_beside = (
                position.key
                and not position.path
                and not any(position.key_of(*own) for own in position.samples if step in own[1])
            )
            _choose_keys(keyed, each, position if position.key and not is_beside else holder, addressed)


def _is_echo(position: Position) -> bool:
    """A write's answer that gives back just what was sent, in a member, perhaps beside the key."""
    inner = position.children.get("result") or position.children.get("data") if not position.path else position
    pairs = inner.samples if inner and position.op.writes and len(inner.path) == 1 else []
    return bool(pairs) and all(sample == seen.call.body and "id" not in sample for seen, sample in pairs)


def _repeats_inner_key(position: Position) -> bool:
    """An envelope that names the entity inside it: {"id": 7, "result": {"id": 7, …}}."""
    for name in (
        [each for each in position.children if folded(each) in SHELLS] if position.sure and not position.path else ()
    ):
        pairs = [
            (own.get(position.key[0]), own[name].get(position.key[0]))
            for _, own in position.samples
            if type(own.get(name)) is dict
        ]
        if 2 * sum(a == b for a, b in pairs) > len(position.samples):
            return True
    return False


def _is_captions(position: Position) -> bool:
    """A table's headings: {"id": "Id", "name": "Name"}."""
    held = (each[name] for name in position.key[:1] for _, each in position.samples if name in each)
    return {folded(text(each)) for each in held} == set(map(folded, position.key[:1])) != set()


def _is_shell(position: Position) -> bool:
    holder = position.holder
    is_inside = holder is not None and holder.sure and position.path[:-1] == holder.path
    return is_inside and not position.sure and folded(position.path[-1]) in SHELLS


def _set_stubs_apart(position: Position) -> None:
    stubs = [pair for pair in position.samples if is_stub(pair[1])]
    whole = [pair for pair in position.samples if not is_stub(pair[1])]
    is_by_call = {seen for seen, _ in stubs}.isdisjoint(seen for seen, _ in whole)
    if stubs and whole and is_by_call and min(len(sample) for _, sample in whole) > len(stubs[0][1]) + 1:
        position.samples, position.stub = whole, Position(position.op, position.path, stubs, holder=position.holder)


def _is_envelope(position: Position) -> bool:
    """Something with a name and a list of results, such as a search with its id, is not what a read is about."""
    lists = [name for name, child in position.children.items() if ELEMENT in child.children]
    if _is_about_paging(position.samples[0][1]):
        return True
    generic = any(folded(name) in ("result", "item", "data", "hit", "resource", "row") for name in lists)
    counted = any(conventions.TOTAL_WORDS & set(words(name)) for name in position.samples[0][1])
    paging = conventions.LIMIT | conventions.OFFSET | conventions.PAGE | conventions.CURSOR
    scalars = [name for name, value in position.samples[0][1].items() if is_scalar(value)]
    generic = generic or (
        bool(lists) and all(folded(n) in paging or conventions.TOTAL_WORDS & set(words(n)) for n in scalars)
    )
    return not position.path and generic and counted and not position.op.operation.template.rstrip("/").endswith("}")


def _is_about_paging(sample: dict[str, Any]) -> bool:
    paging = conventions.LIMIT | conventions.OFFSET | conventions.PAGE
    return len(sample) > 1 and all(folded(name) in paging or "total" in words(name) for name in sample)


def _cores(position: Position) -> list[str]:
    always = [name for name in position.children if all(type(each.get(name)) is dict for _, each in position.samples)]
    wraps = (position.in_list and position.path[-1] in (ELEMENT, ENTRY)) or (
        position.path and len(position.samples[0][1]) > 1
    )
    named = [name for name in always if folded(name) in _CORES and (wraps or folded(name) in ("metadata", "info"))]
    is_payload = position.op.operation.style != "rest" and len(position.path) == 1
    return [
        name
        for name in named
        if not (folded(name) in ("data", "record", "item") and (is_payload or not position.in_list))
    ]
