"""A graph as dots, curves and words, which the SVG, the PNG and the page all draw."""

import math
from dataclasses import dataclass, replace

from goalgraph.agent.graph.aim_graph import AimGraph
from goalgraph.agent.graph.pictures import layout
from goalgraph.agent.graph.pictures.curves import curve_of, map_bends, outline_bends
from goalgraph.agent.graph.pictures.labels import label, right_edge
from goalgraph.agent.graph.pictures.layout import Point
from goalgraph.agent.graph.pictures.marks import AMBER, GREY, INK, Curve, Dot, Words, colour_of

_CROSSING_OPACITY = 0.5  # edges that rejoin the graph would otherwise hide its shape
_LONGEST_OUTLINE = 45  # nodes; more rows than this do not fit on a page
_MARGIN, _LEGEND_WIDTH, _LEGEND_HEIGHT = 26, 720, 62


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
    is_outline = len(shown) <= _LONGEST_OUTLINE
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
