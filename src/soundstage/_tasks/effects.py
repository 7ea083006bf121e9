"""A task's checks, from what its solution did to the store.

The solution is run twice, the second time later and with other ids. What both runs stored alike must come out so, and
what differs is generated. Some bookkeeping is the same in both runs and yet depends on the route taken: revisions,
positions and histories. Those are told by their names, unless the solution sent the value.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from soundstage._tasks.bookkeeping import is_bookkeeping, is_history
from soundstage._tasks.judging import ANYTHING, lapse, spelling
from soundstage._tasks.solutions import Diff, Ident, Played, answered
from soundstage._values import is_scalar, leaves, text
from soundstage._wire import clocks
from soundstage._wire.words import split

Check = dict[str, Any]
_Entry = Mapping[str, Any]
_POSITIONS = frozenset({"number", "iid", "index", "position", "order", "rank", "sequence"})
# A longer route leaves more of a history.
_MOST_HISTORY = 100
# Each write takes a second, so times that lie closer than this may differ by the route alone.
_SHORTEST_TERM = 300
_DESCRIPTIONS = {
    "created": "There is a new {} with the values that the task asks for, and otherwise the defaults.",
    "changed": "The {} has the values that the task asks for.",
    "deleted": "The {} is deleted.",
}


def checks_of(first: Played, later: Played | None, free: Mapping[str, str] | None = None) -> list[Check]:
    """`free` maps "table.field" to words that it must contain, where the prompt leaves the wording open."""
    return _Effects(first, later or first, free or {}).checks()


class _Effects:
    def __init__(self, first: Played, later: Played, free: Mapping[str, str]) -> None:
        self._first, self._free, self._tables = first, free, first.episode._world.tables
        self._diff, other = first.episode.diff(), later.episode.diff()
        self._twins = dict(_twins(self._diff, other))
        writes = [step for step in first.steps if first.episode._world.endpoints[step.tool].writes]
        sent = [(path, text(value)) for step in writes for path, value in leaves(step.arguments)]
        self._sent = {value for _, value in sent}
        self._sent_names = {split(name)[-1:] for path, _ in sent for name in path if isinstance(name, str)}
        self._ignored = self._moved_by_reads() if self._diff["changed"] else {}
        # What stands for each new entity's id, by its spelling in both runs and by its table and key.
        self._new: dict[tuple[str, str], Check] = {}
        self._new_links: dict[Ident, Check] = {}
        self._ids: Counter[str] = Counter()
        self._allowed: list[Check] = []

    def checks(self) -> list[Check]:
        asked = [*self._creations(), *self._changes()]
        for entry in self._diff["deleted"]:
            rule = {"kind": "deleted", "type": entry["type"], "key": entry["key"]}
            asked.append(self._named(rule))
        last: Check = {"id": "nothing-else", "kind": "nothing-else", "description": "Nothing else has changed."}
        last |= {"allowed": self._allowed} | ({"ignored": self._ignored} if self._ignored else {})
        return [*asked, last | ({} if any(self._diff.values()) else {"read_only": True})]

    def _named(self, rule: Check) -> Check:
        self._ids[name := f"{rule['kind']}-{rule['type']}"] += 1
        description = _DESCRIPTIONS[rule["kind"]].format(" ".join(split(rule["type"])))
        return {"id": name + f"-{self._ids[name]}" * (self._ids[name] > 1), "description": description, **rule}

    def _creations(self) -> Iterator[Check]:
        histories = [each for each in self._diff["created"] if self._is_by_product(each)]
        for name in dict.fromkeys(each["type"] for each in histories):
            self._allowed.append({"kind": "created", "type": name, "most": _MOST_HISTORY})
        for entry in histories:
            self._note_new(entry, None)
        own = [each for each in self._diff["created"] if each not in histories]
        for entry in own:
            self._note_new(entry, None)
        for entry in sorted(own, key=self._links_to_new):
            check = self._named({"kind": "created", "type": entry["type"], "fields": self._whole(entry), "exact": True})
            self._note_new(entry, check["id"])
            yield check

    def _is_by_product(self, entry: _Entry) -> bool:
        """A row of a history is, unless it alone holds a text that was sent."""
        if not is_history(entry["type"]):
            return False
        others = [each for own in self._diff.values() for each in own if not is_history(each["type"])]
        kept = {text(value) for _, value in leaves(others)}
        texts = {value for _, value in leaves(entry["fields"]) if isinstance(value, str) and " " in value}
        return bool(others) and not (texts & self._sent) - kept

    def _links_to_new(self, entry: _Entry) -> int:
        """Only a link to an entity whose check stands earlier can be checked."""
        links = self._tables[entry["type"]].links
        ends = ((end, text(key)) for name, end in links.items() for _, key in leaves(entry["fields"].get(name)))
        return sum(end in self._new_links for end in ends)

    def _note_new(self, entry: _Entry, check_id: str | None) -> None:
        twin = self._twins.get((entry["type"], entry["key"]), entry)["fields"]
        self._new_links[entry["type"], entry["key"]] = {"$new": check_id} if check_id else ANYTHING
        for name in self._tables[entry["type"]].key[-1:]:
            if (pair := (text(entry["fields"].get(name)), text(twin.get(name))))[0] != pair[1]:
                self._new[pair] = {"$new": check_id, "by": name} if check_id else ANYTHING

    def _whole(self, entry: _Entry) -> dict[str, Any]:
        table, fields = self._tables[entry["type"]], entry["fields"]
        twin = self._twins.get((entry["type"], entry["key"]), entry)["fields"]
        wanted = {name: self._field(table.name, name, value, twin.get(name)) for name, value in fields.items()}
        serials = {name for name in fields if name in table.key[-1:] or _POSITIONS.intersection(split(name)[-1:])}
        serials -= table.links.keys()
        serials = {
            name for name in serials if text(fields[name]).isdecimal() and not self._was_sent(name, fields[name])
        }
        numbers = {text(fields[name]) for name in serials}
        for name, value in fields.items():
            is_address = isinstance(value, str) and value not in self._sent and name not in table.links
            if name in serials or (is_address and numbers.intersection(re.findall(r"[/#-](\d+)\b", value))):
                wanted[name] = ANYTHING
        return wanted | dict(self._terms(fields, twin))

    def _terms(self, fields: _Entry, twin: _Entry) -> Iterator[tuple[str, Check]]:
        """Times differ between the runs. Yet an expiry keeps its term, and a stamp by a later call is a state."""
        moved = (name for name, each in fields.items() if each != twin.get(name) and not is_bookkeeping(name, each))
        times = {name: read[0] for name in moved if (read := clocks.read(fields[name]))}
        now = min(times, key=lambda name: abs(times[name] - self._first.episode._world.clock), default="")
        for name in times:
            if (term := lapse(fields[now], fields[name])) and term == lapse(twin.get(now), twin.get(name)):
                is_term = abs(times[name] - times[now]) >= _SHORTEST_TERM
                yield name, {"$after": now, "by": term} if is_term else {"$contains": ""}

    def _changes(self) -> Iterator[Check]:
        for entry in self._diff["changed"]:
            head = {"kind": "changed", "type": entry["type"], "key": entry["key"]}
            twin = self._twins.get((entry["type"], entry["key"]), entry)["fields"]
            asked, loose = dict[str, Any](), dict[str, Any]()
            for name, change in entry["fields"].items():
                before, after = change.get("before"), change.get("after")
                is_same = "unknown" not in change and spelling(before) == spelling(after)
                if is_same or change.get("unknown") == "after" or name in self._ignored.get(entry["type"], ()):
                    continue
                wanted = self._field(entry["type"], name, after, twin.get(name, change).get("after"))
                # A time that was empty, such as that of archiving, is a state.
                is_state = not spelling(before) and "unknown" not in change and not is_bookkeeping(name, after)
                (loose if wanted == ANYTHING and not is_state else asked)[name] = wanted
            if asked:
                row = self._first.episode._start.row(entry["type"], entry["key"]) or {}
                links = self._tables[entry["type"]].links
                moving = (name for name, value in row.items() if type(name) is str and is_bookkeeping(name, value))
                loose |= {name: ANYTHING for name in moving if name not in (*asked, *links)}
                yield self._named(head | {"fields": asked})
            if loose or not asked:
                self._allowed.append(head | {"fields": loose})

    def _field(self, table: str, name: str, value: Any, twin: Any) -> Any:
        if (wanted := self._free.get(f"{table}.{name}")) is not None:
            return {"$contains": wanted}
        return self._pattern(name, value, twin, self._tables[table].links.get(name))

    def _pattern(self, name: str, value: Any, twin: Any, link: str | None) -> Any:
        if link and is_scalar(value) and (link, text(value)) in self._new_links:
            return self._new_links[link, text(value)]
        if isinstance(value, list) and is_history(name) and split(name)[-1:] not in self._sent_names:
            return ANYTHING
        if isinstance(value, list) and isinstance(twin, list) and len(value) == len(twin):
            return [self._pattern(name, each, other, link) for each, other in zip(value, twin, strict=True)]
        if isinstance(value, dict) and isinstance(twin, dict) and value.keys() == twin.keys():
            return {member: self._pattern(member, each, twin[member], None) for member, each in value.items()}
        if value != twin:
            return self._new.get((text(value), text(twin)), ANYTHING)
        return ANYTHING if not link and is_bookkeeping(name, value) and not self._was_sent(name, value) else value

    def _was_sent(self, name: str, value: Any) -> bool:
        return text(value) in self._sent and (split(name)[-1:] in self._sent_names or not text(value).isdecimal())

    def _moved_by_reads(self) -> dict[str, list[str]]:
        """Such as a count of views. An agent may read what it likes."""
        episode = self._first.episode.fork()
        episode.reset()
        for step in self._first.steps:
            if not episode._world.endpoints[step.tool].writes:
                answered(episode, step)
        return {entry["type"]: list(entry["fields"]) for entry in episode.diff()["changed"]}


def _twins(first: Diff, later: Diff) -> Iterator[tuple[Ident, _Entry]]:
    """Each entry's counterpart in the later run. New entities pair off in the order in which they were made."""
    yield from (((each["type"], each["key"]), each) for each in later["changed"])
    if [each["type"] for each in first["created"]] == [each["type"] for each in later["created"]]:
        yield from (((a["type"], a["key"]), b) for a, b in zip(first["created"], later["created"], strict=True))
