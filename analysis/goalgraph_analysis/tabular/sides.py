"""The two sides of a comparison: each an arm, or a level of a factor, which stands for the arms that have it."""

from typing import NamedTuple

import pandas as pd

from goalgraph_analysis.tabular.cells import column_key, label, labels
from goalgraph_analysis.tabular.errors import TableError, nearest, quoted
from goalgraph_analysis.tabular.reader import Sheet
from goalgraph_analysis.tabular.request import levels_in

Side = str | dict[str, str]


class Sides(NamedTuple):
    """`cells` gives, for each arm that has them, its levels of the factors that were named."""

    named: tuple[Side, ...]
    arms: tuple[str, ...]
    cells: dict[str, dict[str, str]]


def find_sides(compare: tuple[str, str], sheet: Sheet, arm_of: pd.Series) -> Sides:
    present = dict.fromkeys(arm_of.tolist())
    named = tuple(_side(each, sheet, label(each) in present) for each in compare)
    factors = dict.fromkeys(name for side in named if isinstance(side, dict) for name in side)
    levels = {name: _level_by_arm(sheet.cells[name], arm_of) for name in factors}
    cells = {arm: {name: levels[name][arm] for name in factors} for arm in present}
    cells = {arm: cell for arm, cell in cells.items() if cell and all(cell.values())}
    first, second = (_arms_of(side, cells) for side in named)
    if both := [arm for arm in first if arm in second]:
        raise TableError(f"Arm {quoted(both[0])} is on both sides of --compare. Name two levels of one factor.")
    return Sides(named, (*first, *second), _told_apart({arm: cells[arm] for arm in (*first, *second) if arm in cells}))


def _told_apart(cells: dict[str, dict[str, str]]) -> dict[str, dict[str, str]]:
    """Arms that share the named levels get one more factor: the rest of their names, or else the whole."""
    rests = {arm: "/".join(part for part in arm.split("/") if part not in cell.values()) for arm, cell in cells.items()}
    found = (cells, {arm: cell | {"rest of the arm": rests[arm] or arm} for arm, cell in cells.items()})
    distinct = (each for each in found if len({tuple(cell.values()) for cell in each.values()}) == len(cells))
    return next(distinct, {arm: cell | {"rest of the arm": arm} for arm, cell in cells.items()})


def _side(text: str, sheet: Sheet, is_arm: bool) -> Side:
    levels = {column_key(name): level for name, level in levels_in(text).items()}
    return levels if levels and not is_arm and all(name in sheet.cells for name in levels) else label(text)


def _level_by_arm(column: pd.Series, arm_of: pd.Series) -> dict[str, str]:
    by_arm = labels(column).groupby(arm_of, sort=False)
    if (mixed := by_arm.nunique() > 1).any():
        raise TableError(
            f"Column {quoted(column.name)} varies within arm {quoted(mixed.idxmax())}, so it is not a factor. "
            "To compare its values, name it with --arm."
        )
    return dict(by_arm.first())


def _arms_of(side: Side, cells: dict[str, dict[str, str]]) -> list[str]:
    if isinstance(side, str):
        return [side]
    for name, level in side.items():
        if level not in (known := [cell[name] for cell in cells.values()]):
            raise TableError(f"There is no level {quoted(level)} of {quoted(name)}. {nearest(level, known)}")
    if not (arms := [arm for arm, cell in cells.items() if side.items() <= cell.items()]):
        raise TableError(f"No arm has all of the levels {quoted(','.join(map('='.join, side.items())))}.")
    return arms
