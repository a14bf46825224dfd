"""The automatic tripwires: what is checked of every arm without being asked."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from goalgraph.study.integrity.truncation import find_truncated
from goalgraph.study.plan import Plan, PlannedModel, differing_settings
from goalgraph.study.storage.records import SessionRecord
from goalgraph_analysis.conditions import Condition
from goalgraph_analysis.results import Check

# Besides these, each setting that differs between compared arms is a tripwire by its own name.
GENERAL_CHECKS = ("identical_arms", "judge_replies", "model_switch", "truncation", "lopsided_losses")
_WEAK_BELOW = 0.5
_JUDGE_TRIPS_BELOW, _JUDGE_WEAK_BELOW = 0.5, 0.95

State = Literal["held", "weak", "tripped"]
ByArm = dict[str, list[SessionRecord]]


def check_arms(plan: Plan, records: Sequence[SessionRecord], *, with_losses: bool = True) -> list[Check]:
    finished = {arm: [each for each in records if each.assignment.arm == arm and each.finished] for arm in plan.arms}
    checks = [
        *_declared_traces(plan, finished),
        *_settings_used(plan, finished),
        *_identical_arms(plan, finished),
        *_judge_replies(finished),
        *_model_switches(plan, finished),
        *_truncation(plan, finished),
    ]
    checks = [check for check in checks if check.sessions]
    if with_losses:
        checks += _lopsided_losses(plan, records)
    return [_waive(check, plan) for check in checks]


def dead_arm_stop(plan: Plan, records: Sequence[SessionRecord]) -> str | None:
    """Why the rest should not be spent, if an arm is still dead once the plan's first blocks have ended."""
    by_assignment = {record.assignment: record for record in records}
    if any(by_assignment[each].is_due(plan) for each in plan.first_blocks()) or not any(
        each.is_due(plan) for each in records
    ):
        return None
    checks = check_arms(plan, records, with_losses=False)
    reasons = [f"arm {each.arm}, {each.name}: expected {each.expects}" for each in checks if each.state == "tripped"]
    for tripwire in plan.design().tripwires:
        condition = Condition(tripwire.condition)
        for arm in plan.arms if tripwire.arm is None else [tripwire.arm]:
            own = [record for record in records if record.assignment.arm == arm and record.finished]
            if own and tripwire.bounds[0] > 0 and not any(record.shows(condition) for record in own):
                reasons.append(f"arm {arm}: no session has met {tripwire.condition}")
    if not reasons:
        return None
    return (
        f"Stopped, because an arm is still dead after {plan.dead_after} blocks: {'; '.join(reasons)}. "
        "Mend the design and register it anew, or amend the plan with a larger dead_after or a waiver."
    )


def _waive(check: Check, plan: Plan) -> Check:
    reason = "a sweep compares nothing" if plan.kind == "sweep" else plan.waivers.get(check.name)
    if reason is None or check.state != "tripped":
        return check
    return replace(check, state="waived", note=reason)


def _count(
    name: str, arm: str, expects: str, records: list[SessionRecord], holds: Callable[[SessionRecord], bool]
) -> Check:
    """A check that trips unless it holds in every session."""
    held = sum(map(holds, records))
    return Check(name, arm, expects, len(records), held, "held" if held == len(records) else "tripped")


def _in_some(check: Check) -> Check:
    """The same count, where a trace in any session keeps the arm alive."""
    state: State = "tripped" if not check.held else "weak" if check.held < _WEAK_BELOW * check.sessions else "held"
    return replace(check, state=state)


def _declared_traces(plan: Plan, finished: ByArm) -> Iterator[Check]:
    for trace in plan.traces or ():
        condition, name, arm = Condition(trace["condition"]), trace["setting"], trace["arm"]
        shown = {record.assignment for record in finished[arm] if record.shows(condition)}
        check = Check(name, arm, trace["condition"], len(finished[arm]), len(shown), "reported", "uptake")
        if trace["expect"] == "some":
            yield _in_some(replace(check, note=""))
        elif trace["expect"] == "none":
            state: State = "tripped" if shown else "held"
            yield Check(name, arm, f"never {check.expects}", check.sessions, check.sessions - len(shown), state)
        else:
            yield check


def _settings_used(plan: Plan, finished: ByArm) -> Iterator[Check]:
    """A setting that one arm of a pair rightly never uses, behind a switch, is weak if the other uses it."""
    found: dict[tuple[str, str], Check] = {}
    for pair in plan.compared_pairs():
        for name in differing_settings({arm: plan.arms[arm] for arm in pair}):
            if use := _use_of(name, plan, pair):
                checks = [_in_some(_count(name, arm, use[0], finished[arm], use[1])) for arm in pair]
                if any(check.held for check in checks):
                    note = "only the other arm used it"
                    checks = [check if check.held else replace(check, state="weak", note=note) for check in checks]
                for check in checks:
                    if (name, check.arm) not in found or check.state == "tripped":
                        found[name, check.arm] = check
    return iter(found.values())


def _use_of(name: str, plan: Plan, pair: tuple[str, str]) -> tuple[str, Callable[[SessionRecord], bool]] | None:
    """What using this setting means; None where something else watches it."""
    role, _, field = name.partition(".")
    arms = [plan.arms[arm] for arm in pair]
    if any(f"{role}.model" in settings for settings in arms):
        if role == "judge" and all(settings.get(name) == settings.get(f"actor.{field}") for settings in arms):
            return None  # it only follows the actor
        if field == "quantize" and not any(
            str(settings.get(f"{role}.model")).startswith("local/") for settings in arms
        ):
            return "an embedded model", lambda record: False
        return (
            f"a call as {role}",
            lambda record: role in record.roles_asked or (plan.traces is None and record.has_read(name)),
        )
    return None if plan.traces is not None else ("the subject reads it", lambda record: record.has_read(name))


def _identical_arms(plan: Plan, finished: ByArm) -> Iterator[Check]:
    """A subject that reads its arm's name may tell arms apart by that alone."""
    for first, second in plan.compared_pairs():
        differing = differing_settings({arm: plan.arms[arm] for arm in (first, second)})
        by_name = any(record.read_arm for arm in (first, second) for record in finished[arm])
        in_models = any(f"{name.partition('.')[0]}.model" in plan.arms[first] for name in differing)
        if not differing and not by_name:
            for arm, other in ((first, second), (second, first)):
                yield Check("identical_arms", arm, f"a setting unlike {other}'s", len(finished[arm]), 0, "tripped")
        elif not in_models and _asked_alike(finished[first], finished[second]):
            # Not tripped, since arms may rightly differ only in what they do with the replies.
            note = f"in every block it sent the very same prompts as {first}"
            yield Check("identical_arms", second, f"a prompt unlike {first}'s", len(finished[second]), 0, "weak", note)


def _asked_alike(first: list[SessionRecord], second: list[SessionRecord]) -> bool:
    theirs = {record.assignment.block_seed: record.prompts for record in second}
    pairs = [(each.prompts, theirs[seed]) for each in first if (seed := each.assignment.block_seed) in theirs]
    return any(mine for mine, _ in pairs) and all(mine == other for mine, other in pairs)


def _judge_replies(finished: ByArm) -> Iterator[Check]:
    for arm, records in finished.items():
        replies = [usable for record in records for usable in record.judge_replies]
        if replies:
            share = sum(replies) / len(replies)
            state: State = "tripped" if share < _JUDGE_TRIPS_BELOW else "weak" if share < _JUDGE_WEAK_BELOW else "held"
            check = _count("judge_replies", arm, "every reply usable", records, lambda each: all(each.judge_replies))
            yield replace(check, state=state, note=f"{sum(replies)} of {len(replies)} replies were usable")


def _model_switches(plan: Plan, finished: ByArm) -> Iterator[Check]:
    """Where the plan names one model for a role, one must have answered; where it compares two, two must have."""
    answers = defaultdict(set)
    for arm, records in finished.items():
        for role, model in (pair for record in records for pair in record.answered_by):
            answers[plan.model_of(arm, role)].add(model)
    for arm, records in finished.items():
        roles = {role for record in records for role in record.roles_asked}
        mixed = sorted(
            {name for role in roles if len(names := answers[plan.model_of(arm, role)]) > 1 for name in names}
        )
        shared = _answered_for_both(plan, arm, answers)
        if mixed or shared:
            note = f"answered by {', '.join(mixed)}" if mixed else f"{shared[0]} answered for two different models"
            yield Check("model_switch", arm, "the planned model throughout", len(records), 0, "tripped", note)
        elif fallbacks := sorted({name for record in records for _, name, _ in record.fell_back}):
            # Not tripped, since the list was registered.
            replies = sum(record.usage.fallback_replies for record in records)
            as_planned = sum(not record.fell_back for record in records)
            note = f"{replies:,} of its replies came from {', '.join(fallbacks)}"
            yield Check("model_switch", arm, "the planned model throughout", len(records), as_planned, "weak", note)
        elif roles:
            yield Check("model_switch", arm, "the planned model throughout", len(records), len(records), "held")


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


def _truncation(plan: Plan, finished: ByArm) -> Iterator[Check]:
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
            yield _count(
                "truncation", arm, "the server read whole prompts", records, lambda each: each.assignment not in cut
            )


def _lopsided_losses(plan: Plan, records: Sequence[SessionRecord]) -> list[Check]:
    ended = {
        arm: [each.lost for each in records if each.assignment.arm == arm and (each.lost or each.finished)]
        for arm in plan.arms
    }
    checks: dict[str, Check] = {}
    for pair in plan.compared_pairs():
        for arm, other in (pair, pair[::-1]):
            mine, theirs = ended[arm], ended[other]
            if any(mine) and theirs and sum(mine) / len(mine) > sum(theirs) / len(theirs):
                from goalgraph_analysis.stats.rates import fisher_test

                p = fisher_test((sum(mine), len(mine)), (sum(theirs), len(theirs))).p
                note = f"lost {sum(mine)} of {len(mine)} against {sum(theirs)} of {len(theirs)} in {other}, p = {p:.2g}"
                state: State = "tripped" if p < 0.05 else "weak"
                if arm not in checks or state == "tripped":
                    checks[arm] = Check(
                        "lopsided_losses", arm, "not lost", len(mine), len(mine) - sum(mine), state, note
                    )
    return list(checks.values())
