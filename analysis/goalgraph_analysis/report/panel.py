"""One panel of a plot, as SVG elements: labelled rows above a numeric axis. Lengths are in points."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape

from goalgraph_analysis.report.wording import printable

POINT, INK, SOFT, FAINT, BOUNDS = "#3b6fb6", "#1c2430", "#5b6573", "#9aa3af", "#b26a00"
WIDTH = 302  # legible on a phone, and half of a wide page
LINE_HEIGHT = 11
_RIGHT = WIDTH - 10
_FONT_SIZE = 9
_MAX_STEPS = 5
_CELL, _MAX_DEPTH = 2, 8


@dataclass(frozen=True)
class Panel:
    """Its axis runs from `low` at `left` to `high` at the plot's right edge."""

    left: float
    top: float
    bottom: float
    low: float
    high: float

    def x(self, value: float) -> float:
        """Where a value lies, or the end of the axis that it is beyond."""
        share = (min(max(value, self.low), self.high) - self.low) / (self.high - self.low)
        return self.left + share * (_RIGHT - self.left)

    def label(self, y: float, lines: Sequence[str]) -> str:
        """A row's name, centred on `y`."""
        return text(self.left - 7, y + 3 - LINE_HEIGHT * (len(lines) - 1) / 2, lines, INK, "end")

    def axis(self, ticks: Mapping[float, str], caption: Sequence[str]) -> str:
        marks = [
            line(self.x(value), self.bottom, self.x(value), self.bottom + 3.5, INK, 0.8)
            + text(min(self.x(value), WIDTH - text_width(name) / 2), self.bottom + 14, [name], INK, "middle")
            for value, name in ticks.items()
        ]
        base = line(self.left, self.bottom, _RIGHT, self.bottom, FAINT, 0.8)
        return base + "".join(marks) + text(_RIGHT, self.bottom + 27, caption, SOFT, "end")

    def round_ticks(self, steps: Sequence[float], whole: bool = False) -> dict[float, str]:
        """Multiples of one of `steps` times a power of ten, as many as leave room for their labels."""
        span = self.high - self.low
        power = 10.0 ** math.floor(math.log10(span / _MAX_STEPS))
        step = next(each * power for each in (*steps, 10) if each * power * _MAX_STEPS >= span * (1 - 1e-9))
        step = max(step, 1) if whole else step
        values = [step * n for n in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
        digits = max(6, math.ceil(math.log10(max(abs(self.low), abs(self.high)) / step)) + 1)
        names = [f"{value:,.{digits}g}".replace("-", "\N{MINUS SIGN}") for value in values]
        room = (_RIGHT - self.left) * (step / span)
        stride = math.ceil((max(map(text_width, names), default=0) + 4) / room)
        return dict(zip(values[::stride], names[::stride], strict=True))


def svg(height: float, elements: Iterable[str]) -> str:
    size = f'width="{WIDTH}pt" height="{height:.0f}pt" viewBox="0 0 {WIDTH} {height:.0f}"'
    font = f'font-family="DejaVu Sans, Verdana, Arial, sans-serif" font-size="{_FONT_SIZE}"'
    paper = '<rect width="100%" height="100%" fill="#fff"/>'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>{paper}{"".join(elements)}</svg>'


def text(x: float, y: float, lines: Sequence[str], colour: str, anchor: str = "start") -> str:
    style = f'fill="{colour}" text-anchor="{anchor}"'
    return "".join(
        f'<text x="{x:.1f}" y="{y + LINE_HEIGHT * row:.1f}" {style}>{escape(printable(each))}</text>'
        for row, each in enumerate(lines)
    )


def text_width(words: str) -> float:
    """An estimate on the wide side, since the browser picks the font."""
    wide = (each in "mwMW@%…" or unicodedata.east_asian_width(each) in "WF" for each in words)
    return _FONT_SIZE * sum(
        1.0 if is_wide else 0.4 if each in " .,:;fijlrt()" else 0.76 if each.isupper() or each == "=" else 0.64
        for each, is_wide in zip(words, wide, strict=True)
    )


def line(x1: float, y1: float, x2: float, y2: float, colour: str, width: float, dashed: bool = False) -> str:
    dashes = ' stroke-dasharray="4 2"' * dashed
    return f'<path d="M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}" stroke="{colour}" stroke-width="{width:g}"{dashes}/>'


def band(x1: float, x2: float, top: float, bottom: float) -> str:
    place = f'x="{x1:.1f}" y="{top:.1f}" width="{x2 - x1:.1f}" height="{bottom - top:.1f}"'
    return f'<rect {place} fill="{POINT}" opacity=".12"/>'


def dots(places: Iterable[tuple[float, float]], colour: str, size: float, opacity: float = 1) -> str:
    circles = "".join(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{size / 2:g}"/>' for x, y in places)
    return f'<g fill="{colour}" fill-opacity="{opacity:g}">{circles}</g>'


def cloud(places: Iterable[tuple[float, float]]) -> str:
    """Small dots. Those that would overlap become one darker dot, so that any number of them weighs little."""
    cells, by_depth = defaultdict(list), defaultdict(list)
    for x, y in places:
        cells[x // _CELL, y // _CELL].append((x, y))
    for members in cells.values():
        by_depth[min(len(members), _MAX_DEPTH)].append("M{:.1f} {:.0f}h0".format(*members[0]))
    paths = (f'<path d="{"".join(moves)}" opacity="{1 - 0.65**depth:.2f}"/>' for depth, moves in by_depth.items())
    return f'<g stroke="{POINT}" stroke-width="{_CELL}" stroke-linecap="round">{"".join(paths)}</g>'
