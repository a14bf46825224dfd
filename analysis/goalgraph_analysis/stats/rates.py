"""Comparing two rates."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from math import hypot, sqrt

import scipy
from scipy import special

from goalgraph_analysis.results import Comparison, Interval

Score = Callable[[float], float]


def wilson_interval(successes: float, trials: float, confidence_level: float = 0.95) -> Interval:
    """It holds for a mean of shares too, which varies no more than one of yeses and noes."""
    if not 0 <= successes <= trials or not trials:
        raise ValueError(f"{successes} of {trials} is not a rate.")
    z = float(special.ndtri((1 + confidence_level) / 2))
    centre, reach = successes + z * z / 2, z * sqrt(successes * (trials - successes) / trials + z * z / 4)
    low, high = (centre - reach) / (trials + z * z), (centre + reach) / (trials + z * z)
    return Interval(low if successes else 0.0, high if successes < trials else 1.0)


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
        p=float(scipy.stats.fisher_exact(table).pvalue),
        no_effect=0.0,
    )


def rate_equivalence_test(
    first: tuple[float, int], second: tuple[float, int], within: float, alpha: float = 0.05
) -> Comparison:
    """Two one-sided score tests, corrected for continuity, that two rates differ by less than `within`.

    Each takes its variance from the likeliest rates on its bound, so an arm that never succeeds is not
    mistaken for a certain one. The interval, at 1 - 2 alpha, holds the differences that neither would reject.
    """
    effect = first[0] / first[1] - second[0] / second[1]
    return _both_sides(
        effect, partial(_score_below, first, second), partial(_score_below, second, first), within, alpha
    )


def paired_rate_equivalence_test(
    first: Sequence[float], second: Sequence[float], within: float, alpha: float = 0.05
) -> Comparison:
    """The same for arms that met the same blocks, by Tango's score. A difference of a half is half a disagreement."""
    differences, n = [a - b for a, b in zip(first, second, strict=True)], len(first)
    wins, losses = sum(each for each in differences if each > 0), -sum(each for each in differences if each < 0)
    scores = partial(_paired_score_below, wins, losses, n), partial(_paired_score_below, losses, wins, n)
    return replace(_both_sides((wins - losses) / n, *scores, within, alpha), pairs=n)


def tango_test(
    first: Sequence[float], second: Sequence[float], null: float, confidence_level: float = 0.95
) -> Comparison:
    """Tango's (1998) two-sided score test that paired rates differ by `null`, with the interval that inverts it.

    >>> [round(end, 4) for end in tango_test([1] * 6 + [0] * 155, [0] * 145 + [1] * 16, 0).ci]
    [-0.124, -0.0054]
    """
    differences, n = [a - b for a, b in zip(first, second, strict=True)], len(first)
    wins, losses, tail = differences.count(1), differences.count(-1), (1 - confidence_level) / 2
    up, down = (partial(_paired_score_below, *each, n, correction=0) for each in ((wins, losses), (losses, wins)))
    ci, z = Interval(-_upper_limit(down, tail), _upper_limit(up, tail)), -up(null)
    return Comparison((wins - losses) / n, ci, 2 * float(special.ndtr(-abs(z))), 0.0, "score", z=z, pairs=n)


def _both_sides(effect: float, up: Score, down: Score, within: float, alpha: float) -> Comparison:
    if not 0 < within < 1:
        raise ValueError(f"A margin between rates lies above 0 and below 1, unlike {within}.")
    ci = Interval(-_upper_limit(down, alpha), _upper_limit(up, alpha))
    return Comparison(effect, ci, float(special.ndtr(-min(up(within), down(within)))), no_effect=0.0, method="score")


def _upper_limit(score: Score, alpha: float) -> float:
    def beyond(bound: float) -> float:
        return score(bound) + float(special.ndtri(min(alpha, 0.5)))

    return 1.0 if beyond(1 - 1e-9) <= 0 else float(scipy.optimize.brentq(beyond, -1 + 1e-9, 1 - 1e-9, xtol=1e-9))


def _paired_score_below(wins: float, losses: float, n: int, bound: float, correction: float = 0.5) -> float:
    return (n * bound - (wins - losses) - correction) / paired_score_error(wins, losses, n, bound)


def paired_score_error(wins: float, losses: float, n: int, bound: float) -> float:
    """The standard deviation of wins minus losses in `n` pairs, if the rates differ by `bound`."""
    linear = (2 * n - wins + losses) * bound - wins - losses
    # The likeliest chance of a loss, if wins are likelier by `bound`.
    loss = (sqrt(max(0.0, linear**2 + 8 * n * losses * bound * (1 - bound))) - linear) / (4 * n)
    return sqrt(max(1e-18, n * (2 * loss + bound * (1 - bound))))


def _score_below(first: tuple[float, int], second: tuple[float, int], bound: float) -> float:
    """By how many standard errors the first rate minus the second falls short of `bound`."""
    (x, m), (y, n) = first, second

    def slope(rate: float) -> float:
        """Of the log likelihood, when the second arm has this rate and the first has `bound` more."""
        return (x - m * (rate + bound)) / ((rate + bound) * (1 - rate - bound)) + (y - n * rate) / (rate * (1 - rate))

    low, high = max(0.0, -bound) + 1e-12, min(1.0, 1 - bound) - 1e-12
    rate = low if slope(low) <= 0 else high if slope(high) >= 0 else float(scipy.optimize.brentq(slope, low, high))
    error = sqrt((rate + bound) * (1 - rate - bound) / m + rate * (1 - rate) / n)
    return (bound - (x / m - y / n) - 0.5 / min(m, n)) / error
