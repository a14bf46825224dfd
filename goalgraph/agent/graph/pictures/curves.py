"""The way that an edge takes between two dots."""

import math

from goalgraph.agent.graph.confidence import Edge
from goalgraph.agent.graph.pictures import layout
from goalgraph.agent.graph.pictures.layout import Point
from goalgraph.agent.graph.pictures.marks import AMBER, Curve, Dot, colour_of


def outline_bends(source: Dot, target: Dot, is_branch: bool) -> tuple[Point, Point]:
    """Labels are on the right, so every edge that is not a branch swings out to the left."""
    (x1, y1), (x2, y2) = source.centre, target.centre
    if is_branch:
        return (
            ((x1, y1 + 14), (x2, y2 - 14)) if x1 == x2 else ((x1 + 14, y1 + 26), (x1 + 6 + min(20, (y2 - y1) / 12), y2))
        )
    if source is target:
        return (x1 - 40, y1 - 22), (x1 - 40, y1 + 22)
    swing = layout.SPINE - min(110, 30 + abs(y2 - y1) / 5 + abs(x2 - x1) / 3) - 8 * (y2 < y1)
    return (swing, y1), (swing, y2)


def map_bends(source: Dot, target: Dot, is_branch: bool) -> tuple[Point, Point]:
    (x1, y1), (x2, y2) = source.centre, target.centre
    if source is target:
        return (x1 - 24, y1 - 40), (x1 + 24, y1 - 40)
    if x1 == x2:
        swing = math.copysign(min(110, 60 + abs(y2 - y1) / 6), y2 - y1)
        return (x1 + swing, y1), (x2 + swing, y2)
    reach = math.copysign(layout.COLUMN * 0.55, x2 - x1)
    lift = 0 if is_branch or 0 < x2 - x1 <= layout.COLUMN else 38  # clear of the nodes that it passes
    return (x1 + reach, y1 - lift), (x2 - reach, y2 - lift)


def curve_of(edge: Edge, source: Dot, target: Dot, bends: tuple[Point, Point]) -> Curve:
    width, colour = 1 + 4 * edge.weight, AMBER if edge.contested else colour_of(edge.label)
    start, tip = _towards(source.centre, bends[0], source.radius), _towards(target.centre, bends[1], target.radius + 1)
    if edge.label == "Similar":
        return Curve((start, *bends, tip), (), colour, width, (1.5, 3))
    length = 5 + width
    base = _towards(target.centre, bends[1], target.radius + 1 + length)
    across = (0.6 * (tip[1] - base[1]), 0.6 * (base[0] - tip[0]))
    head = (tip, (base[0] + across[0], base[1] + across[1]), (base[0] - across[0], base[1] - across[1]))
    if math.dist(target.centre, bends[1]) < math.dist(target.centre, base):  # or the line would double back
        bends = (start, base)
    return Curve((start, *bends, base), head, colour, width, () if edge.verdict_source == "evidence" else (5, 3))


def _towards(origin: Point, target: Point, distance: float) -> Point:
    share = distance / (math.dist(origin, target) or 1)
    return origin[0] + (target[0] - origin[0]) * share, origin[1] + (target[1] - origin[1]) * share
