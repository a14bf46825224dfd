"""The two ways in which a count of sessions becomes an automatic tripwire's state."""

from collections.abc import Callable, Iterable, Set
from dataclasses import replace
from typing import Literal

from goalgraph.study.plan import Plan
from goalgraph.study.storage.records import SessionRecord
from goalgraph_analysis.results import Check

_WEAK_BELOW = 0.5


State = Literal["held", "weak", "tripped"]


ByArm = dict[str, list[SessionRecord]]


def finished_by_arm(plan: Plan, records: Iterable[SessionRecord]) -> ByArm:
    """Each stage is there too, under its name."""
    finished: ByArm = {arm: [] for arm in (*plan.arms, *plan.stages)}
    for record in records:
        if record.finished:
            finished[record.assignment.arm].append(record)
    return finished


def with_heirs(plan: Plan, records: Iterable[SessionRecord], session_ids: Set[str]) -> frozenset[str]:
    """Those sessions, and any that follow one of them in its chain."""
    ids, spoilt_chains = set(session_ids), set[tuple[str, int]]()
    for each in (record.assignment for record in records) if plan.chain else ():
        if each.session_id in ids or (each.arm, each.replicate) in spoilt_chains:
            ids.add(each.session_id)
            spoilt_chains.add((each.arm, each.replicate))
    return frozenset(ids)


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
