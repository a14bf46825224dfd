"""The factors and the outcomes that a report features. It loads no heavy library."""

from collections.abc import Mapping

from goalgraph_analysis.design import Design
from goalgraph_analysis.results import Sample

MAX_FEATURED = 6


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
