"""The conversation, and the part of it that a context window shows."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Line:
    speaker: Literal["agent", "keeper", "narrator"]
    text: str


@dataclass(frozen=True)
class Window:
    lines: list[Line]
    hidden: int


def last_lines(conversation: list[Line], size: int) -> Window:
    """A size of 0 shows everything."""
    shown = conversation[-size:] if size else list(conversation)
    return Window(shown, len(conversation) - len(shown))
