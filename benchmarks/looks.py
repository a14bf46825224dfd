"""Measures false verdicts in studies with planned looks, and what the looks save and cost.

python benchmarks/looks.py [--studies 2000] [--draws 3999] [WORD ...]

Each study is decided by the code that decides a real one. Permutation tests make fewer draws than in a report, and
the search for the ends of intervals is left out, since no verdict reads them.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from goalgraph_analysis import (
    Difference,
    Equivalence,
    Fisher,
    Interaction,
    MannWhitney,
    McNemar,
    NonInferior,
    SignFlip,
    looks,
    samples,
    verdicts,
)
from goalgraph_analysis.compare import compare
from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import Hypothesis
from goalgraph_analysis.looks import Course
from goalgraph_analysis.stats import clustered, means, paired, superiority
from goalgraph_analysis.units import read_metrics

Rng = np.random.Generator
Arms = Sequence[NDArray[Any]]
_AB: dict[str, Any] = {"higher": "a", "lower": "b"}
_NO_TURNS = pd.DataFrame()


class Outcome(NamedTuple):
    """Shares of the studies with any confirmatory verdict and with each kind, and of the sessions that were spared."""

    confirmed: float
    supported: float
    contradicted: float
    saved: float


@dataclass(frozen=True)
class Scenario:
    """`draw` gives each arm's values. `clusters` numbers each unit's, in the order in which they are played.

    The verdicts of the first `true` hypotheses are not counted.
    """

    name: str
    hypotheses: tuple[Hypothesis, ...]
    draw: Callable[[Rng], Arms]
    clusters: NDArray[Any] | None = None
    true: int = 0

    def outcomes(self, studies: int, counts: Sequence[int]) -> list[Outcome]:
        """For each number of looks, on the same studies. One look is the fixed design."""
        rng, found = np.random.default_rng(list(self.name.encode())), []
        for seed in range(studies):
            values = self.draw(rng)
            # Designs of 2, 4 and 8 looks meet one study at the same sizes, and a p does not depend on the level.
            tests = _once(compare, lambda _, hypothesis, values, *rest: (hypothesis, len(values[0])))
            metrics = _once(read_metrics, lambda _, rows, names: rows.index.to_numpy().tobytes())
            with patch.object(verdicts, "compare", tests), patch.object(looks, "read_metrics", metrics):
                found.append([self._study(values, count, seed) for count in counts])
        return [Outcome(*each) for each in np.mean(found, axis=0).tolist()]

    def _study(self, values: Arms, count: int, seed: int) -> Outcome:
        arms, size = tuple("abcd"[: len(values)]), len(values[0])
        clusters = self.clusters if self.clusters is not None else np.arange(size)
        look = clusters * count // (clusters[-1] + 1) + 1
        shares = tuple((np.bincount(look)[1:].cumsum() / size).tolist())
        design = Design(arms, self.hypotheses, seed=seed, looks=shares, clustered=self.clusters is not None)
        each = {"replicate": np.arange(size), "cluster": clusters, "look": look}
        columns = {name: np.tile(column, len(arms)) for name, column in each.items()}
        columns |= {"arm": np.repeat(arms, size), "y": np.concatenate(values).astype(float)}
        sessions = pd.DataFrame({**columns, "session_id": np.arange(size * len(arms)), "finished": True})
        course = Course(design, sessions, _NO_TURNS)
        played = np.mean([shares[last - 1] for last in course.follow(count).last_look.values()])
        given = {each.verdict for each in course.verdicts([])[self.true :]}
        confirmed = bool(given.intersection(verdicts.CONFIRMATORY))
        return Outcome(confirmed, "supported" in given, "contradicted" in given, 1 - float(played))


def _once(function: Callable[..., Any], key_of: Callable[..., Any]) -> Callable[..., Any]:
    done = {}

    def remembered(*arguments: Any) -> Any:
        if (key := key_of(*arguments)) not in done:
            done[key] = function(*arguments)
        return done[key]

    return remembered


def _rates(chances: Sequence[float], n: int, rng: Rng) -> Arms:
    return list(rng.random((len(chances), n)) < np.array(chances)[:, None])


def _pairs(wins: float, losses: float, n: int, rng: Rng) -> Arms:
    """Of the pairs that agree, half are yes."""
    drawn, agreed = rng.random(n), rng.random(n) < 0.5
    return np.where(drawn < wins + losses, drawn < wins, agreed), np.where(drawn < wins + losses, drawn >= wins, agreed)


def _normal(centres: Sequence[float], n: int, rng: Rng) -> Arms:
    return list(rng.normal(np.array(centres)[:, None], 1, (len(centres), n)))


def _in_clusters(clusters: NDArray[Any], rng: Rng) -> Arms:
    """Each cluster favours one arm, by chance."""
    lean = rng.uniform(-0.3, 0.3, clusters[-1] + 1)[clusters]
    return [rng.random(len(clusters)) < 0.5 + sign * lean for sign in (1, -1)]


def nulls() -> list[Scenario]:
    """A claim of likeness is false at its margin, where either verdict is."""
    clusters = np.repeat(np.arange(64), np.random.default_rng(0).integers(1, 9, 64))
    alike = Equivalence("y", arms=("a", "b"), within=0.2)
    two = (McNemar("y", **_AB), McNemar("y", higher="c", lower="b"))
    return [
        Scenario("Fisher, 200 an arm", (Fisher("y", **_AB),), partial(_rates, (0.5, 0.5), 200)),
        Scenario("McNemar, 168 pairs", (McNemar("y", **_AB),), partial(_pairs, 0.1, 0.1, 168)),
        Scenario("SignFlip, 64 pairs", (SignFlip("y", **_AB),), partial(_normal, (0, 0), 64)),
        Scenario("MannWhitney, 416 an arm", (MannWhitney("y", **_AB),), partial(_normal, (0, 0), 416)),
        Scenario("Equivalence, 160 an arm", (alike,), partial(_rates, (0.6, 0.4), 160)),
        Scenario(
            "Interaction, 64 an arm",
            (Interaction("y", larger=("a", "b"), smaller=("c", "d")),),
            partial(_normal, (1, 0, 1, 0), 64),
        ),
        Scenario("Difference, 96 items", (Difference("y", **_AB),), partial(_normal, (0, 0), 96)),
        Scenario(
            "NonInferior, 240 pairs",
            (NonInferior("y", new="a", old="b", within=0.1),),
            partial(_pairs, 0.05, 0.15, 240),
        ),
        Scenario("Difference, 64 clusters", (Difference("y", **_AB),), partial(_in_clusters, clusters), clusters),
        Scenario("Two hypotheses, both false", two, partial(_rates, (0.5, 0.5, 0.5), 168)),
        Scenario("Two hypotheses, one false", two, partial(_rates, (0.75, 0.5, 0.5), 168), true=1),
    ]


def effects() -> list[Scenario]:
    """McNemar's test on 168 pairs, of which a fifth disagree. It has 80% power for a difference of 0.1."""
    return [
        Scenario(name, (McNemar("y", **_AB),), partial(_pairs, 0.1 + effect / 2, 0.1 - effect / 2, 168))
        for name, effect in {"as planned": 0.1, "1.5 times that": 0.15, "none": 0.0, "reversed": -0.1}.items()
    ]


@contextmanager
def hurried(draws: int) -> Iterator[None]:
    """Without the figures that no decision reads."""
    with (
        patch.multiple(paired, PERMUTATIONS=draws, MAX_FOR_EXACT=12, widened=lambda ci, *_: ci),
        patch.multiple(clustered, widened=lambda ci, *_: ci),
        patch.multiple(means, widened=lambda ci, *_: ci),
        patch.multiple(superiority, PERMUTATIONS=draws),
        patch.multiple(samples, _interval=lambda *_: None),
        patch.multiple(verdicts, named_test=lambda *_: None),
    ):
        yield


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--studies", type=int, default=2_000)
    parser.add_argument("--draws", type=int, default=3_999)
    arguments = parser.parse_args()
    for kind, scenarios, counts in (("effect", effects(), (1, 4)), ("false", nulls(), (2, 4, 8))):
        for scenario in scenarios:
            name = f"{kind}: {scenario.name}"
            if any(word in name for word in arguments.words or [""]):
                with hurried(arguments.draws):
                    found = scenario.outcomes(arguments.studies, counts)
                for count, each in zip(counts, found, strict=True):
                    figures = ", ".join(f"{what} {share:.2%}" for what, share in each._asdict().items())
                    print(f"{name}, looks={count}: {figures}", flush=True)


if __name__ == "__main__":
    main()
