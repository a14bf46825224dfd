"""Where its null is true, each test must reject in at most alpha of studies."""

from functools import cache
from itertools import product
from pathlib import Path
from runpy import run_path

import numpy as np
import pytest
from scipy import stats

from goalgraph_analysis.stats import paired, ranks, superiority
from goalgraph_analysis.stats.means import equivalence_test, interaction_test
from goalgraph_analysis.stats.paired import mcnemar_test, sign_flip_test
from goalgraph_analysis.stats.ranks import mann_whitney_test
from goalgraph_analysis.stats.rates import fisher_test, rate_equivalence_test
from goalgraph_analysis.stats.superiority import brunner_munzel_test
from goalgraph_analysis.verdicts import holm_adjust

ALPHA, STUDIES = 0.05, 2_000
LIMIT = ALPHA + 2.58 * (ALPHA * (1 - ALPHA) / STUDIES) ** 0.5


fisher, rate_equivalence = cache(fisher_test), cache(rate_equivalence_test)


@cache
def mcnemar(pairs):
    return mcnemar_test(*zip(*pairs, strict=True))


def blocked_rates(rng, size):
    return mcnemar(tuple(sorted(map(tuple, (rng.random((size, 2)) < rng.beta(2, 2, (size, 1))).tolist()))))


def cells(draw, centres, sizes=(6, 6, 6, 6), scales=(1, 1, 1, 1)):
    return [mean + scale * draw(size=size) for mean, size, scale in zip(centres, sizes, scales, strict=True)]


MAIN_EFFECTS = (5, 3, 2, 0)
NULLS = {
    "fisher, 20 and 20": lambda r: fisher((r.binomial(20, 0.4), 20), (r.binomial(20, 0.4), 20)),
    "fisher, 6 and 15": lambda r: fisher((r.binomial(6, 0.3), 6), (r.binomial(15, 0.3), 15)),
    "mcnemar, blocks differ": lambda r: blocked_rates(r, 20),
    "mann-whitney, skew": lambda r: mann_whitney_test(r.lognormal(size=5), r.lognormal(size=9)),
    "brunner-munzel, ties": lambda r: brunner_munzel_test(r.poisson(0.7, 10), r.poisson(0.7, 10)),
    "mann-whitney, drawn": lambda r: mann_whitney_test(r.poisson(1, 11), r.poisson(1, 11), seed=r.integers(2**30)),
    "brunner-munzel, normal": lambda r: brunner_munzel_test(r.poisson(2, 80), r.poisson(2, 80)),
    "sign-flip, skew": lambda r: sign_flip_test(*r.lognormal(size=(2, 8)) * r.lognormal(size=8)),
    "sign-flip, ties": lambda r: sign_flip_test(*r.poisson(2, (2, 10))),
    "sign-flip, unequal variance": lambda r: sign_flip_test(r.normal(0, 4, 8), r.normal(0, 1, 8)),
    "sign-flip, drawn": lambda r: sign_flip_test(*r.exponential(size=(2, 24)), seed=r.integers(2**30)),
    "equivalence, small": lambda r: equivalence_test(r.normal(2, 1, 5), r.normal(0, 1, 5), 2),
    "equivalence, unequal variance": lambda r: equivalence_test(r.normal(-4, 3, 8), r.normal(0, 1, 20), 4),
    "equivalence, skew": lambda r: equivalence_test(r.exponential(size=12) + 1, r.exponential(size=12), 1),
    "equivalence, ties": lambda r: equivalence_test(r.poisson(0.3, 6) + 1, r.poisson(0.3, 6), 1),
    "equivalence, rates": lambda r: rate_equivalence((r.binomial(60, 0.5), 60), (r.binomial(60, 0.3), 60), 0.2),
    "equivalence, averaged rates": lambda r: rate_equivalence(
        (r.binomial(2, r.beta(0.1, 0.9, 60)).sum() / 2, 60), (0, 60), 0.1
    ),
    "interaction, small": lambda r: interaction_test(cells(r.normal, MAIN_EFFECTS, (4, 4, 4, 4))),
    "interaction, unequal variance": lambda r: interaction_test(
        cells(r.normal, MAIN_EFFECTS, (6, 12, 12, 20), (4, 1, 2, 1))
    ),
    "interaction, skew": lambda r: interaction_test(cells(r.lognormal, MAIN_EFFECTS)),
    "interaction, ties": lambda r: interaction_test([r.poisson(mean, 8) for mean in (3.5, 1.5, 2.5, 0.5)]),
    "interaction, rates": lambda r: interaction_test(
        [r.binomial(1, rate, 12) for rate in (0.9, 0.5, 0.45, 0.05)], shares=True
    ),
}


@pytest.mark.parametrize("name", NULLS)
def test_simulated_null_studies(monkeypatch, name):
    # Few draws, and sooner: the observed data count as one of them, so the test is valid with any number.
    monkeypatch.setattr(ranks, "MAX_FOR_EXACT", 20)
    for module in (ranks, paired, superiority):
        monkeypatch.setattr(module, "PERMUTATIONS", 199)
    rng = np.random.default_rng(0)
    rate = np.mean([NULLS[name](rng).p <= ALPHA for _ in range(STUDIES)])
    print(f"\n{name}: {rate:.4f}")
    assert 0 < rate <= LIMIT


BENCHMARK = run_path(str(Path(__file__).parents[2] / "benchmarks" / "error_rates.py"))
SCENARIOS = {each.name: each for each in BENCHMARK["nulls"]()}


@pytest.mark.parametrize(
    ("name", "studies"),
    [
        ("ranks, all-or-nothing, 20 and 20", 400),
        ("ranks, paired, all-or-nothing, 20", 400),
        ("equivalence, rare bad, 0 to 1, 10", 100),
        ("equivalence, rare bad, 0 to 100, 10", 100),
        ("equivalence, rare bad, counts, 10", 100),
        ("equivalence, rare bad, 0 to 10, 30", 300),
        ("equivalence, rare bad, paired, 10", 100),
        ("sign-flip, capped, 10", 300),
        ("sign-flip, far cap, no range, 50", 600),
        ("sign-flip, far cap, known range, 10", 100),
        ("interaction, capped, 10", 300),
        ("gaps, None for failures, 50", 30),
        ("gaps, biased losses, 100", 50),
        ("copies, 20 items, each 5 times", 40),
        ("copies, one reply 30 times", 20),
    ],
)
def test_verdicts_hold_alpha_where_the_plain_test_does_not(name, studies):
    """A few of the benchmark's scenarios, each with enough studies to tell the two apart."""
    with BENCHMARK["hurried"](199):
        verdicts, plain = SCENARIOS[name].rates(studies)
    assert verdicts <= ALPHA + 2.58 * (ALPHA * (1 - ALPHA) / studies) ** 0.5 < plain


@pytest.mark.parametrize(("m", "n", "within"), [(8, 8, 0.5), (20, 20, 0.3), (15, 100, 0.2), (45, 45, 0.1)])
def test_equivalence_of_rates_by_enumeration_all_along_the_bound(m, n, within):
    counts = product(range(m + 1), range(n + 1))
    rejects = np.reshape([rate_equivalence((x, m), (y, n), within).p <= ALPHA for x, y in counts], (m + 1, n + 1))
    rates = [
        stats.binom.pmf(range(m + 1), m, first) @ rejects @ stats.binom.pmf(range(n + 1), n, second)
        for low in np.linspace(0, 1 - within, 21)
        for first, second in ((low, low + within), (low + within, low))
    ]
    print(f"\nequivalence of rates, {m} and {n}: at most {max(rates):.4f}")
    assert 0 < max(rates) <= ALPHA


def test_holm_holds_the_familys_error_rate():
    families = np.random.default_rng(0).random((STUDIES, 5))
    assert 0.03 < np.mean([min(holm_adjust(family)) <= ALPHA for family in families]) <= LIMIT
