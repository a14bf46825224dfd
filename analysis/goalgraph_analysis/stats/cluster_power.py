"""Power curves for the tests that allow for clusters. Effects are in standard deviations of an item's difference."""

from math import sqrt

import numpy as np
from scipy import special

from goalgraph_analysis.stats import power_curves as curves
from goalgraph_analysis.stats.bounded import bounded_interval
from goalgraph_analysis.stats.power_curves import Curve
from goalgraph_analysis.stats.totals import Floats, Spread

CORRELATION = 0.25  # of two items' differences in one cluster, which no plan can know
_MAX_SIMULATED = 100
_SHARES = (np.arange(200) + 0.5) / 200


def resized(sizes: Floats, items: int) -> Floats:
    """The sizes of as many clusters like these as would hold about so many items."""
    count = max(1, round(items / sizes.mean()))
    return np.asarray(np.sort(sizes)[((np.arange(count) + 0.5) * len(sizes) / count).astype(int)])


def independent_items(sizes: Floats, correlation: float = CORRELATION) -> float:
    """How many independent items would give as sure a mean."""
    return float(sizes.sum() ** 2 / _variances(sizes, correlation).sum())


def _variances(sizes: Floats, correlation: float = CORRELATION) -> Floats:
    """Of the clusters' totals."""
    return sizes * (1 + (sizes - 1) * correlation)


def flip_curve(sizes: Floats, alpha: float, seed: int, room: float | None) -> Curve:
    """For flips of normal totals. `room` is for an extreme value; without it, skew is not allowed for."""
    if len(sizes) <= _MAX_SIMULATED:
        return curves.flipped_totals_curve(sizes, np.sqrt(_variances(sizes)), alpha, seed, room)
    gain = sqrt(independent_items(sizes) / len(sizes))
    equal = curves.sign_flip_curve(len(sizes), alpha, seed, (room or 0) * gain)
    return Curve(lambda effect: equal.power(effect * gain), equal.method)


def bounded_curve(sizes: Floats, alpha: float, difference: float, span: float, both_sides: bool) -> Curve:
    """By the margin, which the true `difference` must be shown to lie above minus, and on `both_sides` below too."""
    variance, concentration = 1 / independent_items(sizes), float(sizes @ sizes / sizes.sum() ** 2)
    found = np.clip(difference + sqrt(variance) * special.ndtri(_SHARES), -span, span)
    level = max(0.0, 1 - 2 * alpha) if both_sides else 1 - alpha
    intervals = [bounded_interval(Spread(each, variance, concentration), span, level) for each in found.tolist()]
    shown = sorted(max(-low, high) if both_sides else -low for low, high in intervals)
    return Curve(lambda margin: float(np.interp(margin, shown, _SHARES, left=0, right=1)), curves.APPROXIMATE)
