"""How aims are named as nodes, and when two texts are one aim."""

import re
from collections.abc import Container

START = "start"
DEAD_END = "_NoGo"
_CLOSING_STOP = re.compile(r"(?<=\w)\.$")  # in "end with ." the stop is the point


def live_node(aim: str) -> str:
    """An aim's node. A model may well write an aim that looks like one of our own names."""
    return f"{aim} (aim)" if aim == START or aim.endswith((DEAD_END, " (aim)")) else aim


def dead_node(aim: str) -> str:
    return f"{live_node(aim)}{DEAD_END}"


def aim_key(aim: str) -> str:
    """The same for aims that differ only in case, spacing or a closing full stop."""
    return _CLOSING_STOP.sub("", " ".join(aim.casefold().split()))


def unused(name: str, taken: Container[str]) -> str:
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name} ({number})"
    return candidate
