"""Lines of text in a picture, measured without a font."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

from goalgraph.workflow.document.issues import printable

INK, SOFT, RED, GREEN = "#1c2430", "#525c6b", "#b3261e", "#1b6e3c"


@dataclass(frozen=True)
class Style:
    size: int = 11
    colour: str = SOFT
    bold: bool = False


@dataclass(frozen=True)
class Line:
    text: str
    style: Style


def wrapped(text: str | None, style: Style, width: float, most: int = 2) -> list[Line]:
    """At most so many lines; an ellipsis shows that there was more."""
    rest = printable(" ".join((text or "")[:1_000].split()))
    lines: list[str] = []
    while rest and len(lines) < most:
        fits = _fitting(rest, style, width)
        space = rest.rfind(" ", 0, fits + 1)
        cut = space if fits < len(rest) and space > 0 else fits
        lines.append(rest[:cut])
        rest = rest[cut:].lstrip()
    if rest:
        lines[-1] += "…"
    return [Line(line, style) for line in lines]


def size_of(lines: Sequence[Line]) -> tuple[float, float]:
    widths = (sum(_advance(character, line.style) for character in line.text) for line in lines)
    return max(widths, default=0), sum(_height(line) for line in lines)


def draw_text(lines: Iterable[Line], x: float, top: float, anchor: str = "middle") -> str:
    drawn = []
    for line in lines:
        style, weight = line.style, ' font-weight="bold"' * line.style.bold
        place = f'x="{x:.0f}" y="{top + style.size:.0f}" text-anchor="{anchor}"'
        drawn.append(f'<text {place} font-size="{style.size}" fill="{style.colour}"{weight}>{escape(line.text)}</text>')
        top += _height(line)
    return "".join(drawn)


def _height(line: Line) -> float:
    return line.style.size + 4


def _fitting(text: str, style: Style, width: float) -> int:
    for count, character in enumerate(text):
        width -= _advance(character, style)
        if width < 0:
            return count
    return len(text)


def _advance(character: str, style: Style) -> float:
    """A little over Helvetica's widths."""
    if character in "mwMW@%…→" or unicodedata.east_asian_width(character) in "WF":
        ems = 1.0
    elif character in " .,:;'|!/()[]-fijlrtI·":
        ems = 0.34
    else:
        ems = 0.74 if character.isupper() else 0.58
    return ems * style.size * (1.07 if style.bold else 1)
