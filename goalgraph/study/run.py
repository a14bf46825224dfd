"""The main job, from a prepared experiment to its report."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from filelock import FileLock, Timeout

from goalgraph.errors import BadInputError
from goalgraph.models.gateway import Gateway
from goalgraph.study.echo import count_of, describe_run
from goalgraph.study.experiment import Experiment
from goalgraph.study.mlflow_view.process import MlflowWriter
from goalgraph.study.records import read_records
from goalgraph.study.registration import folder_to_run, register
from goalgraph.study.run_log import log_run
from goalgraph.study.runner import check_replay, play_sessions
from goalgraph.study.settings import models_of
from goalgraph.study.store import Folder
from goalgraph_analysis.report.content import Report


@dataclass(frozen=True)
class Run:
    """`stop_reason` says why it stopped early, and `mlflow_problem` why MLflow is behind the journal."""

    folder: Folder
    report: Report
    stop_reason: str | None
    mlflow_problem: str | None


def run_experiment(experiment: Experiment, name: str | None = None) -> Run:
    """Register the plan if it is new, play what is left of it, and report."""
    plan, runner = experiment.plan, experiment.runner
    folder = folder_to_run(experiment.store, plan, name)
    print(describe_run(experiment, folder), file=sys.stderr)
    gateway = Gateway(timeout=runner.timeout, retries=runner.retries, concurrency=runner.concurrency)
    with ExitStack() as stack:
        stack.enter_context(closing(gateway))
        if not folder.registration.exists():
            _open_models(experiment, gateway)  # first, so that a mistyped model is not frozen into a plan
        stack.enter_context(_only_run_in(folder))
        register(folder, plan)
        writer = stack.enter_context(closing(MlflowWriter(folder))) if runner.mlflow else None
        stop_reason = _play_what_is_due(experiment, folder, gateway)
        from goalgraph.study.reporting import write_report  # pandas and scipy would delay the first call

        report = write_report(folder)
        return Run(folder, report, stop_reason, writer.finish() if writer else None)


def _play_what_is_due(experiment: Experiment, folder: Folder, gateway: Gateway) -> str | None:
    records = read_records(folder, experiment.plan)
    due = sum(record.is_due(experiment.plan) for record in records)
    if not due:
        print("Every session is in the journal already, so nothing is spent.\n", file=sys.stderr)
        return None
    calls = sum(record.usage.calls for record in records)
    if any(record.started for record in records):
        print(f"Resuming: {count_of(due, 'session')} to go, {count_of(calls, 'call')} journalled.", file=sys.stderr)
    check_replay(experiment, folder, records)
    _open_models(experiment, gateway)
    log_run(folder, experiment, calls)
    return play_sessions(experiment, folder, records, gateway)


def _open_models(experiment: Experiment, gateway: Gateway) -> None:
    models = [model for settings in experiment.settings.values() for model in models_of(settings).values()]
    # Embedded models last: a missing key should not wait for a download.
    for model in sorted(dict.fromkeys(models), key=lambda model: model.provider == "local"):
        gateway.open(model, lambda note: print(note, file=sys.stderr))


@contextmanager
def _only_run_in(folder: Folder) -> Iterator[None]:
    """The operating system frees this lock when its holder dies, however that happens."""
    lock = FileLock(folder.path / "run.lock")
    try:
        folder.sessions.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise BadInputError(f"'{folder.study}' ({folder.name}) is running already. Let that run end first.") from None
    except OSError as error:
        raise BadInputError(
            f"Cannot write to the store {folder.store}: {error.strerror}. Name another with store=FOLDER."
        ) from None
    try:
        yield
    finally:
        lock.release()
