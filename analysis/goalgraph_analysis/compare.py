"""Runs the test that decides a hypothesis, and the one that it names."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from math import isfinite
from statistics import fmean

from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import Equivalence, Fisher, Hypothesis, Interaction, MannWhitney
from goalgraph_analysis.ranges import FEWEST_FOR_RANGE_SEEN, Scale, adverse_range
from goalgraph_analysis.results import Comparison, Interval
from goalgraph_analysis.stats.averages import scale_of
from goalgraph_analysis.stats.means import equivalence_test, interaction_test
from goalgraph_analysis.stats.paired import mcnemar_test, sign_flip_test
from goalgraph_analysis.stats.ranks import mann_whitney_test
from goalgraph_analysis.stats.rates import fisher_test, paired_rate_equivalence_test, rate_equivalence_test
from goalgraph_analysis.stats.skew import Tail
from goalgraph_analysis.stats.superiority import brunner_munzel_test, paired_rank_test

Values = Sequence[Sequence[float]]


def compare(design: Design, hypothesis: Hypothesis, values: Values, scale: Scale) -> Comparison:
    """`values` holds the units of each of the hypothesis's arms, block by block if the design pairs them."""
    if hypothesis.binary:
        if not scale.yes_or_no:
            name = type(hypothesis).__name__
            raise ValueError(f"{name}'s test needs '{hypothesis.metric}' to be true or false in every session.")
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
    within = hypothesis.within if isinstance(hypothesis, Equivalence) else 0.0
    unit = scale_of([within, *chain(*values), *filter(isfinite, scale.range)])
    scaled = [[value / unit for value in each] for each in values]
    known = Interval(*(end / unit for end in scale.range))
    level, paired = 1 - design.alpha, design.pairs(hypothesis)
    if isinstance(hypothesis, Equivalence):
        extremes = adverse_range(known, scaled, within / unit)
        found = equivalence_test(scaled[0], scaled[1], within / unit, design.alpha, extremes=extremes, paired=paired)
        found = replace(found, range=Interval(*(end * unit for end in extremes)))
        if not known.bounded and min(map(len, values)) < FEWEST_FOR_RANGE_SEEN:
            found = _noted(found, "that range is a guess: give Equivalence the outcome's own as range=(low, high)")
    else:
        # Yeses and noes have no tail to miss.
        whole = scale.yes_or_no and _all_whole(values)
        tail = None if whole else _tail(hypothesis, scaled, known, scale.stated and not scale.yes_or_no)
        if isinstance(hypothesis, Interaction):
            found = interaction_test(scaled, level, shares=scale.yes_or_no, paired=paired, tail=tail)
        else:
            found = sign_flip_test(scaled[0], scaled[1], level, design.seed, tail)
    return replace(found, effect=found.effect * unit, ci=Interval(*(end * unit for end in found.ci)))


def _tail(hypothesis: Hypothesis, values: Values, known: Interval, stated: bool) -> Tail:
    rooms = [
        (fmean(each) - known.low, known.high - fmean(each))[::sign]
        for each, sign in zip(values, hypothesis.signs, strict=True)
    ]
    return Tail((max(room[0] for room in rooms), max(room[1] for room in rooms)), stated)
