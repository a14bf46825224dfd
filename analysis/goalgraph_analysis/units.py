"""From sessions to the units that tests count: sessions, chains or items, with copies counted once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from goalgraph_analysis.columns import drawn_column, label_column
from goalgraph_analysis.design import Design
from goalgraph_analysis.floats import as_float
from goalgraph_analysis.hypotheses import Difference, Hypothesis
from goalgraph_analysis.stats.averages import means_by

Floats = NDArray[np.float64]
Labels = NDArray[np.intp]


@dataclass(frozen=True)
class Sessions:
    """An arm's assigned sessions, with a place for each in every array.

    Attributes:
        values: NaN where a session gave none.
        blocks: A number for its chain or item or, where sessions are the units, its block.
        copies: Copies share a number. It is -1 for a session with no key.
        drawn: Whether it was drawn to check a judge by.
        labels: The label that it was then given, or NaN.
        clusters: A number for its cluster, if items have clusters.
    """

    ids: NDArray[np.object_]
    finished: NDArray[np.bool_]
    values: Floats
    blocks: Labels
    copies: Labels
    drawn: NDArray[np.bool_]
    labels: Floats
    clusters: Labels | None = None


@dataclass(frozen=True)
class Metric:
    """One outcome. `seen` holds every value given, in any arm."""

    by_arm: dict[str, Sessions]
    seen: Floats
    yes_or_no: bool


class Observed(NamedTuple):
    """For each side, its units' values and, if items have clusters, the cluster of each."""

    values: list[list[float]]
    clusters: list[Labels] | None


@dataclass(frozen=True)
class Units:
    """Some arms' sessions, and the number of the unit that each belongs to. Paired arms share their numbers.

    Attributes:
        cells: How many of the arms, in order, each side averages. Without it, each arm is a side.
        passes: For pass@k or pass^k, `any` or `all`, and k.
    """

    arms: list[Sessions]
    labels: list[Labels]
    paired: bool
    cells: tuple[int, ...] = ()
    passes: tuple[str, int] | None = None

    @property
    def sides(self) -> list[slice]:
        """Where each side's arms are."""
        cells = self.cells or (1,) * len(self.arms)
        return [slice(end - count, end) for count, end in zip(cells, np.cumsum(cells).tolist(), strict=True)]

    def values(self) -> list[list[float]]:
        return self.observed().values

    def observed(self, filled: Sequence[Floats] | None = None) -> Observed:
        """Each side's units. Paired sides get those that have a value in all of the arms, in the same order."""
        given = filled or [arm.values for arm in self.arms]
        if self.passes:
            given = [_passes(arm.blocks, own, *self.passes) for arm, own in zip(self.arms, given, strict=True)]
        averaged = any(len(np.unique(labels)) < len(labels) for labels in self.labels)
        units, means = zip(*(_means(*each, averaged) for each in zip(self.labels, given, strict=True)), strict=True)
        if self.paired:
            shared = reduce(np.intersect1d, units, units[0])
            means = tuple(_at(shared, *each) for each in zip(units, means, strict=True))
            units = (shared,) * len(units)
        values = [_mean_of_cells(means[side]).tolist() for side in self.sides]
        clusters = self._clusters()
        return Observed(values, clusters and [clusters[side.start][units[side.start]] for side in self.sides])

    def _clusters(self) -> list[Labels] | None:
        """For each arm, the cluster of each unit. Clusters that share a unit, through copies, become one."""
        given = [arm.clusters for arm in self.arms if arm.clusters is not None]
        if not given:
            return None
        size = int(np.concatenate(self.labels).max(initial=0)) + 1
        keys = [labels + (0 if self.paired else place * size) for place, labels in enumerate(self.labels)]
        of_unit = np.zeros(size * len(keys), dtype=np.intp)
        [of_unit[np.concatenate(keys)]] = _joined([np.concatenate(keys)], [np.concatenate(given)])
        return [of_unit if self.paired else of_unit[place * size :] for place in range(len(keys))]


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
    clusters = _clusters(sessions, blocks) if design.has_clusters else None
    rows = {arm: (sessions["arm"] == arm).to_numpy(dtype=bool) for arm in design.arms}
    metrics, unlabelled = {}, (np.zeros(len(sessions), dtype=bool), np.full(len(sessions), np.nan))
    for name in names:
        # As arrays, since each step in pandas costs more than all of a small study's sums.
        column = sessions[name].to_numpy() if name in sessions else np.full(len(sessions), np.nan)
        values, yes_or_no = _read_values(design, name, column, finished)
        drawn, labels = _read_labels(sessions, name) if name in design.judged else unlabelled
        by_arm = {
            arm: Sessions(
                ids[own],
                finished[own],
                values[own],
                blocks[own],
                copies[own],
                drawn[own],
                labels[own],
                None if clusters is None else clusters[own],
            )
            for arm, own in rows.items()
        }
        metrics[name] = Metric(by_arm, values[~np.isnan(values)], yes_or_no)
    return metrics


def _read_labels(sessions: pd.DataFrame, name: str) -> tuple[NDArray[np.bool_], Floats]:
    drawn, labels = sessions.reindex(columns=[drawn_column(name), label_column(name)]).astype(float).to_numpy().T
    return drawn == 1, labels


def _read_values(design: Design, name: str, column: NDArray[Any], finished: NDArray[np.bool_]) -> tuple[Floats, bool]:
    given = finished & pd.notna(column)
    found = column[given]
    if len(found) and not _are_numbers(found):
        raise ValueError(f"'{name}' cannot be tested, because it is not a number in every session.")
    values = np.full(len(column), np.nan)
    values[given] = list(map(as_float, found.tolist()))
    seen = set(values[given].tolist())
    # Numbers that are all 0, or all 1, may as well be a count.
    declared = any(design.needs_yes_or_no(each) and each.metric == name for each in design.hypotheses)
    typed = pd.api.types.infer_dtype(found) == "boolean"
    return values, seen == {0, 1} or (seen <= {0, 1} and (declared or typed))


def _blocks(design: Design, sessions: pd.DataFrame) -> Labels:
    wanted = {"chain": ["replicate"], "item": ["item_index"], "session": ["replicate", "item_index"]}[design.unit]
    keys = [name for name in wanted if name in sessions and sessions[name].notna().any()]
    if len(keys) == 1:  # as below, at a tenth of the cost
        return np.asarray(pd.factorize(sessions[keys[0]].to_numpy(), sort=True, use_na_sentinel=False)[0], np.intp)
    if keys:
        return np.asarray(sessions.groupby(keys, dropna=False).ngroup(), dtype=np.intp)
    if len(sessions) and (design.unit != "session" or any(map(design.pairs, design.hypotheses))):
        raise ValueError(f"Sessions cannot be paired or grouped without the column '{wanted[0]}'.")
    return np.arange(len(sessions))


def _clusters(sessions: pd.DataFrame, blocks: Labels) -> Labels:
    """An item with no cluster is one by itself."""
    if "cluster" not in sessions:
        raise ValueError("Sessions cannot be put in clusters without the column 'cluster'.")
    named, names = pd.factorize(sessions["cluster"])
    return np.asarray(np.where(named < 0, len(names) + blocks, named), dtype=np.intp)


def separate_units(design: Design, arms: Sequence[Sessions]) -> Units:
    groups = [np.arange(len(arm.blocks)) if design.unit == "session" else arm.blocks for arm in arms]
    labels = [_joined([arm.copies], [own])[0] for arm, own in zip(arms, groups, strict=True)]
    return Units(list(arms), labels, paired=False)


def tested_units(design: Design, hypothesis: Hypothesis, metric: Metric) -> Units:
    arms = [metric.by_arm[arm] for arm in hypothesis.arms]
    if not design.pairs(hypothesis):
        return separate_units(design, arms)
    if design.unit == "session" and any(len(np.unique(arm.blocks)) < len(arm.blocks) for arm in arms):
        raise ValueError(f"{hypothesis.label} pairs sessions by replicate and item, but an arm has two in one block.")
    labels = _joined([arm.copies for arm in arms], [arm.blocks for arm in arms])
    units = Units(arms, labels, paired=True, cells=tuple(map(len, hypothesis.sides.values())))
    if isinstance(hypothesis, Difference) and hypothesis.repeats != "mean" and metric.yes_or_no:
        return replace(units, passes=(hypothesis.repeats, design.repeats or _usual_repeats(arms)))
    return units


def _usual_repeats(arms: Sequence[Sessions]) -> int:
    """The median, since items that happen to be equal make one with more."""
    counts = [np.unique(arm.blocks, return_counts=True)[1] for arm in arms]
    return max((int(np.median(each)) for each in counts if len(each)), default=1)


def _joined(keys: Sequence[Labels], groups: list[Labels]) -> list[Labels]:
    """Groups that hold sessions with one key, in any of the arms, become one. A key of -1 joins nothing."""
    members, firsts = [], []
    for own_keys, own in zip(keys, groups, strict=True):
        keyed = own_keys >= 0
        _, first, key = np.unique(own_keys[keyed], return_index=True, return_inverse=True)
        members.append(own[keyed])
        firsts.append(own[keyed][first[key]])
    starts, ends = np.concatenate(members), np.concatenate(firsts)
    if (starts == ends).all():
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


def _means(labels: Labels, values: Floats, averaged: bool) -> tuple[Labels, Floats]:
    """The units that have a value, and the mean of each."""
    given = ~np.isnan(values)
    return means_by(labels[given], values[given]) if averaged else (labels[given], values[given])


def _at(wanted: Labels, units: Labels, means: Floats) -> Floats:
    order = units.argsort()
    return means[order[units.searchsorted(wanted, sorter=order)]]


def _mean_of_cells(cells: Sequence[Floats]) -> Floats:
    units = np.tile(np.arange(len(cells[0]), dtype=np.intp), len(cells))
    return cells[0] if len(cells) == 1 else means_by(units, np.concatenate(cells))[1]


def _passes(items: Labels, values: Floats, kind: str, k: int) -> Floats:
    """For each session, its item's unbiased pass@k or pass^k. An item with under k values has none."""
    given, size = ~np.isnan(values), int(items.max(initial=0)) + 1
    tries, wins = (np.bincount(items[given], weights, size) for weights in (None, values[given]))
    alike, chance = wins if kind == "all" else tries - wins, np.ones(size)
    for drawn in range(k):
        chance *= np.maximum(alike - drawn, 0) / np.maximum(tries - drawn, 1)
    return np.asarray(np.where(tries >= k, chance if kind == "all" else 1 - chance, np.nan)[items])
