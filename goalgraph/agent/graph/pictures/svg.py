"""The aim graph as an SVG picture."""

from html import escape

from goalgraph.agent.graph.aim_graph import AimGraph
from goalgraph.agent.graph.pictures.layout import Point
from goalgraph.agent.graph.pictures.marks import FONT_SIZE, INK, LINE_HEIGHT, Curve, Dot, Words
from goalgraph.agent.graph.pictures.scene import Scene, compose

_FONT = f'font-family="Helvetica, Arial, sans-serif" font-size="{FONT_SIZE}" fill="{INK}"'
# A white rim keeps a label legible where an edge passes behind it.
_RIM = 'stroke="#fff" stroke-width="3" stroke-linejoin="round" paint-order="stroke"'


def to_svg(graph: AimGraph, *, hide_ruled_out: bool = False) -> str:
    scene = compose(graph, hide_ruled_out=hide_ruled_out)
    size = f'width="{scene.width}" height="{scene.height}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {scene.width} {scene.height}" {_FONT}>\n'
        f'<rect {size} fill="#fff"/>\n{_legend(scene)}\n{_graph(scene)}\n</svg>\n'
    )


def _legend(scene: Scene) -> str:
    marks = ((_dot(mark) if isinstance(mark, Dot) else _curve(mark)) + _words(words) for mark, words in scene.legend)
    return f'<g class="legend">{"".join(marks)}</g>'


def _graph(scene: Scene) -> str:
    edges = (f'<g class="edge" opacity="{curve.opacity}">{_curve(curve)}</g>' for curve in scene.edges.values())
    nodes = (f'<g class="node">{_dot(dot)}{_words(words)}</g>' for dot, words in scene.nodes.values())
    return "\n".join([*edges, f"<g {_RIM}>", *nodes, "</g>"])


def _dot(dot: Dot) -> str:
    paint = f'fill="#fff" stroke="{dot.colour}" stroke-width="4"' if dot.hollow else f'fill="{dot.colour}"'
    radius = dot.radius - 2 * dot.hollow
    order = ' paint-order="stroke"' if dot.hollow else ""
    return f'<circle cx="{dot.centre[0]:.1f}" cy="{dot.centre[1]:.1f}" r="{radius:.1f}" {paint}{order}/>'


def _curve(curve: Curve) -> str:
    dashes = f' stroke-dasharray="{" ".join(map(str, curve.dashes))}"' if curve.dashes else ""
    path = f"M{_points(curve.points[:1])}C{_points(curve.points[1:])}"
    line = f'<path d="{path}" fill="none" stroke="{curve.colour}" stroke-width="{curve.width:.2f}"{dashes}/>'
    return f'{line}<polygon points="{_points(curve.head)}" fill="{curve.colour}"/>' if curve.head else line


def _words(words: Words) -> str:
    (x, y), anchor = words.at, ' text-anchor="middle"' if words.centred else ""
    return "".join(
        f'<text x="{x:.1f}" y="{y + row * LINE_HEIGHT:.1f}"{anchor}>{escape(line)}</text>'
        for row, line in enumerate(words.lines)
    )


def _points(points: tuple[Point, ...]) -> str:
    return " ".join([f"{x:.1f},{y:.1f}" for x, y in points])
