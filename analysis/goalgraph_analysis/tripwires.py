"""Checks tripwires. They judge arms, and never drop a session."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from goalgraph_analysis.conditions import Condition
from goalgraph_analysis.design import Design, Tripwire
from goalgraph_analysis.results import TripwireResult


class SessionRows(NamedTuple):
    """What a condition may read of one session. A missing value is None."""

    session: Mapping[str, Any]
    turns: Sequence[Mapping[str, Any]]


def check_tripwires(design: Design, analysed: Mapping[str, Sequence[SessionRows]]) -> list[TripwireResult]:
    """Each of the design's tripwires, on each arm that it watches, by that arm's `analysed` sessions."""
    return [
        _check(tripwire, arm, analysed[arm])
        for tripwire in design.tripwires
        for arm in design.arms
        if tripwire.arm in (None, arm)
    ]


def _check(tripwire: Tripwire, arm: str, sessions: Iterable[SessionRows]) -> TripwireResult:
    """A session where the condition cannot be told counts against the arm, whichever the bound.

    So a column that is always empty trips the wire instead of satisfying it.
    """
    condition = Condition(tripwire.condition)
    truths = [condition.holds_in_session(*each) for each in sessions]
    held, unknown, total = truths.count(True), truths.count(None), len(truths)
    least, most = tripwire.bounds
    tripped = total > 0 and (held / total < least or (held + unknown) / total > most)
    return TripwireResult(tripwire, arm, total, held, unknown, tripped)
