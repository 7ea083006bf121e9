"""The named schemas of entities: one for each way in which the API shows a type."""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from typing import Any

from soundstage._captures.scrub.hiding import Hider
from soundstage._report.openapi.shapes import Shape, likeness
from soundstage._report.words.phrases import a, markdown, noun, sentence
from soundstage._report.words.types import field_rule
from soundstage._rules.expressions import parts_of
from soundstage._rules.model import Member, Model, View
from soundstage._values import Expr
from soundstage._wire.words import split

_JSON_KINDS = frozenset({"string", "integer", "number", "boolean", "array", "object"})
_FEWEST_TO_RECOGNISE, _ALIKE = 3, 0.8
# Views that have this share of their members in common.
_ONE_SCHEMA = 0.6
_REFERENCE_MEMBERS = 4
_ROWS_READ = 200
_TRUTHS = ("more", "earlier", "is-")
_OR_NULL = ("next-", "previous-", "limit")


class Schemas:
    def __init__(self, model: Model, hide: Hider) -> None:
        self._model, self._hide = model, hide
        self.named: dict[str, Shape] = {}
        self._of_view: dict[str, Shape] = {}
        # A field has the same values in every view, so what one view shows of it holds for the others.
        self._of_field: dict[tuple[str, str], Shape] = {}
        for views in _alike(model):
            type_name, members = model.views[views[0]].type, [_usual(model.views[name]) for name in views]
            shape = self.new(self._name(type_name, views, len(members[0])))
            shape.description = sentence(a(noun(type_name)))
            shape.kinds.add("object")
            shape.optional |= set.union(*members) - set.intersection(*members)
            self._of_view |= dict.fromkeys(views, shape)
        for name, view in model.views.items():
            self._plan_members(self._of_view[name], view.type, view.members)
        self._entities = list(self.named.values())
        self._recognised: dict[tuple[str, ...], Shape | None] = {}

    def new(self, wanted: str) -> Shape:
        first = name = _title(self._hide.plain(wanted))
        count = 1
        while name in self.named:
            count += 1
            name = f"{first}{count}"
        shape = self.named[name] = Shape()
        shape.name = name
        return shape

    def recognise(self, value: dict[str, Any]) -> Shape | None:
        if (names := tuple(value)) not in self._recognised:
            closest = max(self._entities, key=functools.partial(likeness, value=value), default=None)
            is_it = closest and len(names) >= _FEWEST_TO_RECOGNISE and likeness(closest, value) >= _ALIKE
            self._recognised[names] = closest if is_it else None
        return self._recognised[names]

    def plan(self, shape: Shape, expr: Expr, *, partial: bool) -> None:
        """Shape the place of an answer's expression. With `partial`, the caller chooses which members come."""
        match expr:
            case ["object", dict(members)]:
                for name, each in members.items():
                    self.plan(shape.member(name), each, partial=partial)
                    if any(part[0] in ("absent", "arg") for part in _own(each)):
                        shape.optional.add(name)
            case ["list", *elements]:
                for each in elements:
                    self.plan(shape.element(), each, partial=partial)
            case ["or", *choices]:
                for each in choices:
                    self.plan(shape, each, partial=partial)
            case ["show", _, str(view)] if view in self._of_view:
                shape.refer(self._view(view, partial))
            case ["items", str(view), *keyed] if view in self._of_view:
                (shape.mapped() if any(keyed) else shape.element()).refer(self._view(view, partial))
            case ["linked", _, field, str(view)] if view in self._of_view:
                links = (each.links.get(field) for each in self._model.types.values())
                many = any(link and link.many and link.type == self._model.views[view].type for link in links)
                (shape.element() if many else shape).refer(self._view(view, partial))
            case ["beside", _, str(view)] if view in self._of_view:
                shape.element().refer(self._view(view, partial))
            case ["included", _, dict(rules)]:
                for field, view in rules.values():
                    self.plan(shape, ["beside", field, view], partial=partial)
            case ["const", value]:
                shape.add(value)
            case ["page", str(fact)]:
                kind = "boolean" if fact.startswith(_TRUTHS) else "string" if "cursor" in fact else "integer"
                shape.kinds |= {kind, "null"} if fact.startswith(_OR_NULL) or kind == "string" else {kind}
            case ["link", *_]:
                shape.kinds |= {"string", "null"}

    def _view(self, name: str, partial: bool) -> Shape:
        shape = self._of_view[name]
        if partial and not shape.partial:
            shape.partial = True
            for member in _all_members(self._model.views[name].members):
                if member.view:
                    self._view(member.view, partial)
        return shape

    def _name(self, type_name: str, views: list[str], size: int) -> str:
        """The widest view of a type has the type's own name."""
        if _title(type_name) not in self.named:
            return type_name
        embedded = [name for name in views if " in " in name]
        if size <= _REFERENCE_MEMBERS:
            return f"{type_name} reference"
        return embedded[0].rstrip("0123456789 ") if len(embedded) == len(views) else f"{type_name} summary"

    def _plan_members(self, shape: Shape, type_name: str, members: list[Member]) -> None:
        entity_type = self._model.types[type_name]
        structured = {member.name for member in members if member.view or member.members is not None}
        for member in members:
            if member.when or member.unless or self._is_ever_absent(type_name, member.field):
                shape.optional.add(member.name)
            if member.name not in structured and member.field and member.name not in shape.members:
                shape.members[member.name] = self._field(type_name, member.field)
                continue
            place = shape.member(member.name)
            if member.name in structured and place in self._of_field.values():
                place = shape.members[member.name] = Shape()
            link = entity_type.links.get(member.field or "")
            if member.view:
                (place.element() if link and link.many else place).refer(self._of_view[member.view])
            if member.members is not None:
                self._plan_members(place, type_name, member.members)
            if member.field:
                place.description = markdown(field_rule(self._model, type_name, member.field, self._hide))
                values = self._stored(type_name, member.field)
                is_plain = member.view is None and member.members is None
                for value in values if is_plain else [each for each in values if each is None or each == []]:
                    place.add(value)

    def _field(self, type_name: str, field: str) -> Shape:
        if (type_name, field) not in self._of_field:
            shape = self._of_field[type_name, field] = Shape()
            shape.description = markdown(field_rule(self._model, type_name, field, self._hide))
            for value in self._stored(type_name, field):
                shape.add(value)
            if not shape.kinds - {"null"}:
                shape.kinds |= {self._model.types[type_name].fields.get(field, "")} & _JSON_KINDS
        return self._of_field[type_name, field]

    def _stored(self, type_name: str, field: str) -> list[Any]:
        """What the starting state holds there, and the fixed values that writes put there."""
        values = [row[field] for row in self._rows(type_name) if field in row]
        return values + self._written.get((type_name, field), [])

    def _rows(self, type_name: str) -> list[dict[str, Any]]:
        return list(self._model.entities.get(type_name, {}).values())[:_ROWS_READ]

    def _is_ever_absent(self, type_name: str, field: str | None) -> bool:
        if self._model.types[type_name].when_empty.get(field or "") == ["absent"]:
            return True
        return any(field in row.get("$absent", ()) for row in self._rows(type_name))

    @functools.cached_property
    def _written(self) -> dict[tuple[str, str], list[Any]]:
        values = defaultdict(list)
        programs = (program for operation in self._model.operations for program in operation.programs)
        for effect in (effect for program in programs for effect in program.effects):
            for field, expr in effect.sets.items():
                if expr[:1] == ["const"]:
                    values[effect.type, field].append(expr[1])
        return values


def _alike(model: Model) -> list[list[str]]:
    """The views in groups that can share a schema, each type's widest first."""
    groups: list[list[str]] = []
    for name, view in sorted(model.views.items(), key=lambda each: (each[1].type, -len(_usual(each[1])))):
        widest = ((group, model.views[group[0]]) for group in groups)
        own = next((group for group, first in widest if first.type == view.type and _shares(view, first)), None)
        if own is None:
            groups.append(own := [])
        own.append(name)
    return groups


def _shares(view: View, wider: View) -> bool:
    return len(_usual(view) & _usual(wider)) >= _ONE_SCHEMA * len(_usual(view) | _usual(wider))


def _usual(view: View) -> set[str]:
    return {member.name for member in view.members if not member.when}


def _own(expr: Expr) -> list[Expr]:
    """An expression and its alternatives, but not the members of an object that it makes."""
    return [] if expr[:1] in (["object"], ["list"]) else list(parts_of(expr))


def _all_members(members: list[Member]) -> list[Member]:
    return [each for member in members for each in (member, *_all_members(member.members or []))]


def _title(name: str) -> str:
    """OpenAPI allows only ASCII letters, digits and a few signs in a component's name."""
    return re.sub(r"[^A-Za-z0-9]", "", "".join(word.capitalize() for word in split(name))) or "Entity"
