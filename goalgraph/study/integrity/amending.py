"""Changes a frozen plan, on the record."""

from collections.abc import Sequence
from datetime import UTC, datetime

from goalgraph.errors import BadInputError
from goalgraph.study.experiment import Experiment, without_later_settings
from goalgraph.study.plan import Plan, plan_changes
from goalgraph.study.playing.attempt import replay_failures
from goalgraph.study.storage.records import SessionRecord, read_records
from goalgraph.study.storage.registration import Amendment, Registration, freeze, read_registration
from goalgraph.study.storage.store import Folder

_REGISTER_ANEW = "An amendment keeps every session that has data, as it was played. Register a new plan with --name."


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
    _refuse_losing_data(old, new, [record for record in records if record.has_data])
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


def _refuse_losing_data(old: Plan, new: Plan, played: Sequence[SessionRecord]) -> None:
    kept = set(new.assignments())
    for record in played:
        session_id, arm = record.assignment.session_id, record.assignment.arm
        if record.assignment not in kept:
            raise BadInputError(f"This change would drop or re-seed session {session_id}. {_REGISTER_ANEW}")
        same_place = (old.items_sha256, old.chain, old.stages) == (new.items_sha256, new.chain, new.stages)
        if old.settings_of(arm) != new.settings_of(arm) or not same_place:
            raise BadInputError(f"Session {session_id} was played with other settings or items. {_REGISTER_ANEW}")
        for metric in (each["metric"] for each in new.hypotheses):
            if record.finished and metric not in record.results():
                raise BadInputError(f"Session {session_id} did not record '{metric}'. {_REGISTER_ANEW}")
