"""The automatic tripwires: what is checked of every arm without being asked."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from goalgraph.study.plan import Plan
from goalgraph.study.storage.records import SessionRecord
from goalgraph.study.tripwires.counting import ByArm, State, finished_by_arm, with_heirs
from goalgraph.study.tripwires.of_models import fall_back_doubts, model_switches, truncation
from goalgraph.study.tripwires.of_replies import FlawedReplies, flaws_of_stages
from goalgraph.study.tripwires.of_settings import declared_traces, identical_arms, settings_used
from goalgraph_analysis.hypotheses import Hypothesis
from goalgraph_analysis.results import Check, Doubt


def check_arms(
    plan: Plan,
    records: Sequence[SessionRecord],
    *,
    with_losses: bool = True,
    spoils: Callable[[str, Hypothesis], bool] | None = None,
) -> list[Check]:
    """`spoils` says whether a tripwire's doubts made a hypothesis invalid, once that is tested."""
    finished = finished_by_arm(plan, records)
    staged = {name: finished.pop(name) for name in plan.stages}
    checks = [*declared_traces(plan, finished), *settings_used(plan, finished)]
    dead = {check.arm for check in checks if check.state == "tripped"}
    checks += [
        *identical_arms(plan, finished, dead),
        *FlawedReplies(plan, finished).checks(spoils),
        *model_switches(plan, finished, spoils),
        *truncation(plan, finished),
        *_inherited(plan, finished, staged),
    ]
    checks = [check for check in checks if check.sessions]
    if with_losses:
        checks += _lopsided_losses(plan, records)
    return [_waive(check, plan) for check in checks]


def doubts_about(plan: Plan, records: Sequence[SessionRecord]) -> list[Doubt]:
    """The sessions whose values may be artefacts. Their tripwires trip if they could account for a verdict."""
    finished = finished_by_arm(plan, records)
    doubts = [*FlawedReplies(plan, finished).doubts(), *fall_back_doubts(plan, finished)]
    return [replace(each, session_ids=with_heirs(plan, records, each.session_ids)) for each in doubts]


def _inherited(plan: Plan, finished: ByArm, staged: ByArm) -> Iterator[Check]:
    """Any arm may build on what a stage left, so what spoils a stage spoils them all."""
    for check in (*flaws_of_stages(staged), *truncation(plan, staged)):
        if check.state != "held":
            note = f"in the stage {check.arm}, {check.note}"
            yield from (replace(check, arm=arm, note=note) for arm in finished)


def _waive(check: Check, plan: Plan) -> Check:
    if check.name not in plan.waivers or check.state != "tripped":
        return check
    return replace(check, state="waived", note=plan.waivers[check.name])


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
