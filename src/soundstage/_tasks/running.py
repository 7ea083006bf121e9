"""Small steps that proposing and proving share: making calls, and reading what they changed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, cast

from soundstage._generation.drafting.calls import Draft
from soundstage._rules.rows import Store
from soundstage._rules.scope import Entity
from soundstage._runtime.episode import Episode
from soundstage._runtime.messages import Reply
from soundstage._tasks.task import Step
from soundstage.errors import SoundstageError

# A type and a key.
Ident = tuple[str, str]
Diff = dict[str, list[dict[str, Any]]]


def ident(entity: Entity | Mapping[str, Any]) -> Ident:
    """Of an entity, or of an entry in a diff."""
    return (entity.type, entity.key) if isinstance(entity, Entity) else (entity["type"], str(entity["key"]))


def step_of(draft: Draft) -> Step:
    return Step(draft.operation.name, draft.for_tool())


def answered(episode: Episode, step: Step) -> Reply | None:
    """The reply, if the call succeeded and nothing in it is a guess."""
    try:
        reply = episode.call(step.tool, step.arguments)
    except SoundstageError:
        return None
    return reply if is_success(reply) else None


def state_of(episode: Episode) -> Store:
    return cast("Store", episode._store)


def is_success(reply: Reply) -> bool:
    # GraphQL and JSON-RPC report a failure under status 200.
    failed = isinstance(reply.body, dict) and (
        reply.body.get("errors") or ("jsonrpc" in reply.body and reply.body.get("error") is not None)
    )
    return reply.status < 400 and reply.source in ("state", "recording") and not failed


def touched(diff: Diff) -> set[Ident]:
    return {ident(entry) for entries in diff.values() for entry in entries}


def changes_to(diff: Diff, entity: Entity) -> dict[str, Any]:
    return next((entry["fields"] for entry in diff["changed"] if ident(entry) == ident(entity)), {})


def without_repeats(steps: Iterable[Step]) -> list[Step]:
    kept: list[Step] = []
    for step in steps:
        if step not in kept:
            kept.append(step)
    return kept
