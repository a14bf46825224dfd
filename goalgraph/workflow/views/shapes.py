"""The outlines of cards and arrows in SVG, which the picture and the canvas each paint in their own way."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from goalgraph.workflow.views.layout import Box, Drawing, Point
from goalgraph.workflow.views.scene import Arrow, Card
from goalgraph.workflow.views.text import Line, draw_text, size_of


class Stroke(NamedTuple):
    """An arrow's line, as a path's data, and the corners of its head."""

    path: str
    head: list[Point]


def card_shape(card: Card, box: Box, paint: str) -> str:
    left, right, top, bottom, cut = box.x, box.x + box.width, box.y, box.y + box.height, 13
    half_outlines = {  # down the left side: how far in, and how far down
        "human-gate": [(cut + 4, top), (0, bottom)],
        "check": [(cut, top), (0, (top + bottom) / 2), (cut, bottom)],
        "critic": [(cut, top), (0, top + cut), (0, bottom - cut), (cut, bottom)],
    }
    if side := half_outlines.get(card.look):
        corners = [(left + inset, y) for inset, y in side] + [(right - inset, y) for inset, y in reversed(side)]
        return polygon(corners, paint)
    return rectangle(box, 4 if card.look in ("writer", "person") else min(box.height / 2, 22), paint)


def stroke_of(arrow: Arrow, drawing: Drawing) -> Stroke:
    if arrow.source is arrow.target:
        return curl(drawing.boxes[arrow.source], drawing.boxes[arrow])
    return _route(drawing.routes[arrow][:: -1 if arrow in drawing.upward else 1])


def _route(points: list[Point]) -> Stroke:
    (x, y), way = points[-1], 1 if points[-1][1] > points[0][1] else -1
    # The line stops where the arrowhead begins, and runs straight into it.
    neck = y - 8 * way
    points = list(dict.fromkeys((across, min(down, neck) if way > 0 else max(down, neck)) for across, down in points))
    path = f"M{pair(points[0])}"
    for (x1, y1), (x2, y2) in pairwise(points):
        bend = f"C{pair((x1, (y1 + y2) / 2))} {pair((x2, (y1 + y2) / 2))} " if abs(x1 - x2) > 0.5 else "L"
        path += bend + pair((x2, y2))
    return Stroke(path, [(x, y), (x - 4.5, neck - way), (x + 4.5, neck - way)])


def curl(card: Box, label: Box) -> Stroke:
    """From a card back to itself, by a label on its right."""
    x, y, far, level = card.x + card.width, card.y + card.height / 2, label.x + 12, label.y + label.height / 2
    path = f"M{pair((x - 8, y - 8))}C{pair((far, level - 22))} {pair((far, level + 22))} {pair((x + 7, y + 6))}"
    return Stroke(path, [(x - 2, y + 6), (x + 8, y + 1.5), (x + 8, y + 10.5)])


def centred_text(lines: Sequence[Line], box: Box) -> str:
    return draw_text(lines, box.x + box.width / 2, box.y + (box.height - size_of(lines)[1]) / 2)


def rectangle(box: Box, radius: float, paint: str) -> str:
    size = f'width="{box.width:.0f}" height="{box.height:.0f}"'
    return f'<rect x="{box.x:.0f}" y="{box.y:.0f}" {size} rx="{radius:.0f}" {paint}/>'


def polygon(corners: Iterable[Point], paint: str) -> str:
    return f'<polygon points="{" ".join(map(pair, corners))}" {paint}/>'


def pair(point: Point) -> str:
    return f"{point[0]:.1f},{point[1]:.1f}"
