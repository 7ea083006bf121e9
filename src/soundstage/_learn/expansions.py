"""Where an argument's words name the links to embed, as in `include=author`, it does so for every link."""

from __future__ import annotations

from soundstage._learn.study import Op, Study
from soundstage._model.model import Member, View


def lend_expansions(study: Study) -> None:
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
