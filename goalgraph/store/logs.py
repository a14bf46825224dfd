"""What each run of a registration used that the plan does not fix: the code, the addresses, the pace."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import pairwise

from goalgraph.errors import BadInputError
from goalgraph.models.keys import is_providers_host, own_server
from goalgraph.models.settings import CONNECTION_SETTINGS, OWN_PROVIDERS, models_of
from goalgraph.plan.prepare import PreparedStudy
from goalgraph.runtime.journal import JournalWriter
from goalgraph.session import Json
from goalgraph.store.folder import Folder
from goalgraph.store.records import SessionRecord, marks_of
from goalgraph.store.registration import Registration, package_hashes
from goalgraph.store.seals import Seals, read_log


def log_run(folder: Folder, prepared: PreparedStudy, records: Sequence[SessionRecord]) -> None:
    connections = {
        arm: {
            f"{role}.{name}": getattr(model, name)
            for role, model in models_of(settings).items()
            for name in sorted(CONNECTION_SETTINGS)
        }
        for arm, settings in prepared.settings.items()
    }
    found_added = Seals(folder, marks_of(records)).added_outside_a_run()
    with closing(JournalWriter(folder.runs)) as log:
        log.start(
            calls_so_far=sum(record.usage.calls for record in records),
            found_added=found_added,
            package_sha256=package_hashes(),
            runner=prepared.runner.model_dump(),
            connections=connections,
        )


def refuse_lost_address(folder: Folder, registration: Registration, prepared: PreparedStudy) -> None:
    """An address is no part of the plan. Without this, forgetting it would send the prompts to the provider itself."""
    runs = read_log(folder.runs)
    for owner, settings in prepared.settings.items():
        known = runs[-1]["connections"].get(owner, {}) if runs else registration.overrides
        for role, model in models_of(settings).items():
            old = known.get(key := f"{role}.api_base")
            is_hosted = model.api_base is None and own_server(model) is None and model.provider not in OWN_PROVIDERS
            if old not in (None, "null") and is_hosted and not is_providers_host(model.model, old):
                raise BadInputError(
                    f"{model.model} was served at {old}, and would now go to its provider. Nothing was sent. "
                    f"Carry on with {key}={old}, or give the address that you mean."
                )


def amendments_in_words(registration: Registration) -> list[str]:
    return [
        f"Amended on {each.at:%Y-%m-%d %H:%M} UTC, when {each.sessions_finished:,} sessions had finished and "
        f"{each.calls:,} model calls were made. Changed: {'; '.join(each.changes)}. Reason: {each.reason}"
        for each in registration.amendments
    ]


def deviations(folder: Folder, history: Sequence[Registration]) -> list[str]:
    """The amendments, and what changed between runs that could bear on the data."""
    found = [] if history[-1].plan.kind == "sweep" else amendments_in_words(history[-1])  # a sweep binds nothing
    frozen = {"version": history[0].version, "package_sha256": history[0].package_sha256, "connections": {}}
    for before, after in pairwise([frozen, *read_log(folder.runs)]):
        changes = dict.fromkeys(_changes(before, after))
        found += [f"{change} after {after['calls_so_far']:,} model calls." for change in changes]
    return found


def _changes(before: Json, after: Json) -> Iterator[str]:
    if before["version"] != after["version"]:
        yield f"GoalGraph changed from {before['version']} to {after['version']}"
    elif before["package_sha256"] != after["package_sha256"]:
        yield f"GoalGraph's own files changed, within version {after['version']},"
    # An address that was put right before it ever answered bears on nothing.
    for arm, settings in after["connections"].items() if after["calls_so_far"] else ():
        for name, address in settings.items():
            old = before["connections"].get(arm, {}).get(name, address)
            if name.endswith(".api_base") and old != address:
                yield f"{name} changed from {old} to {address}"
