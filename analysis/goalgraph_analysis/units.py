"""From sessions to the units that tests count: sessions, chains or items."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import Hypothesis


@dataclass(frozen=True)
class Metric:
    """One outcome. Each arm's series has a value for every assigned session, NaN if it gave none, by block."""

    by_arm: dict[str, pd.Series]
    analysed_units: dict[str, int]
    yes_or_no: bool


def is_numeric(column: pd.Series) -> bool:
    if pd.api.types.is_numeric_dtype(column):
        return bool(column.notna().any())
    values = column.dropna()
    return len(values) > 0 and all(pd.api.types.is_number(value) or pd.api.types.is_bool(value) for value in values)


def read_metric(design: Design, sessions: pd.DataFrame, name: str) -> Metric:
    """A session that did not finish gives no value, whatever its row holds."""
    finished = sessions["finished"].to_numpy(dtype=bool)
    column = sessions.reindex(columns=[name])[name]
    if column[finished].notna().any() and not is_numeric(column[finished]):
        raise ValueError(f"'{name}' cannot be tested, because it is not a number in every session.")
    values = pd.Series(float("nan"), index=_blocks(design, sessions))
    given = finished & column.notna().to_numpy()
    values.iloc[given] = column[given].to_numpy(dtype=float)
    seen = set(values.dropna())
    # Numbers that are all 0, or all 1, may as well be a count.
    declared = any(each.binary and each.metric == name for each in design.hypotheses)
    typed = pd.api.types.infer_dtype(column[given]) == "boolean"
    yes_or_no = seen == {0, 1} or (seen <= {0, 1} and (declared or typed))
    rows = {arm: (sessions["arm"] == arm).to_numpy(dtype=bool) for arm in design.arms}
    blocks = {arm: values.index[own & finished] for arm, own in rows.items()}
    counts = {arm: len(each) if design.unit == "session" else each.nunique() for arm, each in blocks.items()}
    return Metric({arm: values[own] for arm, own in rows.items()}, counts, yes_or_no)


def _blocks(design: Design, sessions: pd.DataFrame) -> pd.Index:
    """A number for each session's chain or item or, where sessions are the units, its block."""
    wanted = {"chain": ["replicate"], "item": ["item_index"], "session": ["replicate", "item_index"]}[design.unit]
    keys = [name for name in wanted if name in sessions and sessions[name].notna().any()]
    if keys:
        return pd.Index(sessions.groupby(keys, dropna=False).ngroup())
    if len(sessions) and (design.unit != "session" or any(each.paired for each in design.hypotheses)):
        raise ValueError(f"Sessions cannot be paired or grouped without the column '{wanted[0]}'.")
    return pd.RangeIndex(len(sessions))


def unit_values(design: Design, sessions: pd.Series) -> pd.Series:
    if design.unit == "session":
        return sessions.dropna()
    # Rounded, so that equal means tie whatever the order of their sums.
    return sessions.dropna().groupby(level=0).mean().round(12)


def tested_values(design: Design, hypothesis: Hypothesis, arms: Sequence[pd.Series]) -> list[list[float]]:
    """Each arm's units. A paired test gets the blocks that have a value in both arms, in the same order."""
    units = [unit_values(design, sessions) for sessions in arms]
    if not hypothesis.paired:
        return [each.tolist() for each in units]
    if design.unit == "session" and not all(sessions.index.is_unique for sessions in arms):
        raise ValueError(f"{hypothesis.label} pairs sessions by replicate and item, but an arm has two in one block.")
    shared = units[0].index.intersection(units[1].index).sort_values()
    return [each.loc[shared].tolist() for each in units]
