"""`goalgraph run`: from a prepared study to its report."""

from __future__ import annotations

import math
import sys
from collections.abc import Set
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec

from goalgraph.errors import BadInputError, RunError
from goalgraph.models.budget import Spent
from goalgraph.models.clients import check_model_name
from goalgraph.models.gateway import Gateway
from goalgraph.plan.plan import Plan
from goalgraph.plan.prepare import PreparedStudy
from goalgraph.results.description import describe_run, few_units_warning
from goalgraph.results.mlflow_writer import following
from goalgraph.results.preregistration import refuse_conflict_with_page
from goalgraph.results.report_process import ReportWriter
from goalgraph.results.scorers import SCORER_FIXED
from goalgraph.results.tripwires import dead_arm_stop
from goalgraph.runner.amend import amend_plan, crash_being_fixed
from goalgraph.runner.backends import backend_for, concurrency_within_limit
from goalgraph.runner.caps import budget_of, capped_prices, spent_so_far, with_projection
from goalgraph.runner.judge_probe import outcomes_without_judge
from goalgraph.runner.looks import Looks
from goalgraph.runner.register import fitted_to, refuse_renamed, register_plan
from goalgraph.runner.rehearsal import copies_fault
from goalgraph.runner.remote import workers_folder
from goalgraph.runner.rounds import Rounds, check_batching
from goalgraph.runner.scheduler import play_sessions
from goalgraph.runner.worker import Worker, open_models, replay_failures
from goalgraph.runtime.journal import salvage
from goalgraph.store.folder import Folder, locked
from goalgraph.store.last_run import note_stop, running
from goalgraph.store.logs import log_run, refuse_lost_address
from goalgraph.store.records import UNJUDGED, SessionRecord, inputs_of, marks_of, read_records, update_records
from goalgraph.store.registration import CRASH_FIXED, amend_command, folder_to_run, read_registration
from goalgraph.store.seals import Seals, note
from goalgraph_analysis.report.content import Report
from goalgraph_analysis.report.wording import counted


@dataclass(frozen=True)
class Run:
    """`stop_reason` says why it stopped early. With `is_copying`, MLflow's writer carries on in the background."""

    folder: Folder
    report: Report
    stop_reason: str | None = None
    is_copying: bool = False
    tracking_uri: str | None = None


def run_study(prepared: PreparedStudy, name: str | None = None) -> Run:
    """Register the plan if it is new, play what is left of it, and report."""
    folder = folder_to_run(prepared.store, prepared.plan, name)
    is_new, prepared = not folder.registration.exists(), fitted_to(folder, prepared)
    if is_new:
        _refuse_waste(folder, prepared, is_named=name is not None)
        _tell("\n".join(filter(None, [describe_run(prepared, folder), few_units_warning(prepared.plan)])))
    prepared = _within_file_limit(prepared)
    runner = prepared.runner
    with ExitStack() as stack:
        gateway = stack.enter_context(closing(runner.new_gateway()))
        if is_new:
            _get_ready(prepared, gateway)  # first, so that a mistyped model is not frozen into a plan
        stack.enter_context(locked(folder))
        try:
            with workers_folder(folder):
                prepared, records = _registered(folder, prepared)
                stack.enter_context(running(folder))
                if not is_new:
                    _tell(describe_run(prepared, folder))
                writer = stack.enter_context(closing(ReportWriter(len(records))))
                if runner.mlflow:
                    stack.enter_context(following(folder, runner.tracking_uri))
                stop_reason = _play_what_is_due(Worker(prepared, folder, gateway), records, is_ready=is_new)
                note_stop(folder, stop_reason or "")
        except OSError as error:
            raise RunError(f"{error}. The same command carries on from here.") from None
        report = _seal_and_report(writer, folder, prepared.plan, records, stop_reason)
    return Run(folder, report, stop_reason, runner.mlflow, runner.tracking_uri)


def _registered(folder: Folder, prepared: PreparedStudy) -> tuple[PreparedStudy, list[SessionRecord]]:
    """The study as it is frozen, and its records. A journal that was damaged before any report goes on from there."""
    records = read_records(folder, read_registration(folder).plan) if folder.registration.exists() else []
    if records and (crash := crash_being_fixed(folder, prepared, records)):
        who = SCORER_FIXED if all(record.has_ended for record in records if record.crash) else CRASH_FIXED
        amended = amend_plan(folder, prepared, f"{who} {crash}").plan
        prepared, records = fitted_to(folder, prepared), read_records(folder, amended)
    registration = register_plan(folder, prepared, records)
    records = records or read_records(folder, registration.plan)
    for record in records:
        if record.damaged_line and record.attempts < math.inf:
            salvage(folder.journal(record.assignment.session_id))
    update_records(folder, registration.plan, records)
    return replace(prepared, plan=registration.plan, opened=inputs_of(records, registration.opened)), records


def _refuse_waste(folder: Folder, prepared: PreparedStudy, *, is_named: bool) -> None:
    refuse_conflict_with_page(folder, prepared.plan.fingerprint)
    if not is_named:
        refuse_renamed(folder, prepared)
    if fault := copies_fault(prepared):
        raise BadInputError(f"Nothing was spent, since {fault}")


def _within_file_limit(prepared: PreparedStudy) -> PreparedStudy:
    runner = prepared.runner
    servers = len({(model.provider, model.api_base) for model in prepared.models()})
    if (
        runner.backend != "threads"
        or (most := concurrency_within_limit(runner.concurrency, servers)) == runner.concurrency
    ):
        return prepared
    _tell(f"Playing {most} sessions at once, not {runner.concurrency}, to keep within this shell's ulimit -n.")
    return replace(prepared, runner=runner.model_copy(update={"concurrency": most}))


def _dead_arm(
    prepared: PreparedStudy, folder: Folder, records: list[SessionRecord], ended: Set[str] | None = None
) -> str | None:
    """First it notes which outcomes a failing judge had no part in, since that takes the subject's code."""
    update_records(folder, prepared.plan, records, ended)
    unjudged = frozenset(outcomes_without_judge(prepared, folder, records) if prepared.plan.hypotheses else ())
    note(folder, UNJUDGED, sorted(unjudged) or None)
    for record in records:
        record.unjudged = unjudged
    return dead_arm_stop(prepared.plan, records)


def _play_what_is_due(worker: Worker, records: list[SessionRecord], *, is_ready: bool) -> str | None:
    prepared, folder, plan = worker.prepared, worker.folder, worker.prepared.plan
    dead_arm = partial(_dead_arm, prepared, folder, records)
    if looks := Looks(plan, folder, records, dead_arm) if plan.looks else None:
        dead_arm()
        looks.catch_up()
    if reason := dead_arm():
        return reason
    due = sum(record.is_due(plan) for record in records)
    if not due:
        _tell("Every session is in the journal already, so nothing is spent.\n")
        if lost := sum(record.lost and not record.damaged_line for record in records):
            _tell(
                f"Lost for good: {counted(lost, 'session')}. To try again, "
                f"raise Study(attempts=...) and run: {amend_command(folder, prepared)}\n"
            )
        return None
    calls = sum(record.usage.calls for record in records)
    only_scores = all(record.has_ended for record in records if record.is_due(plan))
    if only_scores:
        _tell(f"Scoring {counted(due, 'session')}. None is played again.")
    elif any(record.started for record in records):
        _tell(f"Resuming: {counted(due, 'session')} to go, {counted(calls, 'call')} journalled.")
    for failure in () if only_scores else replay_failures(prepared, folder, records):
        raise RunError(failure.reason)
    refuse_lost_address(folder, read_registration(folder), prepared)
    if not is_ready:
        _get_ready(prepared, worker.gateway, only_scores=only_scores)
    prices = capped_prices(prepared.runner, prepared.settings.values())
    worker.gateway.budget = budget = budget_of(prepared.runner, folder.workers)
    worker.gateway.pins.path = folder.hosts
    budget.start_from(spent_so_far([record.usage for record in records], prices))

    def recount() -> Spent:
        update_records(folder, plan, records)
        spent = spent_so_far([record.usage for record in records], prices)
        budget.start_from(replace(spent))
        return spent

    has_rounds = prepared.runner.batch != "off" or folder.batches.exists()
    rounds = partial(Rounds, prepared, folder, recount) if has_rounds else None
    with backend_for(worker) as backend:
        log_run(folder, prepared, records)
        reason = play_sessions(plan, folder, records, backend, dead_arm, rounds, looks)
    dead = dead_arm()
    return with_projection(reason, records, plan) if reason else dead


def _get_ready(prepared: PreparedStudy, gateway: Gateway, *, only_scores: bool = False) -> None:
    """Refuse whatever would keep the run from playing. Only threads use this process's models."""
    runner = prepared.runner
    if runner.backend == "dask" and find_spec("distributed") is None:
        raise BadInputError('runner.backend=dask needs Dask. In a clone of GoalGraph, run: pip install ".[dask]"')
    capped_prices(runner, prepared.settings.values())
    check_batching(prepared, _tell)
    if runner.backend == "threads":
        open_models(prepared, gateway, _tell, only_scores=only_scores)
    elif runner.address is None:
        with closing(runner.new_gateway()) as trial:  # so that a model is downloaded once, not by each worker
            open_models(prepared, trial, _tell)
    else:  # the keys and the GPUs may be on the workers alone
        for model in prepared.models():
            check_model_name(model)


def _seal_and_report(
    writer: ReportWriter, folder: Folder, plan: Plan, records: list[SessionRecord], stop_reason: str | None
) -> Report:
    try:
        update_records(folder, plan, records)  # a cluster's last workers have only now left
        Seals(folder, marks_of(records)).seal_run()
        return writer.write(folder, records)
    except (OSError, RunError) as error:
        why = stop_reason or f"Cannot write the report: {error}."
        raise RunError(f"{why}\nThe same command carries on from here.") from None


def _tell(text: str) -> None:
    print(text, file=sys.stderr)
