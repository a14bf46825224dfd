"""Whether two arms' rows are paired by their ids."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from goalgraph_analysis.tabular.errors import quoted
from goalgraph_analysis.tabular.layout import Layout
from goalgraph_analysis.tabular.sessions import are_chains


class Pairing(NamedTuple):
    paired: bool = False
    cautions: tuple[str, ...] = ()


def pair_arms(rows: pd.DataFrame, cells: pd.DataFrame, layout: Layout, tested: Iterable[pd.Series]) -> Pairing:
    """Pairs only where that leaves no row out. `tested` holds each tested outcome by session."""
    first, second = (own.drop_duplicates("unit") for _, own in rows.groupby("arm"))
    shared = len(set(first["unit"]) & set(second["unit"]))
    if not shared or (layout.planned and not _has_items(cells)):
        return Pairing()
    column, total = quoted("item_index" if layout.planned else layout.unit), rows["unit"].nunique()
    # A plan gives its arms the same items, so there a row that is absent is a session that went missing.
    if shared < total and not (layout.planned and cells["fingerprint"].nunique() == 1):
        caution = (
            f"The arms share only {shared:,} of {total:,} values of {column}, so they were not paired, and every row "
            "counts. If they were meant to meet the same items, add the absent rows with no value."
        )
        return Pairing(False, (caution,))
    if layout.unit == "id" and not layout.named and any(_numbered_in_order(first, second, each) for each in tested):
        caution = (
            "Each arm's rows are sorted by a tested column, so 'id' may only number them, and the arms were not "
            "paired. If it names the item, add --unit id."
        )
        return Pairing(False, (caution,))
    return Pairing(True, (f"The arms share their values of {column}, so they were paired by it.",))


def _has_items(cells: pd.DataFrame) -> bool:
    """As in a study, neither chains nor the replicates of a lone item are paired."""
    return "item_index" in cells and cells["item_index"].nunique() > 1 and not are_chains(cells["unit_id"])


def _numbered_in_order(first: pd.DataFrame, second: pd.DataFrame, values: pd.Series) -> bool:
    """Rows that were sorted and then numbered make pairs far more alike than chance, and so false findings."""
    if len(values) > len(first) + len(second) or first["unit"].tolist() != second["unit"].tolist():
        return False
    arms = [own["session"].map(values).dropna() for own in (first, second)]
    return all(each.is_monotonic_increasing for each in arms) or all(each.is_monotonic_decreasing for each in arms)
