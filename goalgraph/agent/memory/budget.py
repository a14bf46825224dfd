"""Fits what a memory offers into the one budget that all memories share."""

from collections.abc import Iterable

_HEADING = "From memory:"
_MIN_ENTRY_CHARS = 40


def room_for_entries(budget: int) -> int:
    """The heading is paid for from the budget too."""
    return budget - len(_HEADING)


def cost(entry: str) -> int:
    return len(entry) + 1


def fit(entries: Iterable[str], budget: int) -> tuple[str, bool]:
    """The block for the prompt, and whether anything was cut. The first entry that does not fit is its last."""
    lines, room = [_HEADING], room_for_entries(budget)
    for entry in filter(None, entries):
        if cost(entry) > room:
            if room > _MIN_ENTRY_CHARS:
                lines.append(f"{entry[: room - 4]}...")
            return _block(lines), True
        lines.append(entry)
        room -= cost(entry)
    return _block(lines), False


def _block(lines: list[str]) -> str:
    return "\n".join(lines) if len(lines) > 1 else ""
