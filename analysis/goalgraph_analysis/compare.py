"""Runs the test that decides a hypothesis, and the one that it names."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from math import isfinite, sqrt
from statistics import fmean

import numpy as np

from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import (
    Difference,
    Equivalence,
    Fisher,
    Hypothesis,
    Interaction,
    MannWhitney,
    NonInferior,
)
from goalgraph_analysis.ranges import FEWEST_FOR_RANGE_SEEN, Scale, adverse_range
from goalgraph_analysis.results import Comparison, Interval
from goalgraph_analysis.stats.averages import scale_of
from goalgraph_analysis.stats.bounded import (
    bounded_equivalence_test,
    bounded_test,
    narrowest_margin,
    with_unseen_spread,
)
from goalgraph_analysis.stats.clustered import (
    allowing_for_clusters,
    clustered_rank_test,
    difference_test,
    fewest_clusters,
)
from goalgraph_analysis.stats.means import equivalence_test, interaction_test
from goalgraph_analysis.stats.paired import mcnemar_test, sign_flip_test
from goalgraph_analysis.stats.ranks import mann_whitney_test
from goalgraph_analysis.stats.rates import fisher_test, paired_rate_equivalence_test, rate_equivalence_test, tango_test
from goalgraph_analysis.stats.skew import Tail
from goalgraph_analysis.stats.superiority import brunner_munzel_test, paired_rank_test
from goalgraph_analysis.stats.totals import Clusters, Spread, Totals

Values = Sequence[Sequence[float]]


def compare(
    design: Design, hypothesis: Hypothesis, values: Values, scale: Scale, clusters: Clusters | None = None
) -> Comparison:
    """Run the test that decides. Its interval stays within what the outcome's range allows.

    Args:
        design: Its alpha and seed, and whether it pairs the sides.
        hypothesis: What to test.
        values: The units of each of its sides, block by block if the design pairs them.
        scale: What is known of the outcome.
        clusters: The cluster of each of those units, if items have clusters.
    """
    if hypothesis.binary and not scale.yes_or_no:
        name = type(hypothesis).__name__
        raise ValueError(f"{name}'s test needs '{hypothesis.metric}' to be true or false in every session.")
    if clusters is None and not isinstance(hypothesis, Difference | NonInferior):
        found = _compare_independent(design, hypothesis, values, scale)
    else:
        found = _compare_clustered(design, hypothesis, values, scale, clusters)
    reach = scale.span * hypothesis.side_signs.count(1)
    return found if found.no_effect else replace(found, ci=found.ci.inside(Interval(-reach, reach)))


def _compare_clustered(
    design: Design, hypothesis: Hypothesis, values: Values, scale: Scale, clusters: Clusters | None
) -> Comparison:
    """Without `clusters`, each unit is one."""
    own = clusters or [np.arange(len(each)) for each in values]
    if isinstance(hypothesis, Equivalence) or (design.pairs(hypothesis) and not isinstance(hypothesis, MannWhitney)):
        found = _compare_totals(design, hypothesis, values, scale, own)
    elif design.pairs(hypothesis):
        found = clustered_rank_test(values[0], values[1], own[0], 1 - design.alpha)
    else:
        plain = _compare_independent(design, hypothesis, values, scale)
        found = allowing_for_clusters(plain, values, hypothesis.side_signs, own, 1 - design.alpha)
    count = len(np.unique(np.concatenate(own)))
    found = replace(
        found, pairs=len(values[0]) if design.pairs(hypothesis) else None, clusters=count if clusters else None
    )
    if found.method in ("exact", "permutation") and count < (fewest := fewest_clusters(design.alpha)):
        what = "clusters" if clusters else "pairs"
        return _noted(
            found, f"too few {what} for any result to be significant: there are {count}, and it takes {fewest}"
        )
    return found


def _compare_totals(
    design: Design, hypothesis: Hypothesis, values: Values, scale: Scale, clusters: Clusters
) -> Comparison:
    level, whole = 1 - design.alpha, scale.yes_or_no and _all_whole(values)
    unit, scaled, known = _rescaled(hypothesis, values, scale)
    span = 1 / unit if scale.yes_or_no else known.high - known.low
    if isinstance(hypothesis, Equivalence):
        within, fewest = hypothesis.within / unit, min(len(np.unique(each)) for each in clusters)
        ends = adverse_range(known, scaled, within, fewest)
        spread = Spread.of(scaled, hypothesis.side_signs, clusters)
        found = bounded_equivalence_test(spread, within, ends.high - ends.low, design.alpha)
        narrowest = narrowest_margin(spread, ends.high - ends.low, max(0.0, 1 - 2 * design.alpha))
        found = _with_shortfall(design, hypothesis, found, narrowest * unit)
        found = _with_range(found, ends, unit, guessed=not known.bounded and fewest < FEWEST_FOR_RANGE_SEEN)
    elif isinstance(hypothesis, NonInferior):
        spread = Spread.of(scaled, hypothesis.side_signs, clusters)
        if whole and len(np.unique(clusters[0])) == len(clusters[0]):
            found = replace(tango_test(values[0], values[1], hypothesis.boundary, level), variance=spread.variance)
        else:
            found = bounded_test(spread, hypothesis.boundary / unit, span, level)
        found = _with_shortfall(design, hypothesis, found, narrowest_margin(spread, span, level) * unit)
    else:
        tail = None if whole else _tail(hypothesis, scaled, known, scale.stated and not scale.yes_or_no)
        contrasts = np.dot(hypothesis.side_signs, scaled)
        tail = tail and replace(tail, deviation=float(contrasts.std()) / sqrt(len(values)))
        totals = Totals.of(contrasts, clusters[0])
        found = difference_test(totals, level, span * hypothesis.side_signs.count(1), tail, len(values))
        found = found if isinstance(hypothesis, Difference | Interaction) else replace(found, test="sign_flip")
    return _in_own_units(found, unit)


def _with_shortfall(
    design: Design, hypothesis: Equivalence | NonInferior, found: Comparison, narrowest: float
) -> Comparison:
    if narrowest <= hypothesis.within or found.p <= design.alpha:
        return found
    agreed = f"sides that agreed on every unit would show only a margin of {narrowest:.3g}"
    return _noted(found, f"too few {'clusters' if design.has_clusters else 'pairs'} for this margin: {agreed}")


def _compare_independent(design: Design, hypothesis: Hypothesis, values: Values, scale: Scale) -> Comparison:
    if hypothesis.binary:
        return _compare_rates(design, hypothesis, values)
    if isinstance(hypothesis, MannWhitney):
        test = paired_rank_test if design.pairs(hypothesis) else brunner_munzel_test
        return test(values[0], values[1], 1 - design.alpha, design.seed)
    # An average of yeses and noes varies no more than one of them, so the tests of rates hold for it too.
    if isinstance(hypothesis, Equivalence) and scale.yes_or_no and hypothesis.within < 1:
        if design.pairs(hypothesis):
            return paired_rate_equivalence_test(values[0], values[1], hypothesis.within, design.alpha)
        first, second = ((sum(each), len(each)) for each in values)
        return rate_equivalence_test(first, second, hypothesis.within, design.alpha)
    return _compare_means(design, hypothesis, values, scale)


def named_test(design: Design, hypothesis: Hypothesis, values: Values) -> Comparison | None:
    """Fisher's or Mann-Whitney's own result on unpaired units, if the hypothesis names it and it can be computed."""
    if isinstance(hypothesis, MannWhitney):
        return mann_whitney_test(values[0], values[1], 1 - design.alpha, design.seed)
    return _fisher(design, values) if isinstance(hypothesis, Fisher) and _all_whole(values) else None


def _all_whole(values: Values) -> bool:
    return set(chain(*values)) <= {0, 1}


def _fisher(design: Design, values: Values) -> Comparison:
    first, second = ((int(sum(each)), len(each)) for each in values)
    return fisher_test(first, second, 1 - design.alpha)


def _compare_rates(design: Design, hypothesis: Hypothesis, values: Values) -> Comparison:
    level, paired = 1 - design.alpha, design.pairs(hypothesis)
    if _all_whole(values):
        return replace(mcnemar_test(values[0], values[1], level), test="mcnemar") if paired else _fisher(design, values)
    if paired:
        rates = Scale(yes_or_no=True, range=Interval(0.0, 1.0))
        found = replace(_compare_means(design, hypothesis, values, rates), test="sign_flip")
    else:
        found = brunner_munzel_test(values[0], values[1], level, design.seed)
    note = f"some units average several sessions, which {type(hypothesis).__name__} cannot count, so rates are compared"
    return _noted(found, note)


def _noted(found: Comparison, note: str) -> Comparison:
    return replace(found, note="; ".join(filter(None, [note, found.note])))


def _compare_means(design: Design, hypothesis: Hypothesis, values: Values, scale: Scale) -> Comparison:
    unit, scaled, known = _rescaled(hypothesis, values, scale)
    level, paired = 1 - design.alpha, design.pairs(hypothesis)
    if isinstance(hypothesis, Equivalence):
        within, fewest = hypothesis.within / unit, min(map(len, values))
        extremes = adverse_range(known, scaled, within, fewest)
        found = equivalence_test(scaled[0], scaled[1], within, design.alpha, extremes=extremes, paired=paired)
        found = _with_range(found, extremes, unit, guessed=not known.bounded and fewest < FEWEST_FOR_RANGE_SEEN)
    else:
        # Yeses and noes have no tail to miss.
        whole = scale.yes_or_no and _all_whole(values)
        tail = None if whole else _tail(hypothesis, scaled, known, scale.stated and not scale.yes_or_no)
        if isinstance(hypothesis, Interaction):
            found = interaction_test(scaled, level, shares=scale.yes_or_no, paired=paired, tail=tail)
        else:
            found = sign_flip_test(scaled[0], scaled[1], level, design.seed, tail)
            totals = Totals.of(np.subtract(scaled[0], scaled[1]), np.arange(len(scaled[0])))
            found = with_unseen_spread(found, totals, scale.span / unit, level)
    return _in_own_units(found, unit)


def _rescaled(hypothesis: Hypothesis, values: Values, scale: Scale) -> tuple[float, Values, Interval]:
    """A unit in which sums and squares cannot overflow, and the values and their range in that unit."""
    within = hypothesis.within if isinstance(hypothesis, Equivalence | NonInferior) else 0.0
    unit = scale_of([within, *chain(*values), *filter(isfinite, scale.range)])
    return unit, [[value / unit for value in each] for each in values], Interval(*(end / unit for end in scale.range))


def _in_own_units(found: Comparison, unit: float) -> Comparison:
    ci, variance = Interval(*(end * unit for end in found.ci)), found.variance and found.variance * unit * unit
    return replace(found, effect=found.effect * unit, ci=ci, variance=variance)


def _with_range(found: Comparison, extremes: Interval, unit: float, guessed: bool) -> Comparison:
    found = replace(found, range=Interval(*(end * unit for end in extremes)))
    advice = "that range is a guess: give Equivalence the outcome's own as range=(low, high)"
    return _noted(found, advice) if guessed else found


def _tail(hypothesis: Hypothesis, values: Values, known: Interval, stated: bool) -> Tail:
    rooms = [
        (fmean(each) - known.low, known.high - fmean(each))[::sign]
        for each, sign in zip(values, hypothesis.side_signs, strict=True)
    ]
    return Tail((max(room[0] for room in rooms), max(room[1] for room in rooms)), stated)
