"""One of our SVG plots as a PDF: the same shapes as vectors, and its words as text in an embedded font."""

import io
import re
import warnings
from collections.abc import Iterator, Mapping
from xml.etree.ElementTree import Element, fromstring

import matplotlib.style
from fontTools.pens.recordingPen import RecordingPen
from fontTools.svgLib.path import parse_path
from matplotlib.artist import Artist
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

_POINTS_AN_INCH = 72
# Publishers refuse the default, Type 3 fonts. Simplifying would drop the strokes of no length that are small dots.
_SETTINGS = {"pdf.fonttype": 42, "path.simplify": False, "path.snap": False, "text.parse_math": False}
_UNDATED = {"CreationDate": None, "Creator": "GoalGraph", "Producer": "Matplotlib"}
_DEFAULTS = {"fill": "#000", "stroke": "none", "stroke-width": "1", "stroke-linecap": "butt", "text-anchor": "start"}
_ALIGNMENTS = {"start": "left", "middle": "center", "end": "right"}
_CODES = {"moveTo": Path.MOVETO, "lineTo": Path.LINETO, "qCurveTo": Path.CURVE3, "curveTo": Path.CURVE4}

Style = Mapping[str, str]


def to_pdf(svg: str) -> bytes:
    """The same SVG gives the same bytes, whatever the time and the user's own settings of matplotlib."""
    root, file = fromstring(svg), io.BytesIO()
    *_, width, height = map(float, root.attrib["viewBox"].split())
    with (
        matplotlib.style.context(["default", _SETTINGS]),
        warnings.catch_warnings(action="ignore", category=UserWarning),  # one for each letter that the font lacks
    ):
        figure = Figure(figsize=(width / _POINTS_AN_INCH, height / _POINTS_AN_INCH), dpi=_POINTS_AN_INCH)
        downwards = Affine2D().scale(1, -1).translate(0, height)
        for order, artist in enumerate(_artists(root, _DEFAULTS)):
            artist.set(transform=downwards, zorder=order)
            figure.add_artist(artist)
        figure.savefig(file, format="pdf", metadata=_UNDATED)
    return file.getvalue()


def _artists(element: Element, inherited: Style) -> Iterator[Artist]:
    opacity = float(inherited.get("opacity", 1)) * float(element.get("opacity", 1))
    style, tag = {**inherited, **element.attrib, "opacity": str(opacity)}, element.tag.rpartition("}")[2]
    if tag in ("svg", "g"):
        for child in element:
            yield from _artists(child, style)
    elif tag == "text":
        align = _ALIGNMENTS[style["text-anchor"]]
        look = {"color": _colour(style, "fill"), "size": float(style["font-size"]), "ha": align}
        yield Text(float(style["x"]), float(style["y"]), element.text or "", **look)  # type: ignore[arg-type]
    elif element.get("width") != "100%":  # that is the paper, which the figure has
        yield _patch(_outline(tag, element.attrib), style)


def _outline(tag: str, shape: Style) -> str:
    """As the data of a path."""
    match tag:
        case "path":
            return shape["d"]
        case "rect":
            return "M{x} {y}h{width}v{height}H{x}z".format_map(shape)
        case "circle":
            r = float(shape["r"])
            return f"M{shape['cx']} {shape['cy']}m{-r} 0a{r} {r} 0 1 0 {2 * r} 0a{r} {r} 0 1 0 {-2 * r} 0z"
        case "line":
            return "M{x1} {y1}L{x2} {y2}".format_map(shape)
        case "polyline" | "polygon":
            return f"M{shape['points']}" + "z" * (tag == "polygon")
    raise ValueError(f"A plot has the element <{tag}>, which cannot be drawn in a PDF.")


def _patch(outline: str, style: Style) -> PathPatch:
    points: list[tuple[float, float]] = []
    pen, codes = RecordingPen(), []
    parse_path(outline, pen)
    for step, own in pen.value:
        points += [(0, 0)] if step == "closePath" else own
        codes += [Path.CLOSEPOLY] if step == "closePath" else [_CODES[step] for _ in own]
    width = float(style["stroke-width"])
    dashes = [float(each) / width for each in re.findall(r"[\d.]+", style.get("stroke-dasharray", ""))]
    # Filling a bare stroke would show as a hairline in some viewers.
    is_filled = style["stroke"] == "none" or Path.CLOSEPOLY in codes or Path.CURVE4 in codes
    return PathPatch(
        Path(points or [(0, 0)], codes or None),
        facecolor=_colour(style, "fill") if is_filled else "none",
        edgecolor=_colour(style, "stroke"),
        linewidth=width,
        linestyle=(0, dashes) if dashes else "solid",
        capstyle=style["stroke-linecap"],
    )


def _colour(style: Style, part: str) -> tuple[float, float, float, float]:
    return to_rgba(style[part], float(style["opacity"]) * float(style.get(f"{part}-opacity", 1)))
