"""For each test, its power to find the predicted direction at one size, as a function of the true effect.

Simulations reuse their draws for every effect, so each curve is smooth enough to search.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import sqrt

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

from goalgraph_analysis.stats.ranks import count_rank_sums

STUDIES = 2_000
_FLIPS = 4_096
_MOST_ENUMERATED = 400
_MOST_SIMULATED = 50
_SIMULATED = f"{STUDIES:,} simulated studies"
_APPROXIMATE = "a large-sample formula"

Floats = NDArray[np.float64]
Rates = Callable[[float], tuple[float, float]]


@dataclass(frozen=True)
class Curve:
    """`method` says in words how `power` is found."""

    power: Callable[[float], float]
    method: str


def fisher_curve(n: int, alpha: float, rates: Rates) -> Curve:
    """By the difference in rates, which `rates` turns into the two rates."""
    if n > _MOST_ENUMERATED:
        return Curve(lambda effect: _large_rates_power(n, alpha, *rates(effect)), _APPROXIMATE)
    counts, totals = np.arange(n + 1), np.arange(2 * n + 1)[:, None]
    ways = stats.binom.pmf(counts, n, 0.5)
    chances = ways * stats.binom.pmf(totals - counts, n, 0.5)
    tails = chances[:, ::-1].cumsum(axis=1)[:, ::-1] / chances.sum(axis=1, keepdims=True)
    # With equal arms the tables are symmetric, so the two-sided p is twice one tail.
    rejects = (2 * tails[counts[:, None] + counts, counts[:, None]] <= alpha).astype(float)

    def power(effect: float) -> float:
        first, second = (stats.binom.pmf(counts, n, rate) for rate in rates(effect))
        return float(first @ rejects @ second)

    return Curve(power, "exact enumeration")


def _large_rates_power(n: int, alpha: float, first: float, second: float) -> float:
    pooled = (first + second) / 2
    needed = stats.norm.isf(alpha / 2) * sqrt(2 * pooled * (1 - pooled) / n) + 1 / n
    error = sqrt((first * (1 - first) + second * (1 - second)) / n)
    return float(special.ndtr((first - second - needed) / max(error, 1e-12)))


def mcnemar_curve(n: int, alpha: float, rates: Rates) -> Curve:
    """By the difference in rates, with a block's two outcomes independent."""

    def power(effect: float) -> float:
        first, second = rates(effect)
        favours, disagrees = first * (1 - second), first * (1 - second) + second * (1 - first)
        if not disagrees:
            return 0.0
        reach = 7 * sqrt(n * disagrees * (1 - disagrees)) + 7
        counts = np.arange(max(1, int(n * disagrees - reach)), min(n, int(n * disagrees + reach)) + 1)
        wins = stats.binom.sf(stats.binom.isf(alpha / 2, counts, 0.5), counts, favours / disagrees)
        return float(stats.binom.pmf(counts, n, disagrees) @ wins)

    return Curve(power, "exact enumeration")


def mann_whitney_curve(n: int, alpha: float, seed: int) -> Curve:
    """By the shift between two normal arms, in standard deviations."""
    if n > _MOST_SIMULATED:
        return Curve(lambda shift: _large_ranks_power(n, alpha, shift), _APPROXIMATE)
    ways = count_rank_sums(np.arange(1, 2 * n + 1), n)[n * (n + 1) // 2 :]
    losses_allowed = int((2 * ways.cumsum() / ways.sum() <= alpha).sum()) - 1
    first, second = np.random.default_rng(seed).normal(size=(2, STUDIES, n))
    return _shift_curve((first[:, :, None] - second[:, None, :]).reshape(STUDIES, -1), losses_allowed)


def _large_ranks_power(n: int, alpha: float, shift: float) -> float:
    wins = special.ndtr(shift / sqrt(2))
    wins_twice = wins - 2 * special.owens_t(shift / sqrt(2), 1 / sqrt(3))
    variance = wins * (1 - wins) + 2 * (n - 1) * (wins_twice - wins**2)
    needed = stats.norm.isf(alpha / 2) * sqrt((2 * n + 1) / 12)
    return float(special.ndtr((n * (wins - 0.5) - needed) / sqrt(max(variance, 1e-12))))


def sign_flip_curve(n: int, alpha: float, seed: int) -> Curve:
    """By the mean of normal differences, in their standard deviations."""
    if n > _MOST_SIMULATED:
        needed = stats.t.isf(alpha / 2, n - 1)
        spread = sqrt(1 + needed**2 / (2 * (n - 1)))
        return Curve(lambda shift: float(special.ndtr((shift * sqrt(n) - needed) / spread)), _APPROXIMATE)
    rng = np.random.default_rng(seed)
    codes = np.arange(1, 2**n) if 2**n <= _FLIPS else rng.integers(1, 2**n, size=_FLIPS - 1)
    flips = (codes >> np.arange(n)[:, None]) & 1
    subset_means = rng.normal(size=(STUDIES, n)).astype(np.float32) @ (flips / flips.sum(axis=0)).astype(np.float32)
    losses_allowed = int((len(codes) + 1) * alpha / 2) - 1
    # The test itself tries more flips than these, and so can reach a smaller alpha.
    return _shift_curve(subset_means, max(0, losses_allowed) if 2 / 2**n <= alpha else -1)


def _shift_curve(margins: Floats, losses_allowed: int) -> Curve:
    """A study, a row of `margins`, succeeds when the shift leaves at most `losses_allowed` of them negative."""
    if losses_allowed < 0:
        return Curve(lambda shift: 0.0, "exact enumeration")
    needed = -np.partition(margins, losses_allowed, axis=1)[:, losses_allowed]
    return Curve(lambda shift: float(np.mean(needed < shift)), _SIMULATED)


def interaction_curve(n: int, alpha: float, seed: int) -> Curve:
    """By the difference of differences, in standard deviations within a normal arm."""
    noise, reach = _welch_draws(4, n, alpha / 2, seed)
    return Curve(lambda effect: float(np.mean(effect + noise > reach)), _SIMULATED)


def equivalence_curve(n: int, alpha: float, seed: int, difference: float) -> Curve:
    """By the margin. It and the true `difference` are in standard deviations within a normal arm."""
    noise, reach = _welch_draws(2, n, alpha, seed)
    return Curve(lambda margin: float(np.mean(np.abs(difference + noise) + reach < margin)), _SIMULATED)


def _welch_draws(arms: int, n: int, tail: float, seed: int) -> tuple[Floats, Floats]:
    """Each study's error in a signed sum of means, and how far its interval reaches."""
    rng = np.random.default_rng(seed)
    noise = rng.normal(scale=sqrt(arms / n), size=STUDIES)
    if n < 2:
        return noise, np.full(STUDIES, np.inf)
    parts = rng.chisquare(n - 1, size=(arms, STUDIES)) / (n - 1) / n
    df = (n - 1) * parts.sum(axis=0) ** 2 / (parts**2).sum(axis=0)
    return noise, special.stdtrit(df, 1 - tail) * np.sqrt(parts.sum(axis=0))
