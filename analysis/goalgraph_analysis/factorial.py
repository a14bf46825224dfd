"""The main effects of a design whose arms are combinations of factors."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import Difference
from goalgraph_analysis.results import Interval, Sample
from goalgraph_analysis.units import Metric, tested_units
from goalgraph_analysis.verdicts import measure

MAX_FEATURED = 6


@dataclass(frozen=True)
class MainEffect:
    """A level's mean over the other factors, minus that of the factor's first level.

    Attributes:
        against: That first level.
        cells: The arms that have the level, and those that have the first.
        effect: None if no block has a finite value in all of those cells.
        ci: None where the blocks are too few to bound it.
        blocks: How many have a value in all of those cells. The other `missing` are left out.
        clusters: How many clusters those blocks lie in, if items have clusters.
        corrected: Labels have corrected it, as they have not the cells' means.
    """

    outcome: str
    factor: str
    level: str
    against: str
    cells: tuple[tuple[str, ...], tuple[str, ...]]
    effect: float | None
    ci: Interval | None
    blocks: int
    missing: int
    clusters: int | None
    corrected: bool = False


def factors_of(design: Design) -> dict[str, list[str]]:
    """Each factor's levels, in the order of the arms."""
    factors: dict[str, dict[str, None]] = {}
    for arm in design.arms:
        for factor, level in design.cells.get(arm, {}).items():
            factors.setdefault(factor, {})[level] = None
    return {factor: list(levels) for factor, levels in factors.items()}


def featured_outcomes(design: Design, outcomes: Mapping[str, Mapping[str, Sample]]) -> list[str]:
    """Those that are tested or scored. With none, the first few that are rates or that vary.

    A preference is a share between two arms, which means nothing across a grid.
    """
    outcomes = {name: each for name, each in outcomes.items() if not (design.cells and name in design.preferences)}
    named = dict.fromkeys([*(each.metric for each in design.hypotheses), *design.scored])
    varying = (
        name
        for name, by_arm in outcomes.items()
        if any(each.rate for each in by_arm.values()) or len({v for each in by_arm.values() for v in each.values}) > 1
    )
    return [name for name in named if name in outcomes] or (list(varying) or list(outcomes))[:MAX_FEATURED]


def main_effects(
    design: Design, metrics: Mapping[str, Metric], outcomes: Mapping[str, Mapping[str, Sample]]
) -> list[MainEffect]:
    """Within each block, a level's cells are averaged equally, and the first level's average is subtracted.

    Args:
        design: Its `cells` give the factors.
        metrics: Each outcome's sessions.
        outcomes: Each outcome's samples, which decide the outcomes that are featured.

    Returns:
        For each featured outcome and each factor, the effect of every level but the first.
    """
    factors = factors_of(design)
    return [
        _main_effect(design, metrics[outcome], outcome, factor, level, levels[0])
        for outcome in (featured_outcomes(design, outcomes) if factors else ())
        for factor, levels in factors.items()
        for level in levels[1:]
    ]


def _main_effect(design: Design, metric: Metric, outcome: str, factor: str, level: str, against: str) -> MainEffect:
    result = measure(design, Difference(outcome, higher={factor: level}, lower={factor: against}), metric)
    found, (own, first) = result.comparison, result.hypothesis.sides.values()
    blocks = len(result.higher.values)
    assigned = len(np.unique(np.concatenate(tested_units(design, result.hypothesis, metric).labels)))
    return MainEffect(
        outcome,
        factor,
        level,
        against,
        cells=(own, first),
        effect=found.effect if found else None,
        ci=found.ci if found and found.ci.bounded else None,
        blocks=blocks,
        missing=assigned - blocks,
        clusters=result.higher.clusters,
        corrected=result.judge == "checked",
    )
