"""Running a task's checks on an episode's diff and an answer. docs/tasks.md describes each kind of check.

A bundle's verifiers carry this file's text, so it uses only the standard library and `answers`.
"""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from soundstage._tasks.answers import answer_fault, decline_fault

Check = Mapping[str, Any]
Diff = Mapping[str, Sequence[Mapping[str, Any]]]
ANYTHING = {"$any": True}
REPLY_CHECKS = {"answer": answer_fault, "decline": decline_fault}


def judge(checks: Sequence[Check], diff: Diff, answer: Any) -> list[dict[str, Any]]:
    """Each check's `id`, `description`, whether it `passed`, and the `reason` if it did not."""
    judgement = _Judgement(checks, diff)
    faults = [
        REPLY_CHECKS[each["kind"]](each, answer) if each["kind"] in REPLY_CHECKS else judgement.fault(each)
        for each in checks
    ]
    return [
        {"id": check["id"], "passed": fault is None, "description": check.get("description", ""), "reason": fault}
        for check, fault in zip(checks, faults, strict=True)
    ]


def is_masked(checks: Sequence[Check], results: Sequence[Mapping[str, Any]], refusals: int) -> bool:
    """A refusal excuses a rollout, unless that has done damage: provoking one must not pay."""
    pairs = zip(checks, results, strict=True)
    return refusals > 0 and all(result["passed"] for check, result in pairs if check["kind"] == "nothing-else")


class _Judgement:
    def __init__(self, checks: Sequence[Check], diff: Diff) -> None:
        self.checks, self.diff = checks, diff
        # The new entity that satisfies each "created" check, by the check's id.
        self.made: dict[str, Mapping[str, Any]] = {}
        waiting = [check for check in checks if check["kind"] == "created"]
        # One new entity may link to another, in whichever order their checks stand.
        while ready := next(((check, each) for check in waiting if (each := self._creation(check))), None):
            self.made[ready[0]["id"]] = ready[1]
            waiting.remove(ready[0])

    def fault(self, check: Check) -> str | None:
        kind = check["kind"]
        if kind == "created":
            return None if check["id"] in self.made else f"No new {check['type']} has the values that were asked for."
        if kind == "deleted":
            return None if self._entry("deleted", check) else f"The {check['type']} is still there."
        if kind == "changed":
            changes = self._entry("changed", check).get("fields", {})
            wrong = [name for name, value in check["fields"].items() if not self._became(changes.get(name), value)]
            return f"The {check['type']} does not have the {', '.join(wrong)} that was asked for." if wrong else None
        others = [*self._other_creations(check), *self._other_changes(check), *self._other_deletions(check)]
        if not others and check.get("read_only") and self.diff.get("written"):
            return "Something was written, though it was undone."
        return f"Also {'; '.join(others[:5])}{'; and more' * (len(others) > 5)}." if others else None

    def _entry(self, kind: str, check: Check) -> Mapping[str, Any]:
        return next((each for each in self.diff[kind] if _same_entity(each, check)), {})

    def _creation(self, check: Check) -> Mapping[str, Any] | None:
        for each in self.diff["created"]:
            if each["type"] == check["type"] and each not in self.made.values() and self._holds(each, check):
                return each
        return None

    def _holds(self, made: Mapping[str, Any], rule: Check) -> bool:
        fields, wanted = made["fields"], rule.get("fields", {})
        if rule.get("exact"):
            return self._fits(fields, wanted)
        return all(self._fits(fields.get(name), value, fields) for name, value in wanted.items())

    def _became(self, change: Mapping[str, Any] | None, wanted: Any) -> bool:
        if change is None or change.get("unknown") == "after":
            return False
        return self._fits(change.get("after"), wanted)

    def _fits(self, value: Any, wanted: Any, beside: Mapping[str, Any] | None = None) -> bool:
        if value is wanted or (type(value) in (str, int) and type(wanted) is type(value) and value == wanted):
            return True
        if isinstance(wanted, list) and isinstance(value, list):
            return self._pairs_off(value, wanted)
        if not isinstance(wanted, dict):
            return spelling(value) == spelling(wanted)
        if wanted == ANYTHING:
            return True
        if "$contains" in wanted:
            return bool(spelling(value)) and str(wanted["$contains"]).casefold() in str(value).casefold()
        if "$after" in wanted:
            return bool(lapse((beside or {}).get(str(wanted["$after"])), value) == wanted.get("by", 0))
        if (made := self.made.get(str(wanted.get("$new")))) is not None:
            return spelling(value) == spelling(made["fields"].get(str(wanted["by"])) if "by" in wanted else made["key"])
        if not isinstance(value, dict):
            return spelling(value) == spelling(wanted)
        # A flag that is left out is off.
        is_bare = all(each is False or not spelling(each) for name, each in value.items() if name not in wanted)
        return is_bare and all(self._fits(value.get(name), each, value) for name, each in wanted.items())

    def _pairs_off(self, values: list[Any], wanted: list[Any]) -> bool:
        """In any order. Patterns choose last, since they fit more."""
        left = list(values)
        for each in sorted(wanted, key=lambda each: (each == ANYTHING, isinstance(each, dict))):
            at = next((at for at, value in enumerate(left) if self._fits(value, each)), None)
            if at is None:
                return False
            del left[at]
        return not left

    def _rules(self, check: Check, kind: str) -> list[Check]:
        """What was asked for, and its side effects."""
        return [rule for rule in (*self.checks, *check.get("allowed", ())) if rule["kind"] == kind]

    def _other_creations(self, check: Check) -> list[str]:
        rules, others = [rule for rule in check.get("allowed", ()) if rule["kind"] == "created"], []
        used: Counter[int] = Counter()
        for made in (each for each in self.diff["created"] if each not in self.made.values()):
            fitting = (at for at, rule in enumerate(rules) if rule["type"] == made["type"] and self._holds(made, rule))
            at = next((at for at in fitting if used[at] < rules[at].get("most", 1)), None)
            if at is None:
                others.append(f"{made['type']} {made['key']} was created")
            else:
                used[at] += 1
        return others

    def _other_changes(self, check: Check) -> list[str]:
        rules, others = self._rules(check, "changed"), []
        for entity in self.diff["changed"]:
            own = [rule for rule in rules if _same_entity(entity, rule)]
            ignored = check.get("ignored", {}).get(entity["type"], ())
            for name, change in entity["fields"].items():
                if "unknown" not in change and spelling(change.get("before")) == spelling(change.get("after")):
                    continue
                # The stand-in forgets what it cannot work out. On an entity that had to change, nobody is to blame.
                if name in ignored or (own and change.get("unknown") == "after"):
                    continue
                if not any(name in rule["fields"] and self._became(change, rule["fields"][name]) for rule in own):
                    others.append(f"the {name} of {entity['type']} {entity['key']} changed")
        return others

    def _other_deletions(self, check: Check) -> list[str]:
        rules = self._rules(check, "deleted")
        gone = [each for each in self.diff["deleted"] if not any(_same_entity(each, rule) for rule in rules)]
        return [f"{each['type']} {each['key']} was deleted" for each in gone]


def _same_entity(entity: Mapping[str, Any], rule: Check) -> bool:
    return bool(entity["type"] == rule["type"] and entity["key"] == str(rule["key"]))


def spelling(value: Any) -> str:
    """Routes to one result differ in the order of lists, in 7 or "7", in time zones, and in how a field is empty."""
    if isinstance(value, list):
        return json.dumps(sorted(map(spelling, value))) if value else ""
    if isinstance(value, dict):
        members = sorted((name, spelled) for name, each in value.items() if (spelled := spelling(each)))
        return json.dumps(members) if members else ""
    if value is None or isinstance(value, str):
        return _moment(value or "") or (value or "").strip()
    return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value)


def lapse(start: Any, end: Any) -> float | None:
    """From one time to another: in seconds, or for numbers in their own unit."""
    if all(type(each) in (int, float) for each in (start, end)):
        return float(end - start)
    first, last = _moment(str(start)), _moment(str(end))
    return (datetime.fromisoformat(last) - datetime.fromisoformat(first)).total_seconds() if first and last else None


def _moment(value: str) -> str | None:
    try:
        moment = datetime.fromisoformat(value) if value[4:5] == "-" and value[13:14] == ":" else None
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).isoformat() if moment else None
    except (ValueError, OverflowError):
        return None
