"""What a table's own structure says of its items: which rows repeat one, and which only share its id."""

import re
from collections.abc import Iterator, Sequence

import pandas as pd

from goalgraph_analysis.tabular.cells import as_number, identifiers
from goalgraph_analysis.tabular.errors import ChoiceError, TableError, listed, quoted
from goalgraph_analysis.tabular.layout import CONTENT_COLUMNS, REPEAT_COLUMN, REPEAT_NUMBER, blanks
from goalgraph_analysis.tabular.selection import SCORING_COLUMNS

_SET = re.compile(r"(subject|task|data_?set|subset|benchmark|suite|split|category|domain|topic)(_name)?")
_SYSTEM = re.compile(r"(model|agent|provider)(_name|_id)?")
_NUMBERINGS = (REPEAT_COLUMN, REPEAT_NUMBER, re.compile(r"sample(_?(id|idx|index|no|num|number))?"))
_STEPS = ("turn", "step", "round", "position")  # the parts of one run, which are no items
_NEARLY_ALL = 0.9
_FEWEST_ITEMS = 8  # fewer values are more likely the levels of a setting


def repeat_numbers(cells: pd.DataFrame, arms: pd.Series) -> list[str]:
    """Columns such as `trial`, if an arm has several trials and a trial several rows. Its rows then repeat items."""
    names = [
        name
        for name in filter(REPEAT_NUMBER.fullmatch, cells)
        if arms.nunique() < _count(arms, identifiers(cells[name])) < len(arms)
    ]
    return names if _count(arms, *(identifiers(cells[name]) for name in names)) < len(arms) else []


def repeated_column(cells: pd.DataFrame, arms: pd.Series, numbers: Sequence[str]) -> str | None:
    """The column that has each of its values once in nearly every trial. None if there are rivals that disagree."""
    trials = _groups(arms, *(identifiers(cells[name]) for name in numbers))
    fewest = trials.groupby(trials).transform("size").groupby(arms).max().sum()
    found = {}
    for name in (each for each in cells if each not in (*numbers, *_STEPS)):
        column = cells[name]
        is_grid = _count(arms, column) * _NEARLY_ALL <= fewest and _count(trials, column) == len(column)
        if is_grid and not blanks(column).any():
            found[name] = _groups(identifiers(column))
    if not found:
        return None
    # A prompt or an answer may go with the item within an arm, and yet differ between arms.
    best = min(found, key=lambda name: found[name].max())
    within, across = _groups(arms, found[best]), found[best]
    agree = (
        _groups(arms, each).equals(within) and (each.max() > across.max() or each.equals(across))
        for each in found.values()
    )
    return best if all(agree) else None


def check_no_grid(cells: pd.DataFrame, arms: pd.Series) -> None:
    """Whatever its name, a column with many values, each as often as the next in an arm, may be the item's id."""
    for name in (each for each in cells if each not in _STEPS and not REPEAT_COLUMN.fullmatch(each)):
        sizes = arms.groupby([arms, identifiers(cells[name])]).size()
        repeats, values = int(sizes.median()), len(sizes) / arms.nunique()
        if repeats > 1 and values >= max(repeats, _FEWEST_ITEMS) and sizes.eq(repeats).mean() >= _NEARLY_ALL:
            raise ChoiceError(
                f"Column {quoted(name)} has each value {repeats} times an arm, so rows may not be independent. If "
                "they are, add --item none. If it names the item:",
                "--item",
                name,
            )


def unknown_item(numbers: Sequence[str]) -> TableError:
    return TableError(
        f"Column {quoted(numbers[0])} numbers repeats, but no one column says of what. Name the item with --item "
        f"COLUMN or --item COLUMN,COLUMN. If the rows of one {quoted(numbers[0])} belong together, name that column. "
        "If every row is independent, give --item none."
    )


def set_of_ids(cells: pd.DataFrame, arms: pd.Series, item: str) -> str | None:
    """The column in each of whose values the ids plainly start again, as MMLU's do in each subject.

    Sets of one size, or numbered ones, may as well be people or settings that each met the same items.
    """
    for name in (each for each in cells if _SET.fullmatch(each) and each != item):
        ids, sets = identifiers(cells[item]), identifiers(cells[name])
        numbered = all(re.fullmatch(r"\D*\d+", each) for each in set(sets))
        if not numbered and ids.groupby(sets).nunique().nunique() > 1 and _is_crossed(sets, _groups(arms, ids), arms):
            return str(name)
    return None


def check_repeats(cells: pd.DataFrame, arms: pd.Series, item: str) -> None:
    """Refuses to average rows that share an arm and an id, but are of different models, questions or settings."""
    items = _groups(arms, identifiers(cells[item]))
    if items.is_unique or (name := next(_dividers(cells.drop(columns=item), arms, items), None)) is None:
        return
    column = identifiers(cells[name])
    values = arms.groupby(column, sort=False).nunique().sort_values(ascending=False, kind="stable").index
    cause = f"Rows with the same arm and {quoted(item)} differ in column {quoted(name)}: {listed(values, 3)}."
    cause += f" If they are repeats all the same, add --item {quoted(item)}."
    if _SET.fullmatch(name) or name in CONTENT_COLUMNS:
        raise ChoiceError(f"{cause} If they are different items:", "--item", f"{name},{item}")
    start, cut, _ = values[0].partition("...")
    raise ChoiceError(
        f"{cause} If they are different items, add --item {quoted(f'{name},{item}')}. Or else pick one:",
        "--where",
        f"{name}={start}{'*' * bool(cut)}",
    )


def _dividers(cells: pd.DataFrame, arms: pd.Series, items: pd.Series) -> Iterator[str]:
    numbers = [name for name in cells if any(each.fullmatch(name) for each in _NUMBERINGS)]
    trials = _groups(items, *(identifiers(cells[name]) for name in numbers if REPEAT_NUMBER.fullmatch(name)))
    for name in (each for each in cells if each not in numbers and each not in SCORING_COLUMNS):
        if _SYSTEM.fullmatch(name) or (name in CONTENT_COLUMNS and name != "problem"):  # which may be a flag
            column = identifiers(cells[name])
            if column.mask(blanks(column)).groupby(items).nunique().max() > 1:
                yield name
        elif _is_crossed(cells[name], trials, arms) and (_SET.fullmatch(name) or not _only_counts(cells[name])):
            yield name


def _is_crossed(column: pd.Series, groups: pd.Series, arms: pd.Series) -> bool:
    """Whether a few values cut groups of rows into parts of one size, as a design does and an outcome does not."""
    most = groups.value_counts().max()
    if most == 1 or not 1 < (count := column.groupby(arms).nunique().max()) <= most:
        return False
    sizes = groups.groupby([groups, column]).transform("size")
    even, parts = sizes == sizes.groupby(arms).transform("median"), column.groupby(groups).transform("nunique")
    repeated = groups.duplicated(keep=False)
    return bool(
        parts.max() == count and groups[even & (parts > 1)].nunique() > 1 and even[repeated].mean() >= _NEARLY_ALL
    )


def _only_counts(column: pd.Series) -> bool:
    """0, 1, 2 or 1, 2, 3 numbers the repeats, whatever it is called."""
    values = {as_number(cell, ".") for cell in set(column)}
    return any(values == set(range(first, first + len(values))) for first in (0, 1))


def _groups(*keys: pd.Series) -> pd.Series:
    return keys[0].groupby(list(keys), sort=False).ngroup()


def _count(*keys: pd.Series) -> int:
    return int(_groups(*keys).nunique())
