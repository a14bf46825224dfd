"""From a table of sessions to verdicts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from goalgraph_analysis.conditions import Condition
from goalgraph_analysis.design import Design
from goalgraph_analysis.factorial import main_effects
from goalgraph_analysis.judges import agreements
from goalgraph_analysis.preferences import tally_of
from goalgraph_analysis.repeats import pass_rates
from goalgraph_analysis.results import Analysis, Check, Doubt, Flow, Status, TripwireResult
from goalgraph_analysis.samples import describe_arms, untested_result
from goalgraph_analysis.tripwires import SessionRows, check_tripwires
from goalgraph_analysis.units import is_numeric, read_metrics, tested_units
from goalgraph_analysis.verdicts import decide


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
            and `item_index` if there are items. A block is one replicate of one item. An arm's sessions with the same
            `copy_key`, if there is that column, are copies by construction, and count once. A clustered design
            needs the column `cluster`.
        turns: A row a turn, with `session_id`, for tripwires that read turn columns.
        outcomes: The columns to summarise by arm; those that are not numbers are passed over.
        ended: No session is still to be played. Until then nothing is tested.
        checks: What the automatic tripwires found.
        doubts: The sessions whose values may be artefacts.
        stopped_dead: The run was stopped early because an arm was dead, so it is invalid though unfinished.
    """
    design.check_arms()
    assigned = {arm: sessions[sessions["arm"] == arm] for arm in design.arms}
    analysed = {arm: rows[rows["finished"]] for arm, rows in assigned.items()}
    flow = {arm: Flow(len(rows), len(analysed[arm]), int(rows["lost"].sum())) for arm, rows in assigned.items()}
    tripwires = _check_tripwires(design, analysed, turns)
    described = [name for name in outcomes if is_numeric(sessions[name])]
    names = dict.fromkeys([*described, *(each.metric for each in design.hypotheses)])
    metrics = read_metrics(design, sessions, list(names))
    units = [tested_units(design, each, metrics[each.metric]) for each in design.hypotheses]
    results = [
        untested_result(design, each, metrics[each.metric], own)
        for each, own in zip(design.hypotheses, units, strict=True)
    ]
    status: Status = "invalid" if stopped_dead else "incomplete"
    if ended and not stopped_dead and all(each.analysed for each in flow.values()):
        tripped = [_as_check(each) for each in tripwires if each.tripped]
        tripped += [each for each in checks if each.state == "tripped"]
        results = decide(design, results, metrics, units, tripped, doubts)
        status = "invalid" if tripped or any(each.verdict == "invalid" for each in results) else "complete"
    samples = {name: describe_arms(design, name, metrics[name]) for name in described}
    factorial, repeats = main_effects(design, metrics, samples), pass_rates(design, sessions, metrics)
    agreement = {name: own for name in design.judged if name in metrics and (own := agreements(design, metrics[name]))}
    results = [
        replace(each, tally=tally_of(each.hypothesis, sessions))
        if each.hypothesis.metric in design.preferences
        else each
        for each in results
    ]
    found = (results, tripwires, samples, list(checks), stopped_dead, factorial, repeats, agreement)
    return Analysis(design, status, flow, *found)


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


def _as_check(result: TripwireResult) -> Check:
    return Check(result.tripwire.condition, result.arm, "", result.sessions, result.held, "tripped")
