"""From a table of sessions to verdicts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean, median
from typing import Any

import pandas as pd

from goalgraph_analysis.compare import compare
from goalgraph_analysis.conditions import Condition
from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import Equivalence, Hypothesis
from goalgraph_analysis.losses import with_bounds
from goalgraph_analysis.results import (
    Analysis,
    Check,
    Comparison,
    Doubt,
    Flow,
    HypothesisResult,
    Interval,
    Sample,
    Status,
    TripwireResult,
    Verdict,
)
from goalgraph_analysis.stats.holm import holm_adjust
from goalgraph_analysis.stats.means import mean_interval
from goalgraph_analysis.stats.rates import wilson_interval
from goalgraph_analysis.tripwires import SessionRows, check_tripwires
from goalgraph_analysis.units import Metric, is_numeric, read_metric, tested_values, unit_values


def analyse(
    design: Design,
    sessions: pd.DataFrame,
    turns: pd.DataFrame,
    *,
    outcomes: Sequence[str],
    ended: bool,
    checks: Sequence[Check] = (),
    doubts: Sequence[Doubt] = (),
    stopped_dead: bool = False,
) -> Analysis:
    """Apply a design to its data.

    Args:
        design: The arms, hypotheses and tripwires.
        sessions: A row an assigned session, with `session_id`, `arm`, `replicate`, `finished`, `lost` and outcomes,
            and `item_index` if there are items. A block is one replicate of one item.
        turns: A row a turn, with `session_id`, for tripwires that read turn columns.
        outcomes: The columns to summarise by arm; those that are not numbers are passed over.
        ended: No session is still to be played. Until then nothing is tested.
        checks: What the automatic tripwires found.
        doubts: The sessions whose values may be artefacts.
        stopped_dead: The run was stopped early because an arm was dead, so it is invalid though unfinished.
    """
    design.check()
    assigned = {arm: sessions[sessions["arm"] == arm] for arm in design.arms}
    analysed = {arm: rows[rows["finished"]] for arm, rows in assigned.items()}
    flow = {arm: Flow(len(rows), len(analysed[arm]), int(rows["lost"].sum())) for arm, rows in assigned.items()}
    tripwires = _check_tripwires(design, analysed, turns)
    described = [name for name in outcomes if is_numeric(sessions[name])]
    names = dict.fromkeys([*described, *(each.metric for each in design.hypotheses)])
    metrics = {name: read_metric(design, sessions, name) for name in names}
    results = [_untested(design, each, metrics[each.metric]) for each in design.hypotheses]
    status: Status = "invalid" if stopped_dead else "incomplete"
    if ended and not stopped_dead and all(each.analysed for each in flow.values()):
        dead_arms = {result.arm for result in tripwires if result.tripped}
        dead_arms |= {check.arm for check in checks if check.state == "tripped"}
        results = with_bounds(design, _test_all(design, results, metrics, dead_arms), metrics)
        status = "invalid" if dead_arms or any(each.verdict == "invalid" for each in results) else "complete"
    samples = {name: _describe(design, metrics[name]) for name in described}
    return Analysis(design, status, flow, results, tripwires, samples, list(checks), stopped_dead)


def _check_tripwires(design: Design, analysed: Mapping[str, pd.DataFrame], turns: pd.DataFrame) -> list[TripwireResult]:
    if not design.tripwires:
        return []
    names = {"session_id"}.union(*(Condition(each.condition).names for each in design.tripwires))
    turns_of = defaultdict(list)
    for turn in _plain_rows(turns, names):
        turns_of[turn["session_id"]].append(turn)
    by_arm = {
        arm: [SessionRows(row, turns_of[row["session_id"]]) for row in _plain_rows(sessions, names)]
        for arm, sessions in analysed.items()
    }
    return check_tripwires(design, by_arm)


def _plain_rows(table: pd.DataFrame, names: set[str]) -> list[dict[str, Any]]:
    """Those of the named columns that the table has, with None for what is missing."""
    part = table[[name for name in table.columns if name in names]].astype(object)
    rows: list[dict[str, Any]] = part.where(part.notna(), None).to_dict("records")
    return rows


def _describe(design: Design, metric: Metric) -> dict[str, Sample]:
    return {
        arm: _sample(design, metric, arm, unit_values(design, sessions).tolist())
        for arm, sessions in metric.by_arm.items()
    }


def _untested(design: Design, hypothesis: Hypothesis, metric: Metric) -> HypothesisResult:
    values = tested_values(design, hypothesis, [metric.by_arm[arm] for arm in hypothesis.arms])
    samples = {arm: _sample(design, metric, arm, each) for arm, each in zip(hypothesis.arms, values, strict=True)}
    return HypothesisResult(hypothesis, samples)


def _sample(design: Design, metric: Metric, arm: str, values: Sequence[float]) -> Sample:
    missing = metric.analysed_units[arm] - len(values)
    rate = metric.yes_or_no and design.unit == "session"
    if not values:
        return Sample((), missing, None, None, rate)
    level = 1 - design.alpha
    ci = wilson_interval(int(sum(values)), len(values), level) if rate else mean_interval(values, level)
    if ci and metric.yes_or_no:
        ci = Interval(max(0.0, ci.low), min(1.0, ci.high))
    return Sample(tuple(values), missing, fmean(values), median(values), rate, ci)


def _test_all(
    design: Design, untested: list[HypothesisResult], metrics: Mapping[str, Metric], dead_arms: set[str]
) -> list[HypothesisResult]:
    comparisons = []
    for each in untested:
        values = [sample.values for sample in each.samples.values()]
        comparisons.append(compare(design, each.hypothesis, values, metrics[each.hypothesis.metric].yes_or_no))
    # Every registered hypothesis stays in the family, so that an invalid one does not ease the others' bar.
    adjusted = holm_adjust([comparison.p if comparison else 1.0 for comparison in comparisons])
    results = []
    for result, comparison, p_adjusted in zip(untested, comparisons, adjusted, strict=True):
        if comparison is None:
            results.append(replace(result, verdict="invalid"))
            continue
        dead = dead_arms.intersection(result.hypothesis.arms)
        verdict = "invalid" if dead else _verdict(design, result.hypothesis, comparison, p_adjusted)
        results.append(replace(result, comparison=comparison, p_adjusted=p_adjusted, verdict=verdict))
    return results


def _verdict(design: Design, hypothesis: Hypothesis, comparison: Comparison, p_adjusted: float) -> Verdict:
    if design.exploratory:
        return "exploratory"
    if p_adjusted > design.alpha:
        return "inconclusive"
    if isinstance(hypothesis, Equivalence):
        return "equivalent"
    return "supported" if comparison.effect > comparison.no_effect else "contradicted"
