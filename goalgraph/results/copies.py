"""Sessions that are copies by construction: the same requests, with parameters that leave nothing to chance."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

from goalgraph._util.hashes import digest
from goalgraph.plan.plan import Plan
from goalgraph.runtime.session import Assignment
from goalgraph.store.records import SessionRecord

Unit = list[SessionRecord]


def copy_keys(plan: Plan, records: Sequence[SessionRecord]) -> dict[Assignment, str]:
    """A key for each session that has a copy in its arm, equal for those that are. Chains are compared whole.

    Replies are not compared: twenty equal answers that were sampled are twenty pieces of evidence.
    """
    units: defaultdict[object, list[SessionRecord]] = defaultdict(list)
    for record in records:
        assignment = record.assignment
        if record.finished and assignment.arm in plan.arms:
            units[(assignment.arm, assignment.replicate) if plan.chain else assignment].append(record)
    alike: defaultdict[tuple[str, str], list[Unit]] = defaultdict(list)
    for unit in units.values():
        if key := _key_of(plan, unit):
            alike[unit[0].assignment.arm, key].append(unit)
    return {
        record.assignment: key
        for (_, key), group in alike.items()
        if len(group) > 1 and not _has_chance_of_its_own(plan, group)
        for record in chain(*group)
    }


def _has_chance_of_its_own(plan: Plan, group: list[Unit]) -> bool:
    """Whether the same replies led to different results, as they do in a world that rolls dice."""
    metrics = [each["metric"] for each in plan.hypotheses]
    replies = {tuple(sorted(call.answer for record in unit for call in record.calls)) for unit in group}
    results = [{digest([record.results().get(name) for record in unit]) for unit in group} for name in metrics]
    return len(replies) == 1 and bool(results) and all(len(each) > 1 for each in results)


def _key_of(plan: Plan, unit: Unit) -> str | None:
    """A judge that samples adds nothing to what is known of the answer that it is shown again and again."""
    calls = [call for record in unit for call in record.calls]
    calls = [call for call in calls if call.role != "judge"] or calls
    if calls and all(plan.is_greedy(unit[0].assignment.arm, call.role, call.parameters) for call in calls):
        # Sorted, since parallel branches are journalled in the order that they end.
        requests = sorted(call.request for call in calls)
        # What looks like a clock or a random id may be what tells two items apart.
        items = [record.assignment.item_index for record in unit if any(call.is_masked for call in record.calls)]
        return digest([*requests, *items])[:12]
    return None
