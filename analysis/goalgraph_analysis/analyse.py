"""From a table of sessions to verdicts."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean, median

import pandas as pd

from goalgraph_analysis.design import Design, Fisher, Hypothesis
from goalgraph_analysis.holm import holm_adjust
from goalgraph_analysis.ranks import mann_whitney_test
from goalgraph_analysis.rates import fisher_test
from goalgraph_analysis.results import Analysis, Check, Comparison, Flow, HypothesisResult, Sample, Status, Verdict
from goalgraph_analysis.tripwires import check_tripwire


def analyse(
    design: Design,
    sessions: pd.DataFrame,
    turns: pd.DataFrame,
    *,
    outcomes: Sequence[str],
    ended: bool,
    checks: Sequence[Check] = (),
    stopped_dead: bool = False,
) -> Analysis:
    """Apply a design to its data.

    Args:
        design: The arms, hypotheses and tripwires.
        sessions: A row an assigned session, with `session_id`, `arm`, `replicate`, `finished`, `lost` and outcomes.
        turns: A row a turn, with `session_id`, for tripwires that read turn columns.
        outcomes: The columns to summarise by arm; those that are not numbers are passed over.
        ended: No session is still to be played. Until then nothing is tested.
        checks: What the automatic tripwires found.
        stopped_dead: The run was stopped early because an arm was dead, so it is invalid though unfinished.
    """
    assigned = {arm: sessions[sessions["arm"] == arm] for arm in design.arms}
    analysed = {arm: rows[rows["finished"]] for arm, rows in assigned.items()}
    flow = {arm: Flow(len(rows), len(analysed[arm]), int(rows["lost"].sum())) for arm, rows in assigned.items()}
    tripwires = [
        check_tripwire(tripwire, arm, analysed[arm], turns)
        for tripwire in design.tripwires
        for arm in design.arms
        if tripwire.arm in (None, arm)
    ]
    units = {arm: _chain_means(rows, outcomes) if design.chained else rows for arm, rows in analysed.items()}
    results = [
        HypothesisResult(each, _sample(units[each.higher], each.metric), _sample(units[each.lower], each.metric))
        for each in design.hypotheses
    ]
    status: Status = "invalid" if stopped_dead else "incomplete"
    if ended and all(each.analysed for each in flow.values()):
        dead_arms = {result.arm for result in tripwires if result.tripped}
        dead_arms |= {check.arm for check in checks if check.state == "tripped"}
        results = _test_all(design, results, dead_arms)
        status = "invalid" if dead_arms or any(each.verdict == "invalid" for each in results) else "complete"
    samples = {
        name: {arm: _sample(rows, name) for arm, rows in units.items()}
        for name in outcomes
        if _is_numeric(sessions[name])
    }
    return Analysis(design, status, flow, results, tripwires, samples, list(checks))


def _chain_means(rows: pd.DataFrame, outcomes: Sequence[str]) -> pd.DataFrame:
    numbers = rows[[name for name in outcomes if _is_numeric(rows[name])]].astype(float)
    # Rounded, so that equal means tie whatever the order of their sums.
    return numbers.groupby(rows["replicate"]).mean().round(12)


def _is_numeric(column: pd.Series) -> bool:
    values = column.dropna().tolist()
    return bool(values) and all(isinstance(value, int | float) for value in values)


def _sample(rows: pd.DataFrame, metric: str) -> Sample:
    values = tuple(map(float, rows[metric].dropna())) if metric in rows else ()
    if not values:
        return Sample(values, len(rows), None, None)
    return Sample(values, len(rows) - len(values), fmean(values), median(values))


def _test_all(design: Design, untested: list[HypothesisResult], dead_arms: set[str]) -> list[HypothesisResult]:
    comparisons = [_compare(each.hypothesis, each.higher.values, each.lower.values, design) for each in untested]
    # Every registered hypothesis stays in the family, so that an invalid one does not ease the others' bar.
    adjusted = holm_adjust([comparison.p if comparison else 1.0 for comparison in comparisons])
    results = []
    for result, comparison, p_adjusted in zip(untested, comparisons, adjusted, strict=True):
        if comparison is None:
            results.append(replace(result, verdict="invalid"))
            continue
        dead = {result.hypothesis.higher, result.hypothesis.lower} & dead_arms
        verdict = "invalid" if dead else _verdict(design, comparison, p_adjusted)
        results.append(replace(result, comparison=comparison, p_adjusted=p_adjusted, verdict=verdict))
    return results


def _compare(
    hypothesis: Hypothesis, higher: Sequence[float], lower: Sequence[float], design: Design
) -> Comparison | None:
    """None when an arm has no value to compare."""
    if not higher or not lower:
        return None
    if not isinstance(hypothesis, Fisher):
        return mann_whitney_test(higher, lower, 1 - design.alpha, design.seed)
    if not {*higher, *lower} <= {0, 1}:
        raise ValueError(f"Fisher's test needs '{hypothesis.metric}' to be true or false in every session.")
    return fisher_test((int(sum(higher)), len(higher)), (int(sum(lower)), len(lower)), 1 - design.alpha)


def _verdict(design: Design, comparison: Comparison, p_adjusted: float) -> Verdict:
    if design.exploratory:
        return "exploratory"
    if p_adjusted > design.alpha:
        return "inconclusive"
    return "supported" if comparison.effect > comparison.no_effect else "contradicted"
