"""One value a session of each outcome. Only rows that count are read, so a lost row may hold anything."""

from collections.abc import Collection
from math import inf
from typing import NamedTuple

import pandas as pd

from goalgraph_analysis.hypotheses import Fisher, Hypothesis, MannWhitney
from goalgraph_analysis.tabular.cells import column_key, flags, label, numbers
from goalgraph_analysis.tabular.errors import TableError, quoted
from goalgraph_analysis.tabular.layout import Layout, Request
from goalgraph_analysis.tabular.reader import Sheet

# The analysis gives these names a meaning of its own.
_TAKEN = ("session_id", "arm", "replicate", "item_index", "copy_key", "finished", "lost")
_HEADROOM = 2.0**20  # divides exactly, and keeps a sum of the largest floats finite


class Outcomes(NamedTuple):
    """`values` are by metric, then by session. `skipped` says why a column with numbers in it is not among them."""

    values: dict[str, pd.Series]
    hypotheses: tuple[Hypothesis, ...] = ()
    skipped: tuple[str, ...] = ()


def tested_outcomes(
    sheet: Sheet, rows: pd.DataFrame, request: Request, arms: tuple[str, ...], turns: bool, dead: Collection[str]
) -> Outcomes:
    """A `dead` arm may have no values: its tripwire is then the answer."""
    live = [arm for arm in arms if arm not in dead]
    values: dict[str, pd.Series] = {}
    hypotheses: list[Hypothesis] = []
    ranked = {column_key(name): name for name in request.mann_whitney}
    for key, name in {column_key(name): name for name in request.fisher}.items():
        metric = _metric(name) + " (in any turn)" * (turns and key in ranked)
        column = flags(sheet.cells[key].loc[rows.index], "Fisher's test needs one; for numbers, use --mann-whitney.")
        values[metric] = _check_some(column, rows, live).groupby(rows["session"]).max()
        hypotheses.append(Fisher(metric, higher=arms[0], lower=arms[1]))
    for key, name in ranked.items():
        column = numbers(sheet.cells[key].loc[rows.index], request.decimal, sheet.mark)
        values[_metric(name)] = _session_means(_check_some(column, rows, live), rows)
        hypotheses.append(MannWhitney(_metric(name), higher=arms[0], lower=arms[1]))
    return Outcomes(values, tuple(hypotheses))


def every_outcome(sheet: Sheet, rows: pd.DataFrame, request: Request, layout: Layout) -> Outcomes:
    values, skipped = {}, []
    for name in filter(layout.is_outcome, sheet.cells):
        try:
            column = numbers(sheet.cells[name].loc[rows.index], request.decimal, sheet.mark)
            values[_metric(name)] = _session_means(column, rows)
        except TableError as error:
            skipped.append(f"Column {quoted(name)} is not summarised. {error}")
    return Outcomes(values, skipped=tuple(skipped))


def _metric(name: str) -> str:
    return f"{label(name)} (column)" if label(name) in _TAKEN else label(name)


def _session_means(column: pd.Series, rows: pd.DataFrame) -> pd.Series:
    sessions = rows["session"]
    if sessions.is_unique:
        return column.set_axis(sessions)
    if (both := column.eq(-inf) & sessions.isin(sessions[column.eq(inf)])).any():
        raise TableError(
            f"Line {both.idxmax()}: its session has both inf and -inf in column {quoted(column.name)}, and so no mean. "
            "Give the table a row a session."
        )
    means = (column / _HEADROOM).groupby(sessions).mean() * _HEADROOM
    # Rounded, so that equal means tie whatever the order of their sums.
    return means.map(lambda mean: float(f"{mean:.12g}"))


def _check_some(column: pd.Series, rows: pd.DataFrame, arms: Collection[str]) -> pd.Series:
    for arm in arms:
        if not (own := rows["arm"] == arm).any():
            raise TableError(f"Every session of arm {quoted(arm)} is lost or unfinished, so there is nothing to test.")
        if column[own].isna().all():
            raise TableError(f"Arm {quoted(arm)} has no value in column {quoted(column.name)}. Test another column.")
    return column
