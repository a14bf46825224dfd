"""A graph as dots, curves and words, which the SVG, the PNG and the page all draw."""

import math
import unicodedata
from dataclasses import dataclass, replace

from goalgraph.agent.graph.aim_graph import AimGraph
from goalgraph.agent.graph.confidence import Edge
from goalgraph.agent.graph.names import printable
from goalgraph.agent.graph.pictures import layout
from goalgraph.agent.graph.pictures.layout import Point
from goalgraph.agent.graph.pictures.marks import AMBER, GREY, INK, LINE_HEIGHT, Curve, Dot, Words, colour_of

_CROSSING_OPACITY = 0.5  # edges that rejoin the graph would otherwise hide its shape
_MAX_OUTLINE_NODES = 45  # more rows than this do not fit on a page
_MARGIN, _LEGEND_WIDTH, _LEGEND_HEIGHT = 26, 720, 62
_LETTER_WIDTH = 6.9


@dataclass(frozen=True)
class Scene:
    width: int
    height: int
    nodes: dict[str, tuple[Dot, Words]]
    edges: dict[tuple[str, str], Curve]
    legend: list[tuple[Dot | Curve, Words]]


def compose(graph: AimGraph, *, hide_ruled_out: bool = False) -> Scene:
    """A small graph is an outline with long labels; a large one is a map that runs from left to right."""
    network = graph.network
    shown = [node for node, status in network.nodes(data="status") if not (hide_ruled_out and status == "NoGo")]
    is_outline = len(shown) <= _MAX_OUTLINE_NODES
    forest = layout.spanning_forest(network, shown)
    places = layout.outline(forest) if is_outline else layout.layered(forest)
    pairs = [(a, b) for a, b in network.edges if a in places and b in places and not _is_echo(graph, a, b)]
    branches = {(node, child) for node, children in forest.children.items() for child in children}
    left = _MARGIN if is_outline and len(pairs) == len(branches) else layout.SPINE
    top = _LEGEND_HEIGHT + _MARGIN + (0 if is_outline else 20)
    dots = {node: _dot(graph, node, (places[node][0] + left, places[node][1] + top)) for node in shown}
    nodes = {node: (dot, label(caption(graph, node), dot, beside=is_outline)) for node, dot in dots.items()}
    edges = {}
    bends = outline_bends if is_outline else map_bends
    for a, b in sorted(pairs, key=branches.__contains__):  # the branches go on top
        curve = curve_of(graph.edge(a, b), dots[a], dots[b], bends(dots[a], dots[b], (a, b) in branches))
        edges[a, b] = curve if (a, b) in branches or not curve.head else replace(curve, opacity=_CROSSING_OPACITY)
    width = max([_LEGEND_WIDTH, *(right_edge(words) + _MARGIN for _, words in nodes.values())])
    height = max([top, *(dot.centre[1] for dot in dots.values())]) + _MARGIN + (0 if is_outline else 30)
    return Scene(math.ceil(width), math.ceil(height), nodes, edges, _legend())


def _is_echo(graph: AimGraph, source: str, target: str) -> bool:
    """A Similar link runs both ways, and is drawn once."""
    back = graph.network.succ[target].get(source)
    is_link = graph.network.succ[source][target]["label"] == "Similar"
    return is_link and back is not None and (back["label"] != "Similar" or source > target)


def _dot(graph: AimGraph, node: str, centre: Point) -> Dot:
    data = graph.network.nodes[node]
    radius = min(12, 3.5 + 2 * math.sqrt(graph.network.degree[node]))
    colour = INK if data["kind"] == "start" else colour_of(data.get("status"))
    return Dot(centre, radius, colour, data["kind"] != "start" and data["overruled"])


def caption(graph: AimGraph, node: str) -> str:
    data = graph.network.nodes[node]
    is_namespaced_start = data["kind"] == "start" and "namespace" in data
    return f"start: {data['namespace'].replace('_', ' ')}" if is_namespaced_start else graph.aim_at(node)


def _legend() -> list[tuple[Dot | Curve, Words]]:
    dots = [("start", INK), ("Progress", colour_of("Progress")), ("Go: reached", colour_of("Go"))]
    dots += [("NoGo: ruled out", colour_of("NoGo")), ("undecided", GREY), ("overruled", INK)]
    lines: list[tuple[str, str, float, tuple[float, ...]]] = [
        ("checked", INK, 2, ()),
        ("opinion", INK, 2, (5, 3)),
        ("wider: surer", INK, 5, ()),
        ("contested", AMBER, 3, ()),
        ("similar", colour_of("Similar"), 1.4, (1.5, 3)),
    ]
    columns = (14, 118, 226, 352, 496, 606)
    legend: list[tuple[Dot | Curve, Words]] = []
    for x, (text, colour) in zip(columns, dots, strict=True):
        legend.append((Dot((x + 12, 20), 6, colour, text == "overruled"), Words((x + 30, 24), (text,))))
    for x, (text, colour, width, dashes) in zip(columns, lines, strict=False):
        ends = ((x, 43), (x, 43), (x + 24, 43), (x + 24, 43))
        legend.append((Curve(ends, (), colour, width, dashes), Words((x + 30, 47), (text,))))
    return legend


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


def label(text: str, dot: Dot, *, beside: bool) -> Words:
    (x, y), line = dot.centre, printable(text[:400])
    if beside:
        return Words((x + dot.radius + 7, y + 4), _wrap(line, 90, 1))
    return Words((x, y + dot.radius + LINE_HEIGHT), _wrap(line, 21, 3), centred=True)


def _wrap(text: str, columns: int, most_lines: int) -> tuple[str, ...]:
    lines: list[str] = []
    while text and len(lines) < most_lines:
        line = text[:columns]
        while _columns(line) > columns:
            line = line[:-1]
        if len(line) < len(text) and text[len(line)] != " " and " " in line:
            line = line.rpartition(" ")[0]
        lines.append(line)
        text = text[len(line) :].lstrip()
    return (*lines[:-1], f"{lines[-1]}…") if text else tuple(lines)


def _columns(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


def right_edge(words: Words) -> float:
    width = _LETTER_WIDTH * max(map(_columns, words.lines), default=0)
    return words.at[0] + (width / 2 if words.centred else width)
