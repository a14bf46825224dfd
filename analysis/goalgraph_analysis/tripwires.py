"""Checks tripwires. They judge arms, and never drop a session."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import pandas as pd

from goalgraph_analysis.conditions import Condition
from goalgraph_analysis.design import Tripwire
from goalgraph_analysis.results import TripwireResult


def check_tripwire(tripwire: Tripwire, arm: str, sessions: pd.DataFrame, turns: pd.DataFrame) -> TripwireResult:
    """Judge one arm by its analysed `sessions`.

    A session where the condition cannot be told counts against the arm, whichever the bound, so a column
    that is always empty trips the wire instead of satisfying it.
    """
    truths = _truths(Condition(tripwire.condition), sessions, turns)
    held, unknown, total = truths.count(True), truths.count(None), len(truths)
    least, most = tripwire.bounds
    tripped = total > 0 and (held / total < least or (held + unknown) / total > most)
    return TripwireResult(tripwire, arm, total, held, unknown, tripped)


def _truths(condition: Condition, sessions: pd.DataFrame, turns: pd.DataFrame) -> list[bool | None]:
    outcomes = _rows(sessions, condition.names)
    turn_names = condition.names.difference(sessions.columns)
    if not turn_names:
        return [condition.holds(row) for row in outcomes]
    turns_of = defaultdict(list)
    for turn in _rows(turns, turn_names):
        turns_of[turn["session_id"]].append(turn)
    return [_in_any([condition.holds(row | turn) for turn in turns_of[row["session_id"]]]) for row in outcomes]


def _in_any(truths: list[bool | None]) -> bool | None:
    known = [truth for truth in truths if truth is not None]
    return any(known) if known else None


def _rows(table: pd.DataFrame, names: Iterable[str]) -> list[dict[str, Any]]:
    """The named columns as plain values, with None for what is missing."""
    part = table.reindex(columns=list({"session_id", *names})).astype(object)
    rows: list[dict[str, Any]] = part.where(part.notna(), None).to_dict("records")
    return rows
