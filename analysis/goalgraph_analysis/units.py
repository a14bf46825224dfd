"""From sessions to the units that tests count: sessions, chains or items, with copies counted once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import Hypothesis
from goalgraph_analysis.stats.averages import as_float, mean

Floats = NDArray[np.float64]
Labels = NDArray[np.intp]


@dataclass(frozen=True)
class Sessions:
    """An arm's assigned sessions, with a place for each in every array.

    Attributes:
        values: NaN where a session gave none.
        blocks: A number for its chain or item or, where sessions are the units, its block.
        copies: Copies share a number. It is -1 for a session with no key.
    """

    ids: NDArray[np.object_]
    finished: NDArray[np.bool_]
    values: Floats
    blocks: Labels
    copies: Labels


@dataclass(frozen=True)
class Metric:
    """One outcome. `seen` holds every value given, in any arm."""

    by_arm: dict[str, Sessions]
    seen: Floats
    yes_or_no: bool


@dataclass(frozen=True)
class Units:
    """Some arms' sessions, and the number of the unit that each belongs to. Paired arms share their numbers."""

    arms: list[Sessions]
    labels: list[Labels]
    paired: bool

    def values(self, filled: Sequence[Floats] | None = None) -> list[list[float]]:
        """Each arm's units. Paired arms get those that have a value in all of them, in the same order."""
        given = filled or [arm.values for arm in self.arms]
        averaged = any(len(np.unique(labels)) < len(labels) for labels in self.labels)
        means = [_means(labels, values, averaged) for labels, values in zip(self.labels, given, strict=True)]
        if not self.paired:
            return [list(each.values()) for each in means]
        shared = sorted(set(means[0]).intersection(*means[1:]))
        return [[each[unit] for unit in shared] for each in means]


def is_numeric(column: pd.Series) -> bool:
    values = column.to_numpy()
    found = values[pd.notna(values)]
    return len(found) > 0 and _are_numbers(found)


def _are_numbers(values: NDArray[Any]) -> bool:
    if values.dtype != object:
        return values.dtype.kind in "biufc"
    return all(pd.api.types.is_number(value) or pd.api.types.is_bool(value) for value in values)


def read_metrics(design: Design, sessions: pd.DataFrame, names: Sequence[str]) -> dict[str, Metric]:
    """A session that did not finish gives no value, whatever its row holds."""
    if not names:
        return {}
    ids, finished = sessions["session_id"].to_numpy(dtype=object), sessions["finished"].to_numpy(dtype=bool)
    blocks = _blocks(design, sessions)
    copies = np.where(finished, pd.factorize(sessions["copy_key"])[0] if "copy_key" in sessions else -1, -1)
    rows = {arm: (sessions["arm"] == arm).to_numpy(dtype=bool) for arm in design.arms}
    metrics = {}
    for name in names:
        # As arrays, since each step in pandas costs more than all of a small study's sums.
        column = sessions[name].to_numpy() if name in sessions else np.full(len(sessions), np.nan)
        values, yes_or_no = _read_values(design, name, column, finished)
        by_arm = {
            arm: Sessions(ids[own], finished[own], values[own], blocks[own], copies[own]) for arm, own in rows.items()
        }
        metrics[name] = Metric(by_arm, values[~np.isnan(values)], yes_or_no)
    return metrics


def _read_values(design: Design, name: str, column: NDArray[Any], finished: NDArray[np.bool_]) -> tuple[Floats, bool]:
    given = finished & pd.notna(column)
    found = column[given]
    if len(found) and not _are_numbers(found):
        raise ValueError(f"'{name}' cannot be tested, because it is not a number in every session.")
    values = np.full(len(column), np.nan)
    values[given] = list(map(as_float, found.tolist()))
    seen = set(values[given].tolist())
    # Numbers that are all 0, or all 1, may as well be a count.
    declared = any(each.binary and each.metric == name for each in design.hypotheses)
    typed = pd.api.types.infer_dtype(found) == "boolean"
    return values, seen == {0, 1} or (seen <= {0, 1} and (declared or typed))


def _blocks(design: Design, sessions: pd.DataFrame) -> Labels:
    wanted = {"chain": ["replicate"], "item": ["item_index"], "session": ["replicate", "item_index"]}[design.unit]
    keys = [name for name in wanted if name in sessions and sessions[name].notna().any()]
    if keys:
        return np.asarray(sessions.groupby(keys, dropna=False).ngroup(), dtype=np.intp)
    if len(sessions) and (design.unit != "session" or any(map(design.pairs, design.hypotheses))):
        raise ValueError(f"Sessions cannot be paired or grouped without the column '{wanted[0]}'.")
    return np.arange(len(sessions))


def separate_units(design: Design, arms: Sequence[Sessions]) -> Units:
    groups = [np.arange(len(arm.blocks)) if design.unit == "session" else arm.blocks for arm in arms]
    labels = [_join_copies([arm], [own])[0] for arm, own in zip(arms, groups, strict=True)]
    return Units(list(arms), labels, paired=False)


def tested_units(design: Design, hypothesis: Hypothesis, metric: Metric) -> Units:
    arms = [metric.by_arm[arm] for arm in hypothesis.arms]
    if not design.pairs(hypothesis):
        return separate_units(design, arms)
    if design.unit == "session" and any(len(np.unique(arm.blocks)) < len(arm.blocks) for arm in arms):
        raise ValueError(f"{hypothesis.label} pairs sessions by replicate and item, but an arm has two in one block.")
    return Units(arms, _join_copies(arms, [arm.blocks for arm in arms]), paired=True)


def _join_copies(arms: Sequence[Sessions], groups: list[Labels]) -> list[Labels]:
    """Groups that hold copies of one session, in any of the arms, become one."""
    starts, ends = [], []
    for arm, own in zip(arms, groups, strict=True):
        keyed = arm.copies >= 0
        _, first, key = np.unique(arm.copies[keyed], return_index=True, return_inverse=True)
        starts += own[keyed].tolist()
        ends += own[keyed][first[key]].tolist()
    if starts == ends:
        return groups
    size = int(np.concatenate(groups).max()) + 1
    links = scipy.sparse.coo_array((np.ones(len(starts)), (starts, ends)), shape=(size, size))
    joined = scipy.sparse.csgraph.connected_components(links, directed=False)[1]
    return [joined[own] for own in groups]


def count_copies(arm: Sessions, labels: Labels) -> tuple[int, int]:
    """How many sessions with a value have a copy, and how many units they make."""
    keyed = (arm.copies >= 0) & ~np.isnan(arm.values)
    _, key, counts = np.unique(arm.copies[keyed], return_inverse=True, return_counts=True)
    copied = labels[keyed][counts[key] > 1]
    return len(copied), len(np.unique(copied))


def _means(labels: Labels, values: Floats, averaged: bool) -> dict[int, float]:
    given = ~np.isnan(values)
    pairs = zip(labels[given].tolist(), values[given].tolist(), strict=True)
    if not averaged:
        return dict(pairs)
    members: dict[int, list[float]] = {}
    for unit, value in pairs:
        members.setdefault(unit, []).append(value)
    # Rounded, so that equal means tie however they were summed.
    return {unit: float(f"{mean(members[unit]):.14g}") for unit in sorted(members)}
