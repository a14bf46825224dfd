"""How often a biased judge gives a false verdict, with labels and without, and what labels cost in power.

python benchmarks/judges.py [STUDIES]
"""

import sys
from dataclasses import dataclass

import numpy as np

from goalgraph_analysis import Difference, NonInferior
from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import Hypothesis
from goalgraph_analysis.units import Metric, Sessions
from goalgraph_analysis.verdicts import measure

HIGHER = Difference("y", higher="a", lower="b")


@dataclass(frozen=True)
class Scenario:
    """The judge flips a share `errors` of all labels, and says yes to enough of a's noes to add `bias` to its rate.

    With `clusters`, that bias falls on whole clusters. One that `is_timid` rates 2 or 4 what is truly 1 or 5.
    """

    sessions: int
    labels: int
    bias: float = 0.0
    effect: float = 0.0
    errors: float = 0.0
    clusters: int = 0
    is_timid: bool = False
    hypothesis: Hypothesis = HIGHER


def one_study(scenario: Scenario, rng: np.random.Generator) -> tuple[bool, bool, bool]:
    """Whether it is supported by the judge alone, whether once corrected, and whether the interval holds the truth."""
    size, by_arm = scenario.sessions, {}
    clusters = np.arange(size) % scenario.clusters if scenario.clusters else None
    for arm, sign, bias in (("a", 1, scenario.bias), ("b", -1, 0.0)):
        rate = 0.5 + sign * scenario.effect / 2
        spread = rng.uniform(-0.3, 0.3, scenario.clusters)[clusters] if clusters is not None else 0.0
        truth = rng.random(size) < rate + spread
        favoured = rng.random(size) if clusters is None else rng.random(scenario.clusters)[clusters]
        scores = (truth ^ (rng.random(size) < scenario.errors)) | (favoured < bias / (1 - rate))
        if scenario.is_timid:
            truth, scores = 1 + 4 * truth, 2 + 2 * scores
        drawn = rng.permutation(size) < scenario.labels // 2
        every, labels = np.arange(size), np.where(drawn, truth, np.nan)
        by_arm[arm] = Sessions(
            every.astype(object), every >= 0, scores.astype(float), every, every * 0 - 1, drawn, labels, clusters
        )
    design = Design(("a", "b"), shared_items=True, clustered=clusters is not None, judged=("y",))
    ends = np.array([1.0, 5.0] if scenario.is_timid else [0.0, 1.0])
    result = measure(design, scenario.hypothesis, Metric(by_arm, ends, yes_or_no=not scenario.is_timid))
    assert result.uncorrected and result.comparison
    own, corrected = (
        each.p <= 0.05 and each.effect > scenario.hypothesis.boundary
        for each in (result.uncorrected, result.comparison)
    )
    return own, corrected, result.comparison.ci.low <= scenario.effect <= result.comparison.ci.high


def rates(scenario: Scenario, studies: int) -> list[float]:
    rng = np.random.default_rng(0)
    found: list[float] = np.mean([one_study(scenario, rng) for _ in range(studies)], axis=0).tolist()
    return found


SCENARIOS = {
    "Equal arms, bias 15 points, 200 an arm": Scenario(200, 60, bias=0.15),
    "The same, 1,000 an arm": Scenario(1000, 60, bias=0.15),
    "The same, and 10% random errors": Scenario(1000, 60, bias=0.15, errors=0.1),
    "Bias 5 points, 1,000 an arm": Scenario(1000, 60, bias=0.05),
    "Bias 15 points, 400 an arm in 8 clusters": Scenario(400, 60, bias=0.15, clusters=8),
    "NonInferior, truly 10 points worse, bias 15": Scenario(
        400, 60, bias=0.15, effect=-0.1, hypothesis=NonInferior("y", new="a", old="b", within=0.1)
    ),
    "Equal arms, a judge that shuns the ends of 1 to 5, 200 labels": Scenario(100, 200, is_timid=True),
    "A true 15 points, 10% errors, 400 an arm": Scenario(400, 60, effect=0.15, errors=0.1),
    "The same, 200 labels": Scenario(400, 200, effect=0.15, errors=0.1),
}

if __name__ == "__main__":
    print("| 60 labels unless said | `supported`, by the judge | corrected | interval covers |\n|---|---|---|---|")
    for name, scenario in SCENARIOS.items():
        found = rates(scenario, int(sys.argv[1]) if sys.argv[1:] else 2000)
        print(f"| {name} | {' | '.join(f'{each:.1%}' for each in found)} |", flush=True)
