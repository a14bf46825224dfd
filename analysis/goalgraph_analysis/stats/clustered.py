"""Tests and intervals for items that come in clusters. Every effect is over items, not over clusters."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil, inf, log2, sqrt

import numpy as np
import scipy
from scipy import special

from goalgraph_analysis.results import Comparison, Interval
from goalgraph_analysis.stats import paired
from goalgraph_analysis.stats.averages import scale_of
from goalgraph_analysis.stats.bounded import FEWEST_DIFFERING, bounded_interval, with_unseen_spread
from goalgraph_analysis.stats.paired import Flips, drawn_subsets
from goalgraph_analysis.stats.ranks import doubled_midranks
from goalgraph_analysis.stats.skew import Estimate, Tail, or_most_blocks, widened
from goalgraph_analysis.stats.superiority import score_interval, score_p
from goalgraph_analysis.stats.totals import Clusters, Floats, Labels, Spread, Totals

MAX_FLIPPED = 400
_SEED = 0  # not the study's, so that its exported table gives the same p


def fewest_clusters(alpha: float) -> int:
    """How many a test that flips their signs needs to reach `alpha`."""
    return ceil(log2(2 / alpha))


def difference_test(
    totals: Totals, confidence_level: float = 0.95, span: float = inf, tail: Tail | None = None, arms: int = 2
) -> Comparison:
    """Flips the signs of clusters' total differences (Canay, Romano and Shaikh, 2017).

    Args:
        totals: Of the differences within items.
        confidence_level: Of the interval, which holds every shift that the test would not reject.
        span: The largest difference possible. Where few clusters differ, the interval rests on it.
        tail: With it, p also allows for clusters whose differences are skewed.
        arms: How many values make one difference.

    >>> sums, sizes = np.array([[1.0, 2, -1, 2, 3, 1, 4, 6], [2, 3, 4, 5, 6, 8, 12, 20]])
    >>> found = difference_test(Totals(sums, sizes))
    >>> found.effect, found.p, round(found.ci.low, 4), found.ci.high
    (0.3, 0.03125, 0.1176, 0.5)
    """
    spread, flips, alpha, count = totals.spread, _flips(totals), 1 - confidence_level, len(totals.sums)
    exact = _exact_p(totals.sums)
    p = plain_p = flips.p() if exact is None else exact
    ci = flips.interval(confidence_level)
    if tail and count > 1:
        estimate = Estimate(spread.effect, sqrt(spread.variance), count - 1, totals.skewness, count, arms)
        p = estimate.guarded(p, 0.0, tail)
        step = max(estimate.error, flips.tolerance, 1e-12)
        ci = widened(ci, lambda null: estimate.guarded(flips.p(null), null, tail), alpha, step)
    if np.count_nonzero(totals.sums) < FEWEST_DIFFERING:
        # Flipping so few cannot show how often others would differ.
        ci = bounded_interval(spread, span, confidence_level)
    if p > alpha:
        ci = Interval(min(ci.low, 0.0), max(ci.high, 0.0))
    found = Comparison(spread.effect, ci, p, 0.0, flips.method if exact is None else "exact", variance=spread.variance)
    found = with_unseen_spread(found, totals, span, confidence_level)
    return or_most_blocks(found, plain_p, totals.sums) if tail else found


def _exact_p(sums: Floats) -> float | None:
    """Where it is quick to find. Totals of nil change nothing, and equal ones make it McNemar's test."""
    differing = sums[sums != 0]
    if len(np.unique(np.abs(differing))) <= 1:
        fewer = min(int((differing > 0).sum()), int((differing < 0).sum()))
        return min(1.0, 2 * float(scipy.stats.binom.cdf(fewer, len(differing), 0.5)))
    return Flips.of(differing, _SEED).p() if len(differing) <= paired.MAX_FOR_EXACT < len(sums) else None


def _flips(totals: Totals) -> Flips:
    """Of very many clusters, the weightiest are flipped one by one. What the rest add to a subset is normal."""
    if len(totals.sums) <= 2 * MAX_FLIPPED:
        return Flips.of(totals.sums, _SEED, totals.sizes)
    sums, sizes = drawn_subsets(totals.sums[:MAX_FLIPPED], totals.sizes[:MAX_FLIPPED], _SEED)
    rest, counts = totals.sums[MAX_FLIPPED:], totals.sizes[MAX_FLIPPED:]
    slope = float((rest * counts).sum() / (counts**2).sum())
    first, second = np.random.default_rng(_SEED + 1).normal(size=(2, len(sums) - 1)) / 2
    more = first * sqrt((counts**2).sum())
    sums[1:] += rest.sum() / 2 + slope * more + second * sqrt(((rest - slope * counts) ** 2).sum())
    sizes[1:] += counts.sum() / 2 + more
    return Flips.of_subsets(sums, sizes, 1e-10 * float(np.abs(totals.sums / totals.sizes).max()), exact=False)


def clustered_rank_test(
    first: Sequence[float], second: Sequence[float], clusters: Labels, confidence_level: float = 0.95
) -> Comparison:
    """The paired rank test, flipping the signs of each cluster's differences in midranks together."""
    ranks = doubled_midranks([*first, *second]).reshape(2, -1) / 2
    flips = _flips(Totals.of(ranks[0] - ranks[1], clusters))
    spread = Spread.of(_placements(first, second), (1, -1), [clusters, clusters])
    effect = 0.5 + spread.effect / 2
    p = max(flips.p(), float(score_p(np.array(effect), np.array(spread.variance))))
    # The score interval is normal, so the variance is enlarged to give it the reach of t.
    variance = spread.variance * (_quantile(spread, confidence_level) / special.ndtri((1 + confidence_level) / 2)) ** 2
    size = 1 / spread.concentration
    ci = score_interval(effect, float(variance) * (0 < effect < 1), (size, size), confidence_level, p)
    return Comparison(effect, ci, p, no_effect=0.5, method=flips.method, test="paired_ranks")


def _placements(first: Sequence[float], second: Sequence[float]) -> list[list[float]]:
    """For each value, the share of the other side that it beats, a tie counting half."""
    among_both = np.split(doubled_midranks([*first, *second]), [len(first)])
    sides = zip(among_both, (first, second), (len(second), len(first)), strict=True)
    return [((ranks - doubled_midranks(own)) / (2 * others)).tolist() for ranks, own, others in sides]


def allowing_for_clusters(
    plain: Comparison,
    values: Sequence[Sequence[float]],
    signs: Sequence[int],
    clusters: Clusters,
    confidence_level: float = 0.95,
) -> Comparison:
    """For sides that are not paired: the `plain` result, made no surer than a t test with a clustered variance."""
    if plain.no_effect:
        values = _placements(*values)
    scale = scale_of([value for side in values for value in side])
    scaled = [[value / scale for value in side] for side in values]
    spread = Spread.of(scaled, signs, clusters)
    # A few clusters can agree by chance, so each side is taken to have one more at either end of the values seen.
    padding = len(values) * (float(np.ptp(np.concatenate(scaled))) * spread.concentration) ** 2 / 2
    error = scale * sqrt(spread.variance + padding)
    t, reach = (plain.effect - plain.no_effect) / error if error else 0.0, error * _quantile(spread, confidence_level)
    p = max(plain.p_of_means or plain.p, 2 * float(special.stdtr(spread.df, -abs(t))))
    ci = Interval(min(plain.ci.low, plain.effect - reach), max(plain.ci.high, plain.effect + reach))
    ci = ci.inside(Interval(0.0, 1.0)) if plain.no_effect else ci
    return replace(plain, ci=ci, p=p, p_of_means=None, method="clustered_t", t=t, df=spread.df)


def clustered_mean_interval(values: Sequence[float], clusters: Labels, confidence_level: float) -> Interval | None:
    """Student's interval with a clustered variance. None without spread between clusters."""
    if not np.isfinite(values).all():
        return None
    scale = scale_of(values)
    spread = Totals.of(np.divide(values, scale), clusters).spread
    reach = sqrt(spread.variance) * _quantile(spread, confidence_level)
    return (
        Interval(scale * (spread.effect - reach), scale * (spread.effect + reach)) if spread.variance > 1e-26 else None
    )


def _quantile(spread: Spread, confidence_level: float) -> float:
    return float(special.stdtrit(spread.df, (1 + confidence_level) / 2))
