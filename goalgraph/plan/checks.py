"""Refuses a plan that could not be analysed as written, and outcomes that do not fit their plan."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from difflib import get_close_matches

from goalgraph.errors import BadInputError, hint
from goalgraph.plan.plan import GENERAL_CHECKS, TRACED_PARAMETERS, Plan
from goalgraph.plan.settings import differing_settings
from goalgraph.runtime.arguments import RESERVED_COLUMNS, OutcomeError
from goalgraph.session import Declaration, Json
from goalgraph.study import Study
from goalgraph_analysis.conditions import Condition
from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import Hypothesis, NonInferior, hypothesis_from_json

MAX_SESSIONS = 1_000_000


def check_plan(plan: Plan, declaration: Declaration) -> None:
    design = plan.design()
    _check_looks(plan)
    _check_columns_named(plan, design, declaration)
    try:
        replace(design, repeated_items=plan.unit == "item").check()  # equal items are averaged, whatever the test
    except ValueError as error:
        opt_out = " Or, if these items are all that the study speaks of, set fixed_items=True." * (plan.unit == "item")
        raise BadInputError(f"{error}{opt_out}") from None
    waivable = [*GENERAL_CHECKS, *differing_settings(plan.arms)]
    # A subject can make arms differ in these by what it gives to each call.
    traced = {f"{role}.{name}" for arm in plan.arms for role in plan.roles_of(arm) for name in TRACED_PARAMETERS}
    for name in plan.waivers:
        if name not in waivable and name not in traced:
            raise BadInputError(f"There is no automatic tripwire '{name}' to waive. {hint(name, waivable)}")


def _check_looks(plan: Plan) -> None:
    if plan.looks and not plan.hypotheses:
        raise BadInputError("Study: looks stop a run once its hypotheses are settled, and it has none. Remove looks.")
    if plan.looks and len(plan.blocks_by_look()) < 2:
        raise BadInputError(
            "Study: a look takes whole clusters, items or replicates, and there is only one. Remove looks."
        )


def check_size(study: Study) -> None:
    sessions = len(study.arms) * study.replicates * (len(study.listed_items) or 1)
    sessions += sum(stage.sessions for stage in study.stages.values())
    if sessions > MAX_SESSIONS:
        raise BadInputError(f"This plan has {sessions:,} sessions, and the most is {MAX_SESSIONS:,}.")


def check_arms_named(study: Study, cells: Mapping[str, Mapping[str, str]]) -> None:
    try:
        tests = [each.among(cells) for each in study.tests]
    except ValueError as error:
        raise BadInputError(str(error)) from None
    named = [(f"The hypothesis on '{each.metric}'", arm) for each in tests for arm in each.arms]
    named += [(f"The tripwire '{each.condition}'", each.arm) for each in study.tripwires if each.arm is not None]
    for who, arm in named:
        if not isinstance(arm, str) or arm not in study.arms:
            raise BadInputError(f"{who} names arm '{arm}', which the study lacks. {hint(str(arm), study.arms)}")


def _check_columns_named(plan: Plan, design: Design, declaration: Declaration) -> None:
    if declaration.outcomes is None:
        return  # checked when the first session ends
    for fault in _faults_of_scorers(plan, declaration.outcomes):
        raise BadInputError(f"{fault[0].upper()}{fault[1:]}")
    scored = {name: float if each.range or each.pairs else bool for name, each in plan.scorers.items() if each.of}
    outcomes = {
        **plan.measured_outcomes(),
        **({"limit": str} if plan.has_limits else {}),
        **declaration.outcomes,
        **scored,
    }
    is_open = len(scored) < len(plan.scorers)  # what the user's own scorers give is known only once they have run
    for hypothesis in design.hypotheses:
        if hypothesis.metric in outcomes or not is_open:
            _check_metric(hypothesis, outcomes, design)
    columns = {*outcomes, *declaration.columns, "turn"}
    for tripwire in () if is_open else design.tripwires:
        for name in sorted(Condition(tripwire.condition).names - columns):
            raise BadInputError(
                f"The tripwire '{tripwire.condition}' reads '{name}', which is never recorded. {hint(name, columns)}"
            )


def _faults_of_scorers(plan: Plan, outcomes: Collection[str]) -> Iterator[str]:
    for name, scorer in plan.scorers.items():
        if name in outcomes:
            yield f"the scorer '{name}' has the name of one of the subject's outcomes. Rename it."
        if scorer.of is not None and scorer.of not in outcomes:
            near = hint(scorer.of, outcomes)
            yield f"the scorer '{name}' reads '{scorer.of}', which the subject does not return. {near}"


def _check_metric(hypothesis: Hypothesis, outcomes: Mapping[str, type], design: Design) -> None:
    metric = hypothesis.metric
    if metric not in outcomes:
        raise BadInputError(f"A hypothesis tests '{metric}', which is not an outcome. {hint(metric, outcomes)}")
    if outcomes[metric] not in (bool, int, float):
        raise BadInputError(f"A hypothesis tests '{metric}', which is not a number.")
    if design.needs_yes_or_no(hypothesis) and outcomes[metric] is not bool:
        name = type(hypothesis).__name__
        raise BadInputError(f"{name} tests a yes-or-no outcome, and '{metric}' is a number. {_for_numbers(hypothesis)}")


def _for_numbers(hypothesis: Hypothesis) -> str:
    if isinstance(hypothesis, NonInferior):
        return "Give it range=(low, high), the least and greatest value that there can be."
    return "Use MannWhitney or Difference." if hypothesis.binary else "Leave repeats out."


def check_scores(by_scorer: Mapping[str, Json], outcomes: Json, plan: Plan) -> None:
    """Of one session, whose subject gave `outcomes`. The last scorer shows whether anything tested is lacking."""
    names = [name for values in by_scorer.values() for name in values]
    for name in (
        name for name in names if name in outcomes or name in plan.measured_outcomes() or names.count(name) > 1
    ):
        raise OutcomeError(f"a scorer gives '{name}', and the session has an outcome of that name already. Rename one.")
    scores = {name: value for values in by_scorer.values() for name, value in values.items()}
    expected = {name for name, each in plan.scorers.items() if not each.pairs}
    is_whole = (
        by_scorer.keys() == expected and bool(outcomes) and None not in scores.values() and all(by_scorer.values())
    )
    _check_values(
        scores, plan, {*outcomes, *plan.earlier_scorers, *plan.scorers.keys() - expected} if is_whole else None
    )


def _check_values(values: Json, plan: Plan, others: Collection[str] | None) -> None:
    """`others` are the rest of the session's outcomes, or None where those are not yet known."""
    for hypothesis in map(hypothesis_from_json, plan.hypotheses):
        metric, value = hypothesis.metric, values.get(hypothesis.metric)
        if (
            others is not None
            and metric not in values
            and metric not in (known := {*others, *plan.measured_outcomes()})
        ):
            who = "neither the subject nor a scorer gave" if plan.scorers else "the subject did not return"
            raise OutcomeError(
                f"a hypothesis tests '{metric}', which {who}. {hint(metric, {*values, *known})} "
                "Return None for a session that has no value."
            )
        if value is not None and not isinstance(value, int | float):
            raise OutcomeError(f"a hypothesis tests '{metric}', so it must be a number, not {value!r}")
        if value not in (None, 0, 1) and Design((), ranges=plan.ranges()).needs_yes_or_no(hypothesis):
            raise OutcomeError(
                f"{type(hypothesis).__name__} tests '{metric}', so it must be true or false, not {value!r}. "
                + _for_numbers(hypothesis)
            )


def check_outcomes(outcomes: Json, turn_columns: set[str], plan: Plan, arm: str) -> None:
    for fault in _faults_of_scorers(plan, outcomes) if arm in plan.arms else ():
        raise OutcomeError(fault)
    for name in outcomes.keys() & ({"look", "spared"} if plan.looks else ()):
        raise OutcomeError(f"with looks, the column '{name}' is filled in for you; record yours under another name")
    is_open = any(each.of is None for each in plan.scorers.values())
    _check_values(outcomes, plan, None if is_open else {*plan.scorers, *plan.earlier_scorers})
    if not plan.tripwires:
        return
    names = {*outcomes, *plan.measured_outcomes(), *plan.scorers}
    # A turn column may rightly be absent from a session, so only a near miss is taken for a slip.
    recorded = names | turn_columns | ({"limit"} if plan.has_limits else set())
    watching = [
        Condition(each["condition"])
        for each in plan.tripwires
        if each["arm"] == arm or (each["arm"] is None and arm in plan.arms)
    ]
    for name in sorted({name for each in watching for name in each.names} - recorded - RESERVED_COLUMNS):
        if close := get_close_matches(name, sorted(recorded), n=1, cutoff=0.85):
            raise OutcomeError(f"a tripwire reads '{name}', but the subject recorded '{close[0]}'")
