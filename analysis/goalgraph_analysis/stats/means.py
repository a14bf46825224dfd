"""Welch's tests of arms' means: equivalence, and a two-factor interaction."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, sqrt
from typing import Literal

import numpy as np
from scipy import special

from goalgraph_analysis.results import Comparison, Interval
from goalgraph_analysis.stats.averages import scale_of

_NO_SPREAD = "the values are too few or too alike to estimate their spread, so nothing can be concluded"


@dataclass(frozen=True)
class _Contrast:
    """A signed sum of means. `step` is its correction for continuity."""

    effect: float
    error: float
    df: float
    step: float
    method: Literal["welch", "adjusted_welch"]
    note: str

    def interval(self, confidence_level: float) -> Interval:
        reach = self.step + self.error * float(special.stdtrit(self.df, (1 + confidence_level) / 2))
        return Interval(self.effect - reach, self.effect + reach)

    def untestable(self) -> Comparison:
        return Comparison(self.effect, Interval(-inf, inf), 1.0, 0.0, self.method, note=_NO_SPREAD)

    def tested(self, t: float, p: float, confidence_level: float) -> Comparison:
        ci = self.interval(confidence_level)
        return Comparison(self.effect, ci, p, 0.0, self.method, t=t, df=self.df, note=self.note)


def equivalence_test(first: Sequence[float], second: Sequence[float], within: float, alpha: float = 0.05) -> Comparison:
    """Two one-sided tests that the first mean minus the second lies inside ±`within`.

    The interval's level is 1 - 2 alpha, so it lies inside the margin just when p is under alpha.
    """
    contrast = _contrast([first, second], (1, -1), shares=False)
    if not contrast.error:
        return contrast.untestable()
    t = (within - abs(contrast.effect)) / contrast.error
    return contrast.tested(t, float(special.stdtr(contrast.df, -t)), max(0.0, 1 - 2 * alpha))


def interaction_test(
    cells: Sequence[Sequence[float]], confidence_level: float = 0.95, *, shares: bool = False
) -> Comparison:
    """For cells a, b, c and d, the two-sided test of (a - b) - (c - d) in their means.

    `shares` says that the values are yes-or-no outcomes, or averages of them.
    """
    contrast = _contrast(cells, (1, -1, -1, 1), shares)
    if not contrast.error:
        return contrast.untestable()
    size = max(0.0, abs(contrast.effect) - contrast.step) / contrast.error
    t = size if contrast.effect >= 0 else -size
    return contrast.tested(t, 2 * float(special.stdtr(contrast.df, -size)), confidence_level)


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
