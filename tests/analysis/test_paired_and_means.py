"""Paired tests and tests of means, against known values, scipy and brute force."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from goalgraph_analysis.stats import paired
from goalgraph_analysis.stats.means import equivalence_test, interaction_test, mean_interval
from goalgraph_analysis.stats.paired import mcnemar_test, sign_flip_test
from goalgraph_analysis.stats.rates import paired_rate_equivalence_test, rate_equivalence_test
from goalgraph_analysis.stats.skew import Tail

quick = settings(derandomize=True, deadline=None, max_examples=60)


def pairs_of(values):
    return st.lists(st.tuples(values, values), min_size=1, max_size=8).map(lambda pairs: np.array(pairs).T)


def flipped_p(differences):
    totals = np.array(list(product((1, -1), repeat=len(differences)))) @ differences
    return np.mean(np.abs(totals) >= abs(totals[0]) - 1e-12)


def with_moments(mean, deviation, size):
    return mean + deviation * stats.zscore(np.arange(size), ddof=1)


@quick
@given(pairs_of(st.integers(0, 1)))
def test_mcnemar_equals_trying_every_swap(pairs):
    result = mcnemar_test(*pairs)
    assert result.p == pytest.approx(flipped_p(pairs[0] - pairs[1]))
    assert -1 - 1e-9 <= result.ci.low <= result.effect <= result.ci.high <= 1 + 1e-9
    assert result.ci.high - result.ci.low > 0.1


@pytest.mark.parametrize("chances", [(0.4, 0.25, 0.05, 0.3), (0.05, 0.1, 0.1, 0.75)])
def test_the_interval_for_paired_rates_covers_their_difference(chances):
    kinds = np.random.default_rng(0).choice(4, size=(300, 20), p=chances)
    intervals = [mcnemar_test(row < 2, row % 2 == 0).ci for row in kinds]
    assert 0.93 <= np.mean([low <= chances[1] - chances[2] <= high for low, high in intervals]) < 0.995


@quick
@given(pairs_of(st.integers(0, 5)))
def test_sign_flip_equals_trying_every_flip_and_its_interval_inverts_it(pairs):
    first, second = pairs / 10  # tenths, whose sums tie only up to rounding
    result = sign_flip_test(first, second, 0.9)
    assert result.p == pytest.approx(flipped_p(pairs[0] - pairs[1]))
    assert result.ci.bounded == (len(first) > 4)
    for end, outward in zip(result.ci, (-1e-6, 1e-6), strict=True):
        if result.ci.bounded:
            assert flipped_p(first - second - end - outward) <= 0.1 < flipped_p(first - second - end)


def test_past_the_stated_size_seeded_flips_agree_with_the_exact_p(monkeypatch):
    first, second = np.random.default_rng(3).normal([[0.4], [0]], size=(2, 21))
    sampled = sign_flip_test(first, second, seed=3)
    assert (sampled.method, sampled) == ("permutation", sign_flip_test(first, second, seed=3))
    monkeypatch.setattr(paired, "MAX_FOR_EXACT", 21)
    exact = sign_flip_test(first, second)
    assert [sampled.p, *sampled.ci] == pytest.approx([exact.p, *exact.ci], abs=0.015)


@pytest.mark.parametrize(("size", "df", "t", "p"), [(15, 27.91, 0.4563, 0.326), (200, 396.78, 1.666, 0.0482)])
def test_welch_tost(size, df, t, p):
    result = equivalence_test(with_moments(4.55, 1.05, size), with_moments(4.87, 1.11, size), 0.5)
    assert (result.df, result.t, float(f"{result.p:.3g}")) == pytest.approx((df, t, p), rel=3e-4)
    assert (result.ci.low > -0.5) == (p < 0.05)


@pytest.mark.parametrize(("first", "second"), [([40] * 5, [40] * 5), ([0.3, 0.1 + 0.2], [0.3, 0.3]), ([1], [1, 1.01])])
def test_a_lack_of_spread_is_not_equivalence(first, second):
    result = equivalence_test(first, second, 1)
    assert (result.p, result.ci.bounded) == (1, False)


def test_two_arms_that_never_succeed_are_equivalent_only_when_large():
    assert rate_equivalence_test((0, 20), (0, 20), 0.1).p > 0.05
    assert rate_equivalence_test((0, 100), (0, 100), 0.1).p < 0.001


@quick
@given(st.integers(0, 12), st.integers(0, 30), st.sampled_from([0.15, 0.3, 0.6]))
def test_equivalence_of_rates_equals_a_search_for_the_likeliest_rates_on_each_bound(x, y, within):
    def score(bound):
        second = np.linspace(max(0, -bound), min(1, 1 - bound), 4001)
        first = np.clip(second + bound, 0, 1)
        best = np.argmax(stats.binom.logpmf(x, 12, first) + stats.binom.logpmf(y, 30, second))
        variance = first[best] * (1 - first[best]) / 12 + second[best] * (1 - second[best]) / 30
        return (np.sign(bound) * (bound - x / 12 + y / 30) - 1 / 24) / variance**0.5

    result = rate_equivalence_test((x, 12), (y, 30), within)
    assert result.p == pytest.approx(stats.norm.sf(min(score(within), score(-within))), abs=1e-3)
    assert result.ci.low <= result.effect <= result.ci.high
    assert (-within < result.ci.low and result.ci.high < within) == (result.p < 0.05)


def test_an_interaction_with_two_precise_cells_is_welchs_t_test():
    a, b = np.random.default_rng(0).normal([[1], [0]], [[1], [3]], size=(2, 9))
    result = interaction_test([a, b, with_moments(5, 1e-6, 9), with_moments(3, 1e-6, 9)])
    welch = stats.ttest_ind(a - 2, b, equal_var=False)
    assert [result.t, result.df, result.p, *result.ci] == pytest.approx(
        [welch.statistic, welch.df, welch.pvalue, *welch.confidence_interval()]
    )


def test_a_stark_interaction_in_rates_is_found():
    assert interaction_test([[1] * 10, [0] * 10, [0] * 10, [0] * 10], shares=True).p < 0.001


def test_paired_tests_of_means_are_scipys_t_tests_of_each_blocks_contrast():
    a, b, c, d = np.random.default_rng(0).normal(size=(4, 9)) + np.arange(9)
    assert interaction_test([a, b, c, d], paired=True).p == pytest.approx(stats.ttest_rel(a - b, c - d).pvalue)
    sides = (stats.ttest_1samp(each, 1, alternative="less").pvalue for each in (a - b, b - a))
    assert equivalence_test(a, b, 1, paired=True).p == pytest.approx(max(sides))


@pytest.mark.parametrize(("wins", "losses"), [(0, 0), (6, 1), (2, 9)])
def test_paired_equivalence_of_rates_equals_a_search_for_the_likeliest_chances_on_each_bound(wins, losses):
    def score(up, down):
        loss = np.linspace(1e-9, 0.4 - 1e-9, 20_001)
        best = loss[
            np.argmax(up * np.log(loss + 0.2) + down * np.log(loss) + (40 - up - down) * np.log(0.8 - 2 * loss))
        ]
        return (40 * 0.2 - (up - down) - 0.5) / (40 * (2 * best + 0.2 - 0.2**2)) ** 0.5

    pairs = [(1, 0)] * wins + [(0, 1)] * losses + [(1, 1)] * (40 - wins - losses)
    result = paired_rate_equivalence_test(*zip(*pairs, strict=True), 0.2)
    assert result.p == pytest.approx(stats.norm.sf(min(score(wins, losses), score(losses, wins))), abs=1e-4)
    assert (result.ci.low > -0.2 and result.ci.high < 0.2) == (result.p < 0.05)


@pytest.mark.parametrize("n", [9, 30])
def test_the_interval_that_allows_for_skew_inverts_its_test(n):
    first, second = np.random.default_rng(0).lognormal(size=n), np.zeros(n)
    result = sign_flip_test(first, second, tail=Tail())
    for end, outward in zip(result.ci, (-1e-4, 1e-4), strict=True):
        found = (sign_flip_test(first - end - step, second, tail=Tail()) for step in (outward, -outward))
        beyond, inside = (each.p_of_means or each.p for each in found)
        assert beyond <= 0.05 < inside


def test_students_interval():
    assert mean_interval([1] + [0] * 19) == pytest.approx((-0.055, 0.155), abs=5e-4)
    assert mean_interval([2, 2, 2]) is None
