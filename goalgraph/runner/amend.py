"""Changes a frozen plan, on the record."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from goalgraph.errors import BadInputError, RunError
from goalgraph.plan.plan import Plan, is_code, plan_changes
from goalgraph.plan.prepare import PreparedStudy, as_registered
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
    if not played and not registration.has_seen_data:  # so it is frozen anew, and what was seen meanwhile counts
        new = new.model_copy(update={"left_out": piloted_items(folder, new)})
        prior = prior_of(folder, new, datetime.now(UTC))
    changes, now = plan_changes(old, new, files.changed()), files.as_they_are_now()
    if loss := _loss_of_data(old, new, played):
        listed = "".join(f"  {line}\n" for line in changes)
        way_on = f"{other_overrides(registration, prepared)} To change that, register a new plan with --name.".strip()
        raise BadInputError(f"{loss} An amendment keeps every session that has data. Changed:\n{listed}{way_on}")
    prepared = replace(prepared, plan=new, opened=prepared.opened | now)
    for failure in replay_failures(prepared, folder, records):
        raise RunError(failure.reason)
    amendment = Amendment(
        at=datetime.now(UTC),
        reason=" ".join(reason.split()),
        changes=changes,
        sessions_finished=sum(record.finished for record in records),
        calls=sum(record.usage.calls for record in records),
    )
    Seals(folder).seal_plan()
    gone = [name for name in (*files.hashes, *registration.opened) if name not in prepared.opened]
    return freeze(folder, prepared, prior, registration, amendment, gone)


def crash_being_fixed(folder: Folder, prepared: PreparedStudy, records: Sequence[SessionRecord]) -> str | None:
    """An exception that ended a session in the last run, if only the subject's code has changed since.

    Such a fix needs no reason of the user's, so `run` amends the plan by itself.
    """
    registration = read_registration(folder)
    old, plan = registration.plan, prepared.plan
    if plan.model_copy(update={"files": old.files}).fingerprint != old.fingerprint:
        return None
    changed = [name for name in old.files | plan.files if old.files.get(name) != plan.files.get(name)]
    changed += files_read(registration, records, prepared).changed()
    if not changed or not all(map(is_code, changed)):
        return None
    return next((record.crash for record in records if record.crash), None)


def _loss_of_data(old: Plan, new: Plan, played: Sequence[SessionRecord]) -> str | None:
    kept = set(new.assignments())
    for record in played:
        session_id, arm = record.assignment.session_id, record.assignment.arm
        if record.assignment not in kept:
            return f"This change would drop or re-seed session {session_id}."
        same_place = (old.items_sha256, old.chain, old.stages) == (new.items_sha256, new.chain, new.stages)
        if old.settings_of(arm) != new.settings_of(arm) or not same_place:
            return f"Session {session_id} was played with other settings or items."
        for metric in (each["metric"] for each in new.hypotheses):
            if record.finished and metric not in record.results() and not record.limit:
                return f"Session {session_id} did not record '{metric}'."
    return None
