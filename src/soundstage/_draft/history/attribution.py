"""Which of several writes changed a field, between two answers that showed it."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from soundstage._draft.history.lifetimes import Lifetimes
from soundstage._draft.history.relations import ends_of
from soundstage._draft.recording.operations import EntityId, RecordedCall, RecordedOperation, Recording
from soundstage._draft.schema.facts import Facts
from soundstage._rules.model import Model
from soundstage._values import UNKNOWN, is_scalar, leaves, listed, same, text
from soundstage._wire import clocks
from soundstage._wire.words import affinity, last_part, words

# A write must rank this high to be blamed for a value when the one before it was never shown.
_EVIDENT = 3

Fact = tuple[int, Any]
# Two facts in a row that differ.
Turn = tuple[Fact, Fact]


class Attribution:
    def __init__(self, model: Model, recording: Recording, facts: Facts, lifetimes: Lifetimes) -> None:
        self._model, self._facts, self._lifetimes = model, facts, lifetimes
        self._targets = {seen: set(seen.targets) for seen in recording.writes}
        self._neighbours: dict[RecordedCall, set[EntityId]] = {}
        self._is_named = functools.cache(_is_named)
        # Fields that an operation changed when it was the only suspect, with the arguments sent then.
        self._habits: dict[tuple[RecordedOperation, str, str], set[str]] = {}

    def learn(self, entity: EntityId, name: str, turns: list[Turn], between: Callable[..., list[RecordedCall]]) -> None:
        for (was_at, _), (at, _) in turns:
            suspects = [s for s in between(was_at, at) if entity in self._targets[s]]
            if len(suspects) == 1:
                sent = {each for each in suspects[0].arguments if each[:1] != "{"}
                key = (suspects[0].op, entity[0], name)
                self._habits[key] = self._habits.get(key, sent) & sent

    def split(
        self, entity: EntityId, name: str, was: Any, now: Any, writes: list[RecordedCall]
    ) -> tuple[list[tuple[int, Any]], Any]:
        """The value after each write that changed it, and the value before them all."""
        changes = []
        if isinstance(now, list) or isinstance(was, list):
            for seen in reversed(writes):
                earlier = self._without_own_part(seen, entity, name, was, now)
                if not same(earlier, now):
                    changes.append((seen.at, now))
                    now, writes = earlier, [each for each in writes if each.at < seen.at]
                if now is UNKNOWN or same(was, now):
                    return changes[::-1], now
        suspects = writes if was is not UNKNOWN else [seen for seen in writes if entity in self._targets[seen]]
        ranked = [(self._rank(seen, entity, name, now), seen.at) for seen in suspects[-60:]]
        rank, at = max(ranked, default=(0, 0))
        if ranked and (was is not UNKNOWN or rank >= _EVIDENT):
            changes.append((at, now))
            now = was
        return changes[::-1], now

    def may_undo(self, seen: RecordedCall, entity: EntityId, name: str) -> bool:
        """Whether a later write may have put back what an earlier one changed."""
        if entity not in self._targets[seen]:
            return False
        is_action = not seen.call.body and any(step.target == entity for step in seen.steps)
        return is_action or self._is_named(seen, name)

    def sends_other(self, seen: RecordedCall, entity: EntityId, name: str, value: Any) -> bool:
        """Whether an update of this entity sends the field, with another value than this."""
        steps = (step for step in seen.steps if step.target == entity and step.kind == "update")
        sent = [each for step in steps for own, each in step.arguments.items() if last_part(own) == name]
        return is_scalar(value) and any(type(each) is type(value) and each != value for each in sent)

    def _without_own_part(self, seen: RecordedCall, entity: EntityId, name: str, was: Any, now: Any) -> Any:
        """A list as it was before this write added or removed the elements that it mentions."""
        link = self._model.types[entity[0]].links.get(name)
        if entity not in self._targets[seen] and not (link and any(e[0] == link.type for e in self._targets[seen])):
            return now
        before, after = listed(was), listed(now)
        is_own = entity in self._targets[seen]
        mentioned = [
            e
            for e in (*before, *after)
            if self._mentions(seen, entity, name, e, made_only=not is_own and was is UNKNOWN)
        ]
        added = [each for each in after if each in mentioned and each not in before]
        removed = [each for each in before if each in mentioned and each not in after]
        if was is UNKNOWN and is_own and added and not self._is_named(seen, name) and not link:
            added = [each for each in added if isinstance(each, dict) or len(text(each)) > 3]
        if not added and not removed:
            return now
        sends_list = any(isinstance(each, list) and len(each) == len(after) for each in seen.arguments.values())
        if is_own and sends_list and len([each for each in after if each in mentioned]) == len(after):
            return was
        earlier = [each for each in after if each not in added] + removed
        return was if was is not UNKNOWN and sorted(map(text, earlier)) == sorted(map(text, before)) else earlier

    def _mentions(
        self, seen: RecordedCall, entity: EntityId, name: str, value: Any, *, made_only: bool = False
    ) -> bool:
        link = self._model.types[entity[0]].links.get(name)
        if link is None or not is_scalar(value):
            own = [text(each) for _, each in leaves(value) if is_scalar(each) or each is value]
            return bool(own) and (own[0] in seen.spellings or 2 * sum(e in seen.spellings for e in own) > len(own))
        end = (link.type, text(value))
        if made_only:
            return (seen.at, True) in self._lifetimes.get(end, ())
        label = self._model.types[link.type].label or ""
        names = {text(self._facts.latest(end, each, seen.at)) for each in (label, "login", "slug", "username")}
        sent = {text(v) for n, each in seen.arguments.items() if n[:1] != "{" for v in listed(each)}
        return end in self._targets[seen] or not sent.isdisjoint({text(value), *names}) or bool(names & seen.spellings)

    def _rank(self, seen: RecordedCall, entity: EntityId, name: str, value: Any) -> float:
        if entity not in self._targets[seen]:
            near = entity in self._near(seen) or any(
                not self._targets[seen].isdisjoint(ends_of(self._model, self._facts, entity, link, at) or ())
                for link in self._model.types[entity[0]].links
                for at in (seen.at - 1,)
            )
            return near + (entity[1] in seen.spellings) / 2 + self._mentions(seen, entity, name, value) / 2
        named, spelled = self._is_named(seen, name), text(value)
        mentions = self._mentions(seen, entity, name, value)
        quotes = type(value) is str and any(len(each) > 5 and each in spelled for each in self._texts(seen))
        if named or quotes or (mentions and len(spelled) > 5 and self._is_in_body(seen, spelled)):
            return 4 + named + mentions
        habit = self._habits.get((seen.op, entity[0], name))
        said = any(
            affinity(verb, each) >= 0.7
            for verb in (*seen.op.verbs, seen.op.operation.method)
            for each in (*words(name), spelled[:20])
        )
        if (habit is not None and habit <= seen.arguments.keys()) or said:
            return 3.5
        moment = clocks.read(value)
        if moment and abs(moment[0] - seen.now) < 2 and not any(word.startswith("creat") for word in words(name)):
            return 3 if moment[0] > seen.now - 1 else 2.5
        return 2 + any(step.target == entity for step in seen.steps) / 4

    def _texts(self, seen: RecordedCall) -> list[str]:
        located = {name for locate in seen.op.operation.locate for each in locate.by for name in each.values()}
        return [v for name, v in seen.arguments.items() if type(v) is str and name not in located and name[:1] != "@"]

    def _is_in_body(self, seen: RecordedCall, spelled: str) -> bool:
        return spelled in self._texts(seen)

    def _near(self, seen: RecordedCall) -> set[EntityId]:
        """What the write's entities link to, before it or after, within two steps."""
        if seen not in self._neighbours:
            found = frontier = set(self._targets[seen])
            for _ in range(2):
                frontier = {
                    end
                    for entity in frontier
                    for name in self._model.types[entity[0]].links
                    for at in (seen.at - 1, seen.at)
                    for end in (ends_of(self._model, self._facts, entity, name, at) or ())[:20]
                } - found
                found = found | frontier
            self._neighbours[seen] = found
        return self._neighbours[seen]


def _is_named(seen: RecordedCall, name: str) -> bool:
    if name.startswith("$in "):
        return any(affinity(each, name.split()[-1]) >= 0.7 for each in seen.op.literals[-2:])
    said = {last_part(each) for each in seen.arguments if each[:1] != "{"}
    said.update(seen.op.literals[-1:] if seen.op.verbs else ())
    spelled = name.partition("@")[0]
    return any(affinity(each, part) >= 0.7 for part in {spelled, *spelled.split(".")} for each in said)
