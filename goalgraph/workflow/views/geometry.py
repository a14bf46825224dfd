"""Sizes and places in a picture."""

from dataclasses import dataclass, field

from goalgraph.workflow.views.scene import Arrow, Card, Frame
from goalgraph.workflow.views.text import size_of

Point = tuple[float, float]
Item = Card | Frame

PADDING = 12


@dataclass(frozen=True)
class Box:
    x: float
    y: float
    width: float
    height: float


@dataclass
class Drawing:
    """Measured from the frame's top left corner. A route runs downwards, against its arrow if that is `upward`."""

    width: float = 0
    height: float = 0
    boxes: dict[Item | Arrow, Box] = field(default_factory=dict)  # an arrow's box is its label's
    routes: dict[Arrow, list[Point]] = field(default_factory=dict)
    upward: set[Arrow] = field(default_factory=set)

    def absorb(self, inner: "Drawing", at: Box) -> None:
        self.boxes |= {key: Box(box.x + at.x, box.y + at.y, box.width, box.height) for key, box in inner.boxes.items()}
        self.routes |= {arrow: [(x + at.x, y + at.y) for x, y in route] for arrow, route in inner.routes.items()}
        self.upward |= inner.upward


def card_size(card: Card) -> Point:
    width, height = size_of(card.lines)
    return (width + 16, height + 4) if card.look == "start" else (max(width + 40, 130), height + 16)


def label_size(arrow: Arrow) -> Point:
    width, height = size_of(arrow.lines)
    return width + 10, max(height + 6, 14)


def panel_width(frame: Frame) -> float:
    """A frame's text stands to the right of its contents, where no arrow runs."""
    return size_of(frame.lines)[0] + 2 * PADDING if frame.lines else 0
