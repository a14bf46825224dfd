"""Says of each row whose it is: its arm, its session and its unit, and whether it counts."""

import unicodedata

import numpy as np
import pandas as pd

from goalgraph_analysis.tabular.cells import label
from goalgraph_analysis.tabular.columns import flags, labels
from goalgraph_analysis.tabular.errors import TableError, nearest, quoted
from goalgraph_analysis.tabular.layout import Layout

MOST_ARMS = 100


def choose_arms(arms: pd.Series, compare: tuple[str, str] | None, layout: Layout) -> tuple[str, ...]:
    _check_filled(arms)
    present = tuple(dict.fromkeys(arms.tolist()))
    chosen = tuple(map(label, compare)) if compare else present
    if len(chosen) > MOST_ARMS:
        raise TableError(f"There are {len(chosen):,} arms, and the limit is {MOST_ARMS}. Name two with --compare A B.")
    for arm in chosen:
        if arm not in present:
            raise TableError(f"There is no arm {quoted(arm)}. {nearest(arm, present)}")
    spellings = {_loosely(arm): arm for arm in chosen}
    for arm in present:
        if arm not in chosen and _loosely(arm) in spellings and not layout.exported:
            raise TableError(
                f"Line {arms.eq(arm).idxmax()}: arm {quoted(arm)} differs from {quoted(spellings[_loosely(arm)])} "
                "only in how it is typed. Spell them alike if they are one arm, or rename one."
            )
    return chosen


def _loosely(arm: str) -> str:
    """Without what a slip of the hand changes: case, width, spacing and a closing stop."""
    return " ".join(unicodedata.normalize("NFKC", arm).casefold().rstrip(".,;\0").split())


def identify_rows(cells: pd.DataFrame, arms: pd.Series, layout: Layout) -> pd.DataFrame:
    """For each line: `arm`, a number for its `session` and its `unit`, and whether that is `lost` or `finished`."""
    # Exports of different plans use the same ids.
    scope = [arms, labels(cells["fingerprint"])] if layout.exported else [arms]
    sessions = _sessions(cells, scope, layout)
    # Any other unit, such as a question, is the same one whichever plan met it.
    unit_scope = scope if layout.unit in ("unit_id", "session_id") else [arms]
    units = _numbered([*unit_scope, _check_filled(labels(cells[layout.unit]))]) if layout.unit else sessions
    rows = pd.DataFrame({"arm": arms, "session": sessions, "unit": units, "lost": False, "stopped": False})
    if layout.lost:
        rows["lost"] = flags(cells[layout.lost], "Write yes or no there, or name another column with --lost.") == 1
    if layout.exported and "finished" in cells:
        rows["stopped"] = flags(cells["finished"], "Export the study again.") == 0
    by_session = rows.groupby("session")
    if (split := by_session["unit"].transform("first") != rows["unit"]).any():
        raise TableError(
            f"Line {split.idxmax()}: {quoted(layout.unit)} changes within a session. A unit holds whole sessions."
        )
    state = by_session[["lost", "stopped"]].transform("any")
    return rows[["arm", "session", "unit"]].assign(lost=state["lost"], finished=~state.any(axis="columns"))


def _sessions(cells: pd.DataFrame, scope: list[pd.Series], layout: Layout) -> pd.Series:
    each_row = pd.Series(np.arange(len(cells)), index=cells.index)
    if "session_id" not in cells:
        return each_row
    ids = labels(cells["session_id"])
    sessions = _numbered([*scope, _check_filled(ids) if layout.turns else ids])
    if layout.exported:
        keys = _numbered([sessions, _check_filled(labels(cells["turn"]))]) if layout.turns else sessions
        _check_once(keys, ids, "Delete the copy, or give another run of the same plan other session ids.")
    elif not layout.turns and not layout.unit:
        _check_once(sessions[ids != ""], ids, "Delete the copy, or average a session's rows with --unit session_id.")
    return sessions if layout.turns else each_row


def _numbered(keys: list[pd.Series]) -> pd.Series:
    return keys[0].groupby(keys, sort=False).ngroup()


def _check_once(keys: pd.Series, ids: pd.Series, fix: str) -> None:
    if (again := keys.duplicated()).any():
        line = again.idxmax()
        raise TableError(
            f"Line {line} repeats session {quoted(ids[line])} of line {keys.eq(keys[line]).idxmax()}, "
            f"which would count twice. {fix}"
        )


def _check_filled(names: pd.Series) -> pd.Series:
    if (empty := names == "").any():
        raise TableError(
            f"Line {empty.idxmax()} has nothing in column {quoted(names.name)}. "
            "Fill it in, as merged cells must be too, or delete the line."
        )
    return names
