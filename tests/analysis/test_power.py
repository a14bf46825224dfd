"""Power, against known values and against running the planned tests themselves."""

import numpy as np
import pytest
from scipy import stats

from goalgraph_analysis import Equivalence, Fisher, Interaction, MannWhitney, McNemar, SignFlip
from goalgraph_analysis.compare import compare
from goalgraph_analysis.design import Design
from goalgraph_analysis.power import assess_power
from goalgraph_analysis.ranges import Scale, stated_range
from goalgraph_analysis.stats import paired, superiority

AB = {"higher": "a", "lower": "b"}
CELLS = {"larger": ("a", "b"), "smaller": ("c", "d")}


def design(*hypotheses, **options):
    return Design(tuple("abcd"), hypotheses, **options)


def power(hypothesis, units, **options):
    return assess_power(design(hypothesis, **options), units)[0]


@pytest.mark.parametrize(("rates", "expected"), [((0.45, 0.05), 0.8184), ((0.5, 0.2), 0.4095)])
def test_fishers_power(rates, expected):
    result = power(Fisher("y", **AB, expect=rates), 20)
    assert (result.power, result.low) == (pytest.approx(expected, abs=1e-4), expected < 0.8)
    assert (result.needed <= 20) == (expected > 0.8)
    at_detectable = power(Fisher("y", **AB, expect=(rates[1] + result.detectable, rates[1])), 20)
    assert at_detectable.power == pytest.approx(0.8, abs=1e-3)


def test_paired_sizes_match_the_normal_formula():
    # The formula takes the variance as known; estimating it costs about two more pairs.
    assert power(SignFlip("y", **AB, expect=(0.03, 1 / 3)), 100).needed == pytest.approx(969 + 2, rel=0.01)
    for repeats, expected in [(1, 0.13273), (10, 0.07567)]:
        spread = (1 / 9 + 2 / 6 / repeats) ** 0.5
        assert power(SignFlip("y", **AB), 198).detectable * spread == pytest.approx(expected, rel=0.012)


SHARED, RANGED = {"shared_items": True}, {"ranges": {"y": (-4, 5)}}
RANKS = MannWhitney("y", **AB, expect=float(stats.norm.cdf(1 / 2**0.5)))


@pytest.mark.parametrize(
    ("hypothesis", "units", "means", "options"),
    [
        (Fisher("y", **AB, expect=(0.7, 0.3)), 20, (0.7, 0.3), SHARED),
        (RANKS, 10, (1, 0), {}),
        (RANKS, 10, (1, 0), SHARED),
        (SignFlip("y", **AB, expect=(2, 2**0.5)), 10, (2, 0), {}),
        (SignFlip("y", **AB, expect=(1, 2**0.5)), 12, (1, 0), RANGED),
        (Equivalence("y", arms=("a", "b"), within=1.2, expect=(0.2, 1)), 15, (0.2, 0), {}),
        (Equivalence("y", arms=("a", "b"), within=1, expect=(0.2, 1)), 35, (0.6, 0.4), SHARED | RANGED),
        (Interaction("y", **CELLS, expect=2), 8, (3, 0, 1, 0), {}),
        (Interaction("y", **CELLS, expect=0.9), 30, (1.9, 0, 1, 0), SHARED),
    ],
)
def test_power_is_how_often_the_planned_test_succeeds(monkeypatch, hypothesis, units, means, options):
    rng, shape, centres = np.random.default_rng(1), (400, len(means), units), np.array(means)[:, None]
    studies = rng.binomial(1, centres, shape) if hypothesis.binary else rng.normal(centres, size=shape)
    planned, plan = power(hypothesis, units, **options).power, design(**options)
    monkeypatch.setattr(superiority, "PERMUTATIONS", 399)
    monkeypatch.setattr(paired, "widened", lambda ci, *_: ci)  # the interval is slow, and is not read here
    known = stated_range(plan, hypothesis)
    scale = Scale(range=known, stated=True) if known else Scale(hypothesis.binary)
    results = [compare(plan, hypothesis, study, scale) for study in studies.tolist()]
    found = [(each.p_of_means or each.p) <= 0.05 for each in results]  # a plan is sized for its claim about means
    assert 0.2 < planned == pytest.approx(np.mean(found), abs=0.06)


@pytest.mark.parametrize(
    ("kind", "last"),
    [
        (Fisher, 400),
        (MannWhitney, 50),
    ],
)
def test_the_large_sample_formulas_join_on(kind, last):
    before, after = (power(kind("y", **AB), units) for units in (last, last + 1))
    assert ("formula" in before.assumptions, "formula" in after.assumptions) == (False, True)
    assert after.detectable == pytest.approx(before.detectable, rel=0.05)


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize(("kind", "fewest"), [(Fisher, 4), (MannWhitney, 4), (McNemar, 6), (SignFlip, 6)])
def test_a_study_too_small_for_significance_says_so(kind, fewest, shared):
    hypothesis, fewest = kind("y", **AB), 6 if shared else fewest
    result = power(hypothesis, fewest - 1, shared_items=shared)
    assert result.low
    assert "no result can be significant" in result.lines()[0]
    assert power(hypothesis, fewest, shared_items=shared).reachable
    for n in (fewest - 1, fewest):
        starkest = [[1] * n, [0] * n] if kind.binary else [[100 + each for each in range(n)], [0.5] * n]
        found = compare(design(shared_items=shared), hypothesis, starkest, Scale(kind.binary))
        assert (found.p <= 0.05) == (n == fewest)


def test_a_second_hypothesis_costs_power():
    hypothesis = Fisher("y", **AB, expect=(0.45, 0.05))
    first, second = assess_power(design(hypothesis, MannWhitney("z", **AB)), 20)
    assert (first.alpha, first.low, second.power, second.low) == (0.025, True, None, False)
    assert "conventional" in " ".join(second.lines())
