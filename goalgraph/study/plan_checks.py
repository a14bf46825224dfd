"""Refuses a plan that could not be analysed as written."""

from collections.abc import Mapping
from dataclasses import replace

from goalgraph.declaration import Declaration
from goalgraph.errors import BadInputError, hint
from goalgraph.study.config.comparing import differing_settings
from goalgraph.study.definition import Study
from goalgraph.study.plan import GENERAL_CHECKS, MEASURED_OUTCOMES, Plan
from goalgraph_analysis.conditions import Condition
from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import Hypothesis

MOST_SESSIONS = 1_000_000


def check_plan(plan: Plan, declaration: Declaration) -> None:
    design = plan.design()
    _check_columns_named(design, declaration)
    try:
        replace(design, repeated_items=plan.unit == "item").check()  # equal items are averaged, whatever the test
    except ValueError as error:
        opt_out = " Or, if these items are all that the study speaks of, set fixed_items=True." * (plan.unit == "item")
        raise BadInputError(f"{error}{opt_out}") from None
    waivable = [*GENERAL_CHECKS, *differing_settings(plan.arms)]
    for name in plan.waivers:
        if name not in waivable:
            raise BadInputError(f"There is no automatic tripwire '{name}' to waive. {hint(name, waivable)}")


def check_size(study: Study) -> None:
    sessions = len(study.arms) * study.replicates * len(study.items or [None])
    sessions += sum(stage.sessions for stage in study.stages.values())
    if sessions > MOST_SESSIONS:
        raise BadInputError(f"This plan has {sessions:,} sessions, and the most is {MOST_SESSIONS:,}.")


def check_arms_named(study: Study) -> None:
    named = [(f"The hypothesis on '{each.metric}'", arm) for each in study.hypotheses for arm in each.arms]
    named += [(f"The tripwire '{each.condition}'", each.arm) for each in study.tripwires if each.arm is not None]
    for who, arm in named:
        if not isinstance(arm, str) or arm not in study.arms:
            raise BadInputError(f"{who} names arm '{arm}', which the study lacks. {hint(str(arm), study.arms)}")


def _check_columns_named(design: Design, declaration: Declaration) -> None:
    if declaration.outcomes is None:
        return  # checked when the first session ends
    outcomes = {**declaration.outcomes, **MEASURED_OUTCOMES}
    for hypothesis in design.hypotheses:
        _check_metric(hypothesis, outcomes)
    columns = {*outcomes, *declaration.columns, "turn"}
    for tripwire in design.tripwires:
        for name in sorted(Condition(tripwire.condition).names - columns):
            raise BadInputError(
                f"The tripwire '{tripwire.condition}' reads '{name}', which is never recorded. {hint(name, columns)}"
            )


def _check_metric(hypothesis: Hypothesis, outcomes: Mapping[str, type]) -> None:
    metric = hypothesis.metric
    if metric not in outcomes:
        raise BadInputError(f"A hypothesis tests '{metric}', which is not an outcome. {hint(metric, outcomes)}")
    if outcomes[metric] not in (bool, int, float):
        raise BadInputError(f"A hypothesis tests '{metric}', which is not a number.")
    if hypothesis.binary and outcomes[metric] is not bool:
        raise BadInputError(
            f"{type(hypothesis).__name__} tests a yes-or-no outcome, and '{metric}' is a number. Use MannWhitney."
        )
