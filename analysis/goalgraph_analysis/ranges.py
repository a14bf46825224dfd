"""The values that an outcome can take."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from math import inf, isfinite

import numpy as np

from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import Difference, Equivalence, Hypothesis, NonInferior
from goalgraph_analysis.results import Interval
from goalgraph_analysis.stats.averages import median
from goalgraph_analysis.units import Floats

# From this many units an arm, a sample is likely to hold a session as bad as one in ten is.
FEWEST_FOR_RANGE_SEEN = 30
MARGINS = 12
_NEAR = 2  # margins
_UNKNOWN = Interval(-inf, inf)


@dataclass(frozen=True)
class Scale:
    """What is known of an outcome. An end of `range` that is not known is infinite. It is `stated`, or else guessed."""

    yes_or_no: bool = False
    range: Interval = _UNKNOWN
    stated: bool = False

    @property
    def span(self) -> float:
        """The most by which two values can differ."""
        return 1.0 if self.yes_or_no else self.range.high - self.range.low


def stated_range(design: Design, hypothesis: Hypothesis) -> Interval | None:
    own = hypothesis.range if isinstance(hypothesis, Difference | Equivalence | NonInferior) else None
    stated = own or design.ranges.get(hypothesis.metric)
    return Interval(*map(float, stated)) if stated else None


def range_of_mean(stated: tuple[float, float] | None, seen: Floats) -> Interval:
    """Where an arm's mean can lie. With no `stated` range, values that all lie above 0, or in 0 to 1, keep it there."""
    least, most = float(seen.min(initial=inf)), float(seen.max(initial=-inf))
    if stated:
        return Interval(min(float(stated[0]), least), max(float(stated[1]), most))
    return Interval(0.0, 1.0 if most <= 1 else inf) if least >= 0 else _UNKNOWN


def scale_for(design: Design, hypothesis: Hypothesis, values: Sequence[Floats], yes_or_no: bool) -> Scale:
    """By the `values` of each of the hypothesis's arms. A range that they break is stretched to hold them."""
    seen = np.concatenate(values)
    seen = seen[~np.isnan(seen)]
    least, most = float(seen.min()), float(seen.max())
    if stated := stated_range(design, hypothesis):
        # Counts that happen to be all 0 or 1 are not yeses and noes.
        yes_or_no = yes_or_no and (hypothesis.binary or (stated.low >= 0 and stated.high <= 1))
        return Scale(yes_or_no, Interval(min(stated.low, least), max(stated.high, most)), stated=True)
    # Nor are they if the margin is a whole yes or more.
    margin = hypothesis.within if isinstance(hypothesis, Equivalence | NonInferior) else 0
    counts = margin >= 1 and np.isin(seen, (0, 1)).all()
    return Scale(yes_or_no, Interval(0.0, 1.0)) if least >= 0 and most <= 1 and not counts else Scale()


def adverse_range(known: Interval, values: Sequence[Sequence[float]], within: float, fewest: int) -> Interval:
    """The extremes for a test of equivalence. An end that is not known is the last value seen, in a large sample.

    `fewest` counts the independent units, or the clusters, of the smaller arm.

    In a small one whose values have one sign, the range reaches to 0, as a failed session's score would. If they
    lie near 0, as counts of something rare do, it also reaches MARGINS beyond them on the other side.
    """
    seen = list(chain(*values))
    low, high = min(seen), max(seen)
    if fewest < FEWEST_FOR_RANGE_SEEN and not low < 0 < high:
        beyond = MARGINS * within * (abs(median(seen)) <= _NEAR * within)
        low, high = (0.0, high + beyond) if low >= 0 else (low - beyond, 0.0)
    return Interval(known.low if isfinite(known.low) else low, known.high if isfinite(known.high) else high)
