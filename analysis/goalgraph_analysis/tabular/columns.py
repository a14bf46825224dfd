"""Reads a column as a whole, since only the whole shows what `1,250` means. Columns are indexed by line."""

import math
from collections.abc import Collection

import pandas as pd

from goalgraph_analysis.tabular.cells import MARKS, Cell, Mark, as_number, is_missing, label, marks_that_fit
from goalgraph_analysis.tabular.errors import TableError, quoted

Readings = dict[Cell, float | None]


def labels(column: pd.Series) -> pd.Series:
    names = {cell: label(cell) for cell in set(column.tolist())}
    return pd.Series([names[cell] for cell in column.tolist()], index=column.index, name=column.name, dtype=object)


def flags(column: pd.Series, fix: str) -> pd.Series:
    """1 for yes, 0 for no, and NaN where the value is missing."""
    values: Readings = {}
    for cell in dict.fromkeys(column.tolist()):
        # 1.0 and 1,00 are a yes whatever the mark; 1,000 may be a thousand.
        found = {value for mark in MARKS if (value := as_number(cell, mark)) is not None}
        if not is_missing(cell) and found not in ({0}, {1}) and as_number(cell, ".") != 1:
            raise TableError(f"{_place_of(column, cell)} is neither yes nor no. {fix}")
        values[cell] = min(found)
    return _mapped(column, values)


def numbers(column: pd.Series, given: Mark | None, likely: Mark | None) -> pd.Series:
    """NaN where the value is missing.

    Args:
        column: The cells.
        given: The decimal mark that the user named.
        likely: The one that the rest of the file points to. It can show that a doubtful mark is a decimal
            mark, but is never enough to make it a thousands separator.
    """
    cells = list(dict.fromkeys(column.tolist()))
    marks = [given] if given else MARKS
    misfits = {mark: next((cell for cell in cells if as_number(cell, mark) is None), None) for mark in marks}
    fitting = [mark for mark in marks if misfits[mark] is None]
    if not fitting:
        raise _not_numbers(column, [cell for cell in misfits.values() if cell is not None])
    readings = {mark: {cell: as_number(cell, mark) for cell in cells} for mark in fitting}
    values = readings[fitting[0]]
    if len(fitting) > 1:
        doubtful = [cell for cell in cells if values[cell] != readings[","][cell] and not is_missing(cell)]
        values = readings[_settle(column, doubtful, likely)]
    _check_scale(column, values)
    return _mapped(column, values)


def _place_of(column: pd.Series, cell: Cell) -> str:
    return f"Line {column.index[column.tolist().index(cell)]}: {quoted(cell)} in column {quoted(column.name)}"


def _mapped(column: pd.Series, values: Readings) -> pd.Series:
    return pd.Series(list(map(values.get, column.tolist())), index=column.index, name=column.name, dtype=float)


def _settle(column: pd.Series, doubtful: Collection[Cell], likely: Mark | None) -> Mark:
    for cell in doubtful:
        if likely is None or likely not in str(cell):
            raise TableError(
                f"{_place_of(column, cell)} is {as_number(cell, '.'):g} if the decimal mark is a point, and "
                f"{as_number(cell, ','):g} if it is a comma. Say which with --decimal point or --decimal comma."
            )
    return likely or "."


def _not_numbers(column: pd.Series, misfits: list[Cell]) -> TableError:
    """`misfits` holds the first cell that each mark fails to read."""
    for cell in misfits:
        if not marks_that_fit(cell):
            return TableError(
                f"{_place_of(column, cell)} is not a number. Write a plain number, yes or no, or leave the cell empty."
            )
    places = [_place_of(column, cell) for cell in misfits]
    if len(places) == 1:
        return TableError(f"{places[0]} has another decimal mark than --decimal names. Correct one of them.")
    return TableError(f"{places[0]} has a decimal comma. {places[1]} has a decimal point. Use one mark throughout.")


def _check_scale(column: pd.Series, values: Readings) -> None:
    sized = [cell for cell, value in values.items() if value and math.isfinite(value)]
    bare = [cell for cell in sized if isinstance(cell, str) and "%" not in cell]
    if bare and any("%" in str(cell) for cell in sized):
        raise TableError(
            f"{_place_of(column, bare[0])} is among percentages, so its scale is in doubt. Give all or none a % sign."
        )
