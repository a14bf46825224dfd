"""What each run of a registration used that the plan does not fix: the code, the addresses, the pace."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import pairwise

from goalgraph.models.settings import CONNECTION_SETTINGS
from goalgraph.session import Json
from goalgraph.study.config.settings import models_of
from goalgraph.study.experiment import Experiment
from goalgraph.study.storage.journal import JournalWriter, read_journal
from goalgraph.study.storage.registration import Registration, package_hashes
from goalgraph.study.storage.seals import added_outside_a_run
from goalgraph.study.storage.store import Folder


def log_run(folder: Folder, experiment: Experiment, calls_so_far: int) -> None:
    connections = {
        arm: {
            f"{role}.{name}": getattr(model, name)
            for role, model in models_of(settings).items()
            for name in sorted(CONNECTION_SETTINGS)
        }
        for arm, settings in experiment.settings.items()
    }
    found_added = added_outside_a_run(folder)
    with closing(JournalWriter(folder.runs)) as log:
        log.start(
            calls_so_far=calls_so_far,
            found_added=found_added,
            package_sha256=package_hashes(),
            runner=experiment.runner.model_dump(),
            connections=connections,
        )


def deviations(folder: Folder, history: Sequence[Registration]) -> list[str]:
    """The amendments, and what changed between runs that could bear on the data."""
    found = [
        f"Amended on {each.at:%Y-%m-%d %H:%M} UTC, when {each.sessions_finished:,} sessions had finished and "
        f"{each.calls:,} model calls were made. Changed: {'; '.join(each.changes)}. Reason: {each.reason}"
        for each in history[-1].amendments
    ]
    frozen = {"version": history[0].version, "package_sha256": history[0].package_sha256, "connections": {}}
    for before, after in pairwise([frozen, *read_journal(folder.runs)]):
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
