"""Reminds the agent of the aims that it has ruled out."""

from collections.abc import Sequence
from dataclasses import dataclass

from goalgraph.agent.graph.aim_graph import RuledOut
from goalgraph.agent.graph.routes import Nearest

_HEADING = "Ruled out, so do not try again:"
# It leads the line, so that a line cut to fit the budget keeps it.
_UNVERIFIED = "[unverified, may retest] "
_MAX_INLINE_REASON_CHARS = 160
_MIN_LINE_CHARS = 20


@dataclass(frozen=True)
class Recall:
    """`left_out` counts the ruled-out aims that `text` lacks. `cut`: the budget was filled, or turned one away."""

    text: str
    left_out: int
    cut: bool


def inline_note(refuted: RuledOut) -> str:
    """`inline`: said once in the conversation, and left to scroll away."""
    return f"(Ruled out: {_named(refuted)} Why: {_cut(refuted.reason, _MAX_INLINE_REASON_CHARS)})"


def full_list(ruled_out: Sequence[RuledOut]) -> str:
    """`description`: every aim, with no reasons and no limit."""
    return "\n".join([_HEADING, *(f"- {_named(each)}" for each in ruled_out)]) if ruled_out else ""


def recall_nearest(ruled_out: Sequence[RuledOut], query: str, nearest: Nearest, k: int, budget: int) -> Recall:
    """`graph`: the `k` aims most like `query`, each with its reason, in at most `budget` characters."""
    if len(ruled_out) > 1:
        by_aim = {each.aim: each for each in ruled_out}
        chosen = [by_aim[match.text] for match in nearest(query, list(by_aim), k)]
    else:
        chosen = list(ruled_out)
    text, shown = _fit(chosen, len(ruled_out), budget)
    return Recall(text, len(ruled_out) - shown, cut=shown < len(chosen) or len(text) == budget)


def _named(refuted: RuledOut) -> str:
    return f"{_mark(refuted)}{refuted.aim}"


def _mark(refuted: RuledOut) -> str:
    return _UNVERIFIED if refuted.unverified else ""


def _fit(chosen: list[RuledOut], total: int, budget: int) -> tuple[str, int]:
    """The block, and how many aims it shows. Its heading and last line are paid for from the budget too."""
    lines = [f"- {_named(each)} (why: {each.reason})" if each.reason else f"- {_named(each)}" for each in chosen]
    if not lines:
        return "", 0
    for count in range(len(lines), 0, -1):
        block = _block(lines[:count], total)
        if len(block) <= budget:
            return block, count
    # A part of the nearest aim is worth more than nothing.
    room = budget - len(_block([""], total))
    if room < _MIN_LINE_CHARS + len(_mark(chosen[0])):
        return "", 0
    return _block([_cut(lines[0], room)], total), 1


def _block(lines: list[str], total: int) -> str:
    left_out = total - len(lines)
    return "\n".join([_HEADING, *lines, *([f"({left_out} more left out)"] if left_out else [])])


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 3]}..."
