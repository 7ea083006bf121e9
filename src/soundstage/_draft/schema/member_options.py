"""Arguments that change which members an answer has: includes, expansions, contexts and field lists."""

from __future__ import annotations

import functools
from collections import defaultdict
from typing import Any

from soundstage._draft.failures import contained
from soundstage._draft.recording.operations import (
    ABOUT_THE_ANSWER,
    INCLUDED,
    EntityId,
    RecordedCall,
    RecordedOperation,
    Recording,
)
from soundstage._draft.schema.nested_selections import links_selected_through
from soundstage._draft.schema.occurrences import Occurrence, Shape
from soundstage._values import is_empty, text
from soundstage._wire import conventions
from soundstage._wire.arguments import unclaimed
from soundstage._wire.selections import EVERYTHING, is_everything, words_in
from soundstage._wire.words import affinity, folded, last_part, words

_SWITCH_STARTS = {"include", "with", "expand", "embed", "show", "populate", "exclude", "hide", "return"}


def find_member_options(recording: Recording, shapes: dict[Any, Shape]) -> None:
    by_op: dict[RecordedOperation, list[Shape]] = defaultdict(list)
    for shape in shapes.values():
        by_op[shape.position.op].append(shape)
    fields = {name for shape in shapes.values() for name in shape.slots}
    sent = (item for seen in recording.calls if seen.ok and not seen.op.writes for item in seen.arguments.items())
    omitting = (
        name
        for name, value in sent
        if words(name)[:1] in (("exclude",), ("excluded",), ("omit",)) and value and set(words_in(value)) <= fields
    )
    omits = next(omitting, None)
    for op, own in by_op.items():
        if op.operation.style == "graphql":
            continue
        with contained(op):
            if op.position in shapes:
                op.operation.omits = omits if not op.writes else None
                _find_embeds(op, shapes[op.position])
                _find_selects(op, shapes[op.position])
            if switches := _switches_by_call(op, own):
                for shape in own:
                    _find_gates(op, shape, switches, recording.writes)
                _declare(op, own, switches)
    selects = {name: always for op in by_op for name, always in op.operation.selects.items()}
    for op in by_op:
        for name in [name for name in selects if not any(name in seen.arguments for seen in op.calls)]:
            if op.position and not op.writes and folded(last_part(name)) != "include":
                # JSON:API has an argument for each type.
                kind = op.position.samples[0][1].get("type") if "attributes.{}" in selects[name] else None
                op.operation.selects.setdefault(f"{name.partition('.')[0]}.{kind}" if kind else name, selects[name])


def is_narrowed(seen: RecordedCall) -> bool:
    """Whether the call chose its members, so that one that is missing says nothing."""
    operation = seen.op.operation
    if not (operation.selects or operation.embeds or operation.omits):
        return seen.call.style == "graphql"
    chosen = (
        words_in(seen.arguments.get(name))
        for name in (*operation.selects, *operation.embeds, operation.omits or "@none")
    )
    return seen.call.style == "graphql" or any(names and not is_everything(names) for names in chosen)


def switches_of(seen: RecordedCall) -> set[str]:
    names = seen.op.operation.switches
    embeds = {f"{name}=*" for name in seen.op.operation.embeds if seen.arguments.get(name)}
    return embeds | {f"{name}={word}" for name in names for word in words_in(seen.arguments.get(name)) or [""]}


def _options(seen: RecordedCall) -> dict[str, Any]:
    """The arguments that are no part of what a write stores."""
    headers = {name: value for name, value in seen.tree.items() if name == "@prefer"}
    tree = {**seen.call.query, **headers} if seen.op.writes else seen.tree
    if all(name[:1] == "{" for name in tree):
        return {}
    whole = {name for name in seen.arguments if _is_conventional(name) and name[:1] != "{"}
    # JSON:API's `fields[books]=title` is an argument for each type.
    whole -= {
        name
        for name in whole
        if name == "fields"
        and isinstance(seen.arguments[name], dict)
        and all(
            isinstance(v, str) and not v.isdigit() and v not in ("true", "false") for v in seen.arguments[name].values()
        )
    }
    flat = {name: value for name, value in unclaimed(tree, whole) if name[:1] != "{"}
    for name in sorted(whole, key=lambda name: ("." in name, name)):
        top, value = name.split(".")[0], seen.arguments[name]
        if top in tree and (name == top or not (isinstance(value, dict) or top in whole)):
            flat[name] = value
    return flat


@functools.lru_cache(maxsize=4096)
def _is_conventional(name: str) -> bool:
    spelled = words(last_part(name))
    return folded(last_part(name)) in conventions.SWITCH | conventions.SELECT or bool(_SWITCH_STARTS & set(spelled[:1]))


def _find_embeds(op: RecordedOperation, shape: Shape) -> None:
    """Such as `selectHosts`: the member that it names is there just when it is sent."""
    members = {folded(name): name for name in shape.slots if "." not in name}
    for name in dict.fromkeys(name for seen in op.examples for name in _options(seen)):
        verb, *rest = words(last_part(name)) or ("",)
        member = members.get("".join(rest))
        if member is not None and verb in ("select", "with", "include", "expand", "embed"):
            values = [seen.arguments[name] for seen in op.examples if name in seen.arguments]
            if not all(text(each) in ("true", "false", "1", "0") for each in values):
                op.operation.embeds[name], shape.gates[member] = member, [f"{name}=*"]
                counted = [each for each in shape.occurrences if each.seen.arguments.get(name) == "count"]
                for occurrence in counted:
                    occurrence.values.pop(member, None)


def _find_selects(op: RecordedOperation, shape: Shape) -> None:
    shown: dict[RecordedCall, set[str]] = defaultdict(set)
    inside: dict[RecordedCall, set[str]] = defaultdict(set)
    for seen, sample in shape.position.samples:
        own = shape.position.inner(sample)
        shown[seen] |= own.keys() - set(ABOUT_THE_ANSWER)
        inside[seen] |= own["attributes"].keys() if isinstance(own.get("attributes"), dict) else set()
    everything = set().union(*shown.values())
    extras: dict[str, list[set[str] | None]] = defaultdict(list)
    for seen, members in shown.items():
        for name, value in _options(seen).items():
            asked = {word.replace("(", ".").split(".")[0] for word in words_in(value)} if value else {"*"}
            if (
                asked.isdisjoint(EVERYTHING)
                and name not in op.operation.embeds
                and folded(last_part(name)) not in conventions.SORT
            ):
                unasked = {each for each in members if each.rstrip(".") not in asked} - {*op.operation.embeds.values()}
                extra = sum(each[:1] != "_" for each in unasked)
                fits = extra <= 3 and bool(members & asked) and extra <= len(everything - members) + 1
                narrows = len(members) < len(everything) or folded(last_part(name)) in conventions.SELECT - {"include"}
                is_inside = not members & asked and bool(inside[seen]) and inside[seen] <= asked
                extras[name].append(
                    members - {"attributes"} | {"attributes.{}"} if is_inside else unasked if fits and narrows else None
                )
    for name, found in extras.items():
        fitting = [each for each in found if each is not None]
        named = not conventions.SELECT.isdisjoint([*map(folded, name.split(".")), *words(name)[:1]]) or len(
            fitting
        ) >= max(0.6 * len(found), 2)
        if named and 2 * len(fitting) > len(found):
            op.operation.selects[name] = sorted(set.intersection(*fitting))
    _find_keyless_selects(op, shown, extras)


def _find_keyless_selects(
    op: RecordedOperation, shown: dict[RecordedCall, set[str]], extras: dict[str, list[set[str] | None]]
) -> None:
    # A call whose chosen members leave out the key shows no entity, but its argument is a selection all the same.
    for seen in op.examples:
        for name, value in _options(seen).items() if seen not in shown or links_selected_through(seen) else ():
            is_choice = bool(value) and not is_everything(words_in(value) or ["*"])
            if (
                is_choice
                and (name not in extras or links_selected_through(seen))
                and folded(last_part(name)) in ("field", "select")
            ):
                op.operation.selects.setdefault(name, [])


def _switches_by_call(op: RecordedOperation, shapes: list[Shape]) -> dict[RecordedCall, set[str]]:
    members = {folded(part) for shape in shapes for slot in shape.slots.values() for part in slot.path}
    options = {seen: _options(seen) for seen in op.examples}
    names: set[str] = set()
    tried: set[tuple[str, str]] = set()
    for own in options.values():
        for name, value in own.items():
            if name in names or (name, text(value)) in tried:
                continue
            tried.add((name, text(value)))
            spelled = folded(last_part(name))
            is_order = spelled in conventions.SORT | conventions.EXPRESSION or spelled in members
            names_members = isinstance(value, str | list) and {folded(word) for word in words_in(value)} <= members
            if name in (*op.operation.embeds, op.operation.omits) or (
                name in op.operation.selects and spelled not in conventions.SWITCH and "(" not in text(value)
            ):
                continue
            if (
                _is_conventional(name)
                or _fills_members(name, shapes, options)
                or (value and names_members and not is_order)
            ):
                names.add(name)
    spelled_out = {
        seen: {f"{name}={word}" for name in names for word in words_in(own.get(name)) or [""]}
        for seen, own in options.items()
    }
    return spelled_out if names else {}


def _fills_members(name: str, shapes: list[Shape], options: dict[RecordedCall, dict[str, Any]]) -> bool:
    """A flag, whatever it is called, that comes with members which no other call has."""
    if not all(text(own[name]) in ("true", "1") for own in options.values() if name in own):
        return False
    for shape in [each for each in shapes if each.position.holder is None]:
        filled: list[set[str]] = [set(), set()]
        for occurrence in shape.occurrences:
            filled[name in options.get(occurrence.seen, ())] |= {
                field for field, value in occurrence.values.items() if value is not None
            }
        if filled[0] and (len(filled[1] - filled[0]) > 1 or folded(name) in map(folded, filled[1] - filled[0])):
            shape.position.op.operation.switches.setdefault(name, ["false", "0"])
            return True
    return False


def _find_gates(
    op: RecordedOperation, shape: Shape, switches: dict[RecordedCall, set[str]], writes: list[RecordedCall]
) -> None:
    by_call: dict[RecordedCall, list[Occurrence]] = defaultdict(list)
    for occurrence in shape.occurrences:
        by_call[occurrence.seen].append(occurrence)
    whole = {seen: own for seen, own in by_call.items() if not is_narrowed(seen)}
    doubtful: dict[str, list[str]] = {}
    for name, slot in [each for each in shape.slots.items() if each[0] not in shape.gates]:
        parent = name.rpartition(".")[0] if name.rpartition(".")[0] in shape.slots else None
        with_it = [seen for seen, own in by_call.items() if any(name in each.values for each in own)]
        holders = {each.entity for seen in with_it for each in by_call[seen] if name in each.values}
        always = all(
            name in each.values for seen in with_it for each in by_call[seen] if not parent or parent in each.values
        )
        without = _calls_without(whole, parent, with_it, holders, always)
        shown = [switches[seen] for seen in with_it if seen in whole]
        narrow = [switches[seen] for seen in with_it] if without else []
        is_side = shape.position.path[:1] == (INCLUDED,) and not without
        if not is_side and (
            gate := _gate(op, name, shown or narrow, [switches[seen] for seen in without], bool(shown))
        ):
            is_sure = _is_gate_certain(op, writes, by_call, name, with_it, holders, always, without, gate)
            # A member that is there by default goes once the argument names only others.
            is_named = {_closeness(each, name) >= 0.7 for each in gate if not each.endswith("=")} == {True}
            (shape.gates if is_sure or is_named else doubtful)[name] = gate
        if slot.embedded:
            _find_expansion(op, shape, switches, by_call, name, with_it)
    for name, gate in doubtful.items():
        if gate in shape.gates.values() or list(doubtful.values()).count(gate) > 1:
            shape.gates[name] = gate


def _calls_without(
    whole: dict[RecordedCall, list[Occurrence]],
    parent: str | None,
    with_it: list[RecordedCall],
    holders: set[EntityId],
    always: bool,
) -> list[RecordedCall]:
    """Those that could have shown the member, and did not."""
    return [
        seen
        for seen, own in whole.items()
        if seen not in with_it
        and any((always or each.entity in holders) and (not parent or parent in each.values) for each in own)
    ]


def _find_expansion(
    op: RecordedOperation,
    shape: Shape,
    switches: dict[RecordedCall, set[str]],
    by_call: dict[RecordedCall, list[Occurrence]],
    name: str,
    with_it: list[RecordedCall],
) -> None:
    """The switches that turn a link's key into the whole entity."""
    expanded = [seen for seen in with_it if any(name in each.embeds for each in by_call[seen])]
    plain = [
        switches[seen]
        for seen in with_it
        if seen not in expanded and any(not is_empty(each.values.get(name)) for each in by_call[seen])
    ]
    if plain and (gate := _gate(op, name, [switches[seen] for seen in expanded], plain, True)):
        shape.expansions[name] = gate


def _is_gate_certain(
    op: RecordedOperation,
    writes: list[RecordedCall],
    by_call: dict[RecordedCall, list[Occurrence]],
    name: str,
    with_it: list[RecordedCall],
    holders: set[EntityId],
    always: bool,
    without: list[RecordedCall],
    gate: list[str],
) -> bool:
    # Unless one entity was seen both ways, it may simply be a member that only some entities have.
    latest = {each.entity: seen.at for seen in with_it for each in by_call[seen] if name in each.values}
    is_sure = any(
        is_untouched(writes, each.entity[1], seen.at, latest[each.entity])
        for seen in without
        for each in by_call[seen]
        if each.entity in holders
    )
    is_usual = all(folded(last_part(each.partition("=")[0])) in conventions.SWITCH for each in gate)
    return is_sure or (
        is_usual
        and always
        and (op.writes or min(len(with_it), len(without)) > 1)
        and not all(len(by_call[s]) == 1 and not op.writes for s in with_it)
    )


def is_untouched(writes: list[RecordedCall], key: str, one: int, other: int) -> bool:
    return not any(min(one, other) < seen.at <= max(one, other) and key in seen.spellings for seen in writes)


def _gate(
    op: RecordedOperation, field: str, shown: list[set[str]], hidden: list[set[str]], outright: bool
) -> list[str]:
    """The fewest switches that were on in every call that showed the field, and in none that did not."""
    # A list that is left out when empty is missing from some calls that ask for it.
    asking = sorted({each for own in shown for each in own if _closeness(each, field) == 1} if outright else ())
    asking = [each for each in asking if each.split("=")[0] not in op.operation.selects]
    if all(own.intersection(asking) for own in shown):
        hidden = [own for own in hidden if own.isdisjoint(asking)] or hidden
    barred = set().union(*hidden)
    usable = {each for own in shown for each in own} - barred
    usable = {each for each in usable if not outright or each.split("=")[0] not in op.operation.selects}
    named = sorted(each for each in usable if _closeness(each, field) >= 0.7)
    if not hidden:
        return named if all(own.intersection(named) for own in shown) and shown else []
    chosen, uncovered = named, [own for own in shown if not own.intersection(named)]
    while uncovered:
        best = max(
            sorted(usable),
            key=lambda each: (sum(each in own for own in uncovered), _closeness(each, field), not each.endswith("=")),
            default=None,
        )
        if best is None or not any(best in own for own in uncovered):
            return []
        chosen, uncovered = [*chosen, best], [own for own in uncovered if best not in own]
    return chosen


def _closeness(switch: str, field: str) -> float:
    name, _, word = switch.partition("=")
    if word.lower() in ("true", "1", "yes"):
        word = " ".join(each for each in words(last_part(name)) if each not in _SWITCH_STARTS)
    steps = [step for step in field.split(".") if folded(step) not in conventions.GENERIC]
    return max((affinity(part, step) for part in word.split(".") for step in steps[-2:] if part), default=0)


def _declare(op: RecordedOperation, shapes: list[Shape], switches: dict[RecordedCall, set[str]]) -> None:
    gating = {
        switch.partition("=")[0]
        for shape in shapes
        for gate in (*shape.gates.values(), *shape.expansions.values())
        for switch in gate
    }
    _name_members(shapes)
    gating |= op.operation.switches.keys()
    gating -= op.operation.embeds.keys()
    for switch in sorted({each for own in switches.values() for each in own}):
        name, _, word = switch.partition("=")
        if name in gating:
            op.operation.switches.setdefault(name, []).extend([word] if word else [])
    for switch in [each for shape in shapes for gate in shape.gates.values() for each in gate]:
        name, _, word = switch.partition("=")
        if word and word not in op.operation.switches.get(name, [word]):
            op.operation.switches[name].append(word)


def _name_members(shapes: list[Shape]) -> None:
    """A member that `*` brings is also brought by its own name."""
    for shape in [each for each in shapes if each.position.holder is None]:
        for field, gate in shape.gates.items():
            for name in [
                each[:-2]
                for each in gate
                if each.endswith("=*") and each[:-2] not in shape.position.op.operation.embeds
            ]:
                gate += [own] if (own := f"{name}={field}") not in gate and "." not in field else []
