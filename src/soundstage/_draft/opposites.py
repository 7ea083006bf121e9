"""An action whose effect was never read back undoes its opposite: `resume` beside `pause`."""

from __future__ import annotations

from soundstage._draft.study import Op
from soundstage._draft.writes import Plan
from soundstage._rules.model import Effect

_PAIRS = ("pause resume", "enable disable", "close reopen", "activate deactivate", "suspend resume", "start stop")


def lend_opposites(plans: list[Plan]) -> None:
    for plan in [each for each in plans if each.op.operation.withheld == "no-observation"]:
        for other in [each for each in plans if _are_opposite(plan.op, each.op)]:
            effect = other.main
            if effect is None or effect.kind != "update" or effect.takes:
                continue
            flags = {f: e[1] for f, e in effect.sets.items() if e[0] == "const" and type(e[1]) is bool}
            if flags:
                # What else the opposite sets was something before, and what that was is not known.
                sets = {f: e if e[0] == "now" else ["unknown"] for f, e in effect.sets.items()}
                sets |= {field: ["const", not value] for field, value in flags.items()}
                plan.program.effects.append(Effect("update", effect.type, effect.target, sets=sets))
                plan.op.operation.withheld = None
                break


def _are_opposite(a: Op, b: Op) -> bool:
    own, other = a.verbs - b.verbs, b.verbs - a.verbs
    if len(own) != 1 or len(other) != 1 or a.operation.locate[-1:] == [] or b.operation.locate[-1:] == []:
        return False
    first, second = sorted([*own, *other], key=len)
    is_pair = second == f"un{first}" or any({first, second} == set(each.split()) for each in _PAIRS)
    return is_pair and a.operation.locate[-1].name == b.operation.locate[-1].name
