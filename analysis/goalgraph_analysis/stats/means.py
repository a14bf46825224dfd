"""t tests of arms' means, Welch's or paired: equivalence, and a two-factor interaction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import copysign, inf, sqrt
from statistics import fmean
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import special

from goalgraph_analysis.results import Comparison, Interval
from goalgraph_analysis.stats.averages import scale_of
from goalgraph_analysis.stats.skew import Estimate, Tail, or_most_blocks, skewness, widened

_NO_SPREAD = "the values are too few or too alike to estimate their spread, so nothing can be concluded"


@dataclass(frozen=True)
class _Contrast:
    """A signed sum of means. `step` is its correction for continuity."""

    effect: float
    error: float
    df: float
    step: float
    method: Literal["welch", "adjusted_welch", "paired_t"]
    note: str
    pairs: int | None = None

    def interval(self, confidence_level: float) -> Interval:
        reach = self.step + self.error * float(special.stdtrit(self.df, (1 + confidence_level) / 2))
        return Interval(self.effect - reach, self.effect + reach)

    def size(self, null: float) -> float:
        return max(0.0, abs(self.effect - null) - self.step) / self.error

    def p(self, null: float) -> float:
        return 2 * float(special.stdtr(self.df, -self.size(null)))

    def untestable(self) -> Comparison:
        return Comparison(self.effect, Interval(-inf, inf), 1.0, 0.0, self.method, note=_NO_SPREAD)

    def tested(self, t: float, p: float, ci: Interval) -> Comparison:
        return Comparison(self.effect, ci, p, 0.0, self.method, t=t, df=self.df, pairs=self.pairs, note=self.note)


def equivalence_test(
    first: Sequence[float],
    second: Sequence[float],
    within: float,
    alpha: float = 0.05,
    *,
    extremes: Interval | None = None,
    paired: bool = False,
) -> Comparison:
    """Two one-sided tests that the first mean minus the second lies inside ±`within`.

    A rare bad value is often not in the sample, so each test adds to each arm the one of `extremes` that tells
    against it. The interval's level is 1 - 2 alpha, so it lies inside the margin just when p is under alpha.
    """
    seen = _contrast([first, second], (1, -1), shares=False)
    if not seen.error:
        return seen.untestable()
    sides = [_towards(first, second, extremes, paired), _towards(second, first, extremes, paired)]
    if not all(side.error for side in sides):
        return seen.untestable()
    p, place = max((special.stdtr(side.df, (side.effect - within) / side.error), n) for n, side in enumerate(sides))
    up, down = (side.interval(max(0.0, 1 - 2 * alpha)).high for side in sides)
    t = (within - sides[place].effect) / sides[place].error
    shown = replace(sides[place], effect=seen.effect, pairs=len(first) if paired else None)
    return shown.tested(t, float(p), Interval(-down, up))


def _towards(first: Sequence[float], second: Sequence[float], extremes: Interval | None, paired: bool) -> _Contrast:
    """First minus second, with the values added that raise it most. In a pair, such a value meets the other's mean."""
    if not paired:
        arms = [[*first, extremes.high], [*second, extremes.low]] if extremes else [first, second]
        return _contrast(arms, (1, -1), shares=False)
    added = [extremes.high - fmean(second), fmean(first) - extremes.low] if extremes else []
    return replace(_contrast([[*np.subtract(first, second), *added]], (1,), shares=False), method="paired_t")


def interaction_test(
    cells: Sequence[Sequence[float]],
    confidence_level: float = 0.95,
    *,
    shares: bool = False,
    paired: bool = False,
    tail: Tail | None = None,
) -> Comparison:
    """For cells a, b, c and d, the two-sided test of (a - b) - (c - d) in their means.

    `shares` says that the values are yes-or-no outcomes, or averages of them. With a `tail`, p also allows for a
    cell that is skewed.
    """
    signs: Sequence[int] = (1, -1, -1, 1)
    arms, contrast = [np.asarray(each, dtype=float) for each in cells], _contrast(cells, signs, shares)
    if paired and (by_block := _paired_contrast(sums := np.dot(signs, arms), shares)).error:
        arms, signs, contrast = [sums], (1,), by_block
    if not contrast.error:
        return contrast.untestable()
    p, ci = contrast.p(0.0), contrast.interval(confidence_level)
    if tail:
        estimate = Estimate(contrast.effect, contrast.error, contrast.df, skewness(arms, signs), min(map(len, arms)), 4)
        p = estimate.guarded(p, 0.0, tail)
        ci = widened(
            ci, lambda null: estimate.guarded(contrast.p(null), null, tail), 1 - confidence_level, contrast.error
        )
    found = contrast.tested(copysign(contrast.size(0.0), contrast.effect), p, ci)
    has_blocks = len(set(map(len, arms))) == 1
    return or_most_blocks(found, contrast.p(0.0), np.dot(signs, arms)) if tail and has_blocks else found


def _paired_contrast(sums: NDArray[np.float64], shares: bool) -> _Contrast:
    """For rates, the variance is taken with one more block that leans each way."""
    n = len(sums)
    variance = _variance([*sums, -1, 1] if shares else sums.tolist()) if n > 1 else 0.0
    return _Contrast(float(sums.mean()), sqrt(variance / n), n - 1, 0.5 / n * shares, "paired_t", "", pairs=n)


def mean_interval(values: Sequence[float], confidence_level: float = 0.95) -> Interval | None:
    """Student's interval. None without spread, where it would claim certainty."""
    if not np.isfinite(values).all():
        return None
    scale = scale_of(values)
    contrast = _contrast([[value / scale for value in values]], (1,), shares=False)
    return Interval(*(end * scale for end in contrast.interval(confidence_level))) if contrast.error else None


def _contrast(arms: Sequence[Sequence[float]], signs: Sequence[int], shares: bool) -> _Contrast:
    if not all(len(values) and np.isfinite(values).all() for values in arms):
        raise ValueError("A test of means needs finite numbers in each arm; leave missing values out.")
    sizes = np.array([len(values) for values in arms])
    effect = float(sum(sign * np.mean(values) for sign, values in zip(signs, arms, strict=True)))
    method: Literal["welch", "adjusted_welch"] = "adjusted_welch" if shares else "welch"
    # A rate near 0 or 1 looks far surer than it is, so its variance is taken with one more yes and one more no.
    variances = np.array([_variance([*values, 0, 1] if shares else values) for values in arms])
    if sizes.min() < 2 or not 0 < variances.max() < inf:
        return _Contrast(effect, 0.0, 0.0, 0.0, method, "")
    note = "" if variances.all() else "an arm whose values are all alike was given the largest variance of the others"
    parts = np.where(variances > 0, variances, variances.max()) / sizes
    df = float(1 / ((parts / parts.sum()) ** 2 / (sizes - 1)).sum())
    step = 0.5 / int(sizes.min()) if shares else 0.0
    return _Contrast(effect, sqrt(parts.sum()), df, step, method, note)


def _variance(values: Sequence[float]) -> float:
    """0 when the values differ by no more than rounding."""
    array = np.asarray(values, dtype=float)
    return float(array.var(ddof=1)) if np.ptp(array) > max(1e-12 * np.abs(array).max(), 1e-140) else 0.0
