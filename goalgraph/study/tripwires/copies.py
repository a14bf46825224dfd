"""Sessions that are copies by construction: the same requests, to models whose settings leave nothing to chance."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from goalgraph.seeds import digest
from goalgraph.study.plan import Assignment, Plan
from goalgraph.study.storage.records import SessionRecord


def copy_keys(plan: Plan, records: Sequence[SessionRecord]) -> dict[Assignment, str]:
    """A key for each session that has a copy in its arm, equal for those that are. Chains are compared whole.

    Replies are not compared: twenty equal answers that were sampled are twenty pieces of evidence.
    """
    units: defaultdict[object, list[SessionRecord]] = defaultdict(list)
    for record in records:
        assignment = record.assignment
        if record.finished and assignment.arm in plan.arms:
            units[(assignment.arm, assignment.replicate) if plan.chain else assignment].append(record)
    keyed = [(unit, key) for unit in units.values() if (key := _key_of(plan, unit))]
    counts = Counter((unit[0].assignment.arm, key) for unit, key in keyed)
    return {each.assignment: key for unit, key in keyed if counts[unit[0].assignment.arm, key] > 1 for each in unit}


def _key_of(plan: Plan, unit: list[SessionRecord]) -> str | None:
    """A judge that samples adds nothing to what is known of the answer that it is shown again and again."""
    calls = [call for record in unit for call in record.calls]
    calls = [call for call in calls if call.role != "judge"] or calls
    if calls and all(plan.is_greedy(unit[0].assignment.arm, role) for role in {call.role for call in calls}):
        # Sorted, since parallel branches are journalled in the order that they end.
        return digest(sorted(call.request for call in calls))[:12]
    return None
