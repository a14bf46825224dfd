"""Finds the column that says which item a row is about, in a table that names no unit."""

from collections.abc import Mapping
from itertools import product
from typing import NamedTuple

import pandas as pd

from goalgraph_analysis.tabular.cells import as_number, is_missing
from goalgraph_analysis.tabular.errors import TableError, quoted

_NOUNS = ("item", "question", "task", "problem", "prompt", "example", "instance", "case", "test_case", "doc", "query")
_ENDINGS = ("id", "uid", "index", "idx", "no", "no.", "nr", "nr.", "num", "number", "#", "key", "name", "text")
# `sample` and `sample_index` are absent: they usually number the repeats of an item.
ITEM_COLUMNS = frozenset(
    {"id", "qid", "q_id", "item", "question", "problem", "task", "prompt", "sample_id", "sampleid"}
    | set(map("".join, product(_NOUNS, ("", "_", ".", " "), _ENDINGS)))
)
# As often a kind of item, or a second factor, as the item itself.
_VAGUE = ("task", "prompt", "task_name", "prompt_name")
# These may as well ask "was there one?"
_MAYBE_FLAGS = ("question", "problem", "task", "prompt")
_SPARSE = 0.5


class _Candidate(NamedTuple):
    """`within` and `across` number the rows that go together, in one arm and in any."""

    name: str
    within: list[int]
    across: list[int]
    repeats: bool
    shared: bool


def find_item_column(ids: Mapping[str, pd.Series], arms: pd.Series, *, tested: bool) -> str | None:
    """The one of `ids` that repeats within an arm or, if there is a test to pair, is shared between arms.

    Raises:
        TableError: Two of them group the rows differently.
    """
    candidates = [_candidate(name, column, arms) for name, column in ids.items() if _tells_items_apart(column, arms)]
    telling = _without_row_numbers([each for each in candidates if each.repeats or (each.shared and tested)])
    if not telling:
        return None
    best = max(telling, key=lambda each: each.shared)
    for other in telling:
        if other.within != best.within or (tested and other.shared and other.across != best.across):
            raise TableError(
                f"Columns {quoted(best.name)} and {quoted(other.name)} could each name the item, but they group the "
                "rows differently. Say which does with --unit COLUMN, or give --unit none if every row is independent."
            )
    return best.name


def _tells_items_apart(column: pd.Series, arms: pd.Series) -> bool:
    """A column with one value an arm, such as the arm's own prompt, does not."""
    if column.name in _MAYBE_FLAGS and all(is_missing(cell) or as_number(cell, ".") in (0, 1) for cell in set(column)):
        return False
    blank = blanks(column)
    if blank.mean() >= _SPARSE and blank[~arms.duplicated()].any():  # notes, not merged cells
        return False
    return bool((column.mask(blank).groupby(arms).nunique() > 1).any())


def blanks(column: pd.Series) -> pd.Series:
    return column.isin([cell for cell in set(column.tolist()) if is_missing(cell)])


def _candidate(name: str, column: pd.Series, arms: pd.Series) -> _Candidate:
    given = ~blanks(column)
    ids = column.where(given, column.index.to_series())  # rows with no id have nothing in common
    within, across = (ids.groupby(keys, sort=False).ngroup() for keys in ([arms, ids], [ids]))
    merged = given.mean() <= _SPARSE  # a spreadsheet keeps only the first of its merged cells
    return _Candidate(
        name, within.tolist(), across.tolist(), merged or not within.is_unique, across.max() < within.max()
    )


def _without_row_numbers(telling: list[_Candidate]) -> list[_Candidate]:
    """Beside a column that plainly names the item, one that never repeats may only number each arm's rows."""
    if any(each.repeats and each.name not in _VAGUE for each in telling):
        return [each for each in telling if each.repeats]
    if any(each.name != "id" and not each.repeats for each in telling):
        return [each for each in telling if each.name != "id"]
    return telling
