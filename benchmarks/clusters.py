"""Measures false verdicts, and how often intervals hold the truth, when items come in clusters of unequal size.

python benchmarks/clusters.py [--studies 2000] [--draws 999] [WORD ...]

Each line is one scenario whose name holds a WORD, with figures for 8, 30 and 200 clusters. Sizes are lognormal, with
a mean of about five items. In every arm, each cluster has an effect of its own.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from goalgraph_analysis import Difference, Equivalence, Fisher, Interaction, MannWhitney, NonInferior, SignFlip
from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import Hypothesis
from goalgraph_analysis.stats import paired
from goalgraph_analysis.units import Labels, Metric, Sessions
from goalgraph_analysis.verdicts import measure

ALPHA = 0.05
CLUSTERS = (8, 30, 200)
Rng = np.random.Generator
Arms = Sequence[NDArray[Any]]
_CELLS = {arm: {"first": first, "second": second} for arm, first, second in ("a11", "b21", "c12", "d22")}
_AB: dict[str, Any] = {"higher": "a", "lower": "b"}


class Rates(NamedTuple):
    """Shares of studies. `arm_covered` is for the first side's mean, where that is known."""

    rejected: float
    covered: float
    arm_covered: float


@dataclass(frozen=True)
class Scenario:
    """`draw` gives the values of arms a to d for items in some clusters. `truth` is the effect, and `mean` a's mean."""

    name: str
    hypothesis: Hypothesis
    draw: Callable[[Labels, Rng], Arms]
    truth: float = 0.0
    mean: float = np.nan
    shared: bool = True
    skewed: bool = False

    def rates(self, clusters: int, studies: int) -> Rates:
        """Where the data are `skewed`, a verdict that most clusters lean one way is true, and is not counted."""
        design = Design(tuple(_CELLS), alpha=ALPHA, shared_items=self.shared, clustered=True, cells=_CELLS)
        rng, found = np.random.default_rng(0), []
        for _ in range(studies):
            labels = np.repeat(np.arange(clusters), np.ceil(rng.lognormal(1.2, 0.8, clusters)).astype(int))
            result = measure(design, self.hypothesis, metric_of(self.draw(labels, rng), labels, self.shared))
            test, arm = result.comparison, result.higher.ci
            assert test
            holds_mean = arm is None or arm.low <= self.mean <= arm.high
            p = (self.skewed and test.p_of_means) or test.p
            found.append((p <= ALPHA, test.ci.low <= self.truth <= test.ci.high, holds_mean))
        return Rates(*np.mean(found, axis=0).tolist())


def metric_of(arms: Arms, clusters: Labels, shared: bool) -> Metric:
    items, seen = np.arange(len(clusters)), np.concatenate(arms).astype(float)
    ids, finished, no_copies = items.astype(object), items >= 0, np.full(len(items), -1)
    unlabelled = ~finished, np.full(len(items), np.nan)
    by_arm = {
        arm: Sessions(
            ids,
            finished,
            values.astype(float),
            items,
            no_copies,
            *unlabelled,
            clusters + (not shared) * place * len(ids),
        )
        for place, (arm, values) in enumerate(zip(_CELLS, arms, strict=False))
    }
    return Metric(by_arm, seen, arms[0].dtype == bool)


def _normal(means: Sequence[float], clusters: Labels, rng: Rng) -> Arms:
    """With a standard deviation of 1, half of whose square lies between clusters."""
    between, within = (rng.normal(0, 0.5**0.5, (len(means), n)) for n in (clusters[-1] + 1, len(clusters)))
    return list(np.array(means)[:, None] + between[:, clusters] + within)


def _rates(rates: Sequence[float], clusters: Labels, rng: Rng) -> Arms:
    return [arm > 0 for arm in _normal(ndtri(rates), clusters, rng)]


def _skewed(clusters: Labels, rng: Rng, capped: bool = False) -> Arms:
    """Equal means, though the first arm's clusters are lognormal, or a tenth of them lie 11 deviations out."""
    count = clusters[-1] + 1
    effects = 11 * (rng.random(count) < 0.1) - 1.1 if capped else rng.lognormal(size=count) - np.exp(0.5)
    first, second = rng.normal(size=(2, len(clusters)))
    return first + effects[clusters], second


def _failing(share: float, clusters: Labels, rng: Rng) -> Arms:
    """The arms always succeed, but for a share of clusters that the first fails wholly."""
    return (rng.random(clusters[-1] + 1) >= share)[clusters], clusters >= 0


def scenarios() -> Iterator[Scenario]:
    normal, rates, difference = partial(_normal, (0, 0)), partial(_rates, (0.7, 0.7)), Difference("y", **_AB)
    yield Scenario("Difference, normal", difference, normal, mean=0)
    yield Scenario("Difference, rates", difference, rates, mean=0.7)
    yield Scenario("Difference, lognormal clusters", difference, _skewed, mean=0, skewed=True)
    yield Scenario("Difference, capped clusters", difference, partial(_skewed, capped=True), mean=0, skewed=True)
    yield Scenario("Difference, true, 15 points", difference, partial(_rates, (0.85, 0.7)), 0.15, 0.85)
    yield Scenario("Difference, true, 5% of clusters fail", difference, partial(_failing, 0.05), -0.05, 0.95)
    worse = NonInferior("y", new="a", old="b", within=1, range=(-6, 6))
    yield Scenario("NonInferior, normal", worse, partial(_normal, (0, 1)), -1)
    worse = NonInferior("y", new="a", old="b", within=0.1)
    yield Scenario("NonInferior, rates", worse, partial(_rates, (0.6, 0.7)), -0.1)
    yield Scenario("NonInferior, 10% of clusters fail", worse, partial(_failing, 0.1), -0.1)
    main_effect = Difference("y", higher={"first": "1"}, lower={"first": "2"})
    yield Scenario("main effect, normal", main_effect, partial(_normal, (0, 0, 1, 1)), mean=0.5)
    yield Scenario("main effect, rates", main_effect, partial(_rates, (0.5, 0.5, 0.8, 0.8)), mean=0.65)
    yield Scenario("SignFlip, normal", SignFlip("y", **_AB), normal)
    yield Scenario("Fisher and McNemar, rates", Fisher("y", **_AB), rates)
    yield Scenario("MannWhitney, normal", MannWhitney("y", **_AB), normal, 0.5)
    yield Scenario("MannWhitney, rates", MannWhitney("y", **_AB), rates, 0.5)
    yield Scenario("Equivalence, normal", Equivalence("y", arms=("a", "b"), within=1), partial(_normal, (0, 1)), -1)
    alike = Equivalence("y", arms=("a", "b"), within=0.2)
    yield Scenario("Equivalence, rates", alike, partial(_rates, (0.5, 0.7)), -0.2)
    interaction = Interaction("y", larger=("a", "b"), smaller=("c", "d"))
    yield Scenario("Interaction, normal", interaction, partial(_normal, (1, 0, 2, 1)))
    yield Scenario("Interaction, rates", interaction, partial(_rates, (0.7, 0.5, 0.6, 0.4)))
    yield Scenario("unpaired Fisher, rates", Fisher("y", **_AB), rates, shared=False)
    yield Scenario("unpaired Interaction, normal", interaction, partial(_normal, (1, 0, 2, 1)), shared=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--studies", type=int, default=2_000)
    parser.add_argument("--draws", type=int, default=999)
    arguments = parser.parse_args()
    print(f"{'':40}{'verdicts':>21}{'effect covered':>24}{'arm covered':>24}")
    for scenario in scenarios():
        if any(word in scenario.name for word in arguments.words or [""]):
            # The reported test that does not decide is left out, since it takes longer than all the rest.
            with (
                patch.multiple(paired, PERMUTATIONS=arguments.draws, MAX_FOR_EXACT=10),
                patch("goalgraph_analysis.verdicts.named_test"),
            ):
                found = [scenario.rates(clusters, arguments.studies) for clusters in CLUSTERS]
            columns = list(zip(*found, strict=True))[: 2 if np.isnan(scenario.mean) else 3]
            print(
                f"{scenario.name:40}" + "   ".join("".join(f"{each:7.1%}" for each in own) for own in columns),
                flush=True,
            )


if __name__ == "__main__":
    main()
