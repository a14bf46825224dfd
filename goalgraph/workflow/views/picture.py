"""A workflow as one SVG image, which loads nothing and runs no script."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from html import escape

from goalgraph.workflow.document.issues import printable
from goalgraph.workflow.document.model import Document
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.views.layout import PADDING, Box, Drawing, lay_out, panel_width
from goalgraph.workflow.views.scene import Arrow, Card, Frame, scene_of
from goalgraph.workflow.views.shapes import Stroke, card_shape, centred_text, pair, polygon, rectangle, stroke_of
from goalgraph.workflow.views.text import GREEN, INK, RED, SOFT, Line, Style, draw_text, size_of, wrapped

_MARGIN, _NARROWEST = 14, 420
_AMBER, _BLUE = "#a35f00", "#2f62a8"
_LOOKS = {  # fill, outline
    "start": ("#fff", SOFT),
    "writer": ("#e3edfb", _BLUE),
    "critic": ("#f0e8fa", "#6a3fa0"),
    "agent": ("#f1f3f6", SOFT),
    "person": ("#fff2d9", _AMBER),
    "human-gate": ("#ffe6b3", _AMBER),
    "check": ("#dff3f1", "#14736b"),
    "merge": ("#f1f3f6", INK),
    "success": ("#e1f3e6", GREEN),
    "halt": ("#fdeceb", RED),
}
_STROKES = {"onward": (SOFT, ""), "back": (_BLUE, "7 4"), "then": (RED, "2 4")}  # colour, dashes


def picture(document: Document) -> str:
    scene = scene_of(Topology(document))
    drawing = lay_out(scene.root, scene.arrows)
    width = max(drawing.width, _NARROWEST)
    heading = wrapped(document.name.strip() or document.id, Style(16, INK, bold=True), width)
    heading += wrapped(document.goal, Style(12), width, 3)
    footnotes = [line for note in scene.footnotes for line in wrapped(note, Style(11, RED), width, 3)]
    top = _MARGIN + size_of(heading)[1]
    key_top = top + drawing.height + size_of(footnotes)[1] + 4
    key = list(_key(scene.arrows))
    size = f"{width + 2 * _MARGIN:.0f}", f"{key_top + 17 * len(key) + _MARGIN:.0f}"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{size[0]}" height="{size[1]}" viewBox="0 0 {" ".join(size)}"'
        ' role="img" font-family="Helvetica, Arial, sans-serif">',
        f"<title>{escape(printable(document.name[:200]))}</title>",
        '<rect width="100%" height="100%" fill="#fff"/>',
        draw_text(heading, _MARGIN, _MARGIN, "start"),
        f'<g transform="translate({_MARGIN + (width - drawing.width) / 2:.0f} {top:.0f})">',
        *_body(drawing, scene.arrows),
        "</g>",
        draw_text(footnotes, _MARGIN, top + drawing.height, "start"),
        *(_key_entry(arrow, words, key_top + 17 * index) for index, (arrow, words) in enumerate(key)),
        "</svg>\n",
    ]
    return "\n".join(filter(None, parts))


def _body(drawing: Drawing, arrows: Sequence[Arrow]) -> Iterator[str]:
    boxes = drawing.boxes
    yield from (_frame(item, box) for item, box in boxes.items() if isinstance(item, Frame))
    yield from (_stroke(arrow, stroke_of(arrow, drawing)) for arrow in arrows)
    yield from (_card(item, box) for item, box in boxes.items() if isinstance(item, Card))
    yield from (_label(arrow, boxes[arrow]) for arrow in arrows if arrow.lines)


def _frame(frame: Frame, box: Box) -> str:
    paint = (
        f'fill="{_BLUE}" fill-opacity=".04" stroke="#8fabd1"' if frame.look == "loop" else 'fill="none" stroke="#999"'
    )
    text = draw_text(frame.lines, box.x + box.width - panel_width(frame) + PADDING, box.y + PADDING, "start")
    return f'<g class="{frame.look}">{rectangle(box, 14 if frame.look == "loop" else 0, paint)}{text}</g>'


def _card(card: Card, box: Box) -> str:
    fill, stroke = _LOOKS[card.look]
    paint = f'fill="{fill}" stroke="{stroke}" stroke-width="{3 if card.look in ("success", "halt") else 1.3}"'
    return f'<g class="{card.look}">{card_shape(card, box, paint)}{centred_text(card.lines, box)}</g>'


def _label(arrow: Arrow, box: Box) -> str:
    paint = f'fill="#ffe6b3" stroke="{_AMBER}"' if arrow.approval else 'fill="#fff" stroke="#dde1e7"'
    return f'<g class="label">{rectangle(box, 4, paint)}{centred_text(arrow.lines, box)}</g>'


def _stroke(arrow: Arrow, stroke: Stroke) -> str:
    colour, dashes = _STROKES[arrow.look]
    paint = f'stroke="{colour}" stroke-width="{4.5 if arrow.shared else 1.5}" stroke-dasharray="{dashes or "none"}"'
    tip = polygon(stroke.head, f'fill="{colour}"')
    return f'<g class="{arrow.look}"><path d="{stroke.path}" fill="none" {paint}/>{tip}</g>'


def _key(arrows: Sequence[Arrow]) -> Iterator[tuple[Arrow, str]]:
    """A sample and an explanation of each kind of arrow that the picture uses."""
    meanings = {
        ("onward", False): "fresh context: the next step sees only its inputs and what is listed",
        ("onward", True): "shared context: the same worker carries on",
        ("back", False): "back edge: starts the loop's next round",
        ("then", False): "where the work goes when a stop fires",
    }
    for (look, shared), words in meanings.items():
        if sample := next((each for each in arrows if (each.shared if shared else each.look == look)), None):
            yield replace(sample, look="onward" if shared else sample.look, shared=shared), words


def _key_entry(arrow: Arrow, words: str, top: float) -> str:
    x, y = _MARGIN + 34, top + 7
    line = _stroke(arrow, Stroke(f"M{pair((_MARGIN, y))}H{x - 8}", [(x, y), (x - 9, y - 4.5), (x - 9, y + 4.5)]))
    return f'<g class="key">{line}{draw_text([Line(words, Style())], x + 8, top, "start")}</g>'
