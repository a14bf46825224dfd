"""What a picture is made of: dots, curves and words, and their colours."""

from dataclasses import dataclass

from goalgraph.agent.graph.pictures.layout import Point

INK, AMBER, GREY = "#1f2430", "#e0b000", "#c9ced6"
_COLOURS = (("Progress", "#2e9e5b"), ("Go", "#2f6fde"), ("NoGo", "#e8641b"), ("Similar", "#8672c9"))

FONT_SIZE, LINE_HEIGHT = 12, 13


@dataclass(frozen=True)
class Dot:
    """`hollow`: a later or stronger verdict overruled this one."""

    centre: Point
    radius: float
    colour: str
    hollow: bool = False


@dataclass(frozen=True)
class Curve:
    """A cubic Bézier curve, and the corners of its arrowhead if it has one."""

    points: tuple[Point, Point, Point, Point]
    head: tuple[Point, ...]
    colour: str
    width: float
    dashes: tuple[float, ...]
    opacity: float = 1


@dataclass(frozen=True)
class Words:
    """`at` is on the first line's baseline."""

    at: Point
    lines: tuple[str, ...]
    centred: bool = False


def colour_of(label: str | None) -> str:
    return next((colour for each, colour in _COLOURS if each == label), GREY)
