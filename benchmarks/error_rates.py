"""Measures how often verdicts are false, and what holding them to alpha costs in power.

python benchmarks/error_rates.py [--studies 2000] [--draws 999] [WORD ...]

Each line is one scenario whose name holds a WORD. Beside the product's rate is that of the plain test: the named
one, unpaired unless it always pairs, on every value given, with nothing allowed for.

Permutation tests make fewer draws here than in a report. The data count as one of them, so any number is valid.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from goalgraph_analysis import Equivalence, Fisher, Interaction, MannWhitney, SignFlip
from goalgraph_analysis.compare import compare, named_test
from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import Hypothesis
from goalgraph_analysis.ranges import scale_for
from goalgraph_analysis.samples import untested_result
from goalgraph_analysis.stats import means, paired, ranks, superiority
from goalgraph_analysis.stats.means import equivalence_test, interaction_test
from goalgraph_analysis.stats.paired import sign_flip_test
from goalgraph_analysis.stats.rates import rate_equivalence_test
from goalgraph_analysis.units import read_metrics, tested_units
from goalgraph_analysis.verdicts import decide

ALPHA = 0.05
Rng = np.random.Generator
Arms = Sequence[NDArray[Any]]
_AB: dict[str, Any] = {"higher": "a", "lower": "b"}
_FISHER, _RANKS, _FLIP = Fisher("y", **_AB), MannWhitney("y", **_AB), SignFlip("y", **_AB)
_INTERACTION = Interaction("y", larger=("a", "b"), smaller=("c", "d"))
_SHARED = {"shared_items": True}


@dataclass(frozen=True)
class Scenario:
    """`draw` gives each arm's values, with NaN for a gap. `columns` go into each arm's table of sessions."""

    name: str
    hypothesis: Hypothesis
    draw: Callable[[Rng], Arms]
    design: dict[str, Any] = field(default_factory=dict)
    columns: dict[str, Any] = field(default_factory=dict)

    def rates(self, studies: int, *, narrower: bool = False) -> tuple[float, float]:
        """The share of studies with a confirmatory verdict, and the share that the plain test rejects.

        A verdict that most blocks lean one way is true where only the means are equal. It counts if `narrower`.
        """
        rng, found = np.random.default_rng(0), []
        for seed in range(studies):
            arms = self.draw(rng)
            design = Design(self.hypothesis.arms, (self.hypothesis,), alpha=ALPHA, seed=seed, **self.design)
            found.append((self._confirmed(design, arms, narrower), _plain_p(design, self.hypothesis, arms) <= ALPHA))
        product, plain = np.mean(found, axis=0)
        return float(product), float(plain)

    def _confirmed(self, design: Design, arms: Arms, narrower: bool) -> bool:
        hypothesis = self.hypothesis
        if not self.columns and not np.isnan(seen := np.concatenate(arms).astype(float)).any():
            # With no gaps and no copies, the deciding test's p is the verdict.
            scale = scale_for(design, hypothesis, [seen], set(seen) <= {0, 1})
            found = compare(design, hypothesis, [arm.astype(float).tolist() for arm in arms], scale)
            return (found.p if narrower else found.p_of_means or found.p) <= ALPHA
        metrics = read_metrics(design, self._table(arms), ["y"])
        units = tested_units(design, hypothesis, metrics["y"])
        [result] = decide(design, [untested_result(design, hypothesis, metrics["y"], units)], metrics, [units], [], [])
        return result.verdict in ("supported", "contradicted", "equivalent")

    def _table(self, arms: Arms) -> pd.DataFrame:
        size, y = len(arms[0]), np.concatenate(arms).astype(float)
        columns = {name: np.tile(each, 2) for name, each in {"replicate": np.arange(size), **self.columns}.items()}
        arm = np.repeat(self.hypothesis.arms, size)
        return pd.DataFrame({"session_id": np.arange(len(y)), "arm": arm, "y": y, "finished": True, **columns})


def _plain_p(design: Design, hypothesis: Hypothesis, arms: Arms) -> float:
    values = [arm[~np.isnan(arm.astype(float))].astype(float).tolist() for arm in arms]
    whole = set(np.concatenate(values)) <= {0, 1}
    if named := named_test(design, hypothesis, values):
        return named.p
    if isinstance(hypothesis, Equivalence) and whole:
        first, second = ((sum(each), len(each)) for each in values)
        return rate_equivalence_test(first, second, hypothesis.within).p
    if isinstance(hypothesis, Equivalence):
        return equivalence_test(values[0], values[1], hypothesis.within).p
    if isinstance(hypothesis, Interaction):
        return interaction_test(values, shares=whole).p
    return sign_flip_test(values[0], values[1], seed=design.seed).p


def _within(margin: float, known: tuple[float, float] | None = None) -> Equivalence:
    return Equivalence("y", arms=("a", "b"), within=margin, range=known)


def _all_or_nothing(m: int, n: int, rng: Rng) -> Arms:
    return rng.integers(2, size=m), rng.uniform(0.3, 0.7, n)


def _normal(means: Sequence[float], sizes: Sequence[int], spreads: Sequence[float], rng: Rng) -> Arms:
    return [rng.normal(*each) for each in zip(means, spreads, sizes, strict=True)]


def _shifted(means: Sequence[float], n: int, rng: Rng, spread: float = 1, items: float = 0) -> Arms:
    return list(rng.normal(np.array(means)[:, None], spread, (len(means), n)) + rng.normal(0, items, n))


def _rare_bad(n: int, top: float, rng: Rng, counts: bool = False) -> Arms:
    """Values near a tenth of `top`, but a ninth of one arm's are `top`, so the means differ by a tenth of it."""
    first, second = rng.poisson(top / 10, (2, n)) if counts else top * rng.beta(4, 36, (2, n))
    return np.where(rng.random(n) < 1 / 9, top, first), second


def _capped(n: int, rng: Rng, cap: float = 11, arms: int = 2) -> Arms:
    """Equal means, though a tenth of the first arm is at a cap, `cap` standard deviations above its usual values."""
    first, *others = rng.normal(10, 1, (arms, n))
    return np.where(rng.random(n) < 0.1, 10 + cap, first) - cap / 10, *others


def _capped_rates(n: int, rng: Rng) -> Arms:
    return rng.random(n) < 0.1, rng.binomial(5, 0.1, n) / 5


def _lognormal(n: int, rng: Rng) -> Arms:
    return rng.lognormal(size=n), rng.normal(np.exp(0.5), 0.5, n)


def _rates(rates: Sequence[float], n: int, rng: Rng, correlation: float = 0, repeats: int = 1) -> Arms:
    """Outcomes are a latent normal value cut at a threshold, and `correlation` is that of two on one item."""
    latent = correlation**0.5 * rng.normal(size=n) + (1 - correlation) ** 0.5 * rng.normal(
        size=(repeats, len(rates), n)
    )
    return list((latent < ndtri(np.array(rates))[:, None]).mean(axis=0))


def _gaps(rates: Sequence[float], n: int, failures: float, others: float, rng: Rng) -> Arms:
    """The first arm loses a share of its failures, and the second a share of all its sessions."""
    first, second = _rates(rates, n, rng)
    return (
        np.where((first == 0) & (rng.random(n) < failures), np.nan, first),
        np.where(rng.random(n) < others, np.nan, second),
    )


def _repeated(distinct: int, times: int, rng: Rng) -> Arms:
    return [np.tile(arm, times) for arm in _rates((0.5, 0.5), distinct, rng)]


def nulls() -> Iterator[Scenario]:
    for m, n in [(10, 10), (20, 20), (10, 30), (60, 60)]:
        yield Scenario(f"ranks, all-or-nothing, {m} and {n}", _RANKS, partial(_all_or_nothing, m, n))
        yield Scenario(f"ranks, SDs 10 to 1, {m} and {n}", _RANKS, partial(_normal, (0, 0), (m, n), (10, 1)))
    yield Scenario("ranks, paired, all-or-nothing, 20", _RANKS, partial(_all_or_nothing, 20, 20), _SHARED)
    yield Scenario("ranks, paired, SDs 10 to 1, 30", _RANKS, partial(_normal, (0, 0), (30, 30), (10, 1)), _SHARED)
    yield Scenario("ranks, paired, items differ, 12", _RANKS, partial(_shifted, (0, 0), 12, items=2), _SHARED)
    for n in (10, 20, 30, 50):
        for top in (1, 10, 100):
            yield Scenario(f"equivalence, rare bad, 0 to {top}, {n}", _within(top / 10), partial(_rare_bad, n, top))
        yield Scenario(f"equivalence, rare bad, counts, {n}", _within(4), partial(_rare_bad, n, 40, counts=True))
        yield Scenario(f"equivalence, rare bad, paired, {n}", _within(0.1), partial(_rare_bad, n, 1), _SHARED)
        yield Scenario(f"sign-flip, capped, {n}", _FLIP, partial(_capped, n))
        yield Scenario(f"sign-flip, capped rates, {n}", _FLIP, partial(_capped_rates, n))
        yield Scenario(f"sign-flip, lognormal, {n}", _FLIP, partial(_lognormal, n))
        yield Scenario(f"sign-flip, far cap, no range, {n}", _FLIP, partial(_capped, n, cap=30))
        known = {"ranges": {"y": (0, 37)}}
        yield Scenario(f"sign-flip, far cap, known range, {n}", _FLIP, partial(_capped, n, cap=30), known)
        yield Scenario(f"interaction, capped, {n}", _INTERACTION, partial(_capped, n, arms=4))
        yield Scenario(f"interaction, capped, paired, {n}", _INTERACTION, partial(_capped, n, arms=4), _SHARED)
    on_bound = partial(_rates, (0.65, 0.5), 50, correlation=0.8)
    yield Scenario("equivalence, paired rates, 50", _within(0.15), on_bound, _SHARED)
    main_effects = partial(_rates, (0.9, 0.5, 0.45, 0.05), 20, correlation=0.8)
    yield Scenario("interaction, paired rates, 20", _INTERACTION, main_effects, _SHARED)
    yield Scenario("fisher, shared items, 50", _FISHER, partial(_rates, (0.5, 0.5), 50, correlation=0.8), _SHARED)
    for n in (20, 50, 100):
        yield Scenario(f"gaps, None for failures, {n}", _FISHER, partial(_gaps, (0.5, 0.5), n, 0.5, 0))
        yield Scenario(f"gaps, biased losses, {n}", _FISHER, partial(_gaps, (0.5, 0.5), n, 0.3, 0.15))
    for times in (2, 5):
        design, items = {"repeated_items": True, **_SHARED}, {"item_index": np.tile(np.arange(20), times)}
        yield Scenario(f"copies, 20 items, each {times} times", _FISHER, partial(_repeated, 20, times), design, items)
    yield Scenario("copies, one reply 30 times", _FISHER, partial(_repeated, 1, 30), {}, {"copy_key": ["k"] * 30})


def effects() -> Iterator[Scenario]:
    yield Scenario("ranks, 0.9 SD, 20", _RANKS, partial(_shifted, (0.9, 0), 20))
    yield Scenario("ranks, 1.6 SD, 8", _RANKS, partial(_shifted, (1.6, 0), 8))
    for items in (0, 2):
        draw = partial(_shifted, (0.9, 0), 20, items=items)
        yield Scenario(f"ranks, paired, 0.9 SD, items' SD {items}, 20", _RANKS, draw, _SHARED)
    for correlation in (0, 0.8):
        draw = partial(_rates, (0.575, 0.425), 50, correlation=correlation)
        yield Scenario(f"fisher, 15 points, correlation {correlation}, 50", _FISHER, draw, _SHARED)
    for size, n in [(1.5, 10), (0.8, 20), (1.2, 20), (0.6, 30), (0.45, 50)]:
        yield Scenario(f"sign-flip, {size} SD, {n}", _FLIP, partial(_shifted, (size * 2**0.5, 0), n))
    yield Scenario("sign-flip, yes or no, 20", _FLIP, partial(_rates, (0.8, 0.3), 20))
    yield Scenario("sign-flip, rates of 3, 20", _FLIP, partial(_rates, (0.65, 0.4), 20, repeats=3))
    for size, n in [(2, 10), (1.4, 20), (0.85, 50)]:
        yield Scenario(f"interaction, {size} SD, {n}", _INTERACTION, partial(_shifted, (size, 0, 0, 0), n))
    draw = partial(_shifted, (0.85, 0, 0, 0), 50, items=2)
    yield Scenario("interaction, paired, 0.85 SD, items' SD 2, 50", _INTERACTION, draw, _SHARED)
    for margin, n in [(12, 20), (12, 30), (8, 50), (5, 120)]:
        draw = partial(_shifted, (50, 50), n, spread=10)
        yield Scenario(f"equivalence, SD 10, margin {margin}, {n}", _within(margin), draw)
        yield Scenario(f"equivalence, SD 10, margin {margin}, 0 to 100, {n}", _within(margin, (0, 100)), draw)
    draw = partial(_shifted, (50, 50), 60, spread=4, items=10)
    yield Scenario("equivalence, paired, SD 4, items' SD 10, margin 4, 60", _within(4), draw, _SHARED)
    draw = partial(_rates, (0.5, 0.5), 100, correlation=0.8)
    yield Scenario("equivalence, paired rates, margin 0.15, 100", _within(0.15), draw, _SHARED)
    yield Scenario("gaps, 0.7 against 0.4, 2% lost, 50", _FISHER, partial(_gaps, (0.7, 0.4), 50, 0.067, 0.02))


@contextmanager
def hurried(draws: int) -> Iterator[None]:
    """Fewer draws, and no search for the ends of intervals, which no verdict reads."""
    with (
        patch.multiple(paired, PERMUTATIONS=draws, MAX_FOR_EXACT=10, widened=lambda ci, *_: ci),
        patch.multiple(ranks, PERMUTATIONS=draws, MAX_FOR_EXACT=40),
        patch.multiple(superiority, PERMUTATIONS=draws),
        patch.multiple(means, widened=lambda ci, *_: ci),
    ):
        yield


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--studies", type=int, default=2_000)
    parser.add_argument("--draws", type=int, default=999)
    parser.add_argument("--narrower", action="store_true", help="count verdicts about most blocks as false too")
    arguments = parser.parse_args()
    for kind, scenarios in (("false", nulls()), ("power", effects())):
        for scenario in scenarios:
            name = f"{kind}: {scenario.name}"
            if any(word in name for word in arguments.words or [""]):
                with hurried(arguments.draws):
                    product, plain = scenario.rates(arguments.studies, narrower=kind == "power" or arguments.narrower)
                print(f"{name:64}{product:7.1%}   plain {plain:6.1%}", flush=True)


if __name__ == "__main__":
    main()
