"""The Mann-Whitney test, with a p that is exact under ties. scipy's exact method ignores them."""

from collections.abc import Sequence
from math import sqrt

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy import special

from goalgraph_analysis.results import Comparison, Interval

MAX_FOR_EXACT = 200
PERMUTATIONS = 50_000
FEWEST_FOR_NORMAL = 200
_DRAWS_AT_ONCE = 2_000_000


def mann_whitney_test(
    first: Sequence[float], second: Sequence[float], confidence_level: float = 0.95, seed: int = 0
) -> Comparison:
    """The effect is the chance that a value of `first` exceeds one of `second`, a tie counting half.

    p is the share of all relabellings whose sum of midranks lies at least as far from its mean. Past
    MAX_FOR_EXACT values in all, it is estimated from PERMUTATIONS relabellings drawn with `seed`. Once
    the smaller arm's share of the values other than the commonest is FEWEST_FOR_NORMAL, it comes from z, which
    is corrected for ties and not for continuity.
    """
    m, n = len(first), len(second)
    if not m or not n:
        raise ValueError("The Mann-Whitney test needs a value on each side.")
    if np.isnan([*first, *second]).any():
        raise ValueError("The Mann-Whitney test cannot rank NaN; leave missing values out.")
    ranks = doubled_midranks([*first, *second])
    rank_sum = int(ranks[:m].sum())
    distance = abs(rank_sum - m * (m + n + 1))
    effect = (rank_sum - m * (m + 1)) / (2 * m * n)
    ci = superiority_interval(effect, m, n, confidence_level)
    spread = sqrt(m * n * float(ranks.var()) / (m + n - 1))
    z = (rank_sum - m * (m + n + 1)) / spread if spread else None
    if m + n <= MAX_FOR_EXACT:
        return Comparison(effect, ci, _exact_p(ranks, min(m, n), distance), no_effect=0.5, z=z)
    # A large sample that is nearly all one value is still far from normal.
    if min(m, n) * (1 - np.bincount(ranks).max() / (m + n)) >= FEWEST_FOR_NORMAL:
        return Comparison(effect, ci, float(2 * special.ndtr(-distance / spread)), 0.5, method="normal", z=z)
    p = _permutation_p(ranks, min(m, n), distance, seed)
    return Comparison(effect, ci, p, no_effect=0.5, method="permutation", z=z)


def doubled_midranks(values: Sequence[float]) -> NDArray[np.int64]:
    """Doubled, midranks are whole numbers, so their sums compare exactly."""
    _, places, ties = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((2 * ties.cumsum() - ties + 1)[places], dtype=np.int64)


def _exact_p(ranks: NDArray[np.int64], size: int, distance: int) -> float:
    ways = _count_rank_sums(ranks, size)
    as_far = np.abs(np.arange(len(ways)) - size * (len(ranks) + 1)) >= distance
    return min(1.0, float(ways[as_far].sum() / ways.sum()))


def _count_rank_sums(ranks: NDArray[np.int64], size: int) -> NDArray[np.float64]:
    """For each sum from 0 up, how many subsets of `size` ranks have it."""
    # ways[k, s] counts the subsets of k of the ranks so far whose sum is s.
    ways = np.zeros((size + 1, int(np.sort(ranks)[-size:].sum()) + 1))
    ways[0, 0] = 1
    reached = 1
    for seen, rank in enumerate(np.sort(ranks)):
        width = min(reached, ways.shape[1] - rank)
        fewest, most = max(0, size - (len(ranks) - seen)), min(seen + 1, size)  # that can still grow to `size`
        ways[fewest + 1 : most + 1, rank : rank + width] += ways[fewest:most, :width]
        reached += rank
    return np.asarray(ways[size])


def _permutation_p(ranks: NDArray[np.int64], size: int, distance: int, seed: int) -> float:
    """The observed labelling counts as one of the draws, which keeps the test valid and p above 0."""
    rng = np.random.default_rng(seed)
    values, counts = np.unique(ranks, return_counts=True)
    batch = max(1, _DRAWS_AT_ONCE // len(values))
    few_values = len(values) < max(50, size / 10)
    as_far = 0
    for start in range(0, PERMUTATIONS, batch):
        draws = min(batch, PERMUTATIONS - start)
        chosen = rng.multivariate_hypergeometric(counts, size, draws, "marginals" if few_values else "count")
        as_far += int((np.abs(chosen @ values - size * (len(ranks) + 1)) >= distance).sum())
    return (as_far + 1) / (PERMUTATIONS + 1)


def superiority_interval(effect: float, m: float, n: float, confidence_level: float) -> Interval:
    """Every true value within z standard errors of `effect`, the error being taken at that true value.

    The variance is Hanley and McNeil's, made symmetric in the two sizes. Like Wilson's interval, this one
    keeps its width when the arms do not overlap at all. Ties make it conservative.
    """
    z = -special.ndtri((1 - confidence_level) / 2)

    def beyond(true: float) -> float:
        shape = (1 - true) / (2 - true) + true / (1 + true)
        variance = true * (1 - true) * (1 + ((m + n) / 2 - 1) * shape) / (m * n)
        return float((effect - true) ** 2 - z**2 * variance)

    inside = min(max(effect, 1e-12), 1 - 1e-12)
    return Interval(
        0.0 if effect == 0 else float(scipy.optimize.brentq(beyond, 0, inside)),
        1.0 if effect == 1 else float(scipy.optimize.brentq(beyond, inside, 1)),
    )
