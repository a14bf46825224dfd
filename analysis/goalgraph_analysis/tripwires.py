"""Checks tripwires. They judge arms, and never drop a session."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from goalgraph_analysis.conditions import Condition
from goalgraph_analysis.design import Design, Tripwire
from goalgraph_analysis.results import Check, TripwireResult

if TYPE_CHECKING:
    import pandas as pd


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


def check_tables(design: Design, sessions: "pd.DataFrame", turns: "pd.DataFrame") -> list[TripwireResult]:
    """The same, by the finished rows of a table of sessions."""
    if not design.tripwires:
        return []
    names = {"session_id"}.union(*(Condition(each.condition).names for each in design.tripwires))
    turns_of = defaultdict(list)
    for turn in _plain_rows(turns, names):
        turns_of[turn["session_id"]].append(turn)
    analysed = {arm: sessions[(sessions["arm"] == arm) & sessions["finished"]] for arm in design.arms}
    by_arm = {
        arm: [SessionRows(row, turns_of[row["session_id"]]) for row in _plain_rows(rows, names)]
        for arm, rows in analysed.items()
    }
    return check_tripwires(design, by_arm)


def tripped_of(declared: Sequence[TripwireResult], checks: Sequence[Check]) -> list[Check]:
    """Every tripwire that tripped, declared or automatic."""
    own = [
        Check(each.tripwire.condition, each.arm, "", each.sessions, each.held, "tripped")
        for each in declared
        if each.tripped
    ]
    return own + [each for each in checks if each.state == "tripped"]


def _plain_rows(table: "pd.DataFrame", names: set[str]) -> list[dict[str, Any]]:
    """Those of the named columns that the table has, with None for what is missing."""
    part = table[[name for name in table.columns if name in names]].astype(object)
    rows: list[dict[str, Any]] = part.where(part.notna(), None).to_dict("records")
    return rows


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
