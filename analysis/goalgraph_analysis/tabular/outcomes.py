"""One value a session of each outcome. Only rows that count are read, so a lost row may hold anything."""

import json
import re
from collections.abc import Collection, Iterable, Sequence
from math import inf
from typing import NamedTuple

import pandas as pd

from goalgraph_analysis.columns import OF_A_JUDGE
from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import Difference, Fisher, Hypothesis, MannWhitney, NonInferior
from goalgraph_analysis.tabular.cells import column_key, flags, graded, label, numbers
from goalgraph_analysis.tabular.errors import TableError, at, quoted
from goalgraph_analysis.tabular.layout import REPEAT_COLUMN, RESERVED, Layout, names_an_item, summarised_columns
from goalgraph_analysis.tabular.reader import Sheet
from goalgraph_analysis.tabular.request import Request
from goalgraph_analysis.tabular.sides import Side, Sides

# The analysis gives these names a meaning of its own.
_TAKEN = ("session_id", "arm", "replicate", "item_index", "copy_key", "finished", "lost", "cluster")
_SCORES = ("score", "correct", "is_correct", "reward", "acc", "accuracy", "exact_match", "passed", "solved", "resolved")
_HEADROOM = 2.0**20  # divides exactly, and keeps a sum of the largest floats finite


class Outcomes(NamedTuple):
    """`values` are by metric, then by session. `skipped` says why a column with numbers in it is not among them."""

    values: dict[str, pd.Series]
    hypotheses: tuple[Hypothesis, ...] = ()
    skipped: tuple[str, ...] = ()


def tested_outcomes(
    sheet: Sheet, rows: pd.DataFrame, request: Request, sides: Sides, turns: bool, dead: Collection[str]
) -> Outcomes:
    """A `dead` arm may have no values: its tripwire is then the answer."""
    live = [arm for arm in sides.arms if arm not in dead]
    values: dict[str, pd.Series] = {}
    numeric = _by_key([*request.difference, *request.non_inferior, *request.mann_whitney])
    rates = []
    for key, name in _by_key(request.fisher).items():
        rates.append(metric := _metric(name) + " (in any turn)" * (turns and key in numeric))
        column = flags(_scores(sheet, key, rows), "Fisher's test needs one; for numbers, use --mann-whitney.")
        values[metric] = _check_some(column, rows, live).groupby(rows["session"]).max()
    for key, name in numeric.items():
        column = numbers(_scores(sheet, key, rows), request.decimal, sheet.mark)
        values[_metric(name)] = _typed(_session_means(_check_some(column, rows, live), rows), sheet.cells[key])
    metrics = {key: _metric(name) for key, name in numeric.items()}
    try:
        return Outcomes(values, _hypotheses(request, *sides.named, rates=rates, metrics=metrics))
    except ValueError as error:
        raise TableError(str(error)) from None


def check_scales(outcomes: Outcomes, design: Design) -> None:
    for each in design.hypotheses:
        given, name = outcomes.values[each.metric].dropna(), quoted(each.metric)
        if design.needs_yes_or_no(each) and not set(given) <= {0, 1}:
            if isinstance(each, NonInferior):
                raise TableError(f"{name} is not yes or no, so --non-inferior needs its range: --range LOW HIGH.")
            raise TableError(f"--repeats any and --repeats all count successes, but {name} is not yes or no.")
        if (ends := design.ranges.get(each.metric)) and not given.between(*ends).all():
            raise TableError(
                f"{name} runs from {given.min():g} to {given.max():g}, outside its range of {ends[0]:g} to "
                f"{ends[1]:g}. Correct it, or give --range LOW HIGH."
            )


def _by_key(names: Iterable[str]) -> dict[str, str]:
    return {column_key(name): name for name in names}


def _hypotheses(
    request: Request, first: Side, second: Side, *, rates: list[str], metrics: dict[str, str]
) -> tuple[Hypothesis, ...]:
    found: list[Hypothesis] = [
        Difference(metrics[key], higher=first, lower=second, repeats=request.repeats)
        for key in _by_key(request.difference)
    ]
    if (within := request.within) is not None:
        found += [
            NonInferior(metrics[key], new=first, old=second, within=within, better=request.better, range=request.range)
            for key in _by_key(request.non_inferior)
        ]
    found += [Fisher(each, higher=first, lower=second) for each in rates]
    return (*found, *(MannWhitney(metrics[key], higher=first, lower=second) for key in _by_key(request.mann_whitney)))


def every_outcome(sheet: Sheet, rows: pd.DataFrame, request: Request, names: Iterable[str]) -> Outcomes:
    values, skipped = {}, []
    for name in names:
        try:
            column = numbers(_scores(sheet, name, rows), request.decimal, sheet.mark)
            values[_metric(name)] = _typed(_session_means(column, rows), sheet.cells[name])
        except TableError as error:
            skipped.append(f"Column {quoted(name)} is not summarised. {error}")
    return Outcomes(values, skipped=tuple(skipped))


def outcome_columns(sheet: Sheet, request: Request, layout: Layout) -> list[str]:
    """Those that hold numbers, and have no other part."""
    offered = set(summarised_columns(request, sheet.names)) - dict(request.conditions).keys()
    return [name for name in sheet.cells if name in offered and name in sheet.numeric and layout.is_outcome(name)]


def likely_scores(names: Sequence[str]) -> list[str]:
    """Of a table's outcomes, those that have a score's name or, failing that, all that number nothing."""
    rest = [name for name in names if not (names_an_item(name) or REPEAT_COLUMN.fullmatch(name) or name in RESERVED)]
    return [name for name in rest if name in _SCORES] or rest


def known_ranges(
    outcomes: Outcomes, request: Request, cells: pd.DataFrame, layout: Layout
) -> dict[str, tuple[float, float]]:
    """The ends of each tested outcome: the user's, or else those that every row of an export states."""
    if request.range:
        return {each.metric: request.range for each in outcomes.hypotheses}
    stated = set(cells["ranges"].tolist()) if layout.exported and "ranges" in cells else set()
    if len(stated) != 1:
        return {}
    try:
        ends = {column_key(name): (float(low), float(high)) for name, (low, high) in json.loads(stated.pop()).items()}
    except (AttributeError, TypeError, ValueError, OverflowError, RecursionError):
        return {}  # a study's own outcome of that name
    return {name: ends[column_key(name)] for name in outcomes.values if column_key(name) in ends}


def of_judges(outcomes: Outcomes, sheet: Sheet, rows: pd.DataFrame, request: Request) -> dict[str, pd.Series]:
    """An export's labels and a preference's details, by session, without which it would give another p."""
    named = {
        column(each.metric): column(column_key(each.metric)) for each in outcomes.hypotheses for column in OF_A_JUDGE
    }
    return {
        name: _session_means(numbers(sheet.cells[key].loc[rows.index], request.decimal, sheet.mark), rows)
        for name, key in named.items()
        if key in sheet.cells
    }


def _scores(sheet: Sheet, name: str, rows: pd.DataFrame) -> pd.Series:
    return graded(sheet.cells[name].loc[rows.index])


def _metric(name: str) -> str:
    return f"{label(name)} (column)" if label(name) in _TAKEN else label(name)


def _typed(values: pd.Series, cells: pd.Series) -> pd.Series:
    """A column that is all 1, or all 0, is known for yes-or-no only if its file wrote words."""
    if set(values.dropna().unique()) not in ({0}, {1}) or any(re.search(r"\d", str(cell)) for cell in cells.unique()):
        return values
    return values.astype(bool).astype(object).where(values.notna(), None)


def _session_means(column: pd.Series, rows: pd.DataFrame) -> pd.Series:
    sessions = rows["session"]
    if sessions.is_unique:
        return column.set_axis(sessions)
    if (both := column.eq(-inf) & sessions.isin(sessions[column.eq(inf)])).any():
        raise TableError(
            f"{at(both.idxmax())}: its session has both inf and -inf in column {quoted(column.name)}, and so no mean. "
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
