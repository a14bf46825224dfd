"""Hands the sessions' records to the analysis package, under the design that was frozen before they existed."""

from collections.abc import Sequence
from dataclasses import replace

from goalgraph.study.output.frames import frame_of
from goalgraph.study.output.tables import column_names
from goalgraph.study.plan import Plan
from goalgraph.study.storage.records import SessionRecord
from goalgraph.study.storage.registration import Registration
from goalgraph.study.tripwires.automatic import check_arms
from goalgraph.study.tripwires.dead_arms import dead_arm_stop
from goalgraph_analysis.analyse import analyse
from goalgraph_analysis.design import Design
from goalgraph_analysis.results import Analysis, Check


def analyse_records(history: Sequence[Registration], records: Sequence[SessionRecord]) -> Analysis:
    plan = history[-1].plan
    registered, added = _designs_of(history)
    analysis = _analyse(plan, registered, records)
    if not added.hypotheses:
        return analysis
    # A family of their own, so that they do not raise the bar for the registered ones.
    return replace(analysis, hypotheses=analysis.hypotheses + _analyse(plan, added, records).hypotheses)


def _designs_of(history: Sequence[Registration]) -> tuple[Design, Design]:
    """What was registered before any data, and what was added since, which is exploratory.

    A hypothesis that was removed once there were data is still reported. If the bar itself was moved by then,
    nothing is confirmatory any longer.
    """
    unseen = [
        each
        for each in history
        if not any(amendment.calls or amendment.sessions_finished for amendment in each.amendments)
    ]
    then, now = unseen[-1].plan, history[-1].plan
    design = now.design()
    first = tuple(
        each
        for each in then.design().hypotheses
        # Once items are repeated, the plan has a test of their rates in place of one of yeses and noes.
        if set(each.arms) <= set(now.arms) and (now.unit == "session" or not each.binary)
    )
    tested = [replace(each, expect=None) for each in first]
    added = tuple(each for each in design.hypotheses if replace(each, expect=None) not in tested)
    registered = replace(design, hypotheses=first, exploratory=design.exploratory or _moves_the_bar(then, now))
    return registered, replace(design, hypotheses=added, exploratory=True)


def _moves_the_bar(then: Plan, now: Plan) -> bool:
    # Items that were played once were the units already, so repeating them need not change any test.
    only_repeated = then.replicates == 1 and not any(each.binary for each in then.design().hypotheses)
    return (
        then.alpha != now.alpha
        or any(each not in now.tripwires for each in then.tripwires)
        or not set(now.waivers) <= set(then.waivers)
        or (then.unit != now.unit and not only_repeated)
    )


def _analyse(plan: Plan, design: Design, records: Sequence[SessionRecord]) -> Analysis:
    read = plan.columns_read()
    turns = [
        {"session_id": record.assignment.session_id, **{name: row[name] for name in read.intersection(row)}}
        for record in records
        for row in record.rows
    ]
    outcomes = column_names([*(record.outcomes or {} for record in records), *(record.results() for record in records)])
    checks = check_arms(plan, records)
    return analyse(
        design,
        frame_of([record.as_analysed() for record in records]),
        frame_of(turns),
        outcomes=[name for name in outcomes if name != "tokens_estimated"],
        ended=not any(record.is_due(plan) for record in records),
        checks=checks,
        stopped_dead=_spoilt_by_losses(plan, records, checks) or dead_arm_stop(plan, records) is not None,
    )


def _spoilt_by_losses(plan: Plan, records: Sequence[SessionRecord], checks: Sequence[Check]) -> bool:
    """Lopsided losses make a run invalid even when it cannot be tested: retries are due, or an arm lost all."""
    lopsided = any(check.name == "lopsided_losses" and check.state == "tripped" for check in checks)
    all_tried = all(record.finished or record.lost for record in records)
    emptied = set(plan.arms) - {record.assignment.arm for record in records if record.finished}
    return lopsided and all_tried and (bool(emptied) or any(record.is_due(plan) for record in records))
