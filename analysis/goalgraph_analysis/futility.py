"""The score by which a look finds a hypothesis futile."""

from math import sqrt

import numpy as np

from goalgraph_analysis.hypotheses import Hypothesis, MannWhitney, NonInferior
from goalgraph_analysis.results import Comparison
from goalgraph_analysis.stats.averages import scale_of
from goalgraph_analysis.stats.ranks import doubled_midranks
from goalgraph_analysis.stats.totals import Spread, Totals
from goalgraph_analysis.units import Units

_FARTHEST = 40.0


def score_of(hypothesis: Hypothesis, units: Units, found: Comparison) -> float:
    """The effect in standard errors, signed as predicted.

    It has none of the allowances that a test's p has, for discreteness or for unseen values. They would make a real
    effect look futile.
    """
    z = (found.z or 0.0) if isinstance(hypothesis, NonInferior) else _score(hypothesis, units)
    return float(np.clip(z * hypothesis.direction, -_FARTHEST, _FARTHEST))


def _score(hypothesis: Hypothesis, units: Units) -> float:
    values, clusters = units.observed()
    every, ends = [value for side in values for value in side], np.cumsum([len(side) for side in values])[:-1]
    scaled = doubled_midranks(every) / 2 if isinstance(hypothesis, MannWhitney) else np.divide(every, scale_of(every))
    sides = np.split(scaled, ends)
    if units.paired:
        contrasts = np.dot(hypothesis.side_signs, sides)
        sums = Totals.of(contrasts, clusters[0] if clusters else np.arange(len(contrasts))).sums
        effect, variance = float(sums.sum()), float(sums @ sums)
    else:
        own = clusters or np.split(np.arange(len(every)), ends)
        spread = Spread.of([side.tolist() for side in sides], hypothesis.side_signs, own)
        effect, variance = spread.effect, spread.variance
    return effect / sqrt(max(variance, 1e-24))
