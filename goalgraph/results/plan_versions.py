"""An amended plan's words, as first frozen and as each amendment left them."""

import re
from collections.abc import Sequence

from goalgraph.plan.plan import Plan
from goalgraph.store.registration import Registration
from goalgraph_analysis.report.content import PlanVersion
from goalgraph_analysis.report.wording import claim, counted


def plan_versions(history: Sequence[Registration]) -> list[PlanVersion]:
    """None unless it was amended. A sweep binds nothing, so adding to one amends nothing."""
    if len(history) == 1 or history[-1].plan.kind == "sweep":
        return []
    return [_version(each) for each in history]


def claims_of(plan: Plan) -> list[str]:
    return [f"{claim(each)} ({type(each).__name__})" for each in plan.tests()]


def prose_of(plan: Plan) -> str:
    """The pre-registration without the line breaks of its file, but for those of lists."""
    return re.sub(r"(?<=\S)\n(?![\s*-]|\w{1,2}[.:)] )", " ", plan.preregistration)


def _version(registration: Registration) -> PlanVersion:
    plan, when = registration.plan, f"{registration.frozen_at:%Y-%m-%d %H:%M} UTC"
    if not registration.amendments:
        return PlanVersion("As first frozen", f"{when}, before any data.", prose_of(plan), claims_of(plan))
    last = registration.amendments[-1]
    about = f"{when}, when {counted(last.sessions_finished, 'session')} had finished. Reason: {last.reason}"
    return PlanVersion(f"After amendment {len(registration.amendments)}", about, prose_of(plan), claims_of(plan))
