"""Worst-case bounds: what the tests could have found, had no session been lost and no value been missing."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from goalgraph_analysis.compare import compare
from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import Equivalence, Hypothesis, MannWhitney
from goalgraph_analysis.results import Bounds, Comparison, HypothesisResult, Interval
from goalgraph_analysis.stats.holm import holm_adjust
from goalgraph_analysis.units import Metric, tested_values


def with_bounds(
    design: Design, results: Sequence[HypothesisResult], metrics: Mapping[str, Metric]
) -> list[HypothesisResult]:
    """Holm ties the hypotheses together, so one whose own arms lost nothing can be overturned too."""
    outcomes = [_possible_outcomes(design, each, metrics[each.hypothesis.metric]) for each in results]
    best = holm_adjust([min((each.p for each in possible), default=1.0) for possible in outcomes])
    worst = holm_adjust([_worst_p(each.hypothesis, possible) for each, possible in zip(results, outcomes, strict=True)])
    bounded = []
    for result, possible, p_adjusted in zip(results, outcomes, map(Interval, best, worst), strict=True):
        metric = metrics[result.hypothesis.metric]
        missing = _count_missing(result.hypothesis, metric)
        could_overturn = p_adjusted.low <= design.alpha < p_adjusted.high
        if result.verdict != "invalid" and (missing or could_overturn):
            effect = Interval(min(each.effect for each in possible), max(each.effect for each in possible))
            bounds = Bounds(missing, _extremes(result.hypothesis, metric), effect, p_adjusted, could_overturn)
            result = replace(result, bounds=bounds)
        bounded.append(result)
    return bounded


def _count_missing(hypothesis: Hypothesis, metric: Metric) -> int:
    return sum(int(metric.by_arm[arm].isna().sum()) for arm in hypothesis.arms)


def _seen(metric: Metric) -> pd.Series:
    return pd.concat(metric.by_arm.values()).dropna()


def _extremes(hypothesis: Hypothesis, metric: Metric) -> Interval | None:
    """Ranks have a true worst case. A mean has none, so the range seen in any arm stands in for one."""
    if metric.yes_or_no:
        return Interval(0.0, 1.0)
    seen = _seen(metric)
    return None if isinstance(hypothesis, MannWhitney) else Interval(float(seen.min()), float(seen.max()))


def _possible_outcomes(design: Design, result: HypothesisResult, metric: Metric) -> list[Comparison]:
    """The test as run, then with the gaps filled against the effect, for it, and with a typical value."""
    hypothesis = result.hypothesis
    if result.comparison is None:
        return []
    if not _count_missing(hypothesis, metric):
        return [result.comparison]
    seen = _seen(metric)
    # Far enough out that a chain or an item with one such session ranks beyond all the others.
    far = (float(seen.abs().max()) + 1) * 2 * (len(seen) + 1)
    low, high = _extremes(hypothesis, metric) or (-far, far)
    fillings = [
        [low if sign > 0 else high for sign in hypothesis.signs],
        [high if sign > 0 else low for sign in hypothesis.signs],
        [float(seen.quantile(0.5, interpolation="lower"))] * len(hypothesis.arms),
    ]
    comparisons: list[Comparison | None] = [result.comparison]
    for filling in fillings:
        filled = [metric.by_arm[arm].fillna(value) for arm, value in zip(hypothesis.arms, filling, strict=True)]
        comparisons.append(compare(design, hypothesis, tested_values(design, hypothesis, filled), metric.yes_or_no))
    return [each for each in comparisons if each is not None]


def _worst_p(hypothesis: Hypothesis, possible: Sequence[Comparison]) -> float:
    """An effect that could take either sign could also be nil, however significant each extreme is."""
    leanings = [each.effect - each.no_effect for each in possible]
    if not possible or (min(leanings) < 0 < max(leanings) and not isinstance(hypothesis, Equivalence)):
        return 1.0
    return max(each.p for each in possible)
