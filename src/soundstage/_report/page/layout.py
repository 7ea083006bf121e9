"""Where the boxes and arrows of a diagram go: columns by depth of reference, ordered so that few arrows cross.

An arrow that passes a column takes a lane in it. All arrows to one box share their lanes, so a type that everything
refers to draws one trunk, and not a fan.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

BOX_WIDTH, BOX_HEIGHT = 132, 46
_WIDTH = 1080
_LANE_HEIGHT, _GAP = 2, 14
_NARROWEST_STEP, _WIDEST_STEP = BOX_WIDTH + 44, BOX_WIDTH + 170
_SWEEPS = 12

# A box is its name and None. A lane is the name of the box that it leads to, and its column.
_Slot = tuple[str, int | None]
Point = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Layout:
    width: float
    height: float
    # Each box's top left corner.
    boxes: dict[str, Point]
    # From the left box to the right one: where each stretch between two columns starts and ends.
    routes: dict[tuple[str, str], list[Point]]


def lay_out(names: Sequence[str], edges: Sequence[tuple[str, str]]) -> Layout:
    """An edge is (holder, target), between different names. Targets stand to the left, unless that makes a cycle."""
    pairs = _acyclic(edges)
    depths = _depths(pairs)
    chains = {
        (left, right): [(left, None), *((left, at) for at in range(depths[left] + 1, depths[right])), (right, None)]
        for left, right in pairs
    }
    columns: list[list[_Slot]] = [[] for _ in range(max(depths.values(), default=-1) + 1)]
    for slot in dict.fromkeys(slot for chain in chains.values() for slot in chain):
        columns[depths[slot[0]] if slot[1] is None else slot[1]].append(slot)
    links = list(dict.fromkeys(link for chain in chains.values() for link in itertools.pairwise(chain)))
    middles, height = _placed(_ordered(columns, links), links)
    step = min(max((_WIDTH - BOX_WIDTH) / max(len(columns) - 1, 1), _NARROWEST_STEP), _WIDEST_STEP)
    width = max(step * (len(columns) - 1) + BOX_WIDTH, _WIDTH)
    margin = (width - step * (len(columns) - 1) - BOX_WIDTH) / 2
    lefts = {slot: margin + step * at for at, column in enumerate(columns) for slot in column}
    boxes = {slot[0]: (lefts[slot], middles[slot] - BOX_HEIGHT / 2) for slot in lefts if slot[1] is None}
    routes = {
        pair: [
            point
            for start, end in itertools.pairwise(chain)
            for point in ((lefts[start] + BOX_WIDTH, middles[start]), (lefts[end], middles[end]))
        ]
        for pair, chain in chains.items()
    }
    alone, height = _in_rows([name for name in names if name not in boxes], width, height + 2 * _GAP if boxes else 0)
    return Layout(width, max(height, 0), boxes | alone, routes)


def _acyclic(edges: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """Each pair of boxes once, as (left, right). An edge that would close a cycle is turned round."""
    below: dict[str, set[str]] = defaultdict(set)
    pairs: dict[tuple[str, str], None] = {}
    for holder, target in edges:
        left, right = (holder, target) if target in below[holder] else (target, holder)
        pairs[left, right] = None
        for name in [left, *(name for name, own in below.items() if left in own)]:
            below[name] |= {right, *below[right]}
    return list(pairs)


def _depths(pairs: list[tuple[str, str]]) -> dict[str, int]:
    depths = {name: 0 for pair in pairs for name in pair}
    while moved := [(left, right) for left, right in pairs if depths[right] <= depths[left]]:
        for left, right in moved:
            depths[right] = max(depths[right], depths[left] + 1)
    # A box that refers to nothing stands next to those that refer to it.
    for name in depths.keys() - {right for _, right in pairs}:
        depths[name] = min(depths[right] for left, right in pairs if left == name) - 1
    return depths


def _ordered(columns: list[list[_Slot]], links: list[tuple[_Slot, _Slot]]) -> list[list[_Slot]]:
    """The best of several sweeps, in each of which a slot moves to the mean place of its neighbours."""
    best = columns
    for sweep in range(_SWEEPS):
        near = _neighbours(links if sweep % 2 else [(b, a) for a, b in links])
        columns = [list(column) for column in columns]
        for column in reversed(columns) if sweep % 2 else columns:
            places = {slot: (at + 0.5) / len(each) for each in columns for at, slot in enumerate(each)}
            column.sort(key=lambda slot: _mean([places[other] for other in near[slot]], places[slot]))
        best = min(best, columns, key=lambda each: _crossings(each, links))
    return best


def _crossings(columns: list[list[_Slot]], links: list[tuple[_Slot, _Slot]]) -> int:
    places = {slot: (number, at) for number, column in enumerate(columns) for at, slot in enumerate(column)}
    between = defaultdict(list)
    for start, end in links:
        between[places[start][0]].append((places[start][1], places[end][1]))
    return sum((a - c) * (b - d) < 0 for own in between.values() for (a, b), (c, d) in itertools.combinations(own, 2))


def _placed(columns: list[list[_Slot]], links: list[tuple[_Slot, _Slot]]) -> tuple[dict[_Slot, float], float]:
    """Each slot's middle, drawn towards its neighbours' as far as its column allows, and the height of the whole."""
    height = max((sum(_size(slot) + _GAP for slot in column) - _GAP for column in columns), default=0)
    near = _neighbours([*links, *((b, a) for a, b in links)])
    middles = {slot: height * (at + 0.5) / len(column) for column in columns for at, slot in enumerate(column)}
    for column in columns * _SWEEPS:
        wishes = [_mean([middles[other] for other in near[slot]], middles[slot]) for slot in column]
        middles |= dict(zip(column, _kept_apart(column, wishes, height), strict=True))
    return middles, height


def _kept_apart(column: list[_Slot], wishes: list[float], height: float) -> list[float]:
    """The nearest places that keep the order and do not overlap: neighbours that collide move on as one block."""
    tops = list(itertools.accumulate((_size(slot) + _GAP for slot in column), initial=0.0))
    packed = [top + _size(slot) / 2 for top, slot in zip(tops, column, strict=False)]
    blocks: list[list[float]] = []
    for wish, place in zip(wishes, packed, strict=True):
        blocks.append([wish - place])
        while len(blocks) > 1 and _mean(blocks[-2], 0) > _mean(blocks[-1], 0):
            blocks[-2:] = [blocks[-2] + blocks[-1]]
    room = height - (tops[-1] - _GAP)
    shifts = [min(max(_mean(block, 0), 0), room) for block in blocks for _ in block]
    return [place + shift for place, shift in zip(packed, shifts, strict=True)]


def _in_rows(names: list[str], width: float, top: float) -> tuple[dict[str, Point], float]:
    """Boxes without arrows, centred below the others, and where they end."""
    across = int((width + _GAP) // (BOX_WIDTH + _GAP))
    rows = [names[at : at + across] for at in range(0, len(names), across)]
    places = {
        name: (
            (width + _GAP - len(row) * (BOX_WIDTH + _GAP)) / 2 + at * (BOX_WIDTH + _GAP),
            top + number * (BOX_HEIGHT + _GAP),
        )
        for number, row in enumerate(rows)
        for at, name in enumerate(row)
    }
    return places, top + len(rows) * (BOX_HEIGHT + _GAP) - _GAP * (1 if rows else 2)


def _neighbours(links: list[tuple[_Slot, _Slot]]) -> dict[_Slot, list[_Slot]]:
    near = defaultdict(list)
    for slot, other in links:
        near[slot].append(other)
    return near


def _mean(values: list[float], otherwise: float) -> float:
    return sum(values) / len(values) if values else otherwise


def _size(slot: _Slot) -> float:
    return BOX_HEIGHT if slot[1] is None else _LANE_HEIGHT
