"""Runs the test that a hypothesis names."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import Equivalence, Hypothesis, Interaction, MannWhitney
from goalgraph_analysis.results import Comparison, Interval
from goalgraph_analysis.stats.averages import scale_of
from goalgraph_analysis.stats.means import equivalence_test, interaction_test
from goalgraph_analysis.stats.paired import mcnemar_test, sign_flip_test
from goalgraph_analysis.stats.ranks import mann_whitney_test
from goalgraph_analysis.stats.rates import fisher_test, rate_equivalence_test


def compare(design: Design, hypothesis: Hypothesis, values: Sequence[Sequence[float]], yes_or_no: bool) -> Comparison:
    """`values` holds the units of each of the hypothesis's arms."""
    if hypothesis.binary:
        if not yes_or_no:
            name = type(hypothesis).__name__
            raise ValueError(f"{name}'s test needs '{hypothesis.metric}' to be true or false in every session.")
        return _compare_rates(design, hypothesis, *values)
    if isinstance(hypothesis, MannWhitney):
        return mann_whitney_test(values[0], values[1], 1 - design.alpha, design.seed)
    return _compare_means(design, hypothesis, values, yes_or_no)


def _compare_rates(
    design: Design, hypothesis: Hypothesis, first: Sequence[float], second: Sequence[float]
) -> Comparison:
    level = 1 - design.alpha
    if {*first, *second} <= {0, 1}:
        if hypothesis.paired:
            return mcnemar_test(first, second, level)
        return fisher_test((int(sum(first)), len(first)), (int(sum(second)), len(second)), level)
    if hypothesis.paired:
        found = replace(sign_flip_test(first, second, level, design.seed), test="sign_flip")
    else:
        found = replace(mann_whitney_test(first, second, level, design.seed), test="mann_whitney")
    note = f"some units average several sessions, which {type(hypothesis).__name__} cannot count, so rates are compared"
    return replace(found, note="; ".join(filter(None, [note, found.note])))


def _compare_means(
    design: Design, hypothesis: Hypothesis, values: Sequence[Sequence[float]], yes_or_no: bool
) -> Comparison:
    level = 1 - design.alpha
    within = hypothesis.within if isinstance(hypothesis, Equivalence) else 0.0
    # An average of yeses and noes varies no more than one of them, so the test of rates holds for it too.
    if yes_or_no and 0 < within < 1:
        first, second = ((sum(each), len(each)) for each in values)
        return rate_equivalence_test(first, second, within, design.alpha)
    scale = 1.0 if yes_or_no else scale_of([within, *chain(*values)])
    scaled = [[value / scale for value in each] for each in values]
    if isinstance(hypothesis, Equivalence):
        found = equivalence_test(scaled[0], scaled[1], within / scale, design.alpha)
    elif isinstance(hypothesis, Interaction):
        found = interaction_test(scaled, level, shares=yes_or_no)
    else:
        found = sign_flip_test(scaled[0], scaled[1], level, design.seed)
    return replace(found, effect=found.effect * scale, ci=Interval(*(end * scale for end in found.ci)))
