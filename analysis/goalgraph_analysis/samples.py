"""Describes each arm's values of an outcome."""

from collections.abc import Sequence
from math import inf

import numpy as np

from goalgraph_analysis.design import Design
from goalgraph_analysis.results import Interval, Sample
from goalgraph_analysis.stats.averages import mean, median
from goalgraph_analysis.stats.means import mean_interval
from goalgraph_analysis.stats.rates import wilson_interval
from goalgraph_analysis.units import Metric, Units, count_copies


def describe(design: Design, metric: Metric, units: Units, counted: bool = False) -> list[Sample]:
    """A sample for each arm. `counted` takes chains or items for yeses and noes, if all of them are."""
    by_arm = units.values()
    whole = metric.yes_or_no and all(value in (0, 1) for values in by_arm for value in values)
    rate = whole and (counted or design.unit == "session")
    return [
        Sample(
            values=tuple(values),
            missing=len(np.unique(labels[arm.finished])) - len(values),
            mean=mean(values) if values and not {-inf, inf} <= set(values) else None,
            median=median(values) if values else None,
            rate=rate,
            ci=_interval(values, 1 - design.alpha, rate, metric.yes_or_no) if values else None,
            sessions=int((~np.isnan(arm.values)).sum()),
            assigned=len(arm.values),
            copies=count_copies(arm, labels),
        )
        for arm, labels, values in zip(units.arms, units.labels, by_arm, strict=True)
    ]


def _interval(values: Sequence[float], level: float, rate: bool, yes_or_no: bool) -> Interval | None:
    if rate:
        return wilson_interval(int(sum(values)), len(values), level)
    ci = mean_interval(values, level)
    return Interval(max(0.0, ci.low), min(1.0, ci.high)) if ci and yes_or_no else ci
