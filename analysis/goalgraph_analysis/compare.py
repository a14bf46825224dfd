"""Runs the test that a hypothesis names."""

from collections.abc import Sequence

from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import Equivalence, Fisher, Hypothesis, Interaction, McNemar, SignFlip
from goalgraph_analysis.results import Comparison
from goalgraph_analysis.stats.means import equivalence_test, interaction_test
from goalgraph_analysis.stats.paired import mcnemar_test, sign_flip_test
from goalgraph_analysis.stats.ranks import mann_whitney_test
from goalgraph_analysis.stats.rates import fisher_test, rate_equivalence_test


def compare(
    design: Design, hypothesis: Hypothesis, values: Sequence[Sequence[float]], yes_or_no: bool
) -> Comparison | None:
    """`values` holds the units of each of the hypothesis's arms. None when an arm has none."""
    if not all(values):
        return None
    if hypothesis.binary and not yes_or_no:
        name = type(hypothesis).__name__
        raise ValueError(f"{name}'s test needs '{hypothesis.metric}' to be true or false in every session.")
    first, second, level = values[0], values[1], 1 - design.alpha
    match hypothesis:
        case Fisher():
            return fisher_test((int(sum(first)), len(first)), (int(sum(second)), len(second)), level)
        case McNemar():
            return mcnemar_test(first, second, level)
        case SignFlip():
            return sign_flip_test(first, second, level, design.seed)
        # An average of yeses and noes varies no more than one of them, so the test of rates holds for it too.
        case Equivalence(within=within) if yes_or_no and within < 1:
            return rate_equivalence_test((sum(first), len(first)), (sum(second), len(second)), within, design.alpha)
        case Equivalence(within=within):
            return equivalence_test(first, second, within, design.alpha)
        case Interaction():
            return interaction_test(values, level, shares=yes_or_no)
    return mann_whitney_test(first, second, level, design.seed)
