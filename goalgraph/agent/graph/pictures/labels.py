"""Wraps the words of a node, and places them by its dot."""

import unicodedata

from goalgraph.agent.graph.pictures.marks import LINE_HEIGHT, Dot, Words
from goalgraph.agent.graph.wording import printable

_LETTER_WIDTH = 6.9


def label(text: str, dot: Dot, *, beside: bool) -> Words:
    (x, y), line = dot.centre, printable(text[:400])
    if beside:
        return Words((x + dot.radius + 7, y + 4), _wrap(line, 90, 1))
    return Words((x, y + dot.radius + LINE_HEIGHT), _wrap(line, 21, 3), centred=True)


def _wrap(text: str, columns: int, most_lines: int) -> tuple[str, ...]:
    lines: list[str] = []
    while text and len(lines) < most_lines:
        line = text[:columns]
        while _columns(line) > columns:
            line = line[:-1]
        if len(line) < len(text) and text[len(line)] != " " and " " in line:
            line = line.rpartition(" ")[0]
        lines.append(line)
        text = text[len(line) :].lstrip()
    return (*lines[:-1], f"{lines[-1]}…") if text else tuple(lines)


def _columns(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


def right_edge(words: Words) -> float:
    width = _LETTER_WIDTH * max(map(_columns, words.lines), default=0)
    return words.at[0] + (width / 2 if words.centred else width)
