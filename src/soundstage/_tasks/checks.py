"""Deriving a task's checks from what its solutions changed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from soundstage._generation.drafting.drafter import Drafter
from soundstage._runtime.tools import property_names
from soundstage._tasks import wording
from soundstage._tasks.judging import spelling
from soundstage._tasks.running import Diff, Ident, ident
from soundstage._tasks.task import Step
from soundstage._values import listed, text
from soundstage._wire.arguments import named_nodes

Asked = Mapping[Ident, Sequence[str]]
Check = dict[str, Any]
_ANYTHING = {"$any": True}
# Of records that the application keeps by itself, such as a history, a longer route leaves more.
_MOST_BY_PRODUCTS = 100


class Deriver:
    def __init__(self, drafter: Drafter) -> None:
        self._drafter, self._model = drafter, drafter.model
        self._settable = {
            name: {slot.field for write in drafter.writes_to(name, "update") for slot in write.every_slot}
            for name in drafter.model.types
        }
        stamped = ((name, fields - self._settable[name]) for name, fields in drafter.stamped.items())
        self._ignored = {name: sorted(fields) for name, fields in stamped if fields}

    def checks(self, diffs: Sequence[Diff], asked: Asked, question: Mapping[str, Any] | None) -> list[Check]:
        """The first diff is the solution's. The others, of other routes, only add to the side effects allowed."""
        checks: list[Check] = []
        if question is not None:
            checks.append({"id": "answer", "kind": "answer", "description": "The answer is right.", **question})
        entries = [(kind, entry) for kind, own in diffs[0].items() for entry in own if ident(entry) in asked]
        counts: Counter[str] = Counter()
        ids = {}
        for kind, entry in entries:
            counts[name := f"{kind}-{entry['type']}"] += 1
            ids[ident(entry)] = name if counts[name] == 1 else f"{name}-{counts[name]}"
        for kind, entry in entries:
            fields = {name: self._wanted(kind, entry, name, diffs[0], ids) for name in asked[ident(entry)]}
            check = {"id": ids[ident(entry)], "kind": kind, "description": _described(kind, entry["type"], fields)}
            check |= {"type": entry["type"]} | ({} if kind == "created" else {"key": entry["key"]})
            checks.append(check if kind == "deleted" else check | {"fields": fields})
        allowed: list[Check] = []
        for diff in diffs:
            allowed += [rule for rule in self._side_effects(diff, asked, ids) if rule not in allowed]
        last = {"id": "nothing-else", "kind": "nothing-else", "description": "Nothing else has changed."}
        return [*checks, last | {"allowed": allowed, "ignored": self._ignored}]

    def asked_by(self, steps: Sequence[Step], diff: Diff) -> dict[Ident, list[str]]:
        """What these calls set on purpose, as opposed to what followed from it."""
        meant: dict[tuple[str, str], set[str]] = {}
        for step in steps:
            for write in (each for each in self._drafter.writes if each.operation.name == step.tool):
                names = {tool: own for own, tool in property_names(write.operation).items()}
                sent = named_nodes({names.get(name, name): value for name, value in step.arguments.items()})
                fields = {slot.field for slot in write.every_slot if slot.argument in sent}
                if write.effect.kind == "create":
                    fields |= {name for name, expr in write.effect.sets.items() if expr[0] == "of"}
                elif not fields:
                    # A counter that moves says nothing of whether there was anything to do.
                    fields = {name for name, expr in write.effect.sets.items() if expr[0] not in ("add", "subtract")}
                meant.setdefault((write.effect.kind, write.effect.type), set()).update(fields)
        asked = {}
        for kind, effect in (("created", "create"), ("changed", "update"), ("deleted", "delete")):
            for entry in diff[kind]:
                own = meant.get((effect, entry["type"]))
                chosen = [
                    name for name in entry["fields"] if name in (own or ()) and self._is_outcome(kind, entry, name)
                ]
                if own is not None and (chosen or kind != "changed"):
                    asked[ident(entry)] = chosen if kind != "deleted" else []
        return asked

    def _is_outcome(self, kind: str, entry: Mapping[str, Any], name: str) -> bool:
        if kind != "changed":
            return True
        change = entry["fields"][name]
        is_known = change.get("unknown") != "after" and name not in self._ignored.get(entry["type"], ())
        return is_known and ("unknown" in change or spelling(change.get("before")) != spelling(change.get("after")))

    def _wanted(self, kind: str, entry: Mapping[str, Any], name: str, diff: Diff, ids: Mapping[Ident, str]) -> Any:
        value = entry["fields"].get(name) if kind == "created" else entry["fields"].get(name, {}).get("after")
        if name in self._drafter.generated[entry["type"]] and name not in self._chosen(entry["type"]):
            return _ANYTHING
        link = self._model.types[entry["type"]].links.get(name)
        if link is None:
            return value
        made = [each for each in diff["created"] if each["type"] == link.type]
        new = {text(each["fields"].get(link.by) if link.by else each["key"]): ids.get(ident(each)) for each in made}
        if any(new.get(text(each), "") is None for each in listed(value)):
            return _ANYTHING
        by = {"by": link.by} if link.by else {}
        ends = [{"$new": new[text(each)], **by} if text(each) in new else each for each in listed(value)]
        return ends if isinstance(value, list) else ends[0] if ends else value

    def _chosen(self, type_name: str) -> set[str]:
        return self._settable[type_name] | {
            s.field for w in self._drafter.writes_to(type_name, "create") for s in w.every_slot
        }

    def _side_effects(self, diff: Diff, asked: Asked, ids: Mapping[Ident, str]) -> Iterator[Check]:
        for type_name, count in Counter(each["type"] for each in diff["created"] if ident(each) not in asked).items():
            most = count if self._drafter.writes_to(type_name, "create") else _MOST_BY_PRODUCTS
            yield {"kind": "created", "type": type_name, "most": most}
        for entry in (each for each in diff["deleted"] if ident(each) not in asked):
            yield {"kind": "deleted", "type": entry["type"], "key": entry["key"]}
        for entry in diff["changed"]:
            skipped = (*asked.get(ident(entry), ()), *self._ignored.get(entry["type"], ()))
            others = {name: change for name, change in entry["fields"].items() if name not in skipped}
            # What a caller could set must come out as it did here. The rest follows from other fields anyway.
            pinned = self._settable[entry["type"]] - self._drafter.generated[entry["type"]]
            fields = {
                name: self._wanted("changed", entry, name, diff, ids) if name in pinned else _ANYTHING
                for name, change in others.items()
                if change.get("unknown") != "after"
            }
            if fields or (others and ident(entry) not in asked):
                yield {"kind": "changed", "type": entry["type"], "key": entry["key"], "fields": fields}


def _described(kind: str, type_name: str, fields: Mapping[str, Any]) -> str:
    noun, names = wording.noun(type_name), wording.series(list(fields))
    if kind == "deleted":
        return f"The {noun} is deleted."
    if kind == "changed":
        return f"The {noun} has the {names} that the task asks for."
    return f"There is a new {noun}{f' with the {names} that the task asks for' * bool(fields)}."
