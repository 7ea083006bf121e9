"""Where an argument's words name the links to embed, as in `include=author`, it does so for every link."""

from __future__ import annotations

from collections import defaultdict

from soundstage._draft.study import Op, Study
from soundstage._rules.model import Member, View


def lend_expansions(study: Study) -> None:
    _lend_collapsing(study)
    views = study.model.views
    embedded = [(view, member) for view in views.values() for member in view.members if member.view and member.when]
    by_name = [(each.partition("=")[0], m) for _, m in embedded for each in m.when if each.partition("=")[2] == m.name]
    expands = {name for name, member in by_name if any(_has_plain_twin(view, member) for view, _ in embedded)}
    for argument in sorted(expands):
        forms = {views[member.view or ""].type: member.view or "" for name, member in by_name if name == argument}
        for op in study.ops:
            if op.site in study.views and not op.writes and op.operation.style == "rest":
                _lend_to(study, op, views[study.views[op.site]], argument, forms)


def _has_plain_twin(view: View, member: Member) -> bool:
    return member in view.members and any(each.name == member.name and not each.when for each in view.members)


def _lend_to(study: Study, op: Op, view: View, argument: str, forms: dict[str, str]) -> None:
    links, switches = study.model.types[view.type].links, op.operation.switches
    if argument in op.operation.selects or (
        argument not in switches and any(argument in s.arguments for s in op.calls)
    ):
        return
    tried = switches.get(argument, [])
    for member in [each for each in view.members if not each.when and each.name not in tried]:
        link = links.get(member.field or "")
        if link is None or link.by is not None or link.type not in forms or member.view == forms[link.type]:
            continue
        switch = f"{argument}={member.name}"
        twin = next((each for each in view.members if each.name == member.name and each.when), None)
        if twin is None:
            view.members.insert(
                view.members.index(member) + 1, Member(member.name, member.field, forms[link.type], when=[switch])
            )
        elif switch not in twin.when:
            twin.when = [*twin.when, switch]
        switches.setdefault(argument, []).append(member.name)


def _lend_collapsing(study: Study) -> None:
    """Where links are embedded unless an argument, such as `depth=0`, asks for bare keys, it does so in every read."""
    reads = [op for op in study.ops if op.site in study.views and op.operation.style == "rest" and not op.writes]
    views = {op: study.model.views[study.views[op.site]] for op in reads if op.site}
    collapsing: dict[str, set[str]] = defaultdict(set)
    for op, view in views.items():
        gates = [each.when for each in _every_member(view.members) if each.view]
        for argument, said in op.operation.switches.items():
            if any(f"{argument}=" in gate for gate in gates):
                collapsing[argument] |= {w for w in said if not any(f"{argument}={w}" in gate for gate in gates)}
    for op, view in views.items():
        for argument in [each for each in collapsing if each not in op.operation.switches]:
            _add_plain_twins(view.members, [f"{argument}={word}" for word in sorted(collapsing[argument])])
            op.operation.switches[argument] = sorted(collapsing[argument])


def _every_member(members: list[Member]) -> list[Member]:
    return [each for member in members for each in (member, *_every_member(member.members or []))]


def _add_plain_twins(members: list[Member], switches: list[str]) -> None:
    for member in list(members):
        _add_plain_twins(member.members or [], switches)
        if member.view and switches and sum(each.name == member.name for each in members) == 1 and not member.when:
            members.insert(members.index(member) + 1, Member(member.name, member.field, when=switches))
