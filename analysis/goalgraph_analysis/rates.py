"""Comparing two rates."""

from math import hypot

from scipy import stats

from goalgraph_analysis.results import Comparison, Interval


def wilson_interval(successes: int, trials: int, confidence_level: float = 0.95) -> Interval:
    low, high = stats.binomtest(successes, trials).proportion_ci(confidence_level, method="wilson")
    return Interval(float(low), float(high))


def fisher_test(first: tuple[int, int], second: tuple[int, int], confidence_level: float = 0.95) -> Comparison:
    """Fisher's exact test of two (successes, trials) pairs.

    The effect is the first rate minus the second. Its interval is Newcombe's, which combines the two rates'
    Wilson intervals, and so stays sensible when a rate is 0 or 1.

    >>> round(fisher_test((9, 20), (1, 20)).p, 6)
    0.008362
    """
    first_ci, second_ci = (wilson_interval(*first, confidence_level), wilson_interval(*second, confidence_level))
    first_rate, second_rate = first[0] / first[1], second[0] / second[1]
    effect = first_rate - second_rate
    table = [[successes, trials - successes] for successes, trials in (first, second)]
    return Comparison(
        effect=effect,
        ci=Interval(
            effect - hypot(first_rate - first_ci.low, second_ci.high - second_rate),
            effect + hypot(first_ci.high - first_rate, second_rate - second_ci.low),
        ),
        p=float(stats.fisher_exact(table).pvalue),
        no_effect=0.0,
    )
