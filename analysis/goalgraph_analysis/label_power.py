"""How many labels a corrected test needs. Nothing is known of the judge yet, so a fairly good one is assumed."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np
from scipy import special

from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import Difference, Equivalence, Hypothesis, NonInferior
from goalgraph_analysis.power import TARGET
from goalgraph_analysis.stats import cluster_power

USUAL_LABELS, FEWEST_AN_ARM = 60, 10
_CORRELATION = 0.8  # with the labels, as of a judge that gets nine in ten right where half are yes


@dataclass(frozen=True)
class LabelPlan:
    """`needed` labels give 80% power at `effect`; None if even all would not. The `usual` number leave ±`margin`."""

    effect: float | None
    needed: int | None
    usual: int
    margin: float

    def line(self) -> str:
        if self.effect is None:
            advice = "Give expect= to be told how many are needed."
        elif self.needed is None:
            advice = f"Even with all labelled, {self.effect:.3g} has under {TARGET:.0%} power."
        else:
            advice = f"{TARGET:.0%} power for {self.effect:.3g} needs about {self.needed:,} labels."
        return (
            f"It rests on a judge. If goalgraph label checks that, the corrected test decides: {self.usual:,} "
            f"labels leave about ±{self.margin:.2g}. {advice} This assumes a judge that gets nine in ten right."
        )


def plan_labels(design: Design, hypothesis: Hypothesis, sessions: int, units: int, sizes: Sequence[int]) -> LabelPlan:
    """Each arm has so many `sessions` and `units`, which lie in clusters of those `sizes`, if there are any."""
    low, high = design.ranges.get(hypothesis.metric, (0.0, 1.0))
    is_mirrored, span = hypothesis.metric in design.preferences, high - low
    weights = np.array(hypothesis.weights)
    weights = 2 * weights[weights > 0] if is_mirrored else weights
    variance = (span / (4 if hypothesis.metric in design.ranges else 2)) ** 2  # of a rating, or of a yes or no
    size = cluster_power.independent_items(np.array(sizes, float), cluster_power.CORRELATION) if sizes else units
    alpha, arms = design.alpha / len(design.hypotheses), len(weights)
    quantile = 1 - (alpha if isinstance(hypothesis, Equivalence) else alpha / 2)

    def error(an_arm: int) -> float:
        squares = an_arm * variance + span**2 / 2
        slope = max(0.0, (_CORRELATION * an_arm * variance - span**2 / 2) / squares)
        residual = squares * (1 - slope**2) / (an_arm + 1)
        return sqrt(float(weights @ weights) * (slope**2 * variance / size + residual / an_arm))

    def margin(an_arm: int) -> float:
        return error(an_arm) * float(special.stdtrit(max(1, arms * (an_arm - 1)), quantile))

    usual, effect = min(sessions, max(FEWEST_AN_ARM, USUAL_LABELS // arms)), _distance_expected(hypothesis)
    counts, sure = range(min(FEWEST_AN_ARM, sessions), sessions + 1), float(special.ndtri(TARGET))
    first = bisect_left(counts, True, key=lambda count: margin(count) + sure * error(count) <= (effect or 0))
    return LabelPlan(effect, arms * counts[first] if first < len(counts) else None, arms * usual, margin(usual))


def _distance_expected(hypothesis: Hypothesis) -> float | None:
    """From the value that is tested, in the outcome's own units."""
    expect = hypothesis.expect
    if isinstance(hypothesis, Equivalence | NonInferior):
        mean = expect[0] if isinstance(expect, tuple) else 0.0
        return hypothesis.within + (hypothesis.direction * mean if isinstance(hypothesis, NonInferior) else -abs(mean))
    if isinstance(expect, tuple):
        return expect[0] - expect[1] if hypothesis.binary else expect[0]
    return expect if hypothesis.binary or isinstance(hypothesis, Difference) else None
