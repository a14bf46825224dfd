"""What each run of a registration used that the plan does not fix: the code, the addresses, the pace."""

from contextlib import closing
from itertools import pairwise

from goalgraph.models.settings import CONNECTION_SETTINGS
from goalgraph.study.experiment import Experiment, code_digest
from goalgraph.study.journal import JournalWriter, read_journal
from goalgraph.study.settings import models_of
from goalgraph.study.store import Folder


def log_run(folder: Folder, experiment: Experiment, calls_so_far: int) -> None:
    connections = {
        arm: {
            f"{role}.{name}": getattr(model, name)
            for role, model in models_of(settings).items()
            for name in sorted(CONNECTION_SETTINGS)
        }
        for arm, settings in experiment.settings.items()
    }
    with closing(JournalWriter(folder.runs)) as log:
        log.start(
            calls_so_far=calls_so_far,
            code_sha256=code_digest(experiment.subject),
            runner=experiment.runner.model_dump(),
            connections=connections,
        )


def deviations(folder: Folder) -> list[str]:
    """What changed between two runs once there were data, and could bear on them."""
    runs = read_journal(folder.runs)
    found = []
    for before, after in pairwise(runs):
        if not after["calls_so_far"]:
            continue
        changes = [
            f"{name} changed from {before['connections'][arm].get(name)} to {value}"
            for arm, settings in after["connections"].items()
            for name, value in settings.items()
            if name.endswith(".api_base") and before["connections"][arm].get(name) != value
        ]
        if before["version"] != after["version"]:
            changes.append(f"GoalGraph changed from {before['version']} to {after['version']}")
        elif before["code_sha256"] != after["code_sha256"]:
            changes.append("the subject's file was edited")
        found += [f"Deviation: {each} after {after['calls_so_far']:,} model calls." for each in dict.fromkeys(changes)]
    return found
