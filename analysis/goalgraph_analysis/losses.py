"""Worst-case bounds: what a test could have found, had no session been lost and no value been missing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import inf

import numpy as np

from goalgraph_analysis.compare import compare
from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import Equivalence, Hypothesis, Interaction, MannWhitney
from goalgraph_analysis.judges import Corrector
from goalgraph_analysis.ranges import Scale, scale_for
from goalgraph_analysis.results import Comparison, Interval
from goalgraph_analysis.stats.averages import median
from goalgraph_analysis.units import Floats, Metric, Units


@dataclass(frozen=True)
class Possible:
    """The range of a test's effect and unadjusted p, over the values that its `gaps` could have had."""

    gaps: int
    filled_with: Interval | None
    effect: Interval
    p: Interval


def possible_results(
    design: Design,
    hypothesis: Hypothesis,
    metric: Metric,
    units: Units,
    found: Comparison,
    unknown: frozenset[str] = frozenset(),
) -> Possible:
    """The values of the sessions in `unknown` count as gaps too, as do labels that are still to be given."""
    given = [np.where([each in unknown for each in arm.ids], np.nan, arm.values) for arm in units.arms]
    gaps = sum(int(np.isnan(values).sum()) for values in given)
    scale = scale_for(design, hypothesis, [arm.values for arm in units.arms], metric.yes_or_no)
    extremes = _extremes(hypothesis, metric, scale)
    corrector, results = Corrector(design, hypothesis, units, scale), [found]
    fillings = _fillings(hypothesis, given, extremes, median(metric.seen.tolist())) if gaps else iter([given])
    gaps += corrector.blanks
    for filled in fillings if gaps else ():
        values, clusters = units.observed(filled)
        own = compare(design, hypothesis, values, scale, clusters)
        in_gaps = [np.where(np.isnan(known), each, np.nan) for known, each in zip(given, filled, strict=True)]
        corrected = [corrector.compare(own, in_gaps, each) for each in corrector.leanings() if corrector.is_needed]
        results += [_on_scale_of(found, each) for each in corrected or [own]]
    effect = Interval(min(each.effect for each in results), max(each.effect for each in results))
    # An effect that could take either sign could also be nil, however significant each extreme is.
    null = found.no_effect + hypothesis.boundary
    could_be_nil = effect.low < null < effect.high and not isinstance(hypothesis, Equivalence)
    p = Interval(min(each.p for each in results), 1.0 if could_be_nil else max(each.p for each in results))
    return Possible(gaps, extremes if extremes.bounded else None, effect, p)


def _extremes(hypothesis: Hypothesis, metric: Metric, scale: Scale) -> Interval:
    """Ranks always have a worst case. A mean has one only in a known range, and else the range seen stands in."""
    if scale.yes_or_no:
        return Interval(0.0, 1.0)
    if isinstance(hypothesis, MannWhitney):
        return Interval(-inf, inf)
    ends = np.array([*scale.range, *metric.seen])
    return Interval(float(ends[np.isfinite(ends)].min()), float(ends[np.isfinite(ends)].max()))


def _fillings(
    hypothesis: Hypothesis, given: Sequence[Floats], extremes: Interval, typical: float
) -> Iterator[list[Floats]]:
    """Against the effect, for it, and with a typical value.

    A t test also weakens as values spread, so there each arm's gaps are split between the extremes in several ways.
    """
    yield [np.where(np.isnan(values), typical, values) for values in given]
    gaps = [int(np.isnan(values).sum()) for values in given]
    against = tuple(0 if sign > 0 else count for sign, count in zip(hypothesis.signs, gaps, strict=True))
    splits = {against, tuple(count - high for count, high in zip(gaps, against, strict=True))}
    if hypothesis.claims_likeness or isinstance(hypothesis, Interaction):
        # A side's cells share one split, or the splits would multiply with the cells.
        side_of = [place for place, arms in enumerate(hypothesis.sides.values()) for _ in arms]
        for shares in product(np.linspace(0, 1, 5 if side_of[-1] == 1 else 3), repeat=side_of[-1] + 1):
            splits.add(tuple(round(shares[side] * count) for side, count in zip(side_of, gaps, strict=True)))
    for split in splits:
        yield [_fill(*each, extremes) for each in zip(given, split, hypothesis.signs, strict=True)]


def _fill(values: Floats, highs: int, sign: int, extremes: Interval) -> Floats:
    """Opposed arms take their high values from opposite ends, so that a pair with two gaps is set far apart."""
    filled, places = values.copy(), np.flatnonzero(np.isnan(values))[::sign]
    filled[places[:highs]], filled[places[highs:]] = extremes.high, extremes.low
    return filled


def _on_scale_of(found: Comparison, other: Comparison) -> Comparison:
    """Filling can turn counts into rates, which are ranked. A difference d in rates is a superiority of (1 + d) / 2."""
    if other.no_effect == found.no_effect:
        return other
    return replace(other, effect=2 * other.effect - 1 if other.no_effect else (1 + other.effect) / 2)
