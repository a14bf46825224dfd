"""Which of a plan's settings are worth showing. Every plan holds a judge, though most studies never ask one."""

from collections.abc import Iterable, Mapping

from goalgraph.plan.plan import Plan
from goalgraph.session import Json
from goalgraph.store.records import SessionRecord

_AGENT = "goalgraph.agent.subject.play"


def is_of_agent(plan: Plan) -> bool:
    return plan.subject == _AGENT


def has_judge(plan: Plan, records: Iterable[SessionRecord] = ()) -> bool:
    """Whether one was set, or is known to be asked. One that was not set is a copy of the actor."""
    owners = map(plan.settings_of, (*plan.arms, *plan.stages))
    return (
        is_of_agent(plan)
        or any("judge" in each.roles for each in plan.scorers.values())
        or any(_block(each, "judge") != _block(each, "actor") for each in owners)
        or any("judge" in record.roles_asked for record in records)
    )


def shown_arms(plan: Plan, records: Iterable[SessionRecord] = ()) -> dict[str, Json]:
    is_judged = has_judge(plan, records)
    return {arm: shown(settings, is_judged=is_judged) for arm, settings in plan.arms.items()}


def shown(settings: Mapping[str, object], *, is_judged: bool) -> Json:
    return {name: value for name, value in settings.items() if is_judged or not name.startswith("judge.")}


def _block(settings: Json, role: str) -> Json:
    return {name.partition(".")[2]: value for name, value in settings.items() if name.startswith(f"{role}.")}
