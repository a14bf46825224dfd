"""What planned looks are likely to save, and what they cost in power, before anything is spent."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np
from numpy.typing import NDArray
from scipy import special

from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import Hypothesis
from goalgraph_analysis.looks import boundaries_of
from goalgraph_analysis.power import is_reachable
from goalgraph_analysis.power_scenarios import scenario_for, sizes_at
from goalgraph_analysis.report.wording import claim, counted, listed
from goalgraph_analysis.stats.cluster_power import independent_items
from goalgraph_analysis.stats.totals import Floats, Labels

_STUDIES = 20_000


@dataclass(frozen=True)
class LookPower:
    """
    Attributes:
        power: With the looks, at the hypothesis's `expect` or else at a conventional effect.
        fixed_power: Without them.
        too_small: The looks before the last at which no result could be significant.
    """

    hypothesis: Hypothesis
    power: float
    fixed_power: float
    too_small: tuple[int, ...]
    effect_in_words: str


@dataclass(frozen=True)
class LookPlan:
    """
    Attributes:
        units: How many an arm has at each look.
        with_effect: By arm, the share of its sessions that is expected to be played, if every effect is as expected.
        with_none: The same with no effects, and with each claim of likeness at its margin.
    """

    units: tuple[int, ...]
    unit: str
    hypotheses: list[LookPower]
    with_effect: dict[str, float]
    with_none: dict[str, float]

    def lines(self) -> list[str]:
        effect, none = (float(np.mean(list(each.values()))) for each in (self.with_effect, self.with_none))
        has_margin = any(each.hypothesis.claims_likeness for each in self.hypotheses)
        return [
            f"{counted(len(self.units), 'look')}, at {listed(f'{each:,}' for each in self.units)} {self.unit}s an arm.",
            f"Expect to play about {effect:.0%} of the sessions with the effects below, and {none:.0%} with none"
            f"{' (or, for a margin, with a difference as large as it)' * has_margin}. At most, all are played.",
            *(
                f"{claim(each.hypothesis)}: for {each.effect_in_words}"
                f"{' (a conventional choice)' * (each.hypothesis.expect is None)}, power is "
                f"{_percent(each.power)} with the looks and {_percent(each.fixed_power)} without."
                for each in self.hypotheses
            ),
        ]

    def warnings(self) -> list[str]:
        return [
            f"For {claim(each.hypothesis)}, look{'s' * (len(small) > 1)} {listed(map(str, small))} "
            f"{'are' if len(small) > 1 else 'is'} too small for any result to be significant, with "
            f"{'up to ' * (len(small) > 1)}{counted(self.units[small[-1] - 1], self.unit)} an arm. "
            f"Plan fewer looks, or more {self.unit}s."
            for each in self.hypotheses
            if (small := each.too_small)
        ]


def _percent(power: float) -> str:
    return "over 99%" if power > 0.99 else f"{int(100 * power + 1e-9)}%"


def assess_looks(design: Design, units_per_arm: int, cluster_sizes: Sequence[int] = ()) -> LookPlan | None:
    """Simulate each hypothesis's z through the looks, independently of the others, and at Holm's strictest bar.

    At each look it crosses as often as the hypothesis's own test would, at that size and nominal level.

    Args:
        design: The hypotheses, alpha, the unit and the looks.
        units_per_arm: How many of `design.unit` each arm has at the last look.
        cluster_sizes: How many of those lie in each cluster, if items have clusters.

    Returns:
        None for a design with no looks, or with no hypothesis to stop it.
    """
    if not (design.looks and design.hypotheses):
        return None
    if design.has_clusters and not len(cluster_sizes):
        raise ValueError("Power for items in clusters needs the clusters' sizes.")
    design.check_arms()
    units = tuple(max(1, round(share * units_per_arm)) for share in design.looks)
    sizes = np.array(cluster_sizes, dtype=float) if design.has_clusters else None
    rng = np.random.default_rng(design.seed)
    powers, with_effect, with_none = zip(
        *(_assess(design, each, units, sizes, rng) for each in design.hypotheses), strict=True
    )
    return LookPlan(units, design.unit, list(powers), _played(design, with_effect), _played(design, with_none))


def _assess(
    design: Design, hypothesis: Hypothesis, units: Sequence[int], sizes: Floats | None, rng: np.random.Generator
) -> tuple[LookPower, Labels, Labels]:
    """With the look, from 0, at which each simulated study stops: with the effect, and with none."""
    alpha, shares = design.alpha / len(design.hypotheses), np.array(design.looks)
    bounds, chances, reachable = boundaries_of(design, hypothesis, alpha), [], []
    for look, count in enumerate(units, 1):
        scenario = scenario_for(design, hypothesis, bounds.level(look), sizes)
        curve = scenario.curve(count)
        reachable.append(is_reachable(hypothesis, scenario, curve, bounds.level(look), sizes_at(sizes, count)))
        chances.append(min(1.0, curve.power(scenario.effect)) * reachable[-1])
    steps = rng.normal(size=(_STUDIES, len(units))) * np.sqrt(np.diff(shares, prepend=0))
    noise, fixed = steps.cumsum(axis=1) / np.sqrt(shares), scenario_for(design, hypothesis, alpha, sizes)
    drift = fixed.deviations * sqrt(units[-1] if sizes is None else independent_items(sizes))
    crosses = noise > -special.ndtri(chances)
    stops = _first(crosses | _is_futile(design, hypothesis, noise + drift * np.sqrt(shares)))
    by_chance = ((np.abs(noise) if bounds.sides == 2 else noise) > bounds.critical) & reachable
    found = LookPower(
        hypothesis,
        power=float(crosses[np.arange(_STUDIES), stops].mean()),
        fixed_power=fixed.curve(units[-1]).power(fixed.effect),
        too_small=tuple(look for look, each in enumerate(reachable[:-1], 1) if not each),
        effect_in_words=fixed.describe(fixed.effect),
    )
    return found, stops, _first(by_chance | _is_futile(design, hypothesis, noise))


def _is_futile(design: Design, hypothesis: Hypothesis, scores: Floats) -> NDArray[np.bool_]:
    bounds = boundaries_of(design, hypothesis)
    lows, highs = np.transpose([bounds.futile_between(look + 1) or (0, 0) for look in range(len(design.looks))])
    return np.asarray((lows < scores) & (scores < highs))


def _first(stops: NDArray[np.bool_]) -> Labels:
    return np.asarray(np.where(stops.any(axis=1), stops.argmax(axis=1), stops.shape[1] - 1))


def _played(design: Design, stops: Sequence[Labels]) -> dict[str, float]:
    """An arm lasts as long as any hypothesis that names it or, if none does, as long as any at all."""
    played = {}
    for arm in design.arms:
        own = [each for each, hypothesis in zip(stops, design.hypotheses, strict=True) if arm in hypothesis.arms]
        played[arm] = float(np.array(design.looks)[np.max(own or stops, axis=0)].mean())
    return played
