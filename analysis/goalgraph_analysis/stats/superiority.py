"""Tests that the probability of superiority is one half, which hold when the arms differ in spread.

Each takes the larger of two p values. A permutation p is exact when the arms are alike. A score p, whose variance is
estimated from the placements and scaled to the null, covers small arms of unlike shape.
"""

from collections.abc import Sequence
from math import comb, inf, sqrt
from typing import Literal

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy import special

from goalgraph_analysis.results import Comparison, Interval
from goalgraph_analysis.stats.paired import Flips
from goalgraph_analysis.stats.ranks import doubled_midranks, superiority_interval

PERMUTATIONS = 20_000
FEWEST_FOR_NORMAL = 50
_MAX_LEVELS = 200
_AT_ONCE = 1_000

Floats = NDArray[np.float64]
Counts = NDArray[np.int64]
Method = Literal["exact", "permutation", "normal"]


def brunner_munzel_test(
    first: Sequence[float], second: Sequence[float], confidence_level: float = 0.95, seed: int = 0
) -> Comparison:
    """The effect is the chance that a value of `first` exceeds one of `second`, a tie counting half.

    The Brunner-Munzel statistic is compared with its value under every relabelling or, where those make more than
    PERMUTATIONS different tables, under that many drawn with `seed`. Once the smaller arm's share of the values
    other than the commonest is FEWEST_FOR_NORMAL, the score p stands alone.
    """
    m, n = len(first), len(second)
    _, level, totals = np.unique([*first, *second], return_inverse=True, return_counts=True)
    own = np.bincount(level[:m], minlength=len(totals))
    effect, variance = (float(each[0]) for each in placements(own[None], totals))
    method: Method = "exact"
    if not variance:
        p = _separated_p(totals, m) if effect != 0.5 else 1.0
    elif min(m, n) * (1 - totals.max() / (m + n)) >= FEWEST_FOR_NORMAL:
        p, method = 0.0, "normal"
    else:
        sizes, chances, method = relabelled(totals, m, seed)
        as_far = float(chances[sizes >= abs(effect - 0.5) / sqrt(variance) * (1 - 1e-9)].sum())
        # The observed labelling counts as one of the draws, which keeps the test valid and p above 0.
        p = as_far if method == "exact" else (as_far * PERMUTATIONS + 1) / (PERMUTATIONS + 1)
    p = min(1.0, max(p, float(score_p(np.array(effect), np.array(variance)))))
    ci = score_interval(effect, variance, (m, n), confidence_level, p)
    return Comparison(effect, ci, p, no_effect=0.5, method=method, test="brunner_munzel")


def paired_rank_test(
    first: Sequence[float], second: Sequence[float], confidence_level: float = 0.95, seed: int = 0
) -> Comparison:
    """The same effect, for arms that met the same blocks. The permutation flips the differences of midranks."""
    n = len(first)
    ranks = doubled_midranks([*first, *second]).reshape(2, n) / 2
    effect, variance = map(float, paired_placements(ranks[0], ranks[1]))
    flips = Flips.of(ranks[0] - ranks[1], seed)
    p = max(flips.p(), float(score_p(np.array(effect), np.array(variance))))
    ci = score_interval(effect, variance, (n, n), confidence_level, p)
    return Comparison(effect, ci, p, no_effect=0.5, method=flips.method, pairs=n, test="paired_ranks")


def placements(tables: Counts, totals: Counts) -> tuple[Floats, Floats]:
    """The effect and its variance for each row, which counts the first arm's values at each level, lowest first."""
    first = tables.astype(float)
    second = totals - first
    m, n = first[0].sum(), second[0].sum()
    beaten, beating = second.cumsum(axis=1) - second / 2, first.cumsum(axis=1) - first / 2
    wins = (first * beaten).sum(axis=1)
    spread = (first * (beaten - wins[:, None] / m) ** 2).sum(axis=1) / (n * n * m * max(1, m - 1))
    spread += (second * (beating - (m * n - wins[:, None]) / n) ** 2).sum(axis=1) / (m * m * n * max(1, n - 1))
    return wins / (m * n), spread


def paired_placements(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """The effect and its variance, from midranks among both arms. Pairs run along the last axis."""
    n = first.shape[-1]
    gains = (first - scipy.stats.rankdata(first, axis=-1)) - (second - scipy.stats.rankdata(second, axis=-1))
    return 0.5 + gains.mean(axis=-1) / (2 * n), gains.var(axis=-1) / (n * n * max(1, n - 1))


def studentised(effect: Floats, variance: Floats) -> Floats:
    """The size of the Brunner-Munzel statistic, which is infinite for arms that do not overlap."""
    return np.asarray(np.divide(np.abs(effect - 0.5), np.sqrt(variance), np.full(len(effect), inf), where=variance > 0))


def score_p(effect: Floats, variance: Floats) -> Floats:
    """0 where there is no variance, which leaves the permutation to decide."""
    z = 2 * np.abs(effect - 0.5) * np.sqrt(effect * (1 - effect) / np.where(variance > 0, variance, 1))
    return np.where(variance > 0, 2 * special.ndtr(-z), 0.0)


def relabelled(totals: Counts, size: int, seed: int) -> tuple[Floats, Floats, Method]:
    """The statistic's size under relabellings, and the chance of each."""
    method: Method = "exact"
    tables = _every_table(totals, size) if len(totals) <= _MAX_LEVELS else None
    if tables is None:
        # Merging neighbours among so many levels hardly changes the statistic's distribution.
        if len(totals) > _MAX_LEVELS:
            totals = np.add.reduceat(totals, np.linspace(0, len(totals), _MAX_LEVELS, endpoint=False).astype(int))
        way: Literal["count", "marginals"] = "count" if size < 10 * len(totals) else "marginals"
        tables = np.random.default_rng(seed).multivariate_hypergeometric(totals, size, PERMUTATIONS, way)
        chances, method = np.ones(PERMUTATIONS), "permutation"
    else:
        ways = -(special.gammaln(tables + 1) + special.gammaln(totals - tables + 1)).sum(axis=1)
        chances = np.exp(ways - ways.max())
    parts = (tables[start : start + _AT_ONCE] for start in range(0, len(tables), _AT_ONCE))
    sizes = np.concatenate([studentised(*placements(part, totals)) for part in parts])
    return sizes, chances / chances.sum(), method


def _every_table(totals: Counts, size: int) -> Counts | None:
    """Each way to share the levels' values out between the arms. None if there are more than PERMUTATIONS."""
    tables, left = np.zeros((1, 0), dtype=np.int64), np.array([size])
    for total, later in zip(totals, totals.sum() - totals.cumsum(), strict=True):
        fewest = np.maximum(0, left - later)
        choices = np.minimum(total, left) - fewest + 1
        if choices.sum() > PERMUTATIONS:
            return None
        rows = np.repeat(np.arange(len(left)), choices)
        taken = fewest[rows] + np.arange(len(rows)) - (choices.cumsum() - choices)[rows]
        tables, left = np.column_stack([tables[rows], taken]), left[rows] - taken
    return tables


def _separated_p(totals: Counts, size: int) -> float:
    """Only the labellings that give one arm all the lowest values are as extreme."""
    everything = int(totals.sum())
    return sum(each in totals.cumsum() for each in (size, everything - size)) / comb(everything, size)


def score_interval(
    effect: float, variance: float, sizes: tuple[float, float], confidence_level: float, p: float
) -> Interval:
    """The values that the score test would not reject, with one end moved to a half if p disagrees about that."""
    if variance:
        k = float(special.ndtri((1 + confidence_level) / 2)) ** 2 * variance / (effect * (1 - effect))
        centre, reach = effect + k / 2, sqrt(k * effect * (1 - effect) + k * k / 4)
        low, high = (centre - reach) / (1 + k), (centre + reach) / (1 + k)
    else:
        low, high = superiority_interval(effect, *sizes, confidence_level)
    if p > 1 - confidence_level:
        return Interval(min(low, 0.5), max(high, 0.5))
    return Interval(max(low, 0.5), high) if effect > 0.5 else Interval(low, min(high, 0.5))
