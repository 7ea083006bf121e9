"""Aiming a recorded write at other entities, with other values, and saying in words what it does."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from soundstage._generation.drafting.vocabulary import name_for, sentence_for, sort_of
from soundstage._tasks.arguments import fitted
from soundstage._tasks.generated import wording
from soundstage._tasks.generated.examples import name_at, place_of, with_values
from soundstage._tasks.generated.state import Item, State
from soundstage._tasks.generated.subjects import Subjects, need
from soundstage._tasks.generated.writes import Change, Write, changes_between, referrers_of, shape_of, told
from soundstage._tasks.solutions import Path, answered, typed_as
from soundstage._tasks.task import Step
from soundstage._values import is_empty, is_scalar, leaves, listed, text
from soundstage._wire import clocks
from soundstage._wire.conventions import NATURAL_KEYS
from soundstage._wire.words import folded, last_part, singular, split

# In an action's words, it stands for the entity that is acted on.
IT = "{it}"
_VERBS = split(
    "accept activate approve archive cancel close complete confirm deactivate disable enable finish lock pause pin "
    "publish reject reopen resolve restore resume retire ship star start stop submit suspend unarchive unlock unpin "
    "unpublish"
)
_MOST_MENTIONED = 7


@dataclass(slots=True)
class Action:
    """One write with its new values. It may be applied to several entities."""

    subjects: Subjects
    write: Write
    # By field: the value to give, or the entity to link to.
    values: dict[str, Any] = field(default_factory=dict)
    # Of a creation: the link that holds the entity which is acted on.
    parent: str | None = None

    @property
    def gives_a_name(self) -> bool:
        """Most applications want names to differ, so it cannot be applied twice."""
        table = self.subjects.state.tables[self.write.type]
        own = {name: each for name, each in self.values.items() if not isinstance(each, Item)}
        is_named = any(name in (*table.key, table.label) or folded(last_part(name)) in NATURAL_KEYS for name in own)
        return is_named or "@" in text(list(own.values()))

    def apply(self, state: State, item: Item | None) -> tuple[list[Step], str]:
        """The calls, and the words for them. `state` moves on."""
        write, reads, before = self.write, self.subjects.reads, State(state.episode.fork())
        values = self.values | ({self.parent: item} if self.parent else {})
        ends = [each for each in self.values.values() if isinstance(each, Item)]
        steps = [step for end in ends for step in need(reads.finding(end))]
        sent = {path: self._given(values[route[0]], route) for path, route in write.given.items()}
        if item and not self.parent:
            self._require_fit(item)
            sent |= {path: before.at(item, route) for path, route in write.kept.items()}
            steps += self._looking(before, item, sent)
        need(all(each is not None for each in sent.values()))
        old = dict(leaves(write.step.arguments))
        arguments = with_values(write.step.arguments, {path: typed_as(old[path], each) for path, each in sent.items()})
        step = fitted(state.episode._world, Step(write.step.tool, arguments))
        need(answered(state.episode, step))
        changes = changes_between(before, State(state.episode))
        own = [each for each in changes if (each.kind, each.item.type) == (write.change.kind, write.type)]
        need(
            len(own) == 1 and shape_of(changes) <= write.shape and (not own[0].old or own[0].item.key == need(item).key)
        )
        need(self._is_usual(own[0], before))
        return [*steps, step], self._words(own[0], before, State(state.episode))

    def _given(self, value: Any, route: tuple[str, ...]) -> Any:
        return self.subjects.state.at(value, route[1:]) if isinstance(value, Item) else value

    def _require_fit(self, item: Item) -> None:
        """The entity must be like one that the real application was seen to do this to."""
        write, state = self.write, self.subjects.state
        is_own_account = item is state.all(item.type)[0] or re.search("admin|root|anonymous", text(item.label), re.I)
        need(not (wording.is_person(item.type) and is_own_account))
        if write.change.kind == "delete":
            need(any(referrers_of(state, item) <= each.referrers for each in write.alike))
        elif not write.given:
            states = [name for name in write.change.fields if not clocks.read(need(write.change.new).fields[name])]
            olds = [each.change.item.fields for each in write.alike]
            need(any(all(item.fields.get(name) == old.get(name) for name in states) for old in olds))

    def _is_usual(self, change: Change, state: State) -> bool:
        """Where each folder has its own schema, only the entities beside this one show which fields it may have."""
        write, world, item = self.write, state.episode._world, change.item
        routes = (write.given | write.kept).items()
        places = {route[0] for path, route in routes if place_of(world, write.step.tool, path) == "path"}
        places -= {*state.tables[item.type].key[-1:], state.tables[item.type].label}
        if all(item.fields.get(name) == write.change.item.fields.get(name) for name in places):
            return True
        everything = self.subjects.state.all(item.type)
        beside = [each for each in everything if all(each.fields.get(name) == item.fields.get(name) for name in places)]
        return all(
            any(name in each.fields for each in beside) if beside else all(name in each.fields for each in everything)
            for name in self.values
        )

    def _looking(self, before: State, item: Item, sent: dict[Path, Any]) -> list[Step]:
        """The reads of what the call repeats. Adds the copied arguments to `sent`."""
        steps, world = [], before.episode._world
        for path, (read, place) in self.write.copied.items():
            steps.append(need(read.about(before, item)))
            sent[path] = told(need(answered(before.episode.fork(), steps[-1]))).get(place)
        repeats = any(place_of(world, self.write.step.tool, path) != "path" for path in self.write.kept)
        own = self.subjects.reads.reading(item) if repeats and not steps else None
        return [own] if own else steps

    def _words(self, change: Change, before: State, after: State) -> str:
        need(set(change.fields) <= {name for each in self.write.alike for name in each.change.fields})
        if change.kind == "delete":
            return f"delete {IT}"
        if change.kind == "create":
            return self._creation()
        need(not (self.values and _loses_values(change)))
        parts = [self._setting(change, name, before, after) for name in self.values]
        return wording.series(parts) if parts else self._verb(change)

    def _name(self, field: str) -> str:
        """As the tool calls it, since an app's rows may use other names than its callers see."""
        path, route = next(each for each in self.write.given.items() if each[1][0] == field)
        argument, is_link = name_at(path), len(route) > 1
        is_own = is_link or argument in ("id", "data", "value") or argument.startswith("param")
        is_own |= "." not in field and split(field)[1:] == split(argument)  # "type" is less clear than "state type".
        name = wording.field_name(self.write.type, field if is_own else argument, is_link=is_link)
        return wording.counting(name) if type(self.values.get(field)) is int else name

    def _said(self, value: Any, name: str = "") -> str:
        """After the field's `name`, the same noun is left out: not "its status to the status “New”"."""
        if isinstance(value, Item):
            return re.sub(f"^the {re.escape(name)} (?=“)", "", self.subjects.called(value))
        return wording.said(value) if need(wording.is_quotable(value)) else ""

    def _creation(self) -> str:
        need(len(self.values) <= _MOST_MENTIONED)
        table, values = self.subjects.state.tables[self.write.type], dict(self.values)
        head, others, flags = f"create {wording.with_article(wording.noun(table.name))}", [], []
        if table.label and wording.is_naming(table.label) and isinstance(values.get(table.label), str):
            head += f" called {self._said(values.pop(table.label))}"
        if self.parent and self._name(self.parent) == wording.noun(table.links[self.parent]):
            head += f" for {IT}"
        elif self.parent:  # "For" would not tell an author from an assignee.
            others.append(f"{self._name(self.parent)} set to {IT}")
        for name, value in zip(map(self._name, values), values.values(), strict=True):
            if isinstance(value, Item) and sort_of(value.type) == "place" and name == wording.noun(value.type):
                head += f" {self.subjects.within(value)}"
            elif not isinstance(value, Item) and (is_on := wording.flag(value)) is not None:
                flags.append(wording.flagged(name, is_on))
            else:
                others.append(f"{name} set to {self._said(value, name)}")
        head += f", with its {wording.series(others)}" if others else ""
        return head + (
            f", and make sure that the new {wording.noun(table.name)} is {wording.series(flags)}" if flags else ""
        )

    def _setting(self, change: Change, field: str, before: State, after: State) -> str:
        old, new, value = need(change.old), need(change.new), self.values[field]
        name, said = self._name(field), self._said(value)
        need(field in change.fields)
        if not isinstance(value, Item):
            need(text(new.fields.get(field)) == text(value))
            return self._set(name, value)
        was, now = ({each.key for each in own.linked(item, field)} for own, item in ((before, old), (after, new)))
        if not isinstance(new.fields[field], list):
            return self._set(name, value) if need(now == {value.key}) else ""
        need(name != wording.noun(value.type))
        if was ^ now == {value.key}:
            own = IT if name == wording.nouns(value.type) else f"the {name} of {IT}"
            return f"add {said} to {own}" if now > was else f"remove {said} from {own}"
        return f"make {said} the only {singular(name)} of {IT}" if need(now == {value.key}) else ""

    def _set(self, name: str, value: Any) -> str:
        if not isinstance(value, Item) and (is_on := wording.flag(value)) is not None:
            return wording.flagging(name, is_on, IT)
        return f"set the {name} of {IT} to {self._said(value, name)}"

    def _verb(self, change: Change) -> str:
        """A write that is given no value, such as closing."""
        endpoint = self.subjects.state.episode._world.endpoints[self.write.step.tool]
        constants = [text(value) for _, value in leaves(self.write.step.arguments) if isinstance(value, str)]
        named = [*split(endpoint.variant or endpoint.template.rstrip("/").rpartition("/")[2]), *constants]
        if endpoint.method != "DELETE" and (verb := next((each for each in named if each in _VERBS), None)):
            return f"{verb} {IT}"
        if endpoint.method == "DELETE" and endpoint.template.rstrip("/").endswith("}") and len(change.fields) == 1:
            return f"delete {IT}" if need(not isinstance(change.item.fields.get(change.fields[0]), list)) else ""
        new, told_of = need(change.new).fields, self.subjects.fields(change.item.type)
        name = need([each for each in change.fields if each in told_of and type(new[each]) in (str, bool)])[0]
        need(name not in self.subjects.state.tables[change.item.type].links)
        return self._set(self.subjects.spoken(change.item.type, name), new[name])


def _loses_values(change: Change) -> bool:
    """As a write does that replaces an object. No prompt asks for that, and a careful agent would keep them."""
    old, new = need(change.old).fields, need(change.new).fields
    return any(not is_empty(each) and is_empty(new.get(name)) and not clocks.read(each) for name, each in old.items())


def action_for(subjects: Subjects, write: Write, like: Item | None, parent: str | None = None) -> Action:
    """`like` is an entity that it will be applied to, or for a creation one to take links from."""
    action, example = Action(subjects, write, parent=parent), subjects.pick(write.alike)
    sent = dict(leaves(example.step.arguments))
    for path, route in write.given.items():
        if route[0] in action.values or route[0] == parent:
            continue
        if len(route) > 1:
            action.values[route[0]] = _end(subjects, example, route[0], need(like))
        elif place_of(subjects.state.episode._world, write.step.tool, path) == "path" and not _is_own_key(
            subjects, write, route[0]
        ):
            action.values[route[0]] = need(like).fields.get(route[0])
        else:
            action.values[route[0]] = _value(subjects, write.type, route[0], sent[path])
    return action


def _is_own_key(subjects: Subjects, write: Write, field: str) -> bool:
    table = subjects.state.tables[write.type]
    return field in (*table.key[-1:], table.label)


def _end(subjects: Subjects, example: Write, link: str, like: Item) -> Item:
    """One that entities beside this one link to, so that it is of the right project, kind and so on."""
    state, (old, new) = subjects.state, example.change
    if old is None or len(listed(need(new).fields.get(link))) < len(listed(old.fields.get(link))):
        return subjects.pick(state.linked(like, link))
    scopes = [route for route in example.kept.values() if len(route) > 1]
    scopes += [
        (name,) for name, end in state.tables[like.type].links.items() if sort_of(end) == "place" and name != link
    ]
    beside = [each for each in state.all(like.type) if all(state.at(each, r) == state.at(like, r) for r in scopes)]
    held = [like, *state.linked(like, link)]
    need(state.tables[like.type].links[link] != like.type)  # It could close a circle.
    return subjects.pick([end for each in beside for end in state.linked(each, link) if end not in held])


def _value(subjects: Subjects, table: str, field: str, recorded: Any) -> Any:
    """The recorded value, unless it is a name or prose: then a new one of its form."""
    declared, random = subjects.state.tables[table], subjects.random
    held = [
        text(each.fields[field]).casefold() for each in subjects.state.all(table) if is_scalar(each.fields.get(field))
    ]
    is_name = field in (declared.label, *declared.key) or (len(set(held)) == len(held) > 2 and "@" in text(recorded))
    if not isinstance(recorded, str) or clocks.read(recorded):
        return recorded
    if not is_name and (recorded.count(" ") < 2 or wording.is_naming(field)):
        is_code = " " not in recorded and folded(last_part(field)) in NATURAL_KEYS and len(set(held)) == len(held)
        return f"{recorded}{random.randint(2, 999)}" if is_code else recorded
    if not is_name:
        return sentence_for(sort_of(table), random) if re.fullmatch(r"[^\W\d_][^{}<>=*]*", recorded) else recorded
    name = name_for(sort_of(table), random)
    if " " not in recorded and not (field == declared.label and any(" " in each for each in held)):
        joint = next((each for each in "-_." if each in recorded.partition("@")[0]), "")
        name = joint.join(re.findall(r"[A-Za-z]+", name)) + "".join(recorded.partition("@")[1:])
        name = name.upper() if recorded.isupper() else name
        need(not re.search(r"[\d/:]", recorded.partition("@")[0]) or field == declared.label)
    name = name.lower() if recorded.islower() else name
    return name if need(name.casefold() not in held) else ""
