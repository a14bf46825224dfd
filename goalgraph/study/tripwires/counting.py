"""The two ways in which a count of sessions becomes an automatic tripwire's state."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Literal

from goalgraph.study.plan import Plan
from goalgraph.study.storage.records import SessionRecord
from goalgraph_analysis.results import Check

_WEAK_BELOW = 0.5


State = Literal["held", "weak", "tripped"]


ByArm = dict[str, list[SessionRecord]]


def finished_by_arm(plan: Plan, records: Iterable[SessionRecord]) -> ByArm:
    finished: ByArm = {arm: [] for arm in plan.arms}
    for record in records:
        if record.finished and record.assignment.arm in finished:
            finished[record.assignment.arm].append(record)
    return finished


def in_every(
    name: str, arm: str, expects: str, records: list[SessionRecord], holds: Callable[[SessionRecord], bool]
) -> Check:
    """A check that trips unless it holds in every session."""
    held = sum(map(holds, records))
    return Check(name, arm, expects, len(records), held, "held" if held == len(records) else "tripped")


def in_some(check: Check) -> Check:
    """The same count, where a trace in any session keeps the arm alive."""
    state: State = "tripped" if not check.held else "weak" if check.held < _WEAK_BELOW * check.sessions else "held"
    return replace(check, state=state)
