"""A score test for a difference of means in a known range.

A sample often misses the rare clusters that fail wholly. So the variance is taken as if just enough of them, each
with the worst difference possible, made the null true. For pairs that all agree, this is Tango's test.
"""

from dataclasses import replace
from math import inf, sqrt

import numpy as np
from scipy import special

from goalgraph_analysis.results import Comparison, Interval
from goalgraph_analysis.stats.totals import Spread, Totals

FEWEST_DIFFERING = 6


def bounded_test(spread: Spread, null: float, span: float, confidence_level: float = 0.95) -> Comparison:
    """The two-sided test that the difference is `null`, where no unit's can lie beyond ±`span`."""
    z = _score(spread, null, span)
    ci, p = bounded_interval(spread, span, confidence_level), 2 * float(special.ndtr(-abs(z)))
    return Comparison(spread.effect, ci, p, 0.0, "bounded", z=z, variance=spread.variance)


def bounded_equivalence_test(spread: Spread, within: float, span: float, alpha: float = 0.05) -> Comparison:
    """Two one-sided tests that the difference lies inside ±`within`. The interval's level is 1 - 2 alpha."""
    if not span:
        return Comparison(spread.effect, Interval(-inf, inf), 1.0, 0.0, "bounded", note="no value differs from another")
    p = float(special.ndtr(max(-_score(spread, -within, span), _score(spread, within, span))))
    ci = bounded_interval(spread, span, max(0.0, 1 - 2 * alpha))
    return Comparison(spread.effect, ci, p, 0.0, "bounded", variance=spread.variance)


def bounded_interval(spread: Spread, span: float, confidence_level: float) -> Interval:
    """Every difference that the test would not reject."""
    if span == inf:
        return Interval(-inf, inf)
    squared = float(special.ndtri((1 + confidence_level) / 2)) ** 2

    def reach(room: float) -> float:
        """Where the score is z, the distance from the effect solves a quadratic."""
        if room <= 0:
            return 0.0
        a, c = 1 + squared * spread.concentration, squared * spread.variance
        b = squared * (spread.variance / room - room * spread.concentration)
        return (sqrt(b * b + 4 * a * c) - b) / (2 * a)

    return Interval(spread.effect - reach(span + spread.effect), spread.effect + reach(span - spread.effect))


def with_unseen_spread(found: Comparison, totals: Totals, span: float, confidence_level: float) -> Comparison:
    """Where most clusters have one and the same difference and few have another, flips show no spread to speak of.

    The interval then reaches as far as this test's does. If `span` is not known, the largest difference seen stands
    in for it. It still leaves out 0 if the test does.
    """
    means = totals.sums / totals.sizes
    largest = float(np.abs(means).max())
    others = int((np.abs(means - np.median(means)) > 1e-9 * largest).sum())
    if others >= min(FEWEST_DIFFERING, len(means) / 2):
        return found
    low, high = bounded_interval(totals.spread, span if span < inf else largest or inf, confidence_level)
    if span == inf:
        reach = max(found.effect - low, high - found.effect)
        low, high = found.effect - reach, found.effect + reach
    if (found.p_of_means or found.p) <= 1 - confidence_level:
        low, high = (max(low, 0.0), high) if found.effect > 0 else (low, min(high, 0.0))
    return replace(found, ci=Interval(min(low, found.ci.low), max(high, found.ci.high)))


def narrowest_margin(spread: Spread, span: float, confidence_level: float) -> float:
    """The margin that these clusters would show if the sides agreed on every unit."""
    return bounded_interval(replace(spread, effect=0.0, variance=0.0), span, confidence_level).high


def null_error(spread: Spread, null: float, span: float) -> float:
    """The standard error that the test takes. It is 0 for a `null` that the range rules out."""
    distance, room = abs(spread.effect - null), span + (spread.effect if null < spread.effect else -spread.effect)
    if distance >= room:
        return 0.0
    unseen = distance / room
    return sqrt((1 - unseen) * (spread.variance + unseen * room**2 * spread.concentration))


def _score(spread: Spread, null: float, span: float) -> float:
    return (spread.effect - null) / max(null_error(spread, null, span), 1e-100)
