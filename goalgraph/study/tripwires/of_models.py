"""Whether the planned models answered, read whole prompts, and judged usably."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from goalgraph.study.plan import Plan, PlannedModel
from goalgraph.study.tripwires.counting import ByArm, State, in_every
from goalgraph.study.tripwires.truncation import find_truncated
from goalgraph_analysis.results import Check

_JUDGE_TRIPS_BELOW, _JUDGE_WEAK_BELOW = 0.5, 0.95


def judge_replies(finished: ByArm) -> Iterator[Check]:
    for arm, records in finished.items():
        replies = [usable for record in records for usable in record.judge_replies]
        if replies:
            share = sum(replies) / len(replies)
            state: State = "tripped" if share < _JUDGE_TRIPS_BELOW else "weak" if share < _JUDGE_WEAK_BELOW else "held"
            check = in_every("judge_replies", arm, "every reply usable", records, lambda each: all(each.judge_replies))
            yield replace(check, state=state, note=f"{sum(replies)} of {len(replies)} replies were usable")


def model_switches(plan: Plan, finished: ByArm) -> Iterator[Check]:
    """Where the plan names one model for a role, one must have answered; where it compares two, two must have."""
    answers = defaultdict(set)
    for arm, records in finished.items():
        for role, model in (pair for record in records for pair in record.answered_by):
            answers[plan.model_of(arm, role)].add(model)
    for arm, records in finished.items():
        roles = {role for record in records for role in record.roles_asked}
        found = partial(Check, "model_switch", arm, "the planned model throughout", len(records))
        by_role = (answers[plan.model_of(arm, role)] for role in roles)
        if mixed := sorted({name for names in by_role if len(names) > 1 for name in names}):
            yield found(0, "tripped", f"answered by {', '.join(mixed)}")
        elif shared := _answered_for_both(plan, arm, answers):
            yield found(0, "tripped", f"{shared[0]} answered for two different models")
        elif fallbacks := sorted({name for record in records for _, name, _ in record.fell_back}):
            # Not tripped, since the list was registered.
            replies = sum(record.usage.fallback_replies for record in records)
            as_planned = sum(not record.fell_back for record in records)
            yield found(as_planned, "weak", f"{replies:,} of its replies came from {', '.join(fallbacks)}")
        elif roles:
            yield found(len(records), "held")


def _answered_for_both(plan: Plan, arm: str, answers: Mapping[PlannedModel, set[str]]) -> list[str]:
    """A server with one model may ignore the name that it is asked for."""
    others = {other for pair in plan.compared_pairs() if arm in pair for other in pair} - {arm}
    roles = [name.removesuffix(".model") for name in plan.arms[arm] if name.endswith(".model")]
    planned = [(plan.model_of(arm, role), plan.model_of(other, role)) for other in others for role in roles]
    return sorted(
        name
        for mine, theirs in planned
        if mine.name != theirs.name and mine.api_base == theirs.api_base
        for name in answers.get(mine, set()) & answers.get(theirs, set())
    )


def truncation(plan: Plan, finished: ByArm) -> Iterator[Check]:
    prompts = defaultdict(list)
    for arm, records in finished.items():
        for record in records:
            for role, size in record.prompt_sizes:
                prompts[plan.model_of(arm, role)].append((record.assignment, size))
    cut = set()
    for calls in prompts.values():
        truncated = find_truncated([size for _, size in calls])
        cut |= {assignment for assignment, size in calls if size in truncated}
    for arm, records in finished.items():
        if any(record.prompt_sizes for record in records):
            yield in_every(
                "truncation", arm, "the server read whole prompts", records, lambda each: each.assignment not in cut
            )
