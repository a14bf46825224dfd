"""What a planned study can hope to find, before anything is spent."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite

import numpy as np
from scipy import optimize

from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import Equivalence, Hypothesis, MannWhitney, NonInferior
from goalgraph_analysis.power_scenarios import Scenario, scenario_for, sizes_at, superiority_of
from goalgraph_analysis.stats import cluster_power
from goalgraph_analysis.stats import power_curves as curves
from goalgraph_analysis.stats.bounded import narrowest_margin
from goalgraph_analysis.stats.clustered import fewest_clusters
from goalgraph_analysis.stats.totals import Floats, Spread

TARGET = 0.8
MAX_UNITS = 65_536


@dataclass(frozen=True)
class PowerResult:
    """
    Attributes:
        alpha: The study's, divided by its number of hypotheses: the strictest bar that Holm can set.
        power: At the hypothesis's `expect`, if it has one.
        reachable: Some result could be significant at this size.
        detectable: The smallest effect with 80% power, if any has it: a difference in rates, a probability of
            superiority, or a number of standard deviations. For equivalence and non-inferiority, it is the narrowest
            margin.
        needed: Units an arm for 80% power at `expect`, or else at a medium effect. None past MAX_UNITS.
        clusters: How many clusters the units lie in, if items have clusters.
    """

    hypothesis: Hypothesis
    units_per_arm: int
    unit: str
    alpha: float
    power: float | None
    reachable: bool
    detectable: float | None
    needed: int | None
    effect_in_words: str
    detectable_in_words: str
    assumptions: str
    clusters: int | None = None

    @property
    def low(self) -> bool:
        return not self.reachable or self.detectable is None or (self.power is not None and self.power < TARGET)

    def lines(self) -> list[str]:
        size = f"{self.units_per_arm:,} {self.unit}{'s' * (self.units_per_arm != 1)} an arm"
        size += f" in {self.clusters:,} cluster{'s' * (self.clusters != 1)}" if self.clusters else ""
        lines = []
        if not self.reachable:
            lines.append(f"With {size}, {self._why_unreachable()}.")
        elif self.power is not None:
            percent = "over 99%" if self.power > 0.99 else f"{int(100 * self.power + 1e-9)}%"
            lines.append(f"With {size}, power is {percent} for {self.effect_in_words}.")
        if self.detectable is not None:
            closest = "equivalence" if isinstance(self.hypothesis, Equivalence) else "non-inferiority"
            least = f"the closest {closest}" if self.hypothesis.claims_likeness else "the smallest effect"
            lines.append(f"With {size}, {least} that has {TARGET:.0%} power is {self.detectable_in_words}.")
        elif self.reachable:
            lines.append(f"With {size}, no effect has {TARGET:.0%} power.")
        count = f"about {self.needed:,}" if self.needed else f"more than {MAX_UNITS:,}"
        guess = "at a conventional spread" if isinstance(self.hypothesis, NonInferior) else "a conventional choice"
        source = "as expected" if self.power is not None else f"{guess}; give expect= for your own"
        needs = f"{count} {self.unit}s an arm{', in clusters of these sizes' * bool(self.clusters)}"
        lines.append(f"{TARGET:.0%} power for {self.effect_in_words} ({source}) needs {needs}.")
        return [*lines, self.assumptions]

    def _why_unreachable(self) -> str:
        if isinstance(self.hypothesis, NonInferior) or (self.clusters and self.hypothesis.claims_likeness):
            return "even sides that agreed on every one could not show this margin"
        if self.clusters and self.clusters < (fewest := fewest_clusters(self.alpha)):
            return f"no result can be significant: that takes {fewest} clusters"
        return "no result can be significant"


def assess_power(design: Design, units_per_arm: int, cluster_sizes: Sequence[int] = ()) -> list[PowerResult]:
    """Each hypothesis's chance of the verdict that it predicts.

    Args:
        design: The hypotheses, alpha and the unit.
        units_per_arm: How many of `design.unit` each arm has.
        cluster_sizes: How many of those lie in each cluster, if items have clusters.

    Returns:
        A result for each hypothesis, in order.
    """
    if units_per_arm < 1:
        raise ValueError(f"Power needs at least one {design.unit} an arm, not {units_per_arm}.")
    if design.has_clusters and not len(cluster_sizes):
        raise ValueError("Power for items in clusters needs the clusters' sizes.")
    design.check_arms()
    sizes = np.array(cluster_sizes, dtype=float) if design.has_clusters else None
    return [_assess(design, each, units_per_arm, sizes) for each in design.hypotheses]


def _assess(design: Design, hypothesis: Hypothesis, units: int, sizes: Floats | None) -> PowerResult:
    family = len(design.hypotheses)
    alpha = design.alpha / family
    scenario = scenario_for(design, hypothesis, alpha, sizes)
    curve = scenario.curve(units)
    detectable = _smallest_effect(curve, scenario.largest)
    holm = f" (Holm's strictest, over {family} hypotheses)" if family > 1 else ""
    return PowerResult(
        hypothesis=hypothesis,
        units_per_arm=units,
        unit=design.unit,
        alpha=alpha,
        power=None if hypothesis.expect is None else curve.power(scenario.effect),
        reachable=is_reachable(hypothesis, scenario, curve, alpha, sizes_at(sizes, units)),
        detectable=superiority_of(detectable) if detectable and isinstance(hypothesis, MannWhitney) else detectable,
        needed=_units_needed(scenario),
        effect_in_words=scenario.describe(scenario.effect),
        detectable_in_words="" if detectable is None else scenario.describe(detectable),
        assumptions=f"By {curve.method} at alpha = {alpha:.3g}{holm}, assuming {scenario.assumes}, and no losses."
        + _on_clusters(sizes),
        clusters=None if sizes is None else len(sizes),
    )


def is_reachable(hypothesis: Hypothesis, scenario: Scenario, curve: curves.Curve, alpha: float, sizes: Floats) -> bool:
    """A margin is out of reach if sides that agreed wholly would not show it, unless the new one is to be better."""
    if not isfinite(scenario.span) or curve.power(scenario.effect) > 0.5:
        return curve.power(scenario.largest) > 0
    level = max(0.0, 1 - 2 * alpha) if isinstance(hypothesis, Equivalence) else 1 - alpha
    agreed = Spread(0.0, 0.0, float(sizes @ sizes / sizes.sum() ** 2))
    return narrowest_margin(agreed, scenario.span, level) <= scenario.effect


def _on_clusters(sizes: Floats | None) -> str:
    if sizes is None:
        return ""
    assumed, worst = (cluster_power.independent_items(sizes, each) for each in (cluster_power.CORRELATION, 1))
    return (
        f" Differences in one cluster are taken to correlate by {cluster_power.CORRELATION}, which leaves the worth "
        f"of {assumed:,.0f} independent ones; at worst it is {worst:,.0f}."
    )


def _smallest_effect(curve: curves.Curve, largest: float) -> float | None:
    if curve.power(largest) < TARGET:
        return None
    if curve.power(0) >= TARGET:
        return 0.0
    return float(optimize.brentq(lambda effect: curve.power(effect) - TARGET, 0, largest, xtol=1e-5))


def _units_needed(scenario: Scenario) -> int | None:
    """Power does not rise quite steadily with size, so this is one size at which it crosses the target."""

    def enough(units: int) -> bool:
        return scenario.curve(units).power(scenario.effect) >= TARGET

    units = 2
    while not enough(units):
        if units >= MAX_UNITS:
            return None
        units *= 2
    sizes = range(units // 2 + 1, units)
    return sizes.start + bisect_left(sizes, True, key=enough)
