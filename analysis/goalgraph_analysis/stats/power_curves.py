"""For each test, its power to find the predicted direction at one size, as a function of the true effect.

Simulations reuse their draws for every effect, so each curve is smooth enough to search.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import comb, isfinite, sqrt

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

from goalgraph_analysis.stats import skew, superiority
from goalgraph_analysis.stats.paired import least_flipped_p
from goalgraph_analysis.stats.rates import paired_score_error

STUDIES = 2_000
_FLIPS = 4_096
_MAX_ENUMERATED = 400
_MAX_SIMULATED = 50
_SIMULATED = f"{STUDIES:,} simulated studies"
APPROXIMATE = "a large-sample formula"

Floats = NDArray[np.float64]
Rates = Callable[[float], tuple[float, float]]
RankTest = Callable[[NDArray[np.intp]], tuple[Floats, Floats, NDArray[np.bool_]]]


@dataclass(frozen=True)
class Curve:
    """`method` says in words how `power` is found."""

    power: Callable[[float], float]
    method: str


_NEVER = Curve(lambda effect: 0.0, "exact enumeration")


@dataclass(frozen=True)
class _Draws:
    """For each simulated study, how far its effect is from the true one, and what it estimates of that."""

    noise: Floats
    error: Floats
    df: Floats
    skewness: Floats


def fisher_curve(n: int, alpha: float, rates: Rates) -> Curve:
    """By the difference in rates, which `rates` turns into the two rates."""
    if n > _MAX_ENUMERATED:
        return Curve(lambda effect: _large_rates_power(n, alpha, *rates(effect)), APPROXIMATE)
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


def tango_curve(n: int, alpha: float, difference: float, deviation: float) -> Curve:
    """By the margin of non-inferiority, for yes-or-no pairs whose differences have this mean and `deviation`."""
    discordant = max(abs(difference), min(1.0, deviation**2 + difference**2))
    wins, losses = n * (discordant + difference) / 2, n * (discordant - difference) / 2

    def power(margin: float) -> float:
        needed = -special.ndtri(alpha / 2) * paired_score_error(wins, losses, n, -margin)
        return float(special.ndtr((n * (difference + margin) - needed) / (deviation * sqrt(n))))

    return Curve(power, APPROXIMATE)


def ranks_curve(n: int, alpha: float, seed: int, paired: bool) -> Curve:
    """By the shift between two normal arms, in standard deviations, with a block's two values independent."""
    if paired and least_flipped_p(n) > alpha:
        return _NEVER
    if n > _MAX_SIMULATED:
        return Curve(lambda shift: _large_ranks_power(n, alpha, shift), APPROXIMATE)
    if not paired and max(2 / comb(2 * n, n), 1 / (superiority.PERMUTATIONS + 1)) > alpha:
        return _NEVER
    rng = np.random.default_rng(seed)
    first, second = rng.normal(size=(2, STUDIES, n))
    permuted = _flipped_ranks(n, alpha, rng) if paired else _relabelled_ranks(n, alpha, seed)

    def power(shift: float) -> float:
        effect, variance, rejects = permuted(np.hstack([first + shift, second]).argsort(axis=1))
        return float(np.mean(rejects & (effect > 0.5) & (superiority.score_p(effect, variance) <= alpha)))

    return Curve(power, _SIMULATED)


def _relabelled_ranks(n: int, alpha: float, seed: int) -> RankTest:
    """Without ties, every study's statistic has the same distribution under relabelling."""
    totals = np.ones(2 * n, dtype=np.int64)
    sizes = np.sort(superiority.relabelled(totals, n, seed)[0])
    needed = sizes[-1 - int(alpha * len(sizes))] * (1 + 1e-9)

    def test(order: NDArray[np.intp]) -> tuple[Floats, Floats, NDArray[np.bool_]]:
        effect, variance = superiority.placements((order < n).astype(np.int64), totals)
        return effect, variance, (superiority.studentised(effect, variance) > needed) | (variance == 0)

    return test


def _flipped_ranks(n: int, alpha: float, rng: np.random.Generator) -> RankTest:
    flips, losses_allowed = _flips(n, _FLIPS // 4, rng), max(0, int(min(2**n, _FLIPS // 4) * alpha / 2) - 1)

    def test(order: NDArray[np.intp]) -> tuple[Floats, Floats, NDArray[np.bool_]]:
        first, second = np.hsplit(order.argsort(axis=1) + 1.0, 2)
        losses = ((first - second).astype(np.float32) @ flips <= 0).sum(axis=1)
        return *superiority.paired_placements(first, second), losses <= losses_allowed

    return test


def _large_ranks_power(n: int, alpha: float, shift: float) -> float:
    wins = special.ndtr(shift / sqrt(2))
    wins_twice = wins - 2 * special.owens_t(shift / sqrt(2), 1 / sqrt(3))
    variance = wins * (1 - wins) + 2 * (n - 1) * (wins_twice - wins**2)
    needed = stats.norm.isf(alpha / 2) * sqrt((2 * n + 1) / 12)
    return float(special.ndtr((n * (wins - 0.5) - needed) / sqrt(max(variance, 1e-12))))


def _flips(n: int, most: int, rng: np.random.Generator) -> NDArray[np.float32]:
    """A column for each subset but the empty one, or for so many drawn ones."""
    if n > _MAX_SIMULATED:
        return rng.integers(2, size=(n, most - 1)).astype(np.float32)
    codes = np.arange(1, 2**n) if 2**n <= most else rng.integers(1, 2**n, size=most - 1)
    return np.asarray((codes >> np.arange(n)[:, None]) & 1, dtype=np.float32)


def sign_flip_curve(n: int, alpha: float, seed: int, room: float) -> Curve:
    """By the mean of normal differences. It and the `room` for an extreme value are in their standard deviations."""
    if n > _MAX_SIMULATED and least_flipped_p(n) <= alpha:
        return _t_curve(1, n, alpha, seed, room, 1 / sqrt(2))
    return flipped_totals_curve(np.ones(n), np.ones(n), alpha, seed, room)


def flipped_totals_curve(sizes: Floats, deviations: Floats, alpha: float, seed: int, room: float | None) -> Curve:
    """The same for totals of `sizes` differences, with these `deviations`. With no `room`, skew is not allowed for."""
    n, items = len(sizes), float(sizes.sum())
    if least_flipped_p(n) > alpha:
        return _NEVER
    rng = np.random.default_rng(seed)
    flips, noise = _flips(n, _FLIPS, rng), rng.normal(size=(STUDIES, n)) * deviations
    ways = flips.shape[1] + 1
    subset_means = noise.astype(np.float32) @ (flips / (sizes.astype(np.float32) @ flips))
    most = int(ways * alpha / 2)
    lowest = np.partition(subset_means, most, axis=1)[:, : most + 1].copy()
    mean = noise.sum(axis=1) / items
    parts = (noise - mean[:, None] * sizes) / items
    error, lean = np.sqrt(parts**2 @ (items / (items - sizes))), stats.skew(parts, axis=1) / sqrt(n)
    draws = _Draws(mean, error, np.full(STUDIES, n - 1.0), lean)

    def power(shift: float) -> float:
        losses = (lowest <= -shift).sum(axis=1)
        # The test itself tries more flips than these, and so can reach a smaller p.
        p = np.where(losses, 2 * (losses + 1) / ways, 2 / 2**n)
        if room is None:
            return float(np.mean(p <= alpha))
        return _guarded_power(p, shift, draws, n, alpha, room, np.maximum(error * sqrt(n), items > n) / sqrt(2))

    return Curve(power, _SIMULATED)


def interaction_curve(n: int, alpha: float, seed: int, room: float, paired: bool) -> Curve:
    """By the difference of differences. It and `room` are in standard deviations within a normal arm."""
    if n < 2 or (paired and least_flipped_p(n) > alpha):
        return _NEVER
    if not paired:
        return _t_curve(4, n, alpha, seed, room, 1.0)
    by_block = _t_curve(1, n, alpha, seed, room / 2, 0.5)
    return Curve(lambda effect: by_block.power(effect / 2), by_block.method)


def _t_curve(arms: int, n: int, alpha: float, seed: int, room: float, deviation: float) -> Curve:
    """For a sum of the means of standard normal `arms`, where an arm of the study has this `deviation`."""
    rng = np.random.default_rng(seed)
    parts = rng.chisquare(n - 1, size=(arms, STUDIES)) / (n - 1) / n
    # Evenly spread draws, so that the size needed for a large study does not depend on the seed.
    noise = special.ndtri((np.arange(STUDIES) + 0.5) / STUDIES) * sqrt(arms / n)
    lean = rng.normal(scale=sqrt(6 * max(0, n - 2) / ((n + 1) * (n + 3) * n)) / arms, size=STUDIES)
    draws = _Draws(noise, np.sqrt(parts.sum(axis=0)), _welch_df(parts, n), lean)

    def power(effect: float) -> float:
        p = 2 * special.stdtr(draws.df, -(effect + noise) / draws.error)
        return _guarded_power(p, effect, draws, n, alpha, room, deviation * draws.error * sqrt(n / arms))

    return Curve(power, _SIMULATED)


def _guarded_power(
    p: Floats, effect: float, draws: _Draws, n: int, alpha: float, room: float, deviation: Floats
) -> float:
    """How often p is still under alpha once skew is allowed for."""
    found = effect + draws.noise
    if n >= skew.FEWEST_FOR_SKEWNESS:
        skewed = 2 * special.stdtr(draws.df, -skew.skewed_t(found / draws.error, draws.skewness))
        p = np.where(draws.skewness < 0, np.maximum(p, skewed), p)
    shift = skew.SHARE * (room if isfinite(room) else skew.REACH * deviation)
    return float(np.mean(p + skew.missed_tail_p(found - shift, draws.error, draws.df, n) <= alpha))


def equivalence_curve(n: int, alpha: float, seed: int, difference: float, room: float, paired: bool) -> Curve:
    """By the margin. It, the true `difference` and `room` are in standard deviations within a normal arm.

    With no limit to `room`, the values added are the extremes that two such arms would show.
    """
    if n < 2:
        return _NEVER
    rng = np.random.default_rng(seed)
    added = extreme(n, room)
    size = np.abs(difference + rng.normal(scale=sqrt(2 / n), size=STUDIES))
    if paired:
        squares = 2 * rng.chisquare(n - 1, size=STUDIES) + 2 * n / (n + 2) * (added - size / 2) ** 2
        effect = size + (2 * added - size) / (n + 2)
        error, df = np.sqrt(squares / (n + 1) / (n + 2)), np.full(STUDIES, n + 1.0)
    else:
        parts = (rng.chisquare(n - 1, size=(2, STUDIES)) + n / (n + 1) * (added - size / 2) ** 2) / n / (n + 1)
        effect, error, df = size + (2 * added - size) / (n + 1), np.sqrt(parts.sum(axis=0)), _welch_df(parts, n + 1)
    reach = effect + special.stdtrit(df, 1 - alpha) * error
    return Curve(lambda margin: float(np.mean(reach < margin)), _SIMULATED)


def extreme(n: int, room: float) -> float:
    """`room` or, if that has no limit, how far from the mean two normal arms of `n` would reach."""
    return room if isfinite(room) else float(special.ndtri(1 - 0.625 / (2 * n + 0.25)))


def _welch_df(parts: Floats, n: int) -> Floats:
    return np.asarray((n - 1) * parts.sum(axis=0) ** 2 / (parts**2).sum(axis=0))
