"""Says how a table was read, wherever a reader might have assumed otherwise."""

from collections.abc import Iterator, Sequence

import pandas as pd

from goalgraph_analysis.tabular.cells import label
from goalgraph_analysis.tabular.columns import labels
from goalgraph_analysis.tabular.errors import listed, quoted
from goalgraph_analysis.tabular.layout import Layout
from goalgraph_analysis.tabular.reading import Sheet
from goalgraph_analysis.tabular.sessions import count_units

_MOST_REMARKS = 3


def on_independence(rows: pd.DataFrame, layout: Layout, names: Sequence[str], unit: str) -> Iterator[str]:
    sessions, units = rows["session"].nunique(), count_units(rows)
    if layout.turns:
        yield (
            f"Turns are not independent, so {len(rows):,} turn rows were reduced to {sessions:,} sessions. A session's "
            "value is the mean of its turns that have one; for Fisher's test, it is yes if any turn is."
        )
    elif "turn" in names and not layout.unit:
        yield "There is a column 'turn', yet each row counts as a session. --unit COLUMN averages a session's rows."
    if units < sessions:
        same = unit if layout.planned else quoted(layout.unit)
        advice = " --unit COLUMN names another unit, and --unit none counts every session."
        yield (
            f"Rows with the same arm and {same} were averaged: "
            f"{sessions:,} sessions make {units:,} {unit}s.{advice * (not layout.named and not layout.planned)}"
        )


def on_sessions(rows: pd.DataFrame, layout: Layout, cells: pd.DataFrame) -> Iterator[str]:
    if layout.lost is None and layout.exported and layout.turns:
        yield "These turn rows do not say which sessions were lost or unfinished, so any such session is counted."
    elif layout.lost is None:
        yield "There is no column 'lost', so no session was left out as lost. --lost COLUMN names another."
    if unfinished := rows["session"][~rows["finished"] & ~rows["lost"]].nunique():
        yield (
            f"Unfinished sessions were left out: {unfinished:,}. "
            "Those that finish first may be unlike the rest, so finish the run before trusting this."
        )
    if layout.exported and (plans := labels(cells["fingerprint"]).nunique()) > 1:
        merged = layout.planned and "item_index" in cells and (cells["item_index"] != "").any()
        advice = " So were items of the same index, unless chained or fixed; --unit unit_id keeps them apart." * bool(
            merged
        )
        yield f"The rows come from {plans} different plans, and arms of the same name were pooled.{advice}"


def on_tripwires(sheet: Sheet, layout: Layout) -> Iterator[str]:
    if layout.exported and (not layout.tripwires or "tripped" in sheet.partial):
        yield (
            "The study's tripwires were not checked here. Its own report says whether each arm took effect. "
            "Export it again, and the column 'tripped' will say so too."
        )


def on_rows_left_out(sheet: Sheet, other_arms: pd.Series) -> Iterator[str]:
    if len(other_arms):
        yield (
            f"Rows of other arms were left out: {listed(dict.fromkeys(other_arms.tolist()))} "
            f"({len(other_arms):,} in all, the first on line {other_arms.index[0]})."
        )
    for line, cells in sheet.remarks[:_MOST_REMARKS]:
        yield f"Line {line} holds only {quoted(''.join(map(label, cells)))}, and was left out."
    if len(sheet.remarks) > _MOST_REMARKS:
        yield f"In all, {len(sheet.remarks):,} lines with a lone cell were left out."
