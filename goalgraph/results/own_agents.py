"""What a report must say of sessions that ran an agent of their own, or had limits."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from goalgraph.plan.plan import Plan
from goalgraph.runtime.usage import Usage
from goalgraph.store.records import ByArm, SessionRecord
from goalgraph_analysis.report.wording import counted
from goalgraph_analysis.results import Check

_LONGEST_NAME = 80


def endpoint_checks(plan: Plan, finished: ByArm) -> Iterator[Check]:
    called = {role for records in finished.values() for record in records for role in record.roles_asked}
    for arm, records in finished.items():
        opened = [record for record in records if record.endpoints]
        yield _with_idle_roles(_use_of_endpoints(arm, opened), opened, called)
        yield _routing(plan, arm, [record for record in opened if record.model_names])


def _with_idle_roles(check: Check, records: list[SessionRecord], called: set[str]) -> Check:
    """`called` are the roles that any session of the study called."""
    served = {role for record in records for cause, roles in record.endpoints if cause != "run" for role in roles}
    if check.state == "tripped" or not (idle := sorted(served - called)) or all(record.limit for record in records):
        return check
    note = f"no session called {idle[0]}; give that agent the endpoint too, or take the role out"
    return replace(check, held=0, state="tripped", note=note)


def _use_of_endpoints(arm: str, records: list[SessionRecord]) -> Check:
    unused = [(record, cause) for record in records if (cause := _unused_endpoint(record))]
    note = ""
    for record, cause in unused[:1]:
        advice = (
            "its transcript has what the program printed. One that needs no model is run with roles=()"
            if cause == "run"
            else "give the agent the endpoint's base_url and api_key. Calls elsewhere may have been billed"
        )
        note = f"the agent failed or went elsewhere, as in {record.assignment.session_id}; {advice}"
    held = len(records) - len(unused)
    expects = "a call through each endpoint"
    return Check("unused_endpoint", arm, expects, len(records), held, "tripped" if unused else "held", note)


def _unused_endpoint(record: SessionRecord) -> str | None:
    """What opened it. A command gets one unasked, so for that it is enough that the session called its role."""
    served = {role for role, _ in record.model_names}
    for cause, roles in () if record.limit else sorted(record.endpoints):
        if (record.roles_asked if cause == "run" else served).isdisjoint(roles):
            return cause
    return None


def _routing(plan: Plan, arm: str, records: list[SessionRecord]) -> Check:
    called = {role for record in records for role in record.roles_asked}
    faults = [fault for record in records if (fault := next(_merges(plan, record, called), None))]
    held, note = len(records) - len(faults), faults[0] if faults else ""
    return Check(
        "merged_models", arm, "a role for each model name", len(records), held, "tripped" if faults else "held", note
    )


def _merges(plan: Plan, record: SessionRecord, called: set[str]) -> Iterator[str]:
    """`called` are the roles that any session of its arm called."""

    def spellings(role: str) -> set[str]:
        model = plan.model_of(record.assignment.arm, role).name or ""
        return {role, model, model.partition("/")[2]}

    idle = sorted({role for _, roles in record.endpoints for role in roles} - called)
    for role in sorted({role for role, _ in record.model_names}):
        names = sorted(name for each, name in record.model_names if each == role)
        # Some frameworks put a provider before the name.
        forms = [{name, name.partition("/")[2]} - {""} for name in names]
        meant = {
            role if own & spellings(role) else name.rpartition("/")[2] for name, own in zip(names, forms, strict=True)
        }
        if len(meant) > 1:
            yield (
                f"{' and '.join(repr(name[:_LONGEST_NAME]) for name in names[:3])} were all answered as {role}; "
                "give each a model block and a role of the endpoint, and have the agent ask for it by that name"
            )
        for other in (other for other in idle if any(own & spellings(other) for own in forms)):
            yield f"{role} answered for a model that is {other}'s too; have the agent ask for each by its role's name"


def limit_cautions(plan: Plan, records: Sequence[SessionRecord]) -> Iterator[str]:
    for arm, own in _finished(plan, records):
        if met := Counter(record.limit for record in own if record.limit):
            which = ", ".join(f"limits.{name} in {count:,}" for name, count in met.most_common())
            empty = sum(bool(record.limit) and not record.outcomes for record in own)
            missing = f" With no outcomes, which count as missing values: {empty:,}." * bool(empty)
            yield f"In {arm}, {met.total():,} of {counted(len(own), 'session')} met a limit: {which}.{missing}"


def abandonment_cautions(plan: Plan, records: Sequence[SessionRecord]) -> Iterator[str]:
    for arm, own in _finished(plan, records):
        if left := [record.abandoned for record in own if record.abandoned.calls]:
            usage = sum(left, Usage())
            yield (
                f"In {arm}, {len(left):,} of {counted(len(own), 'session')} did not repeat an earlier attempt, and "
                f"abandoned its replies: {usage.calls:,} in all, whose cost was {usage.cost_in_words()}. "
                "They are included in the calls, tokens and cost."
            )


def _finished(plan: Plan, records: Sequence[SessionRecord]) -> Iterator[tuple[str, list[SessionRecord]]]:
    for arm in (*plan.stages, *plan.arms):
        yield arm, [record for record in records if record.finished and record.assignment.arm == arm]
