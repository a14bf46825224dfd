"""Changes a frozen plan, on the record."""

from collections.abc import Sequence
from datetime import UTC, datetime

from goalgraph.errors import BadInputError
from goalgraph.study.experiment import Experiment, without_later_settings
from goalgraph.study.plan import Plan, plan_changes
from goalgraph.study.playing.attempt import replay_failures
from goalgraph.study.storage.records import SessionRecord, read_records
from goalgraph.study.storage.registration import Amendment, Registration, freeze, other_overrides, read_registration
from goalgraph.study.storage.store import Folder


def amend(folder: Folder, experiment: Experiment, reason: str) -> Registration:
    registration = read_registration(folder)
    experiment = without_later_settings(experiment, registration.plan)
    old, new = registration.plan, experiment.plan
    if not reason.strip():
        raise BadInputError("An amendment needs a reason: the report shows it to every reader.")
    if old.fingerprint == new.fingerprint:
        raise BadInputError(
            f"The plan of '{folder.study}' ({folder.name}) has not changed, so there is nothing to amend."
        )
    records = read_records(folder, old)
    if loss := _loss_of_data(old, new, [record for record in records if record.has_data]):
        changes = "".join(f"  {line}\n" for line in plan_changes(old, new))
        way_on = f"{other_overrides(registration, experiment)} To change that, register a new plan with --name.".strip()
        raise BadInputError(f"{loss} An amendment keeps every session that has data. Changed:\n{changes}{way_on}")
    for failure in replay_failures(experiment, folder, records):
        raise failure
    amendment = Amendment(
        at=datetime.now(UTC),
        reason=" ".join(reason.split()),
        changes=plan_changes(old, new),
        sessions_finished=sum(record.finished for record in records),
        calls=sum(record.usage.calls for record in records),
    )
    return freeze(folder, experiment, registration.registered_at, [*registration.amendments, amendment])


def crash_being_fixed(folder: Folder, plan: Plan) -> str | None:
    """The exception that stopped the last run, if only the subject's code has changed since.

    Such a fix needs no reason of the user's, so `run` amends the plan by itself.
    """
    old = read_registration(folder).plan
    changed = {name for name in old.files | plan.files if old.files.get(name) != plan.files.get(name)}
    if not changed or not all(name.endswith(".py") for name in changed):
        return None
    if plan.model_copy(update={"files": old.files}).fingerprint != old.fingerprint:
        return None
    return next((record.crash for record in read_records(folder, old) if record.crash), None)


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
            if record.finished and metric not in record.results():
                return f"Session {session_id} did not record '{metric}'."
    return None
