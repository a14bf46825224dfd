"""Tests and intervals, against known values and against brute force."""

import csv
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from goalgraph_analysis.stats import ranks, superiority
from goalgraph_analysis.stats.ranks import mann_whitney_test
from goalgraph_analysis.stats.rates import fisher_test, wilson_interval
from goalgraph_analysis.stats.superiority import brunner_munzel_test, paired_rank_test
from goalgraph_analysis.verdicts import holm_adjust

PUBLISHED = Path(__file__).parents[3] / "shared" / "data" / "published"
quick = settings(derandomize=True, deadline=None, max_examples=60)
tied_values = st.lists(st.integers(0, 3), min_size=1, max_size=6)


def test_fisher():
    assert fisher_test((9, 20), (1, 20)).p == pytest.approx(0.008362, abs=5e-7)
    assert fisher_test((3, 20), (0, 19)).p == pytest.approx(0.230769, abs=5e-7)


def test_wilson_and_newcombe_intervals():
    assert wilson_interval(1, 20) == pytest.approx((0.008881, 0.236131), abs=1e-6)
    assert wilson_interval(9, 20) == pytest.approx((0.258198, 0.657915), abs=1e-6)
    assert wilson_interval(0, 19) == pytest.approx((0, 0.168179), abs=1e-6)
    assert fisher_test((56, 70), (48, 80)).ci == pytest.approx((0.0524, 0.3339), abs=1e-4)
    assert fisher_test((9, 20), (1, 20)).ci == pytest.approx((0.132731, 0.611942), abs=1e-6)


@quick
@given(tied_values, tied_values)
def test_mann_whitney_equals_trying_every_relabelling(first, second):
    midranks = stats.rankdata(first + second)
    centre = len(first) * midranks.mean()
    distances = [abs(sum(subset) - centre) for subset in combinations(midranks, len(first))]
    result = mann_whitney_test(first, second)
    assert result.p == pytest.approx(np.mean(np.array(distances) >= distances[0] - 1e-9))
    assert result.effect == pytest.approx(np.mean([(a > b) + (a == b) / 2 for a in first for b in second]))
    assert 0 <= result.ci.low <= result.effect <= result.ci.high <= 1
    assert result.ci.low == pytest.approx(1 - mann_whitney_test(second, first).ci.high, abs=1e-9)


def test_without_ties_it_equals_scipys_exact_test():
    first, second = np.random.default_rng(0).normal([[0.5], [0]], size=(2, 40))
    assert mann_whitney_test(first, second).p == pytest.approx(stats.mannwhitneyu(first, second, method="exact").pvalue)


@pytest.mark.parametrize("decimals", [0, 3])
def test_past_the_stated_size_seeded_permutations_agree_with_the_exact_p(monkeypatch, decimals):
    rng = np.random.default_rng(1)
    first, second = rng.normal(0.2, size=101).round(decimals), rng.normal(size=100).round(decimals)
    sampled = mann_whitney_test(first, second, seed=3)
    assert sampled.method == "permutation"
    assert sampled == mann_whitney_test(first, second, seed=3)
    monkeypatch.setattr(ranks, "MAX_FOR_EXACT", 201)
    assert sampled.p == pytest.approx(mann_whitney_test(first, second).p, abs=0.005)


@pytest.mark.parametrize(("size", "shift"), [(6, 0), (6, 1.8), (20, 0.75)])
def test_the_interval_covers_the_true_probability_of_superiority(monkeypatch, size, shift):
    monkeypatch.setattr(superiority, "PERMUTATIONS", 199)
    rng, true = np.random.default_rng(2), stats.norm.cdf(shift / 2**0.5)
    intervals = [brunner_munzel_test(rng.normal(shift, size=size), rng.normal(size=size)).ci for _ in range(500)]
    assert 0.93 <= np.mean([low <= true <= high for low, high in intervals]) < 0.995


@pytest.mark.parametrize(("first", "second"), [([], [1]), ([1, float("nan")], [2])])
def test_mann_whitney_refuses_what_it_cannot_rank(first, second):
    with pytest.raises(ValueError, match="Mann-Whitney"):
        mann_whitney_test(first, second)


@pytest.mark.skipif(not PUBLISHED.is_dir(), reason="the published tables are not here")
def test_exact_p_on_the_original_floorlift_data():
    rows = [row for row in csv.DictReader((PUBLISHED / "floorlift.csv").read_text().splitlines()) if row["lost"] == "0"]
    first, second = (
        [float(row["distinct_accepted"]) for row in rows if row["arm"] == arm] for arm in ("concrete", "fresh")
    )
    assert mann_whitney_test(first, second).p == pytest.approx(0.003276, abs=1e-6)
    assert mann_whitney_test(first, second).z == pytest.approx(3.0288, abs=1e-4)


@pytest.mark.parametrize(("size", "method"), [(12, "exact"), (400, "normal")])
def test_z_is_corrected_for_ties_and_not_for_continuity(size, method):
    first, second = np.random.default_rng(4).poisson([[2], [2.3]], size=(2, size))
    result = mann_whitney_test(first, second)
    below = stats.mannwhitneyu(first, second, use_continuity=False, method="asymptotic", alternative="less").pvalue
    assert (result.z, result.method) == (pytest.approx(stats.norm.ppf(below)), method)
    assert result.p == pytest.approx(2 * min(below, 1 - below), rel=0.1)
    assert mann_whitney_test([1, 1], [1]).z is None


def test_a_large_sample_of_nearly_one_value_is_not_taken_as_normal():
    result = mann_whitney_test([0] * 996 + [1] * 4, [0] * 1000)
    assert result.p == pytest.approx(fisher_test((4, 1000), (0, 1000)).p, abs=0.01)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(derandomize=True, deadline=None, max_examples=25)
@given(*[st.lists(st.integers(0, 4), min_size=2, max_size=5)] * 2)
def test_brunner_munzel_equals_permuting_scipys_statistic(first, second):
    pooled, places = np.array(first + second), set(range(len(first + second)))
    splits = [(each, sorted(places - set(each))) for each in combinations(sorted(places), len(first))]
    arms = (pooled[np.array(side)] for side in zip(*splits, strict=True))
    sizes = np.nan_to_num(np.abs(stats.brunnermunzel(*arms, axis=1, distribution="normal").statistic), posinf=1e9)
    result = brunner_munzel_test(first, second)
    score = 2 * stats.norm.sf(2 * sizes[0] * (result.effect * (1 - result.effect)) ** 0.5) if sizes[0] < 1e9 else 0
    assert result.p == pytest.approx(max(np.mean(sizes >= sizes[0] - 1e-9), score))
    assert result.effect == pytest.approx(mann_whitney_test(first, second).effect)


@quick
@given(st.lists(st.tuples(st.integers(2, 7), st.integers(0, 4)), min_size=1, max_size=8), st.booleans())
def test_a_rank_tests_interval_agrees_with_it(pairs, paired):
    first, second = zip(*pairs, strict=True)
    result = (paired_rank_test if paired else brunner_munzel_test)(first, second)
    assert result.effect == pytest.approx(mann_whitney_test(first, second).effect)
    assert -1e-12 <= result.ci.low <= result.effect + 1e-12 <= result.ci.high + 2e-12 <= 1 + 3e-12
    assert (result.ci.low <= 0.5 <= result.ci.high) if result.p > 0.05 else not (result.ci.low < 0.5 < result.ci.high)


@pytest.mark.parametrize(("m", "n", "method"), [(30, 30, "permutation"), (15, 3000, "permutation"), (80, 80, "normal")])
def test_brunner_munzel_is_seeded_and_near_scipys_in_larger_samples(m, n, method):
    rng = np.random.default_rng(5)
    first, second = rng.normal(0.3, size=m), rng.normal(size=n)
    result = brunner_munzel_test(first, second, seed=1)
    assert (result.method, result) == (method, brunner_munzel_test(first, second, seed=1))
    assert result.p == pytest.approx(stats.brunnermunzel(first, second).pvalue, abs=0.02)


def test_holm():
    assert holm_adjust([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert holm_adjust([0.6, 0.7]) == [1, 1]
