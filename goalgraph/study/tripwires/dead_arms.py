"""What the tripwires say without a full analysis: while a run plays, or in a rehearsal."""

from collections.abc import Sequence

from goalgraph.study.plan import Plan
from goalgraph.study.storage.records import SessionRecord, finished_in
from goalgraph.study.tripwires.automatic import check_arms
from goalgraph_analysis.results import Check, TripwireResult
from goalgraph_analysis.tripwires import SessionRows, check_tripwires


def check_declared(plan: Plan, records: Sequence[SessionRecord]) -> list[TripwireResult]:
    """The plan's own tripwires, on the sessions that have finished."""
    finished = {
        arm: [SessionRows(record.as_analysed(), record.rows) for record in finished_in(arm, records)]
        for arm in (plan.arms if plan.tripwires else ())
    }
    return check_tripwires(plan.design(), finished)


def dead_arm_stop(plan: Plan, records: Sequence[SessionRecord]) -> str | None:
    """Why the rest should not be spent, if an arm is still dead once the plan's first blocks have ended.

    A sweep goes on, since its other cells are of use without the dead ones.
    """
    due = {record.assignment for record in records if record.is_due(plan)}
    waiting = due.difference(record.assignment for record in records if record.crash)
    if not waiting or not waiting.isdisjoint(plan.first_blocks(plan.dead_after)) or plan.kind == "sweep":
        return None
    reasons = [
        f"arm {each.arm}, {each.name}: expected {each.expects}" + f" ({each.note})" * bool(each.note)
        for each in check_arms(plan, records, with_losses=False)
        if each.state == "tripped" and _leaves_nothing(plan, each)
    ]
    reasons += [
        f"arm {each.arm}: no session has met {each.tripwire.condition}"
        for each in check_declared(plan, records)
        if each.sessions and not each.held and each.tripwire.bounds[0] > 0
    ]
    if not reasons:
        return None
    return (
        f"Stopped, because an arm is still dead after {plan.dead_after} blocks: {'; '.join(reasons)}. "
        "Mend the design and run it under a new --name. If this is as you meant it, add "
        'Study(waive={"TRIPWIRE": "your reason"}) there; or amend the plan with a larger dead_after.'
    )


def _leaves_nothing(plan: Plan, check: Check) -> bool:
    """Whether it spoils every hypothesis that its arm is played for."""
    return check.spoils is None or all(each in check.spoils for each in plan.tests() if check.arm in each.arms)
