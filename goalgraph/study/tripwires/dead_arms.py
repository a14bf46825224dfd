"""What the tripwires say without a full analysis: while a run plays, in a rehearsal, or beside an export."""

from collections.abc import Sequence

from goalgraph.study.plan import Plan
from goalgraph.study.storage.records import SessionRecord, finished_in
from goalgraph.study.tripwires.automatic import check_arms
from goalgraph_analysis.report.wording import printable
from goalgraph_analysis.results import TripwireResult
from goalgraph_analysis.tripwires import SessionRows, check_tripwires


def check_declared(plan: Plan, records: Sequence[SessionRecord]) -> list[TripwireResult]:
    """The plan's own tripwires, on the sessions that have finished."""
    finished = {
        arm: [SessionRows(record.as_analysed(), record.rows) for record in finished_in(arm, records)]
        for arm in (plan.arms if plan.tripwires else ())
    }
    return check_tripwires(plan.design(), finished)


def dead_arm_stop(plan: Plan, records: Sequence[SessionRecord]) -> str | None:
    """Why the rest should not be spent, if an arm is still dead once the plan's first blocks have ended."""
    due = {record.assignment for record in records if record.is_due(plan)}
    if not due or not due.isdisjoint(plan.first_blocks()):
        return None
    checks = check_arms(plan, records, with_losses=False)
    reasons = [f"arm {each.arm}, {each.name}: expected {each.expects}" for each in checks if each.state == "tripped"]
    reasons += [
        f"arm {each.arm}: no session has met {each.tripwire.condition}"
        for each in check_declared(plan, records)
        if each.sessions and not each.held and each.tripwire.bounds[0] > 0
    ]
    if not reasons:
        return None
    return (
        f"Stopped, because an arm is still dead after {plan.dead_after} blocks: {'; '.join(reasons)}. "
        "Mend the design and register it anew, or amend the plan with a larger dead_after or a waiver."
    )


def dead_arm_warning(plan: Plan, records: Sequence[SessionRecord]) -> str | None:
    """For whoever takes the rows without the report, which would have told them."""
    tripped = [(each.tripwire.condition, each.arm) for each in check_declared(plan, records) if each.tripped]
    tripped += [(each.name, each.arm) for each in check_arms(plan, records) if each.state == "tripped"]
    if not tripped:
        return None
    so_far = " so far" * any(record.is_due(plan) for record in records)
    named = "; ".join(f"{name} on arm {arm}" for name, arm in dict.fromkeys(tripped))
    return printable(f"Tripped{so_far}: {named}. Comparisons with such an arm are not results; see the report.")
