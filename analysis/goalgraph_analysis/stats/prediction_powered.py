"""Corrects a judge's scores by a sample of labels: PPI++ (Angelopoulos, Duchi and Zrnic, arXiv:2311.01453), by arm.

A few labels often show few errors or none, so each arm's are padded with two invented disagreements. Those enter the
slope and the variance, and not the estimate.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

import numpy as np
from scipy import special

from goalgraph_analysis.results import Comparison, Interval
from goalgraph_analysis.stats.totals import Floats


class Labelled(NamedTuple):
    """One arm's sample: each session's label, and the judge's score of it."""

    labels: Floats
    scores: Floats


@dataclass(frozen=True)
class Correction:
    """An arm's mean label is `slope` times its mean score, plus its offset. Each offset has its variance."""

    slope: float
    offsets: list[float]
    variances: list[float]
    df: int


def fit_correction(samples: Sequence[Labelled], ends: Interval) -> Correction:
    """`ends` are the lowest and the highest label possible.

    >>> a, b = np.repeat([[1.0, 0, 0], [1, 1, 0]], [15, 5, 10], axis=1), np.repeat([[1.0, 0], [1, 0]], 15, axis=1)
    >>> round(fit_correction([Labelled(*a), Labelled(*b)], Interval(0, 1)).slope, 4)
    0.7556
    """
    padded = [(np.append(labels, ends), np.append(scores, ends[::-1])) for labels, scores in samples]
    covariance = sum(float((y - y.mean()) @ (f - f.mean())) for y, f in padded)
    spread = sum(float((f - f.mean()) @ (f - f.mean())) for _, f in padded)
    slope = min(1.0, max(0.0, covariance / spread)) if spread else 0.0
    return Correction(
        slope=slope,
        offsets=[float(np.mean(labels - slope * scores)) for labels, scores in samples],
        variances=[float(np.var(y - slope * f, ddof=1)) / (len(y) - 2) for y, f in padded],
        df=max(1, sum(len(each.labels) - 1 for each in samples)),
    )


def corrected_test(effect: float, variance: float, df: float, null: float, confidence_level: float) -> Comparison:
    """The two-sided t test of a corrected difference."""
    error = sqrt(variance)
    t, reach = (effect - null) / error if error else 0.0, error * float(special.stdtrit(df, (1 + confidence_level) / 2))
    ci, p = Interval(effect - reach, effect + reach), 2 * float(special.stdtr(df, -abs(t)))
    return Comparison(effect, ci, p, 0.0, "prediction_powered", t=t, df=df, variance=variance)
