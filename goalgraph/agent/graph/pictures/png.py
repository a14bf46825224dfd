"""The aim graph as a PNG picture."""

import io
import math
import warnings

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, PathPatch, Polygon
from matplotlib.path import Path
from matplotlib.patheffects import withStroke

from goalgraph.agent.graph.aim_graph import AimGraph
from goalgraph.agent.graph.pictures.marks import FONT_SIZE, INK, LINE_HEIGHT, Curve, Dot, Words
from goalgraph.agent.graph.pictures.scene import compose
from goalgraph.errors import BadInputError

_POINTS_AN_INCH = 72
_MAX_PIXELS, _MAX_SIDE = 40e6, 30_000
_MIN_SCALE = 0.6  # below it the labels cannot be read


def to_png(graph: AimGraph, *, hide_ruled_out: bool = False) -> bytes:
    scene = compose(graph, hide_ruled_out=hide_ruled_out)
    width, height = scene.width, scene.height
    scale = min(2, math.sqrt(_MAX_PIXELS / (width * height)), _MAX_SIDE / max(width, height))
    if scale < _MIN_SCALE:
        raise BadInputError("This graph is too large for a readable PNG. Write an .html or .svg file instead.")
    figure = Figure(figsize=(width / _POINTS_AN_INCH, height / _POINTS_AN_INCH), dpi=_POINTS_AN_INCH * scale)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    labelled = [*scene.nodes.values(), *scene.legend]
    for mark in [*scene.edges.values(), *(mark for mark, _ in labelled)]:
        for patch in [_dot(mark)] if isinstance(mark, Dot) else _curve(mark):
            axes.add_artist(patch)
    for _, words in labelled:
        _write(axes, words)
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # one for each letter that the font lacks
        figure.savefig(buffer, format="png", facecolor="white")
    return buffer.getvalue()


def _dot(dot: Dot) -> Artist:
    fill = "white" if dot.hollow else dot.colour
    return Circle(dot.centre, dot.radius - 1, facecolor=fill, edgecolor=dot.colour, linewidth=2)


def _curve(curve: Curve) -> list[Artist]:
    path = Path(curve.points, [Path.MOVETO, *[Path.CURVE4] * 3])
    style = (0, tuple(dash / curve.width for dash in curve.dashes)) if curve.dashes else "solid"
    line = PathPatch(path, fill=False, edgecolor=curve.colour, linewidth=curve.width, linestyle=style)
    line.set_alpha(curve.opacity)
    return (
        [line, Polygon(curve.head, facecolor=curve.colour, linewidth=0, alpha=curve.opacity)] if curve.head else [line]
    )


def _write(axes: Axes, words: Words) -> None:
    for row, line in enumerate(words.lines):
        axes.text(
            words.at[0],
            words.at[1] + row * LINE_HEIGHT,
            line,
            fontsize=FONT_SIZE - 1,  # this font is wider than a browser's
            color=INK,
            horizontalalignment="center" if words.centred else "left",
            parse_math=False,  # an aim may well hold two dollar signs
            usetex=False,
            path_effects=[withStroke(linewidth=3, foreground="white")],
        )
