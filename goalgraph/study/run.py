"""The main job, from a prepared experiment to its report."""

from __future__ import annotations

import sys
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace

from goalgraph.models.gateway import Gateway
from goalgraph.study.config.settings import models_of
from goalgraph.study.experiment import Experiment, without_later_settings
from goalgraph.study.integrity.amending import amend, crash_being_fixed
from goalgraph.study.integrity.automatic import dead_arm_stop
from goalgraph.study.mlflow_view.process import MlflowWriter
from goalgraph.study.output.echo import count_of, describe_run
from goalgraph.study.playing.runner import play_sessions, replay_failures
from goalgraph.study.storage.records import read_records
from goalgraph.study.storage.registration import folder_to_run, read_registration, refuse_changed_plan, register
from goalgraph.study.storage.run_log import log_run
from goalgraph.study.storage.seals import has_unsealed_run, seal
from goalgraph.study.storage.store import Folder, locked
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
    runner = experiment.runner
    folder = folder_to_run(experiment.store, experiment.plan, name)
    is_new = not folder.registration.exists()
    crash = None
    if not is_new:
        experiment = without_later_settings(experiment, read_registration(folder).plan)
        crash = crash_being_fixed(folder, experiment.plan)
        if crash is None:
            refuse_changed_plan(folder, experiment.plan)
    print(describe_run(experiment, folder), file=sys.stderr)
    gateway = Gateway(timeout=runner.timeout, retries=runner.retries, concurrency=runner.concurrency)
    with ExitStack() as stack:
        stack.enter_context(closing(gateway))
        if is_new:
            _open_models(experiment, gateway)  # first, so that a mistyped model is not frozen into a plan
        stack.enter_context(locked(folder))
        if crash is not None:
            amend(folder, experiment, f"The subject had failed with {crash}")
        experiment = replace(experiment, plan=register(folder, experiment).plan)
        writer = stack.enter_context(closing(MlflowWriter(folder))) if runner.mlflow else None
        stop_reason = _play_what_is_due(experiment, folder, gateway)
        if has_unsealed_run(folder):
            seal(folder)
        from goalgraph.study.output.reporting import write_report  # pandas and scipy would delay the first call

        report = write_report(folder)
        return Run(folder, report, stop_reason, writer.finish() if writer else None)


def _play_what_is_due(experiment: Experiment, folder: Folder, gateway: Gateway) -> str | None:
    records = read_records(folder, experiment.plan)
    due = sum(record.is_due(experiment.plan) for record in records)
    if not due:
        print("Every session is in the journal already, so nothing is spent.\n", file=sys.stderr)
        return None
    if reason := dead_arm_stop(experiment.plan, records):
        return reason
    calls = sum(record.usage.calls for record in records)
    if any(record.started for record in records):
        print(f"Resuming: {count_of(due, 'session')} to go, {count_of(calls, 'call')} journalled.", file=sys.stderr)
    for failure in replay_failures(experiment, folder, records):
        raise failure
    _open_models(experiment, gateway)
    log_run(folder, experiment, calls)
    return play_sessions(experiment, folder, records, gateway)


def _open_models(experiment: Experiment, gateway: Gateway) -> None:
    models = [model for settings in experiment.settings.values() for model in models_of(settings).values()]
    # Embedded models last: a missing key should not wait for a download.
    for model in sorted(dict.fromkeys(models), key=lambda model: model.provider == "local"):
        gateway.open(model, lambda note: print(note, file=sys.stderr))
