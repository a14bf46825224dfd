"""How aims are named as nodes, when two texts are one aim, and how a graph's text is made fit to show."""

import re
from collections.abc import Container

from goalgraph.agent.graph.confidence import Attributes

START = "start"
DEAD_END = "_NoGo"
_CLOSING_STOP = re.compile(r"(?<=\w)\.$")  # in "end with ." the stop is the point
_MAX_QUOTE_CHARS = 60


def node_name(aim: str, *, dead: bool) -> str:
    """An aim's node, or its dead end. A model may well write an aim that looks like one of our own names."""
    name = f"{aim} (aim)" if aim == START or aim.endswith((DEAD_END, " (aim)")) else aim
    return f"{name}{DEAD_END}" if dead else name


def proper_name(data: Attributes) -> str:
    """What we would have called the node with these attributes."""
    name = START if data["kind"] == "start" else node_name(data["full_text"], dead=data.get("status") == "NoGo")
    return f"{data['namespace']}::{name}" if "namespace" in data else name


def aim_key(aim: str) -> str:
    """The same for aims that differ only in case, spacing or a closing full stop."""
    return _CLOSING_STOP.sub("", " ".join(aim.casefold().split()))


def unused(name: str, taken: Container[str]) -> str:
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name} ({number})"
    return candidate


def printable(text: str) -> str:
    """One line, without the characters that would steer a terminal, reorder a line or break a file."""
    line = " ".join(text.split())
    if line.isprintable():
        return line
    return "".join(each if each.isprintable() or each in "\u200c\u200d" else "\ufffd" for each in line)


def quoted(value: object) -> str:
    """A piece of a file, made fit for a terminal."""
    text = str(value)
    return repr(text if len(text) <= _MAX_QUOTE_CHARS else f"{text[:_MAX_QUOTE_CHARS]}...")
