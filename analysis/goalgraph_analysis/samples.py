"""Each arm's or level's values, with their mean and its interval."""

from collections.abc import Sequence
from math import inf

import numpy as np

from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import Hypothesis
from goalgraph_analysis.ranges import range_of_mean, stated_range
from goalgraph_analysis.results import HypothesisResult, Interval, Sample
from goalgraph_analysis.stats.averages import mean, median
from goalgraph_analysis.stats.clustered import clustered_mean_interval
from goalgraph_analysis.stats.means import mean_interval
from goalgraph_analysis.stats.rates import wilson_interval
from goalgraph_analysis.stats.totals import effective_size
from goalgraph_analysis.units import Labels, Metric, Units, count_copies, separate_units


def describe_arms(design: Design, name: str, metric: Metric) -> dict[str, Sample]:
    """Each arm's sample of the outcome `name`."""
    units = separate_units(design, list(metric.by_arm.values()))
    return dict(zip(metric.by_arm, _describe(design, metric, units, design.ranges.get(name)), strict=True))


def untested_result(design: Design, hypothesis: Hypothesis, metric: Metric, units: Units) -> HypothesisResult:
    """A result that has only each side's sample."""
    found = _describe(design, metric, units, stated_range(design, hypothesis), hypothesis.binary or bool(units.passes))
    samples = dict(zip(hypothesis.sides, found, strict=True))
    copies = [
        f"In {side}, {sample.copies[0]} sessions are copies and count as {sample.copies[1]}."
        for side, sample in samples.items()
        if sample.copies[0]
    ]
    return HypothesisResult(hypothesis, samples, reasons=tuple(copies))


def _describe(
    design: Design, metric: Metric, units: Units, stated: tuple[float, float] | None, counted: bool = False
) -> list[Sample]:
    """A sample for each side. `counted` takes chains or items for yeses and noes, if all of them are."""
    by_side, clusters = units.observed()
    whole = metric.yes_or_no and all(value in (0, 1) for values in by_side for value in values)
    rate = whole and (counted or (design.unit == "session" and len(by_side) == len(units.arms)))
    limits = range_of_mean(stated, metric.seen)
    # Counts that happen to be all 0 or 1 have a mean that can pass 1.
    shares = rate or (metric.yes_or_no and limits.low >= 0 and limits.high <= 1)
    samples = []
    for place, (side, values) in enumerate(zip(units.sides, by_side, strict=True)):
        arms, own = list(zip(units.arms[side], units.labels[side], strict=True)), clusters[place] if clusters else None
        copies, joined = zip(*(count_copies(*each) for each in arms), strict=True)
        ci = _interval(values, own, 1 - design.alpha, shares) if values else None
        sample = Sample(
            values=tuple(values),
            missing=len(np.unique(np.concatenate([labels[arm.finished] for arm, labels in arms]))) - len(values),
            mean=mean(values) if values and not {-inf, inf} <= set(values) else None,
            median=median(values) if values else None,
            rate=rate,
            ci=ci and ci.inside(limits),
            sessions=sum(int((~np.isnan(arm.values)).sum()) for arm, _ in arms),
            assigned=sum(len(arm.values) for arm, _ in arms),
            copies=(sum(copies), max(joined)),
            clusters=None if own is None else len(np.unique(own)),
        )
        samples.append(sample)
    return samples


def _interval(values: Sequence[float], clusters: Labels | None, level: float, shares: bool) -> Interval | None:
    if clusters is None:
        return wilson_interval(sum(values), len(values), level) if shares else mean_interval(values, level)
    size = effective_size(clusters)
    return (
        wilson_interval(mean(values) * size, size, level)
        if shares
        else clustered_mean_interval(values, clusters, level)
    )
