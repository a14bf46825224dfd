"""A workflow as SVG for a page of the app, which paints it. Each figure names the object that it shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from html import escape

from goalgraph.workflow.document.issues import printable
from goalgraph.workflow.document.model import Document
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.views.layout import Box, Point
from goalgraph.workflow.views.placement import Placement, around, place
from goalgraph.workflow.views.scene import Arrow, Card, Frame, Scene, lineage, scene_of
from goalgraph.workflow.views.shapes import card_shape, centred_text, polygon, rectangle
from goalgraph.workflow.views.text import GREEN, INK, RED, SOFT, Line, Style, draw_text

_MARGIN = 24
_PAGES_COLOURS = ((INK, "var(--ink)"), (SOFT, "var(--soft)"), (RED, "var(--red)"), (GREEN, "var(--green)"))


@dataclass(frozen=True)
class Mark:
    """A tag on an object's figure. `kind` gives its colour, and `meaning` is what a screen reader says."""

    kind: str
    text: str
    meaning: str


@dataclass(frozen=True)
class Canvas:
    """`footnotes` say what could not be drawn."""

    svg: str
    footnotes: list[str]


def canvas(document: Document, marks: Mapping[str, Mark], *, editable: bool = False) -> Canvas:
    """Draw a document.

    Args:
        document: Any that is in shape, even with references that dangle.
        marks: By the id of the node, edge, loop or group to mark.
        editable: Make each figure a button, whose `data-part` is its object's place, as in "nodes/0".

    Returns:
        The drawing, in the coordinates of the document's `layout`.
    """
    scene = _without_start(scene_of(Topology(document)))
    placed = place(scene.root, scene.arrows, document.layout)
    figures = _Figures(document, placed, marks, editable)
    frames = sorted((item for item in placed.boxes if isinstance(item, Frame)), key=lambda frame: len(lineage(frame)))
    cards = [item for item in placed.boxes if isinstance(item, Card)]
    body = [*map(figures.frame, frames), *map(figures.arrow, scene.arrows), *map(figures.card, cards)]
    whole = around(placed.boxes.values() or [Box(0, 0, 0, 0)], _MARGIN)
    size = f'width="{whole.width:.0f}" height="{whole.height:.0f}"'
    view = f'viewBox="{whole.x:.0f} {whole.y:.0f} {whole.width:.0f} {whole.height:.0f}"'
    opening = f'<svg class="drawing" role="group" aria-label="The drawing" {size} {view}>'
    return Canvas("".join([opening, *body, "</svg>"]), scene.footnotes)


def hop(loop: str, node: str) -> str:
    """What stands for an id in `marks`, for the arrow from a loop to a stop's `then`."""
    return f"{loop}:{node}"


def positions(document: Document) -> dict[str, Point]:
    """The top left corner of each node on the canvas, by its id."""
    scene = _without_start(scene_of(Topology(document)))
    boxes = place(scene.root, scene.arrows, document.layout).boxes
    return {item.part.id: (box.x, box.y) for item, box in boxes.items() if isinstance(item, Card) and item.part}


def _without_start(scene: Scene) -> Scene:
    """It is no object, so it could not be moved. Each entry node says so instead."""
    for arrow in (arrow for arrow in scene.arrows if not arrow.source.part):
        arrow.target.lines.insert(0, Line("▸ start", Style()))
    root = scene.root
    root.children = [child for child in root.children if child.part]
    return replace(scene, arrows=[arrow for arrow in scene.arrows if arrow.source.part])


class _Figures:
    def __init__(self, document: Document, placed: Placement, marks: Mapping[str, Mark], editable: bool) -> None:
        self._placed, self._marks, self._editable = placed, marks, editable
        self._places = {
            id(part): f"{key}/{index}"
            for key in ("nodes", "edges", "loops", "groups")
            for index, part in enumerate(getattr(document, key))
        }

    def frame(self, frame: Frame) -> str:
        assert frame.part
        box, text = self._placed.boxes[frame], draw_text(_themed(frame.lines), *self._placed.captions[frame], "start")
        shape = rectangle(box, 14 if frame.look == "loop" else 2, 'class="shape"')
        return self._figure(frame, f"frame {frame.look}", f"{frame.look} {frame.part.id}", shape + text)

    def card(self, card: Card) -> str:
        assert card.part
        box = self._placed.boxes[card]
        content = card_shape(card, box, 'class="shape"') + centred_text(_themed(card.lines), box)
        if self._editable:
            content += f'<circle class="handle" cx="{box.x + box.width:.0f}" cy="{box.y + box.height:.0f}" r="7"/>'
        return self._figure(card, f"node {card.look}", f"node {card.part.id}", content)

    def arrow(self, arrow: Arrow) -> str:
        path, head = self._placed.strokes[arrow]
        content = f'<path class="reach" d="{path}"/><path class="line" d="{path}"/>' + polygon(head, 'class="head"')
        if arrow.lines:
            box = self._placed.boxes[arrow]
            content += rectangle(box, 4, 'class="shape"') + centred_text(_themed(arrow.lines), box)
        look = f"arrow {arrow.look}" + " shared" * arrow.shared + " approval" * arrow.approval
        if arrow.part is None:
            assert arrow.source.part and arrow.target.part
            mark = self._marks.get(hop(arrow.source.part.id, arrow.target.part.id))
            kind = f' data-kind="{escape(mark.kind)}"' if mark else ""
            return f'<g class="{look}"{kind}>{content}</g>'
        return self._figure(arrow, look, f"edge {arrow.part.from_} to {arrow.part.to}", content)

    def _figure(self, item: Card | Frame | Arrow, look: str, name: str, content: str) -> str:
        assert item.part
        about = f'class="{look}" data-id="{item.part.id}"'
        if mark := self._marks.get(item.part.id):
            about, name = f'{about} data-kind="{escape(mark.kind)}"', f"{name}, {mark.meaning}"
            content += _tag(mark.text, self._corner(item))
        about += f' role="button" tabindex="0" data-part="{self._places[id(item.part)]}"' if self._editable else ""
        about += "" if self._editable else ' role="img"'
        return f'<g {about} aria-label="{escape(printable(name))}">{content}</g>'

    def _corner(self, item: Card | Frame | Arrow) -> Point:
        if box := self._placed.boxes.get(item):
            return box.x + box.width + (4 if isinstance(item, Arrow) else -4), box.y
        assert isinstance(item, Arrow)
        x, y = self._placed.strokes[item].head[1]
        return x + 20, y


def _tag(text: str, at: Point) -> str:
    width = 11 + 7 * len(text)
    box = Box(at[0] - width / 2, at[1] - 9, width, 18)
    words = centred_text([Line(text, Style(11, "var(--surface)", bold=True))], box)
    return f'<g class="tag">{rectangle(box, 9, "")}{words}</g>' * bool(text)


def _themed(lines: Sequence[Line]) -> list[Line]:
    colours = dict(_PAGES_COLOURS)
    return [Line(line.text, replace(line.style, colour=colours[line.style.colour])) for line in lines]
