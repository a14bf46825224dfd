"""Where everything is on the canvas: as a document's `layout` says, or, if it places no node, as in the picture.

Cards that a person has placed may be anywhere, so each arrow is a curve, bent until it and its label are in the clear.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from goalgraph.workflow.document.model import Position
from goalgraph.workflow.views.layout import PADDING, Box, Point, card_size, label_size, lay_out, panel_width
from goalgraph.workflow.views.scene import Arrow, Card, Frame, lineage
from goalgraph.workflow.views.shapes import Stroke, curl, pair, stroke_of
from goalgraph.workflow.views.text import size_of

_FARTHEST = 100_000  # a browser draws nothing that is much larger
_BENDS = (0, 70, -70, 140, -140, 220, -220, 320, -320, 440, -440)
_MOST_PAIRS = 40_000  # of an arrow and a card; past that, arrows go round nothing but each other
_GAP = 44


@dataclass
class Placement:
    """An arrow's box is its label's. `captions` has the top left corner of each frame's text."""

    boxes: dict[Card | Frame | Arrow, Box] = field(default_factory=dict)
    strokes: dict[Arrow, Stroke] = field(default_factory=dict)
    captions: dict[Frame, Point] = field(default_factory=dict)


def place(root: Frame, arrows: Sequence[Arrow], layout: Mapping[str, Position]) -> Placement:
    cards = [item for item in _contents(root) if isinstance(item, Card)]
    given = {card: layout[card.part.id] for card in cards if card.part and card.part.id in layout}
    if not given:
        return _as_in_the_picture(root, arrows)
    placed = Placement({card: Box(_near(at.x), _near(at.y), *card_size(card)) for card, at in given.items()})
    for card in (card for card in cards if card not in given):
        placed.boxes[card] = _beneath(placed.boxes.values(), card_size(card))
    obstacles = [placed.boxes[card] for card in cards] * (len(cards) * len(arrows) <= _MOST_PAIRS)
    router = _Router(placed, obstacles)
    # Onward arrows come first, to be the straight ones.
    for arrow in sorted((each for each in arrows if each.look != "then"), key=lambda each: each.look == "back"):
        router.route(arrow)
    for frame in (item for item in reversed(list(_contents(root))) if isinstance(item, Frame)):
        _enclose(frame, placed)
    for arrow in (each for each in arrows if each.look == "then"):
        router.route(arrow)
    return placed


def around(boxes: Iterable[Box], margin: float = 0) -> Box:
    every = list(boxes)
    left, top = min(box.x for box in every) - margin, min(box.y for box in every) - margin
    right, bottom = max(box.x + box.width for box in every), max(box.y + box.height for box in every)
    return Box(left, top, right + margin - left, bottom + margin - top)


def _as_in_the_picture(root: Frame, arrows: Sequence[Arrow]) -> Placement:
    drawing = lay_out(root, arrows)
    frames = {item: box for item, box in drawing.boxes.items() if isinstance(item, Frame)}
    captions = {
        each: (box.x + box.width - panel_width(each) + PADDING, box.y + PADDING) for each, box in frames.items()
    }
    return Placement(drawing.boxes, {arrow: stroke_of(arrow, drawing) for arrow in arrows}, captions)


def _contents(frame: Frame) -> Iterator[Card | Frame]:
    """Each frame comes before what it holds."""
    for child in frame.children:
        yield child
        yield from _contents(child) if isinstance(child, Frame) else ()


def _near(coordinate: float) -> float:
    return max(-_FARTHEST, min(coordinate, _FARTHEST))


def _beneath(boxes: Iterable[Box], size: Point) -> Box:
    used = around(boxes)
    return Box(used.x, used.y + used.height + 2 * _GAP, *size)


def _enclose(frame: Frame, placed: Placement) -> None:
    """Its text goes on whichever side makes it cover least of what it does not hold."""
    boxes = placed.boxes

    def is_held(item: Card | Frame | Arrow) -> bool:
        return is_held(item.source) and is_held(item.target) if isinstance(item, Arrow) else frame in lineage(item)

    held = [box for item, box in boxes.items() if is_held(item)]
    others = [box for item, box in boxes.items() if not is_held(item)]
    width, height = size = size_of(frame.lines)
    if not held:
        sides = [_beneath(others, size)]
    else:
        inner = around(held, PADDING)
        sides = [
            Box(inner.x + PADDING, inner.y + inner.height, *size),
            Box(inner.x + PADDING, inner.y - height - PADDING, *size),
            Box(inner.x + inner.width + PADDING, inner.y + PADDING, *size),
            Box(inner.x - width - PADDING, inner.y + PADDING, *size),
        ]
    outlines = {side: around([*held, side], 1.5 * PADDING) for side in sides}
    text = min(sides, key=lambda side: sum(_overlap(outlines[side], other) for other in others))
    boxes[frame], placed.captions[frame] = outlines[text], (text.x, text.y)


class _Router:
    def __init__(self, placed: Placement, obstacles: list[Box]) -> None:
        self._placed = placed
        self._cards = obstacles
        self._labels: list[Box] = []
        self._middles: set[tuple[int, int]] = set()

    def route(self, arrow: Arrow) -> None:
        boxes = self._placed.boxes
        source, target, size = boxes[arrow.source], boxes[arrow.target], label_size(arrow)
        if arrow.source is arrow.target:
            earlier = [boxes[each] for each in self._placed.strokes if each.source is each.target is arrow.source]
            top = source.y + sum(box.height + 4 for box in earlier)
            label = Box(source.x + source.width + _GAP, top, *size)
            stroke = curl(source, label)
        else:
            curve = self._clearest(source, target, size)
            label, stroke = curve.label(size), curve.stroke()
            self._middles.add(curve.cell)
        boxes[arrow], self._placed.strokes[arrow] = label, stroke
        self._labels += [label] * bool(self._cards)

    def _clearest(self, source: Box, target: Box, size: Point) -> "_Curve":
        reach = around([source, target], max(_BENDS))
        cards = [box for box in self._cards if _overlap(box, reach)]
        labels = [box for box in self._labels if _overlap(box, reach)]
        in_the_way = [box for box in cards if box is not target and not _holds(source, _middle(box))] + labels
        costs = {}
        for bend in _BENDS:
            curve = _Curve.between(source, target, bend)
            passed, label = [curve.at(step / 16) for step in range(1, 16)], around([curve.label(size)], 10)
            cost = 1_000.0 * (curve.cell in self._middles) + sum(_overlap(label, box) for box in cards + labels)
            costs[curve] = cost + 1_000 * sum(_holds(box, point) for box in in_the_way for point in passed)
            if not costs[curve]:
                break
        return min(costs, key=costs.__getitem__)


@dataclass(frozen=True)
class _Curve:
    """A quadratic Bézier curve. Points are complex numbers here, so that they can be added and turned."""

    start: complex
    control: complex
    end: complex

    @classmethod
    def between(cls, source: Box, target: Box, bend: float) -> "_Curve":
        one, other = _middle(source), _middle(target)
        start, end = _leaving(source, other), _leaving(target, one)
        control = (start + end) / 2 - 1j * _direction(other - one) * bend
        return cls(_leaving(source, control), control, _leaving(target, control)) if bend else cls(start, control, end)

    def at(self, share: float) -> complex:
        return (1 - share) ** 2 * self.start + 2 * share * (1 - share) * self.control + share**2 * self.end

    @property
    def cell(self) -> tuple[int, int]:
        return round(self.at(0.5).real / 8), round(self.at(0.5).imag / 8)

    def label(self, size: Point) -> Box:
        corner = self.at(0.5) - complex(*size) / 2
        return Box(corner.real, corner.imag, *size)

    def stroke(self) -> Stroke:
        way = _direction(self.end - self.control)
        start, control, neck = (pair((z.real, z.imag)) for z in (self.start, self.control, self.end - 8 * way))
        head = (self.end, self.end - way * (9 + 4.5j), self.end - way * (9 - 4.5j))
        return Stroke(f"M{start}Q{control} {neck}", [(z.real, z.imag) for z in head])


def _direction(vector: complex) -> complex:
    return vector / abs(vector) if vector else 1


def _middle(box: Box) -> complex:
    return complex(box.x + box.width / 2, box.y + box.height / 2)


def _leaving(box: Box, towards: complex) -> complex:
    """Where a line from a box's middle crosses its side."""
    way = _direction(towards - _middle(box))
    sides = ((box.width, way.real), (box.height, way.imag))
    return _middle(box) + way * min(length / 2 / abs(pace) if pace else math.inf for length, pace in sides)


def _holds(box: Box, point: complex) -> bool:
    return box.x <= point.real <= box.x + box.width and box.y <= point.imag <= box.y + box.height


def _overlap(one: Box, other: Box) -> float:
    across = min(one.x + one.width, other.x + other.width) - max(one.x, other.x)
    down = min(one.y + one.height, other.y + other.height) - max(one.y, other.y)
    return max(across, 0) * max(down, 0)
