"""Which rows are analysed: those that the user picked, and only one scoring of each answer."""

import re
from collections.abc import Collection, Sequence
from itertools import product

import pandas as pd

from goalgraph_analysis.tabular.cells import is_missing, label, labels, marks_that_fit
from goalgraph_analysis.tabular.errors import ChoiceError, TableError, listed, nearest, quoted

_METHODS = ("filter", "scorer", "metric", "extractor")
_JUDGES = ("judge", "grader", "evaluator", "rater", "annotator")
SCORING_COLUMNS = frozenset(map("".join, product((*_METHODS, *_JUDGES), ("", "_name", "_id", "_model", "_type"))))
# A column named `judge` may hold what the judge said.
_VERDICTS = frozenset(["c", "i", "p", "correct", "incorrect", "partial", "wrong", "pass", "fail", "win", "loss", "tie"])


def rows_meeting(cells: pd.DataFrame, names: Collection[str], conditions: Sequence[tuple[str, str]]) -> pd.Series:
    """A row must meet a condition on each column that has one. `names` are the columns that could be named."""
    kept = pd.Series(True, cells.index)
    for name in dict(conditions):
        if name not in cells:
            raise TableError(f"There is no column {quoted(name)}. {nearest(name, names)}")
        column, chosen = labels(cells[name]), set()
        present = list(dict.fromkeys(column[kept].tolist()))
        for value in (value for each, value in conditions if each == name):
            if not (found := [each for each in present if _fits(each, value)]):
                raise TableError(f"No row has {quoted(value)} in column {quoted(name)}. {nearest(value, present)}")
            chosen.update(found)
        kept &= column.isin(chosen)
    return kept


def _fits(cell: str, value: str) -> bool:
    """A spreadsheet or Parquet may hold 2 as 2.0."""
    return bool(re.fullmatch(".*".join(map(re.escape, re.split(r"\*+", value))) + r"(\.0)?", cell, re.DOTALL))


def check_one_scoring(cells: pd.DataFrame, answers: list[pd.Series], named: Collection[str]) -> None:
    """Refuses rows that score one answer in several ways, since neither their count nor their mean is a result.

    Args:
        cells: The table.
        answers: The arm, then whatever else rows of one answer share.
        named: Columns that the user gave a part, which settles theirs.
    """
    for name in (each for each in cells if each in SCORING_COLUMNS and each not in named):
        # With no ids, different judges may each have scored different answers.
        if len(answers) == 1 and not name.startswith(_METHODS):
            continue
        column = labels(cells[name])
        values = [each for each in dict.fromkeys(column.tolist()) if each == "none" or not is_missing(each)]
        may_be_scores = name in ("metric", *_JUDGES) and all(map(_is_score, values))
        if not may_be_scores and (column.where(column.isin(values)).groupby(answers).nunique() > 1).any():
            raise ChoiceError(
                f"Its rows score the same answers in {len(values):,} ways, by column {quoted(name)}: {listed(values)}. "
                "Pick one:",
                "--where",
                f"{name}={values[0]}",
            )


def _is_score(value: str) -> bool:
    return bool(marks_that_fit(value)) or label(value).casefold() in _VERDICTS
