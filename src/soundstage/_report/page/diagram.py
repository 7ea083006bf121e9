"""The types and their references, as SVG."""

from __future__ import annotations

from collections import defaultdict

from soundstage._report.page.layout import BOX_HEIGHT, BOX_WIDTH, Point, lay_out
from soundstage._report.page.markup import Element, h
from soundstage._report.page.parts import section
from soundstage._report.subject import view_of
from soundstage._report.words.expressions import field_name
from soundstage._report.words.operations import standing
from soundstage._report.words.phrases import noun, series
from soundstage._rules.expressions import parts_of
from soundstage._rules.model import Model

_ABILITIES = ("create", "read", "update", "delete")
_LONGEST_NAME = 16
_MARGIN, _TIP = 12, 6


def type_anchor(model: Model, name: str) -> str:
    return f"type-{list(model.types).index(name)}"


def diagram(model: Model) -> Element:
    lead = "Arrows are references. The letters show what is served: create, read, update, delete."
    if not model.types:
        return section("types", "Types", "No answer in the recording holds entities that can be told apart.")
    fields = _references(model)
    layout = lay_out(list(model.types), [pair for pair in fields if pair[0] != pair[1]])
    abilities = _abilities(model)
    arrows = [_arrow(model, pair, points, fields) for pair, points in layout.routes.items()]
    boxes = [_box(model, name, layout.boxes[name], abilities[name], (name, name) in fields) for name in model.types]
    size = layout.width + 2 * _MARGIN, layout.height + 2 * _MARGIN
    frame = {
        "viewBox": f"{-_MARGIN} {-_MARGIN} {size[0]:.0f} {size[1]:.0f}",
        "style": f"min-width:{size[0] * 0.7:.0f}px",
    }
    picture = h("svg", arrows, boxes, role="group", aria_label="Diagram of the types", **frame)
    return section("types", "Types", lead, h("div.card.diagram", picture))


def _references(model: Model) -> dict[tuple[str, str], list[str]]:
    """The fields of each holder and target. Single links come first, since they say best which is the parent."""
    links = [
        (name, field, link)
        for name, entity_type in model.types.items()
        for field, link in entity_type.links.items()
        if field not in entity_type.inverses
    ]
    fields = defaultdict(list)
    for name, field, link in sorted(links, key=lambda each: (each[2].many, each[2].on_delete != "cascade")):
        fields[name, link.type].append(field_name(field))
    return fields


def _abilities(model: Model) -> dict[str, set[str]]:
    abilities: dict[str, set[str]] = defaultdict(set)
    for operation in (each for each in model.operations if standing(each) == "state"):
        for program in operation.programs:
            for effect in program.effects:
                abilities[effect.type].add(effect.kind)
            for part in parts_of(program.answer.body) if not operation.writes else ():
                if view := model.views.get(view_of(part) or ""):
                    abilities[view.type].add("read")
    return abilities


def _box(model: Model, name: str, corner: Point, abilities: set[str], refers_to_itself: bool) -> Element:
    label, count = noun(name), len(model.entities.get(name, ()))
    served = series(each for each in _ABILITIES if each in abilities) or "only shown inside others"
    letters = [h("tspan" + ".on" * (each in abilities), each[0].upper()) for each in _ABILITIES]
    loop = f"M{BOX_WIDTH - 30} 0c0-13 18-13 18 0"
    return h(
        "a.type",
        h(
            "g",
            h("title", f"{label}: {count:,} at the start; {served}" + "; refers to its own kind" * refers_to_itself),
            refers_to_itself and h("path.loop", d=loop),
            h("rect", width=BOX_WIDTH, height=BOX_HEIGHT, rx=8),
            h("text.name", label if len(label) <= _LONGEST_NAME else f"{label[: _LONGEST_NAME - 1]}…", x=12, y=20),
            h("text.count", f"{count:,}", x=12, y=36),
            h("text.letters", letters, x=BOX_WIDTH - 10, y=36),
            transform=f"translate({corner[0]:.0f} {corner[1]:.0f})",
        ),
        href=f"#{type_anchor(model, name)}",
        data_type=type_anchor(model, name),
    )


def _arrow(
    model: Model, pair: tuple[str, str], points: list[Point], fields: dict[tuple[str, str], list[str]]
) -> Element:
    left, right = pair
    stretches = zip(points[::2], points[1::2], strict=True)
    line = "L".join(
        f"{a:.0f} {b:.0f}C{(a + c) / 2:.0f} {b:.0f} {(a + c) / 2:.0f} {d:.0f} {c:.0f} {d:.0f}"
        for (a, b), (c, d) in stretches
    )
    ends = [((right, left), points[0], _TIP), ((left, right), points[-1], -_TIP)]
    tips = [h("path.tip", d=f"M{x:.0f} {y:.0f}l{size} -3.5v7z") for way, (x, y), size in ends if way in fields]
    said = "; ".join(f"{noun(way[0])} → {noun(way[1])}: {series(fields[way])}" for way, _, _ in ends if way in fields)
    types = " ".join(type_anchor(model, name) for name in pair)
    return h("g.arrow", h("title", said), h("path", d=f"M{line}"), tips, data_types=types)
