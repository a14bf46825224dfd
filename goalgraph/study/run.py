"""The main job, from a prepared experiment to its report."""

from __future__ import annotations

import sys
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from importlib.util import find_spec

from goalgraph.errors import BadInputError, RunError
from goalgraph.models.adapters.clients import check_model_name
from goalgraph.models.gateway import Gateway
from goalgraph.study.experiment import Experiment, without_later_settings
from goalgraph.study.integrity.amending import amend, crash_being_fixed
from goalgraph.study.mlflow_view.process import MlflowWriter
from goalgraph.study.output.echo import describe_run
from goalgraph.study.playing.attempt import replay_failures
from goalgraph.study.running.backends import backend_for
from goalgraph.study.running.caps import budget_of, capped_prices, spent_so_far, with_projection
from goalgraph.study.running.job import workers_folder
from goalgraph.study.running.runner import play_sessions
from goalgraph.study.running.worker import Worker, open_models
from goalgraph.study.storage.posted import refuse_conflict_with_page
from goalgraph.study.storage.records import read_records
from goalgraph.study.storage.registration import (
    amend_command,
    folder_to_run,
    read_registration,
    refuse_changed_plan,
    register,
)
from goalgraph.study.storage.run_log import log_run
from goalgraph.study.storage.seals import has_unsealed_run, seal
from goalgraph.study.storage.store import Folder, locked
from goalgraph.study.tripwires.dead_arms import dead_arm_stop
from goalgraph_analysis.report.content import Report
from goalgraph_analysis.report.wording import counted


@dataclass(frozen=True)
class Run:
    """`stop_reason` says why it stopped early, and `mlflow_problem` why MLflow is behind the journal."""

    folder: Folder
    report: Report
    stop_reason: str | None = None
    mlflow_problem: str | None = None
    tracking_uri: str | None = None


def run_experiment(experiment: Experiment, name: str | None = None) -> Run:
    """Register the plan if it is new, play what is left of it, and report."""
    runner = experiment.runner
    folder = folder_to_run(experiment.store, experiment.plan, name)
    is_new = not folder.registration.exists()
    crash = None
    if is_new:
        refuse_conflict_with_page(folder, experiment.plan.fingerprint)
    else:
        experiment = without_later_settings(experiment, read_registration(folder).plan)
        crash = crash_being_fixed(folder, experiment.plan)
        if crash is None:
            refuse_changed_plan(folder, experiment)
    _tell(describe_run(experiment, folder))
    with ExitStack() as stack:
        gateway = stack.enter_context(closing(runner.new_gateway()))
        if is_new:
            _get_ready(experiment, gateway)  # first, so that a mistyped model is not frozen into a plan
        stack.enter_context(locked(folder))
        if crash is not None:
            amend(folder, experiment, f"The subject had failed with {crash}")
        experiment = replace(experiment, plan=register(folder, experiment).plan)
        writer = stack.enter_context(closing(MlflowWriter(folder, runner.tracking_uri))) if runner.mlflow else None
        try:
            with workers_folder(folder):
                stop_reason = _play_what_is_due(Worker(experiment, folder, gateway), is_ready=is_new)
        except OSError as error:
            raise RunError(f"{error}. The same command carries on from here.") from None
        report = _seal_and_report(folder, stop_reason)
        return Run(folder, report, stop_reason, writer.finish() if writer else None, runner.tracking_uri)


def _play_what_is_due(worker: Worker, *, is_ready: bool) -> str | None:
    experiment, folder, plan = worker.experiment, worker.folder, worker.experiment.plan
    records = read_records(folder, plan)
    due = sum(record.is_due(plan) for record in records)
    if not due:
        _tell("Every session is in the journal already, so nothing is spent.\n")
        if lost := sum(record.lost for record in records):
            _tell(
                f"Lost for good after {counted(plan.attempts, 'attempt')}: {counted(lost, 'session')}. To try again, "
                f"raise Study(attempts=...) and run: {amend_command(folder, experiment)}\n"
            )
        return None
    if reason := dead_arm_stop(plan, records):
        return reason
    calls = sum(record.usage.calls for record in records)
    if any(record.started for record in records):
        _tell(f"Resuming: {counted(due, 'session')} to go, {counted(calls, 'call')} journalled.")
    for failure in replay_failures(experiment, folder, records):
        raise failure
    if not is_ready:
        _get_ready(experiment, worker.gateway)
    prices = capped_prices(experiment.runner, experiment.settings.values())
    worker.gateway.budget = budget = budget_of(experiment.runner, folder.workers)
    budget.start_from(spent_so_far([record.usage for record in records], prices))
    with backend_for(worker) as backend:
        log_run(folder, experiment, calls)
        reason = play_sessions(plan, folder, records, backend)
    return with_projection(reason, read_records(folder, plan), plan) if reason else None


def _get_ready(experiment: Experiment, gateway: Gateway) -> None:
    """Refuse whatever would keep the run from playing. Only threads use this process's models."""
    runner = experiment.runner
    if runner.backend == "dask" and find_spec("distributed") is None:
        raise BadInputError('runner.backend=dask needs Dask. In a clone of GoalGraph, run: pip install ".[dask]"')
    capped_prices(runner, experiment.settings.values())
    if runner.backend == "threads":
        open_models(experiment, gateway, _tell)
    elif runner.address is None:
        with closing(runner.new_gateway()) as trial:  # so that a model is downloaded once, not by each worker
            open_models(experiment, trial, _tell)
    else:  # the keys and the GPUs may be on the workers alone
        for model in experiment.models():
            check_model_name(model)


def _seal_and_report(folder: Folder, stop_reason: str | None) -> Report:
    from goalgraph.study.output.reporting import write_report  # pandas and scipy would delay the first call

    try:
        if has_unsealed_run(folder):
            seal(folder)
        return write_report(folder)
    except (OSError, RunError) as error:
        why = stop_reason or f"Cannot write the report: {error}."
        raise RunError(f"{why}\nThe same command carries on from here.") from None


def _tell(note: str) -> None:
    print(note, file=sys.stderr)
