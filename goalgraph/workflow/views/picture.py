"""A workflow as one SVG image, which loads nothing and runs no script."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from html import escape
from itertools import pairwise

from goalgraph.workflow.document.issues import printable
from goalgraph.workflow.document.model import Document
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.views.layout import PADDING, Box, Drawing, Point, lay_out, panel_width
from goalgraph.workflow.views.scene import Arrow, Card, Frame, scene_of
from goalgraph.workflow.views.text import INK, RED, SOFT, Line, Style, draw_text, size_of, wrapped

_MARGIN, _NARROWEST = 14, 420
_AMBER, _GREEN, _BLUE = "#a35f00", "#1b6e3c", "#2f62a8"
_LOOKS = {  # fill, outline
    "start": ("#fff", SOFT),
    "writer": ("#e3edfb", _BLUE),
    "critic": ("#f0e8fa", "#6a3fa0"),
    "agent": ("#f1f3f6", SOFT),
    "person": ("#fff2d9", _AMBER),
    "human-gate": ("#ffe6b3", _AMBER),
    "check": ("#dff3f1", "#14736b"),
    "merge": ("#f1f3f6", INK),
    "success": ("#e1f3e6", _GREEN),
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
    for arrow in arrows:
        if arrow.source is arrow.target:
            yield _curl(arrow, boxes[arrow.source], boxes[arrow])
        else:
            yield _route(arrow, drawing.routes[arrow][:: -1 if arrow in drawing.upward else 1])
    yield from (_card(item, box) for item, box in boxes.items() if isinstance(item, Card))
    yield from (_label(arrow, boxes[arrow]) for arrow in arrows if arrow.lines)


def _frame(frame: Frame, box: Box) -> str:
    paint = (
        f'fill="{_BLUE}" fill-opacity=".04" stroke="#8fabd1"' if frame.look == "loop" else 'fill="none" stroke="#999"'
    )
    text = draw_text(frame.lines, box.x + box.width - panel_width(frame) + PADDING, box.y + PADDING, "start")
    return f'<g class="{frame.look}">{_rectangle(box, 14 if frame.look == "loop" else 0, paint)}{text}</g>'


def _card(card: Card, box: Box) -> str:
    fill, stroke = _LOOKS[card.look]
    paint = f'fill="{fill}" stroke="{stroke}" stroke-width="{3 if card.look in ("success", "halt") else 1.3}"'
    left, right, top, bottom, cut = box.x, box.x + box.width, box.y, box.y + box.height, 13
    half_outlines = {  # down the left side: how far in, and how far down
        "human-gate": [(cut + 4, top), (0, bottom)],
        "check": [(cut, top), (0, (top + bottom) / 2), (cut, bottom)],
        "critic": [(cut, top), (0, top + cut), (0, bottom - cut), (cut, bottom)],
    }
    if side := half_outlines.get(card.look):
        corners = [(left + inset, y) for inset, y in side] + [(right - inset, y) for inset, y in reversed(side)]
        shape = f'<polygon points="{" ".join(map(_point, corners))}" {paint}/>'
    else:
        shape = _rectangle(box, 4 if card.look in ("writer", "person") else min(box.height / 2, 22), paint)
    return f'<g class="{card.look}">{shape}{_centred_text(card.lines, box)}</g>'


def _label(arrow: Arrow, box: Box) -> str:
    paint = f'fill="#ffe6b3" stroke="{_AMBER}"' if arrow.approval else 'fill="#fff" stroke="#dde1e7"'
    return f'<g class="label">{_rectangle(box, 4, paint)}{_centred_text(arrow.lines, box)}</g>'


def _route(arrow: Arrow, points: list[Point]) -> str:
    (x, y), way = points[-1], 1 if points[-1][1] > points[0][1] else -1
    # The line stops where the arrowhead begins, and runs straight into it.
    neck = y - 8 * way
    points = list(dict.fromkeys((across, min(down, neck) if way > 0 else max(down, neck)) for across, down in points))
    path = f"M{_point(points[0])}"
    for (x1, y1), (x2, y2) in pairwise(points):
        bend = f"C{_point((x1, (y1 + y2) / 2))} {_point((x2, (y1 + y2) / 2))} " if abs(x1 - x2) > 0.5 else "L"
        path += bend + _point((x2, y2))
    return _stroke(arrow, path, [(x, y), (x - 4.5, neck - way), (x + 4.5, neck - way)])


def _curl(arrow: Arrow, card: Box, label: Box) -> str:
    x, y, far, level = card.x + card.width, card.y + card.height / 2, label.x + 12, label.y + label.height / 2
    path = f"M{_point((x - 8, y - 8))}C{_point((far, level - 22))} {_point((far, level + 22))} {_point((x + 7, y + 6))}"
    return _stroke(arrow, path, [(x - 2, y + 6), (x + 8, y + 1.5), (x + 8, y + 10.5)])


def _stroke(arrow: Arrow, path: str, head: list[Point]) -> str:
    colour, dashes = _STROKES[arrow.look]
    paint = f'stroke="{colour}" stroke-width="{4.5 if arrow.shared else 1.5}" stroke-dasharray="{dashes or "none"}"'
    tip = f'<polygon points="{" ".join(map(_point, head))}" fill="{colour}"/>'
    return f'<g class="{arrow.look}"><path d="{path}" fill="none" {paint}/>{tip}</g>'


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
    line = _stroke(arrow, f"M{_point((_MARGIN, y))}H{x - 8}", [(x, y), (x - 9, y - 4.5), (x - 9, y + 4.5)])
    return f'<g class="key">{line}{draw_text([Line(words, Style())], x + 8, top, "start")}</g>'


def _centred_text(lines: Sequence[Line], box: Box) -> str:
    return draw_text(lines, box.x + box.width / 2, box.y + (box.height - size_of(lines)[1]) / 2)


def _rectangle(box: Box, radius: float, paint: str) -> str:
    size = f'width="{box.width:.0f}" height="{box.height:.0f}"'
    return f'<rect x="{box.x:.0f}" y="{box.y:.0f}" {size} rx="{radius:.0f}" {paint}/>'


def _point(point: Point) -> str:
    return f"{point[0]:.1f},{point[1]:.1f}"
