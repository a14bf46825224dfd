"""The values that an outcome can take."""

from math import inf

from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import Hypothesis
from goalgraph_analysis.results import Interval
from goalgraph_analysis.units import Metric


def known_range(design: Design, hypothesis: Hypothesis, metric: Metric) -> Interval:
    """An end that is not known is infinite. A range that the data break is stretched to hold them."""
    least, most = float(metric.seen.min(initial=inf)), float(metric.seen.max(initial=-inf))
    if stated := design.ranges.get(hypothesis.metric):
        return Interval(min(float(stated[0]), least), max(float(stated[1]), most))
    return Interval(0.0, 1.0) if least >= 0 and most <= 1 else Interval(-inf, inf)
