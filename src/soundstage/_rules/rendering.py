"""Turning entities back into the application's JSON. This is where an unknown value becomes a refusal."""

from __future__ import annotations

from collections import Counter
from typing import Any

from soundstage._rules.expressions import value_of
from soundstage._rules.model import Member
from soundstage._rules.paging import cursor_at
from soundstage._rules.projection import copies_in, projected
from soundstage._rules.scope import Entity, Scope
from soundstage._rules.syntax import Expression, operator
from soundstage._runtime.refusals import RefusalError, unknown_field
from soundstage._values import ABSENT, UNKNOWN, is_scalar, listed, text
from soundstage._wire.selections import Selection, words_in

_EMPTY: dict[str, Any] = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": [], "object": {}}
# The field of a member that holds its entity's place in the list, as a cursor.
CURSOR = "$cursor"
# SCIM lists here the extensions that an answer holds.
SCHEMAS = "schemas"
_DEEPEST = 40
# One list for all, since a layout is kept for each.
_NO_MEMBERS: list[Member] = []


@operator("headed")
class Headed(Expression):
    """An entity, after members that are about the answer."""

    head: Expression
    rest: Expression

    def evaluate(self, scope: Scope) -> Any:
        return self.head.show(scope) | (self.rest.show(scope) or {})

    def show(self, scope: Scope, selection: Selection | None = None) -> Any:
        return self.evaluate(scope)


class _Entities(Expression):
    """An operator that renders entities, and so applies a selection itself."""

    def evaluate(self, scope: Scope) -> Any:
        return self.rendered(scope, None)

    def show(self, scope: Scope, selection: Selection | None = None) -> Any:
        return self.rendered(scope, selection or scope.selection)

    def rendered(self, scope: Scope, selection: Selection | None) -> Any:
        raise NotImplementedError


@operator("show")
class Show(_Entities):
    name: str
    view: str

    def rendered(self, scope: Scope, selection: Selection | None) -> Any:
        entity = scope.found.get(self.name)
        return None if entity is None else render(scope, self.view, entity, selection)


@operator("linked")
class Linked(_Entities):
    """What a link of a found entity leads to."""

    name: str
    field: str
    view: str

    def rendered(self, scope: Scope, selection: Selection | None) -> Any:
        entity = scope.found.get(self.name)
        return None if entity is None else _value(scope, Member("", self.field, self.view), entity, selection, 0)


@operator("beside")
class Beside(Expression):
    """What the answer's own entities link to, each once, for a list that stands beside them."""

    field: str
    view: str

    def evaluate(self, scope: Scope) -> Any:
        holders = scope.page.items if scope.page else list(scope.found.values())[-1:]
        held = [value_of(scope.rows, each.type, each.row, self.field) for each in holders]
        if UNKNOWN in held:
            return UNKNOWN
        keys = {text(each): each for value in held for each in listed(value) if is_scalar(each)}
        return [_embedded(scope, self.view, each, None, 0) for each in keys.values()]


@operator("included")
class Included(Expression):
    """`rules` has a link field and a view for each word that the argument may hold."""

    argument: str
    rules: dict[str, list[str]]

    def evaluate(self, scope: Scope) -> Any:
        lists = [
            Beside(*self.rules[word]).evaluate(scope) if word in self.rules else UNKNOWN
            for word in words_in(scope.arguments.get(self.argument))
        ]
        return UNKNOWN if UNKNOWN in lists else list({text(each): each for own in lists for each in own}.values())


@operator("picked")
class Picked(Expression):
    """The members of `table` that the argument's words name, such as the headings of chosen columns."""

    argument: str
    table: dict[str, Any]
    usual: Any

    def evaluate(self, scope: Scope) -> Any:
        names = words_in(scope.arguments.get(self.argument))
        return (
            UNKNOWN
            if self.table.keys() < {*self.table, *names}
            else {name: self.table[name] for name in names} or self.usual
        )


@operator("items")
class Items(_Entities):
    view: str
    keyed_by: str | None = None

    def rendered(self, scope: Scope, selection: Selection | None) -> Any:
        entities = scope.results if scope.results is not None else scope.page.items if scope.page else []
        rendered = [render(scope, self.view, entity, selection) for entity in entities]
        if self.keyed_by is None:
            return rendered
        return {text(entity.row.get(self.keyed_by)): each for entity, each in zip(entities, rendered, strict=True)}


def render(scope: Scope, view: str, entity: Entity, selection: Selection | None, depth: int = 0) -> dict[str, Any]:
    if depth > _DEEPEST:
        raise RefusalError("field", f"The view {view} embeds itself without end.", "Ask for fewer levels.")
    rows, row = scope.rows, entity.row
    if rows.budget:
        rows.budget.show(row, copies_in(selection) if selection else 1)
    members = rows.model.views[view].members
    if selection or scope.omitted:
        result = _narrowed(scope, members, entity, selection, depth)
    else:
        result = _members(scope, members, entity, None, depth)
    if "$rest" in row and depth == 0 and (rest := row["$rest"]):
        result.update(projected(scope, rest, selection))
    return result


def _narrowed(
    scope: Scope, members: list[Member], entity: Entity, selection: Selection | None, depth: int
) -> dict[str, Any]:
    if budget := scope.rows.budget:
        budget.spend((len(selection.picks if selection else ()) + len(scope.omitted)) // 4)
    result = _members(scope, members, entity, selection, depth)
    for name in scope.omitted if depth == 0 else ():
        result.pop(name, None)
    if type(result.get(SCHEMAS)) is list:
        left_out = [member.name for member in members if member.name not in result]
        result[SCHEMAS] = [each for each in result[SCHEMAS] if each not in left_out]
    return result


def _members(
    scope: Scope, members: list[Member], entity: Entity, selection: Selection | None, depth: int
) -> dict[str, Any]:
    """The usual case is here, with no call for a member that is simply stored."""
    if (kept := scope.rows.memo.get(id(members))) is None:
        kept = scope.rows.memo[id(members)] = _layout_of(members), members
    if selection is not None or (layout := kept[0]) is None:
        return _chosen_members(scope, members, entity, selection, depth)
    row, result = entity.row, {}
    for name, field, member in layout:
        if field not in row or (value := row[field]) is UNKNOWN:
            value = _unstored(scope, member, entity, field) if field else _value(scope, member, entity, None, depth)
        if value is not ABSENT:
            result[name] = value
    return result


def _chosen_members(
    scope: Scope, members: list[Member], entity: Entity, selection: Selection | None, depth: int
) -> dict[str, Any]:
    switches = scope.switches
    shown = {
        member.name: member
        for member in members
        if not (member.when and switches.isdisjoint(member.when))
        and not (member.unless and not switches.isdisjoint(member.unless))
    }
    result = {}
    if selection is None or "*" in selection.picks:
        for name, member in shown.items():
            pick = selection.picks.get(name) if selection else None
            if (value := _value(scope, member, entity, pick.below if pick else None, depth)) is not ABSENT:
                result[name] = value
        return result
    own_type = entity.row.get("__typename")
    # A member that is asked for by name needs no other switch.
    shown = {each.name: each for each in members if each.name in selection.picks and not each.unless} | shown
    for alias, pick in selection.picks.items():
        if pick.name in shown:
            if (value := _value(scope, shown[pick.name], entity, pick.below, depth)) is not ABSENT:
                result[alias] = value
        elif (selection.strict and (not pick.on or own_type in pick.on)) or _is_elsewhere(scope, entity, pick.name):
            scope.gap(unknown_field(entity.type, None, pick.name))
            result[alias] = None
    return result


def _layout_of(members: list[Member]) -> list[tuple[str, str | None, Member]] | None:
    """Each member after its name and, if it shows a field as it is, that field. None if one has a switch."""
    if any(each.when or each.unless for each in members):
        return None
    return [(each.name, each.field if each.view is None and each.members is None else None, each) for each in members]


def _value(scope: Scope, member: Member, entity: Entity, selection: Selection | None, depth: int) -> Any:
    if selection and scope.rows.budget and member.members is not None and (copies := copies_in(selection)) > 1:
        scope.rows.budget.show(entity.row, copies)
    if member.field is None:
        inner = _members(scope, member.members or _NO_MEMBERS, entity, selection, depth)
        return ABSENT if member.when and not inner else inner
    value = entity.row.get(member.field, UNKNOWN)
    if value is UNKNOWN:
        value = _unstored(scope, member, entity, member.field)
    if member.members is not None and value == {}:
        return _members(scope, member.members, entity, selection, depth)
    view = member.view or (selection and _reached_view(scope, entity, member.field))
    if not view:
        return value if selection is None else projected(scope, value, selection)
    if type(value) is list:
        return [_embedded(scope, view, each, selection, depth) for each in value]
    return _embedded(scope, view, value, selection, depth)


def _reached_view(scope: Scope, entity: Entity, field: str) -> str | None:
    model = scope.rows.model
    if not model.selections_embed or model.types[entity.type].fields.get(field) == "object":
        return None
    link = model.types[entity.type].links.get(field)
    if link is None or link.by is not None or link.type not in model.views:
        scope.gap(unknown_field(entity.type, entity.key, f"{field}.*"))
        return None
    return link.type


def _unstored(scope: Scope, member: Member, entity: Entity, field: str) -> Any:
    if field == CURSOR and scope.page:
        if scope.rows.budget:
            scope.rows.budget.spend(len(scope.page.items) // 100)
        return cursor_at(scope, scope.page, scope.page.offset + scope.page.items.index(entity) + 1)
    value = value_of(scope.rows, entity.type, entity.row, field)
    if value is UNKNOWN:
        scope.gap(unknown_field(entity.type, entity.key, field))
        return _typical(scope, entity.type, field, embedded=member.view is not None)
    return value


def _embedded(scope: Scope, view: str, value: Any, selection: Selection | None, depth: int) -> Any:
    if not is_scalar(value):
        return value
    type_name, key = scope.rows.model.views[view].type, text(value)
    row = scope.rows.row(type_name, key)
    if row is None:
        # Of one that is gone, only the key that the link still holds can be shown.
        own = scope.rows.model.types[type_name].key
        if [member.field for member in scope.rows.model.views[view].members] != own:
            scope.gap(unknown_field(type_name, key, "itself"))
            return None
        row = {own[0]: value}
    return render(scope, view, Entity(type_name, key, row), selection, depth + 1)


def _typical(scope: Scope, type_name: str, field: str, *, embedded: bool) -> Any:
    """For a filled gap: what most entities have, or else an empty value."""
    values = [row[field] for _, row in scope.rows.items(type_name) if field in row]
    common, count = Counter(map(text, values)).most_common(1)[0] if values else ("", 0)
    if 2 * count > len(values) > 1:
        return next(value for value in values if text(value) == common)
    kind = scope.rows.model.types[type_name].fields.get(field, "")
    return None if embedded and kind != "array" else _EMPTY.get(kind)


def _is_elsewhere(scope: Scope, entity: Entity, name: str) -> bool:
    """A field of the type that this view does not have: asking for it by name may or may not add it."""
    return name in scope.rows.model.types[entity.type].fields
