"""From a table of sessions to verdicts."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from goalgraph_analysis.design import Design
from goalgraph_analysis.factorial import main_effects
from goalgraph_analysis.judges import agreements
from goalgraph_analysis.looks import Course, FindingsAt
from goalgraph_analysis.preferences import tally_of
from goalgraph_analysis.repeats import pass_rates
from goalgraph_analysis.results import Analysis, Check, Doubt, Flow, HypothesisResult, Looks, Status
from goalgraph_analysis.samples import describe_arms, untested_result
from goalgraph_analysis.tripwires import check_tables, tripped_of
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
    looks_ended: int = 0,
    findings: FindingsAt | None = None,
) -> Analysis:
    """Apply a design to its data.

    Args:
        design: The arms, hypotheses and tripwires.
        sessions: A row an assigned session, with `session_id`, `arm`, `replicate`, `finished`, `lost` and outcomes,
            and `item_index` if there are items. A block is one replicate of one item. An arm's sessions with the same
            `copy_key`, if there is that column, are copies by construction, and count once. A clustered design
            needs the column `cluster`, and one with looks `look`: the first, from 1, that covers the session.
        turns: A row a turn, with `session_id`, for tripwires that read turn columns.
        outcomes: The columns to summarise by arm; those that are not numbers are passed over.
        ended: No session is still to be played. Until then nothing is tested.
        checks: What the automatic tripwires found.
        doubts: The sessions whose values may be artefacts.
        stopped_dead: The run was stopped early because an arm was dead, so it is invalid though unfinished.
        looks_ended: With looks, in place of `ended`: every session that this many needed has ended for good.
        findings: With looks, in place of `doubts`: what was found in the sessions up to each.
    """
    design.check_arms()
    course = Course(design, sessions, turns, findings) if design.looks else None
    looks = course.follow(looks_ended) if course else None
    is_spared = _spared(sessions, looks)
    flow = {arm: _flow(sessions, sessions["arm"] == arm, is_spared) for arm in design.arms}
    sessions = sessions[~is_spared] if looks else sessions
    tripwires = check_tables(design, sessions, turns)
    described = [name for name in outcomes if is_numeric(sessions[name])]
    names = dict.fromkeys([*described, *(each.metric for each in design.hypotheses)])
    metrics = read_metrics(design, sessions, list(names))
    units = [tested_units(design, each, metrics[each.metric]) for each in design.hypotheses]
    results = [
        untested_result(design, each, metrics[each.metric], own)
        for each, own in zip(design.hypotheses, units, strict=True)
    ]
    status: Status = "invalid" if stopped_dead else "incomplete"
    if (not looks.open_arms if looks else ended) and not stopped_dead and all(each.analysed for each in flow.values()):
        tripped = tripped_of(tripwires, checks)
        results = course.verdicts(tripped) if course else decide(design, results, metrics, units, tripped, doubts)
        status = "invalid" if tripped or any(each.verdict == "invalid" for each in results) else "complete"
    samples = {name: describe_arms(design, name, metrics[name]) for name in described}
    common = _in_every_cell(design, sessions, looks)
    in_every_cell = metrics if len(common) == len(sessions) else read_metrics(design, common, list(names))
    factorial, repeats = main_effects(design, in_every_cell, samples), pass_rates(design, sessions, metrics)
    agreement = {name: own for name in design.judged if name in metrics and (own := agreements(design, metrics[name]))}
    results = [_with_tally(design, each, sessions) for each in results]
    found = (results, tripwires, samples, list(checks), stopped_dead, factorial, repeats, agreement, looks)
    return Analysis(design, status, flow, *found)


def _spared(sessions: pd.DataFrame, looks: Looks | None) -> pd.Series:
    if looks is None:
        return pd.Series(False, index=sessions.index)
    is_late = sessions["look"] > sessions["arm"].astype(object).map(looks.last_look)
    return is_late & ~sessions["finished"] & ~sessions["lost"]


def _flow(sessions: pd.DataFrame, is_own: pd.Series, is_spared: pd.Series) -> Flow:
    own = is_own.to_numpy(dtype=bool)
    columns = (is_own, sessions["finished"], sessions["lost"], is_spared)
    return Flow(*(int(each.to_numpy()[own].sum()) for each in columns))


def _in_every_cell(design: Design, sessions: pd.DataFrame, looks: Looks | None) -> pd.DataFrame:
    """A block that some cell was spared is not missing from a main effect."""
    lasts = [last for arm, last in looks.last_look.items() if arm in design.cells] if looks else []
    return sessions[sessions["look"] <= min(lasts)] if lasts else sessions


def _with_tally(design: Design, result: HypothesisResult, sessions: pd.DataFrame) -> HypothesisResult:
    if result.hypothesis.metric not in design.preferences:
        return result
    rows = sessions[sessions["look"] <= result.look.number] if result.look else sessions
    return replace(result, tally=tally_of(result.hypothesis, rows))
