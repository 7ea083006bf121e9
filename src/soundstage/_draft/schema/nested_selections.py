"""Field lists that reach through a link, as `fields=title,author.name` does where `author` is otherwise a key."""

from __future__ import annotations

from typing import Any

from soundstage._draft.recording.operations import RecordedCall, Recording
from soundstage._rules.model import Model
from soundstage._values import is_scalar, listed
from soundstage._wire.selections import words_in
from soundstage._wire.words import folded, last_part

_DEEPEST = 3


def set_nested_selections_apart(model: Model, recording: Recording) -> None:
    """What was reached is a part of an entity, often without its key. Replay checks it, and nothing learns from it."""
    nested = {seen: heads for seen in recording.calls if seen.ok and (heads := links_selected_through(seen))}
    bare: set[str] = set()
    for seen in [each for each in recording.calls if each.ok and each not in nested][:500] if nested else ():
        bare |= _holding_keys(seen.document, 0)
    for seen, heads in nested.items():
        if heads & bare:
            seen.document = _without(seen.document, heads & bare, 0)
            model.selections_embed = True


def links_selected_through(seen: RecordedCall) -> set[str]:
    lists = (value for name, value in seen.call.query.items() if folded(last_part(name)) in ("field", "select"))
    return {word.partition(".")[0] for value in lists for word in words_in(value) if "." in word}


def _holding_keys(node: Any, depth: int) -> set[str]:
    found: set[str] = set()
    for each in listed(node)[:30] if depth < _DEEPEST else ():
        for name, value in each.items() if isinstance(each, dict) else ():
            found |= {name} if any(map(is_scalar, listed(value)[:1])) else _holding_keys(value, depth + 1)
    return found


def _without(node: Any, names: set[str], depth: int) -> Any:
    if isinstance(node, list):
        return [_without(each, names, depth) for each in node]
    if not isinstance(node, dict) or depth >= _DEEPEST:
        return node
    return {name: _without(value, names, depth + 1) for name, value in node.items() if name not in names}
