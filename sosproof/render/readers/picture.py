"""The picture of a proof's graph, with named rules folded."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sosproof.kernel import Theorem
from sosproof.render.readers import wording
from sosproof.render.readers.layout import BOX_HEIGHT, Point, layout
from sosproof.render.readers.markup import escaped
from sosproof.render.readers.outline import Line, Outline, outline

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_INK, _EDGE = "#1c1c1c", "#8a8a8a"
_LARGEST_SIDE = 8_000  # pixels


def svg(proof: Theorem) -> str:
    """The graph as an SVG image. Each arrow runs from a premise to a step that uses it."""
    return drawing(outline(proof), lambda _: "") + "\n"


def drawing(plan: Outline, id_of: Callable[[Line], str]) -> str:
    boxes, edges, width, height, caption = layout(plan)
    out = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" role="img" '
        f'style="max-width: 100%; min-width: {0.7 * width:.0f}px; height: auto" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" font-family="monospace" font-size="12" text-anchor="middle">'
    ]
    for use, curves in edges:
        path = f"M{_point(curves[0][0])}" + "".join(
            f" C{' '.join(map(_point, curve[1:]))}" for curve in curves
        )
        out.append(f'<path d="{path}" fill="none" stroke="{_EDGE}" data-into="{id_of(use)}"/>')
        out.append(f'<polygon points="{" ".join(map(_point, _arrow(curves[-1][-1])))}" fill="{_EDGE}"/>')
    for line, (x, y), size, (heading, formula), colour in boxes:
        whole = wording.plain(wording.statement(line, wording.USUAL.formula))
        out.append(
            f'<g data-line="{id_of(line)}" fill="{_INK}"><title>{escaped(whole)}</title>'
            f'<rect x="{x - size / 2:.1f}" y="{y - BOX_HEIGHT / 2:.1f}" width="{size:.1f}" '
            f'height="{BOX_HEIGHT}" rx="5" fill="{colour}" stroke="{_EDGE}"/>'
            f'<text x="{x:.1f}" y="{y - 4:.1f}" font-weight="bold">{escaped(heading)}</text>'
            f'<text x="{x:.1f}" y="{y + 12:.1f}">{escaped(formula)}</text></g>'
        )
    if caption:
        out.append(f'<text x="{width / 2:.1f}" y="{height - 8:.1f}" fill="{_EDGE}">{caption}</text>')
    return "\n".join([*out, "</svg>"])


def figure(proof: Theorem) -> Figure:
    """The graph as a matplotlib figure, to show in a notebook or to save as PNG or PDF."""
    from matplotlib.figure import Figure
    from matplotlib.patches import FancyBboxPatch, PathPatch, Polygon
    from matplotlib.path import Path

    boxes, edges, width, height, caption = layout(outline(proof))
    drawn = Figure((width / 96, height / 96), dpi=96 * min(1.5, _LARGEST_SIDE / max(width, height)))
    axes = drawn.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    style: dict[str, Any] = {
        "family": "monospace",
        "size": 9,
        "ha": "center",
        "parse_math": False,
        "usetex": False,
    }
    for _, curves in edges:
        points = [curves[0][0], *(point for curve in curves for point in curve[1:])]
        path = Path(points, [Path.MOVETO] + [Path.CURVE4] * (len(points) - 1))
        axes.add_artist(PathPatch(path, fill=False, color=_EDGE))
        axes.add_artist(Polygon(_arrow(points[-1]), color=_EDGE, linewidth=0))
    for _, (x, y), size, (heading, formula), colour in boxes:
        corner = x - size / 2, y - BOX_HEIGHT / 2
        shape = "round,pad=0,rounding_size=5"
        axes.add_artist(FancyBboxPatch(corner, size, BOX_HEIGHT, shape, facecolor=colour, edgecolor=_EDGE))
        axes.text(x, y - 4, heading, color=_INK, weight="bold", **style)
        axes.text(x, y + 12, formula, color=_INK, **style)
    axes.text(width / 2, height - 8, caption, color=_EDGE, **style)
    return drawn


def _point(point: Point) -> str:
    return f"{point[0]:.1f},{point[1]:.1f}"


def _arrow(tip: Point) -> list[Point]:
    return [tip, (tip[0] - 3.5, tip[1] - 7), (tip[0] + 3.5, tip[1] - 7)]
