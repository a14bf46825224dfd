"""Tests of two arms that met the same blocks."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, sqrt
from typing import Literal

import numpy as np
import scipy
from numpy.typing import NDArray

from goalgraph_analysis.results import Comparison, Interval
from goalgraph_analysis.stats.rates import wilson_interval
from goalgraph_analysis.stats.skew import Estimate, Tail, or_most_blocks, skewness, widened

MAX_FOR_EXACT = 20
PERMUTATIONS = 50_000

Floats = NDArray[np.float64]


def mcnemar_test(first: Sequence[float], second: Sequence[float], confidence_level: float = 0.95) -> Comparison:
    """The exact test of paired yes-or-no values: a binomial test of the pairs that disagree.

    The effect is the first rate minus the second, with Newcombe's interval for paired rates.
    """
    pairs = list(zip(first, second, strict=True))
    both, only_first, only_second, neither = (pairs.count(pair) for pair in ((1, 1), (1, 0), (0, 1), (0, 0)))
    if not pairs or both + only_first + only_second + neither < len(pairs):
        raise ValueError("McNemar's test needs pairs of values that are true or false.")
    p = min(1.0, 2 * float(scipy.stats.binom.cdf(min(only_first, only_second), only_first + only_second, 0.5)))
    n, effect = len(pairs), (only_first - only_second) / len(pairs)
    phi = _correlation(both, only_first, only_second, neither)
    (first_down, first_up), (second_down, second_up) = (
        _reach(both + only, n, confidence_level) for only in (only_first, only_second)
    )
    down, up = (
        sqrt(max(0.0, a * a - 2 * phi * a * b + b * b)) for a, b in ((first_down, second_up), (first_up, second_down))
    )
    return Comparison(effect, Interval(effect - down, effect + up), p, no_effect=0.0, pairs=n)


def _reach(successes: int, trials: int, confidence_level: float) -> tuple[float, float]:
    low, high = wilson_interval(successes, trials, confidence_level)
    return successes / trials - low, high - successes / trials


def _correlation(a: int, b: int, c: int, d: int) -> float:
    """Phi, shrunk when positive, so that pairs that all agree still leave the interval some width."""
    margins = (a + b) * (c + d) * (a + c) * (b + d)
    cross = a * d - b * c
    shrunk = max(0.0, cross - (a + b + c + d) / 2) if cross > 0 else cross
    return shrunk / sqrt(margins) if margins else 0.0


@dataclass(frozen=True)
class Flips:
    """Ways to flip some differences' signs: all of them or, past MAX_FOR_EXACT pairs, PERMUTATIONS drawn ones.

    Flipping a subset lowers the mean just when that subset's own mean is positive, so subsets' means tell all.

    Attributes:
        means: Of the subsets, in order, but for the empty ones, which are counted in `unflipped`.
    """

    means: Floats
    unflipped: int
    tolerance: float
    method: Literal["exact", "permutation"]

    @classmethod
    def of(cls, differences: Floats, seed: int, counts: Floats | None = None) -> "Flips":
        """With `counts`, each difference is the total of so many items."""
        exact, counts = len(differences) <= MAX_FOR_EXACT, np.ones(len(differences)) if counts is None else counts
        sums, sizes = _every_subset(differences, counts) if exact else drawn_subsets(differences, counts, seed)
        return cls.of_subsets(sums, sizes, 1e-10 * float(np.abs(differences / counts).max()), exact)

    @classmethod
    def of_subsets(cls, sums: Floats, sizes: Floats, tolerance: float, exact: bool) -> "Flips":
        means = np.sort(sums[sizes > 0] / sizes[sizes > 0])
        return cls(means, len(sums) - len(means), tolerance, "exact" if exact else "permutation")

    def p(self, shift: float = 0.0) -> float:
        """Twice the smaller tail, if the differences are symmetric about `shift`."""
        below = self.means.searchsorted(shift + self.tolerance, "right")
        above = len(self.means) - self.means.searchsorted(shift - self.tolerance)
        return min(1.0, 2 * (self.unflipped + int(min(below, above))) / (self.unflipped + len(self.means)))

    def interval(self, confidence_level: float) -> Interval:
        beyond = int((self.unflipped + len(self.means)) * (1 - confidence_level) / 2 + 1e-9) - self.unflipped
        return Interval(*map(float, self.means[[beyond, -1 - beyond]])) if beyond >= 0 else Interval(-inf, inf)


def least_flipped_p(pairs: int) -> float:
    """The smallest p that flipping so many differences can give."""
    return 2 / (1 << pairs if pairs <= MAX_FOR_EXACT else PERMUTATIONS + 1)


def sign_flip_test(
    first: Sequence[float],
    second: Sequence[float],
    confidence_level: float = 0.95,
    seed: int = 0,
    tail: Tail | None = None,
) -> Comparison:
    """The effect is the mean of first minus second. Its interval holds every shift that the test would not reject.

    With a `tail`, p also allows for differences that are skewed.
    """
    differences = np.array([a - b for a, b in zip(first, second, strict=True)], dtype=float)
    if not len(differences) or not np.isfinite(differences).all():
        raise ValueError("The sign-flip test needs pairs of finite numbers; leave missing values out.")
    flips, n = Flips.of(differences, seed), len(differences)
    effect, p, ci = float(differences.mean()), flips.p(), flips.interval(confidence_level)
    if tail and n > 1:
        error = float(differences.std(ddof=1)) / sqrt(n)
        estimate = Estimate(effect, error, n - 1, skewness([differences], [1]), n, arms=2)
        p = estimate.guarded(p, 0.0, tail)
        step = max(error, flips.tolerance, 1e-12)
        ci = widened(ci, lambda null: estimate.guarded(flips.p(null), null, tail), 1 - confidence_level, step)
    note = "" if ci.bounded else "too few pairs for any result to be significant"
    found = Comparison(effect, ci, p, no_effect=0.0, method=flips.method, pairs=n, note=note)
    return or_most_blocks(found, flips.p(), differences) if tail else found


def _every_subset(values: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Each subset's sum and size."""
    sums, sizes = np.zeros(1), np.zeros(1)
    for value, count in zip(values, counts, strict=True):
        sums, sizes = np.concatenate([sums, sums + value]), np.concatenate([sizes, sizes + count])
    return sums, sizes


def drawn_subsets(values: Floats, counts: Floats, seed: int) -> tuple[Floats, Floats]:
    """The first is the empty one, the data as observed, which keeps the test valid and p above 0."""
    rng = np.random.default_rng(seed)
    sums, sizes = np.zeros(PERMUTATIONS + 1), np.zeros(PERMUTATIONS + 1)
    for start in range(0, len(values), 10):  # one draw settles ten signs
        part_sums, part_sizes = _every_subset(values[start : start + 10], counts[start : start + 10])
        chosen = rng.integers(len(part_sums), size=PERMUTATIONS)
        sums[1:] += part_sums[chosen]
        sizes[1:] += part_sizes[chosen]
    return sums, sizes
