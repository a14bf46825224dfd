"""The main effects of a design whose arms are combinations of factors."""

from collections.abc import Mapping

import numpy as np

from goalgraph_analysis.design import Design
from goalgraph_analysis.featured import factors_of, featured_outcomes
from goalgraph_analysis.hypotheses import Difference
from goalgraph_analysis.results import MainEffect, Sample
from goalgraph_analysis.units import Metric, tested_units
from goalgraph_analysis.verdicts import measure


def main_effects(
    design: Design, metrics: Mapping[str, Metric], outcomes: Mapping[str, Mapping[str, Sample]]
) -> list[MainEffect]:
    """Within each block, a level's cells are averaged equally, and the first level's average is subtracted.

    Args:
        design: Its `cells` give the factors.
        metrics: Each outcome's sessions.
        outcomes: Each outcome's samples, which decide the outcomes that are featured.

    Returns:
        For each featured outcome and each factor, the effect of every level but the first. A level that did not meet
        the same settings of the other factors as the first has none, since theirs would be mixed into it.
    """
    factors = factors_of(design)
    return [
        _main_effect(design, metrics[outcome], outcome, factor, level, levels[0])
        for outcome in (featured_outcomes(design, outcomes) if factors else ())
        for factor, levels in factors.items()
        for level in levels[1:]
        if _met_by(design, factor, level) == _met_by(design, factor, levels[0])
    ]


def _met_by(design: Design, factor: str, level: str) -> set[frozenset[tuple[str, str]]]:
    own = (cell for cell in design.cells.values() if cell.get(factor) == level)
    return {frozenset(cell.items() - {(factor, level)}) for cell in own}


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
