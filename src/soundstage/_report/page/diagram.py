"""The types and their references, as SVG."""

from __future__ import annotations

from collections import defaultdict

from soundstage._report.page.layout import BOX_HEIGHT, BOX_WIDTH, Point, lay_out
from soundstage._report.page.markup import Element, h
from soundstage._report.page.parts import noun, section, series, type_anchor
from soundstage._report.subject import Subject

_ABILITIES = ("create", "read", "update", "delete")
_LONGEST_NAME = 16
_MARGIN, _TIP = 12, 6


def diagram(subject: Subject) -> Element:
    lead = "Arrows are references. The letters show what calls were seen to do: create, read, update, delete."
    if not subject.tables:
        return section("types", "Types", "The stand-in keeps no entities.")
    fields = _references(subject)
    layout = lay_out(list(subject.tables), [pair for pair in fields if pair[0] != pair[1]])
    abilities = _abilities(subject)
    arrows = [_arrow(subject, pair, points, fields) for pair, points in layout.routes.items()]
    boxes = [
        _box(subject, name, layout.boxes[name], abilities[name], (name, name) in fields) for name in subject.tables
    ]
    size = layout.width + 2 * _MARGIN, layout.height + 2 * _MARGIN
    frame = {
        "viewBox": f"{-_MARGIN} {-_MARGIN} {size[0]:.0f} {size[1]:.0f}",
        "style": f"min-width:{size[0] * 0.7:.0f}px",
    }
    picture = h("svg", arrows, boxes, role="group", aria_label="Diagram of the types", **frame)
    return section("types", "Types", lead, h("div.card.diagram", picture))


def _references(subject: Subject) -> dict[tuple[str, str], list[str]]:
    """The fields of each holder and target."""
    fields = defaultdict(list)
    for name, table in subject.tables.items():
        for field, target in table.links.items():
            if target in subject.tables:
                fields[name, target].append(field.lstrip("$"))
    return fields


def _abilities(subject: Subject) -> dict[str, set[str]]:
    abilities: dict[str, set[str]] = defaultdict(set)
    for change in (each for record in subject.records for each in record.changes):
        abilities[change.table].add(change.kind)
    for operation in subject.operations.values():
        if operation.table and operation.shown and not (operation.withheld or operation.endpoint.writes):
            abilities[operation.table].add("read")
    return abilities


def _box(subject: Subject, name: str, corner: Point, abilities: set[str], refers_to_itself: bool) -> Element:
    label, count = noun(name), subject.count(name)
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
        href=f"#{type_anchor(subject, name)}",
        data_type=type_anchor(subject, name),
    )


def _arrow(
    subject: Subject, pair: tuple[str, str], points: list[Point], fields: dict[tuple[str, str], list[str]]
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
    types = " ".join(type_anchor(subject, name) for name in pair)
    return h("g.arrow", h("title", said), h("path", d=f"M{line}"), tips, data_types=types)
