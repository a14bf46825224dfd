"""Whether the planned models answered, and read whole prompts."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from goalgraph.study.plan import Assignment, Plan, PlannedModel
from goalgraph.study.storage.calls import PromptSize
from goalgraph.study.tripwires.counting import ByArm, in_every
from goalgraph.study.tripwires.truncation import find_truncated
from goalgraph_analysis.hypotheses import Hypothesis
from goalgraph_analysis.results import Check, Doubt

_LARGER_CONTEXT = "give the server a larger context, such as Ollama's OLLAMA_CONTEXT_LENGTH"


def fall_back_doubts(plan: Plan, finished: ByArm) -> Iterator[Doubt]:
    """The sessions that a fall-back played in, unless one stood in for one planned model throughout."""
    for hypothesis in () if "model_switch" in plan.waivers else plan.tests():
        records = [record for arm in hypothesis.arms for record in finished[arm]]
        answers = {
            (plan.model_of(record.assignment.arm, role), model)
            for record in records
            for role, *_, model in (*record.answered_by, *record.fell_back)
        }
        roles = [planned.role for planned, _ in answers]
        mixed = [each for each in records if any(roles.count(role) > 1 for role, *_ in each.fell_back)]
        if mixed:
            ids = frozenset(record.assignment.session_id for record in mixed)
            cause = f"A fall-back answered in {len(ids):,} of {len(records):,} sessions. Turn strict_provider on."
            yield Doubt("model_switch", hypothesis, ids, cause)


def model_switches(plan: Plan, finished: ByArm, spoils: Callable[[str, Hypothesis], bool] | None) -> Iterator[Check]:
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
            # The list was registered, so it trips only where it could account for a verdict.
            spoilt = tuple(
                each for each in plan.tests() if arm in each.arms and spoils and spoils("model_switch", each)
            )
            replies = sum(record.usage.fallback_replies for record in records)
            as_planned = sum(not record.fell_back for record in records)
            note = f"{replies:,} of its replies came from {', '.join(fallbacks)}"
            yield found(as_planned, "tripped" if spoilt else "weak", note, spoilt)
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
    conversations: defaultdict[PlannedModel, dict[Assignment, list[PromptSize]]] = defaultdict(dict)
    for arm, records in finished.items():
        for record in records:
            for role, size in ((call.role, call.size) for call in record.calls if call.size):
                conversations[plan.model_of(arm, role)].setdefault(record.assignment, []).append(size)
    cut = set()
    for by_session in conversations.values():
        truncated = find_truncated(list(by_session.values()))
        cut |= {assignment for assignment, sizes in by_session.items() if not truncated.isdisjoint(sizes)}
    for arm, records in finished.items():
        if any(call.size for record in records for call in record.calls):
            check = in_every(
                "truncation", arm, "the server read whole prompts", records, lambda each: each.assignment not in cut
            )
            yield replace(check, note=_LARGER_CONTEXT) if check.state == "tripped" else check
