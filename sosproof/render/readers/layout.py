"""Where each line of a proof goes in its picture: in layers, every premise above its uses."""

from __future__ import annotations

import math
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from sosproof.render.readers import wording
from sosproof.render.readers.outline import Line, Outline

MOST_BOXES = 120
CHARACTER_WIDTH, BOX_HEIGHT = 7.3, 40  # in pixels, for a fixed-width font of 12
_LONGEST_TEXT, _GAP, _LAYER_HEIGHT, _MARGIN, _SWEEPS = 34, 18, 78, 10, 8
_COLOURS = {"claim": "#c9ebd0", "assumed": "#dbe9fb", "named": "#fdeccb", "plain": "#f3f3f3"}

Point = tuple[float, float]


class Box(NamedTuple):
    line: Line
    centre: Point
    width: float
    texts: tuple[str, str]
    colour: str


class Edge(NamedTuple):
    use: Line
    curves: list[tuple[Point, Point, Point, Point]]  # cubic Bézier pieces, from the premise down


class Layout(NamedTuple):
    boxes: list[Box]
    edges: list[Edge]
    width: float
    height: float
    caption: str


class _Slot:
    """A box, or the place where an edge passes through a layer."""

    def __init__(self, layer: int, width: float = 0) -> None:
        self.layer, self.width, self.x = layer, width, 0.0
        self.neighbours: list[_Slot] = []


def layout(plan: Outline) -> Layout:
    everything = [*filter(plan.is_used, plan.hypotheses), *plan.lines]
    lines = _nearest_to(plan.results, everything)
    texts = {line: _texts(line) for line in lines}
    heights = dict.fromkeys(lines, 0)
    for line in reversed(lines):
        for premise in filter(heights.__contains__, line.premises):
            heights[premise] = max(heights[premise], heights[line] + 1)
    top = max(heights.values())
    slots = {
        line: _Slot(top - heights[line], CHARACTER_WIDTH * max(map(len, texts[line])) + 16) for line in lines
    }
    paths = [
        (line, [slots[p], *map(_Slot, range(slots[p].layer + 1, slots[line].layer)), slots[line]])
        for line in lines
        for p in line.premises
        if p in slots
    ]
    for upper, lower in (pair for _, path in paths for pair in pairwise(path)):
        upper.neighbours.append(lower)
        lower.neighbours.append(upper)
    placed = list(dict.fromkeys([*slots.values(), *(slot for _, path in paths for slot in path)]))
    _arrange([[slot for slot in placed if slot.layer == layer] for layer in range(top + 1)])

    left = min(slot.x - slot.width / 2 for slot in placed) - _MARGIN
    width = max(slot.x + slot.width / 2 for slot in placed) - left + _MARGIN

    def centre(slot: _Slot) -> Point:
        return slot.x - left, _MARGIN + BOX_HEIGHT / 2 + slot.layer * _LAYER_HEIGHT

    boxes = [
        Box(line, centre(slots[line]), slots[line].width, texts[line], _colour(line, plan)) for line in lines
    ]
    edges = [Edge(line, _curves(list(map(centre, path)))) for line, path in paths]
    hidden = len(everything) - len(lines)
    caption = f"{hidden:,} earlier steps are left out" if hidden else ""
    height = 2 * _MARGIN + BOX_HEIGHT + top * _LAYER_HEIGHT + (20 if caption else 0)
    return Layout(boxes, edges, max(width, CHARACTER_WIDTH * len(caption) + 2 * _MARGIN), height, caption)


def _nearest_to(results: list[Line], lines: list[Line]) -> list[Line]:
    if len(lines) <= MOST_BOXES:
        return lines
    kept = list(dict.fromkeys(results))[:MOST_BOXES]
    for line in kept:  # grows as it is read: a breadth-first search
        kept += [p for p in line.premises if p not in kept][: MOST_BOXES - len(kept)]
    return list(filter(set(kept).__contains__, lines))


def _texts(line: Line) -> tuple[str, str]:
    formula = wording.plain(wording.statement(line, 10 * wording.USUAL.formula))
    degree = "" if line.hypothesis or line.degree is None else f", degree {line.degree}"
    heading = wording.printable(f"({line.label}) {line.rule}")
    if len(heading + degree) > _LONGEST_TEXT:
        heading = wording.printable(f"({line.label}) {line.rule.partition('(')[0]}")
    return _shortened(heading, _LONGEST_TEXT - len(degree)) + degree, _shortened(formula, _LONGEST_TEXT)


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _colour(line: Line, plan: Outline) -> str:
    if line in plan.results:
        return _COLOURS["claim"]
    return _COLOURS["assumed" if line.hypothesis else "named" if line.unfold else "plain"]


def _arrange(layers: list[list[_Slot]]) -> None:
    """Sweep up and down, moving each slot toward its neighbours in the layer just placed."""
    for sweep in range(2 * _SWEEPS + 1):
        direction = -1 if sweep % 2 else 1
        for layer in layers if sweep % 2 else reversed(layers):
            wishes = {
                slot: fmean([n.x for n in slot.neighbours if n.layer == slot.layer + direction] or [slot.x])
                for slot in layer
            }
            layer.sort(key=wishes.__getitem__)
            _spread(layer, wishes)


def _spread(layer: list[_Slot], wishes: dict[_Slot, float]) -> None:
    """The mean of packing from the left and from the right, both of which keep the slots apart."""
    packed = []
    for sign, order in ((1, layer), (-1, layer[::-1])):
        edge, positions = -math.inf, {}
        for slot in order:
            positions[slot] = max(sign * wishes[slot], edge + slot.width / 2)
            edge = positions[slot] + slot.width / 2 + _GAP
        packed.append(positions)
    for slot in layer:
        slot.x = (packed[0][slot] - packed[1][slot]) / 2


def _curves(centres: list[Point]) -> list[tuple[Point, Point, Point, Point]]:
    ends = [(x, y + offset) for x, y in centres for offset in (-BOX_HEIGHT / 2, BOX_HEIGHT / 2)][1:-1]
    return [((x, y), (x, (y + v) / 2), (u, (y + v) / 2), (u, v)) for (x, y), (u, v) in pairwise(ends)]
