"""Which writes act on several entities at once, by a list of them or by a filter."""

from __future__ import annotations

from soundstage._draft.recording.operations import (
    RecordedCall,
    RecordedOperation,
    Recording,
    Step,
)
from soundstage._draft.recording.routes import route_of
from soundstage._rules.interpreter import sweep_parts
from soundstage._rules.model import Model
from soundstage._rules.paths import readings
from soundstage._values import listed, text
from soundstage._wire import conventions
from soundstage._wire.arguments import BODY, for_element, named_nodes, unclaimed
from soundstage._wire.operators import spelled_operator
from soundstage._wire.words import ID_WORDS, folded, last_part, stem


def filtering_list(model: Model, recording: Recording, op: RecordedOperation) -> RecordedOperation | None:
    """The list that a write stands beside, if it takes filters as that does and names no one entity."""
    route, method = route_of(op), op.operation.method
    says_so = bool(op.verbs & (conventions.DELETE_VERBS | {"update", "patch"}))
    if not op.writes or not op.examples or route[-1:] == ("{}",) or (method == "POST" and not says_so):
        return None
    for other in recording.ops:
        if other.writes or not other.position or not other.position.in_list or not other.position.type:
            continue
        is_named = bool(op.operation.variant) and other.nouns[:1] == op.nouns[:1]
        is_named = is_named and (op.position is None or op.position.in_list)
        if is_named or (not op.operation.variant and route_of(other) in (route, route[:-1] if says_so else None)):
            return other if _has_filters(model, op, other.position.type) else None
    return None


def _has_filters(model: Model, op: RecordedOperation, type_name: str) -> bool:
    key, verdicts = model.types[type_name].key, []
    for seen in op.examples:
        filters = sweep_parts(op.operation, seen.tree, seen.query)[0]
        for name, value in unclaimed(filters, ()):
            paths = [path for _, path, _ in readings(model, type_name, name)]
            is_whole = folded(name.partition(".")[0]) in conventions.EXPRESSION
            is_one = (
                paths[:1] == [key]
                and not isinstance(value, list)
                and not (spelled_operator(text(value)) and seen.query)
            )
            verdicts += [not is_one] if paths or is_whole else []
    is_bare = not any(seen.call.body or seen.call.query for seen in op.examples)
    return any(verdicts) or (is_bare and op.operation.method == "DELETE" and bool(op.operation.locate))


def find_bulk(op: RecordedOperation) -> None:
    """A write that takes a list of things, or of their ids, and little else."""
    bodies = [seen.call.body[BODY] for seen in op.examples if list(seen.call.body) == [BODY] and BODY in seen.tree]
    lists = [each for each in bodies if isinstance(each, list) and each and isinstance(each[0], dict)]
    is_deletion = op.operation.method == "DELETE" or bool(op.verbs & conventions.DELETE_VERBS)
    names_all = is_deletion and route_of(op)[-1:] != ("{}",) and (op.is_on_list or not op.operation.locate)
    is_update = op.operation.method == "PUT" and op.is_on_list and all("id" in map(folded, e[0]) for e in lists)
    if op.writes and ((lists and (op.operation.method != "PUT" or is_update)) or (bodies and names_all)):
        op.operation.each = BODY
        return
    _find_bulk_argument(op)


def _find_bulk_argument(op: RecordedOperation) -> None:
    if not op.writes or not op.examples or (op.operation.locate and op.position and not op.position.in_list):
        return
    for name in dict.fromkeys(name for seen in op.examples for name in seen.arguments):
        lists = [seen.arguments.get(name) for seen in op.examples]
        if not all(isinstance(each, list) and each for each in lists):
            continue
        matching = sum(len(seen.shown) == len(seen.arguments[name]) for seen in op.examples)
        answered = 2 * matching >= len(op.examples) and bool(op.position and op.position.in_list)
        names_ids = (
            op.verbs & conventions.DELETE_VERBS
            and not op.operation.locate
            and all(len(s.call.body) == 1 for s in op.examples)
        )
        if (
            max(len(listed(each)) for each in lists) < 2
            and not names_ids
            and not (answered and not op.operation.locate and "." not in name)
        ):
            continue
        of_ids = folded(last_part(name)) in (*ID_WORDS, "key") or any(
            stem(last_part(name)) == folded(n) for n in op.nouns[:1]
        )
        is_whole = all(len(seen.call.body) == 1 for seen in op.examples) and type(listed(lists[0])[0]) is dict
        if op.operation.locate and not is_whole:
            continue
        if answered or (
            not op.position and (of_ids or (is_whole and name.count(".") == 0 and not op.operation.locate))
        ):
            op.operation.each = name
            return


def widen_to_several(op: RecordedOperation) -> None:
    """A write that names its entity in a list of one would take more."""
    names = [name for locate in op.operation.locate for by in locate.by for name in by.values()]
    whole = names[0].partition(".0")[0] if len(names) == 1 and ".0" in names[0] else None
    if whole and op.writes and op.position is None and op.operation.each is None:
        op.operation.each = whole
        for seen in op.calls:
            seen.steps = steps_of(seen)


def steps_of(seen: RecordedCall) -> list[Step]:
    name = seen.op.operation.each
    elements = seen.arguments.get(name or "")
    if name is None or not isinstance(elements, list) or not elements:
        return [Step(seen, seen.tree, seen.arguments, {})]
    trees = [for_element(seen.tree, name, element) for element in elements]
    return [Step(seen, tree, named_nodes(tree), {}) for tree in trees]
