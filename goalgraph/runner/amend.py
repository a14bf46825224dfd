"""Changes a frozen plan, on the record."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from goalgraph.errors import BadInputError, RunError
from goalgraph.plan.changes import plan_changes
from goalgraph.plan.plan import FrozenScorer, Plan, is_code
from goalgraph.plan.prepare import PreparedStudy, as_registered
from goalgraph.plan.settings import differing_settings
from goalgraph.runner.register import files_read
from goalgraph.runner.worker import replay_failures
from goalgraph.store.batches import BatchLog
from goalgraph.store.folder import Folder
from goalgraph.store.prior import piloted_items, prior_of
from goalgraph.store.records import SessionRecord, read_records
from goalgraph.store.registration import Amendment, Registration, freeze, other_overrides, read_registration
from goalgraph.store.seals import Seals


def amend_plan(folder: Folder, prepared: PreparedStudy, reason: str) -> Registration:
    registration = read_registration(folder)
    old, records = registration.plan, read_records(folder, registration.plan)
    prepared, files = as_registered(prepared, old), files_read(registration, records, prepared)
    if not reason.strip():
        raise BadInputError("An amendment needs a reason: the report shows it to every reader.")
    if old.fingerprint == prepared.plan.fingerprint and not files.changed():
        raise BadInputError(
            f"The plan of '{folder.study}' ({folder.name}) has not changed, so there is nothing to amend."
        )
    waiting = BatchLog(folder).sessions  # whose replies are paid for already
    played = [record for record in records if record.has_data or record.assignment.session_id in waiting]
    new, prior = prepared.plan, registration.prior
    if played or registration.has_seen_data:
        new = new.model_copy(update={"earlier_scorers": _earlier_scorers(old, new)})
    elif old.kind == "registered":  # so it is frozen anew, and what was seen meanwhile counts
        new = new.model_copy(update={"left_out": piloted_items(folder, new)})
        prior = prior_of(folder, new, datetime.now(UTC))
    changes, now = plan_changes(old, new, files.changed()), files.as_they_are_now()
    if loss := _loss_of_data(old, new, played):
        listed = "".join(f"  {line}\n" for line in changes)
        again = other_overrides(registration, prepared, folder)
        way_on = f"{again} To change that, register a new plan with --name.".strip()
        raise BadInputError(f"{loss} An amendment keeps every session that has data. Changed:\n{listed}{way_on}")
    prepared = replace(prepared, plan=new, opened=prepared.opened | now)
    for failure in replay_failures(prepared, folder, records):
        raise RunError(failure.reason)
    amendment = Amendment(
        at=datetime.now(UTC),
        reason=" ".join(reason.split()),
        changes=changes,
        sessions_finished=sum(record.has_ended for record in records),
        calls=sum(record.usage.calls for record in records),
    )
    Seals(folder).seal_plan()
    gone = [name for name in (*files.hashes, *registration.opened) if name not in prepared.opened]
    return freeze(folder, prepared, prior, registration, amendment, gone)


def crash_being_fixed(folder: Folder, prepared: PreparedStudy, records: Sequence[SessionRecord]) -> str | None:
    """An exception that ended a session in the last run, if only code or scorers have changed since.

    Such a fix needs no reason of the user's, so `run` amends the plan by itself.
    """
    registration = read_registration(folder)
    old, plan = registration.plan, prepared.plan
    if plan.model_copy(update={"files": old.files, "scorers": old.scorers}).fingerprint != old.fingerprint:
        return None
    changed = [name for name in old.files | plan.files if old.files.get(name) != plan.files.get(name)]
    changed += files_read(registration, records, prepared).changed()
    is_rescored = plan.scorers != old.scorers
    if not (changed or is_rescored) or not all(map(is_code, changed)) or list(plan.scorers) != list(old.scorers):
        return None
    return next((record.crash for record in records if record.crash), None)


def _earlier_scorers(old: Plan, new: Plan) -> dict[str, list[FrozenScorer | None]]:
    changed = (name for name in old.scorers | new.scorers if old.scorers.get(name) != new.scorers.get(name))
    return old.earlier_scorers | {name: [*old.earlier_scorers.get(name, ()), old.scorers.get(name)] for name in changed}


def _loss_of_data(old: Plan, new: Plan, played: Sequence[SessionRecord]) -> str | None:
    kept = set(new.assignments())
    mended = [each for name, each in new.scorers.items() if each != old.scorers.get(name)]
    # A model that only scorers ask may change with them.
    asked = {call.role for record in played for call in record.calls}
    free = {role for plan in (old, new) if plan.scorers for role in plan.scorers_roles()} - asked
    is_open = any(each.of is None for each in mended)  # which may give any outcome
    for record in played:
        session_id, arm = record.assignment.session_id, record.assignment.arm
        if record.assignment not in kept:
            return f"This change would drop or re-seed session {session_id}."
        same_place = (old.items_sha256, old.chain, old.stages.keys()) == (
            new.items_sha256,
            new.chain,
            new.stages.keys(),
        )
        same_place &= all(each.sessions == new.stages[name].sessions for name, each in old.stages.items() if same_place)
        changed = differing_settings({"old": old.bound_settings(arm), "new": new.bound_settings(arm)})
        if not same_place or any(name.partition(".")[0] not in free or record.has_read(name) for name in changed):
            return f"Session {session_id} was played with other settings or items."
        read = [each.of for each in mended if each.of and arm in new.arms]
        tested = () if is_open or arm not in new.arms else (each["metric"] for each in new.hypotheses)
        for name in (
            *read,
            *(each for each in tested if each not in new.scorers and each not in new.measured_outcomes()),
        ):
            if record.finished and name not in record.results() and not record.limit and not _lacks_a_score(record):
                return f"Session {session_id} did not record '{name}'."
    return None


def _lacks_a_score(record: SessionRecord) -> bool:
    return any(each.failures for each in record.scorings) or any(
        each.value is None for each in record.scores().values()
    )
