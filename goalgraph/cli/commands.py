"""One function for each command. Results go to standard output, and all else to standard error."""

import io
import json
import os
import shlex
import sys
from argparse import Namespace
from contextlib import redirect_stdout
from pathlib import Path

from goalgraph.errors import BadInputError
from goalgraph.models.adapters.clients import check_model_name
from goalgraph.quiet import stop_calls_home
from goalgraph.study.config.overrides import parse_overrides
from goalgraph.study.config.settings import models_of
from goalgraph.study.experiment import Experiment, prepare
from goalgraph.study.integrity import amending
from goalgraph.study.mlflow_view.process import tracking_uri
from goalgraph.study.output.echo import describe_run
from goalgraph.study.output.readable import render_record
from goalgraph.study.output.tables import read_tables, write_csv
from goalgraph.study.run import Run, run_experiment
from goalgraph.study.storage import registration
from goalgraph.study.storage.finding import find_folder
from goalgraph.study.storage.registration import Registration, folder_to_read, folder_to_run
from goalgraph.study.storage.store import Folder, locked, write_whole
from goalgraph.study.study_file import load_study
from goalgraph.study.sweep import plan_sweep
from goalgraph.tasks.registry import describe_task, task_names
from goalgraph_analysis.report.as_json import report_as_json
from goalgraph_analysis.report.terminal import format_summary
from goalgraph_analysis.report.wording import printable

_MOST_FAULTS = 20


def run(arguments: Namespace) -> int:
    with redirect_stdout(sys.stderr):  # a study's own prints must not land in the JSON
        finished = run_experiment(_prepare(arguments), arguments.name)
    return _show(finished, as_json=arguments.json)


def sweep(arguments: Namespace) -> int:
    file, overrides = plan_sweep(arguments.overrides)
    return _show(run_experiment(prepare(file, overrides, "sweep")), as_json=arguments.json)


def plan(arguments: Namespace) -> int:
    from goalgraph.study.planning.outlook import format_outlook, look_ahead

    experiment = _prepare_without_running(arguments)
    print(describe_run(experiment, None), flush=True)
    with redirect_stdout(sys.stderr):
        outlook = look_ahead(experiment)
    print(format_outlook(outlook))
    return 2 if outlook.faults else 0


def register(arguments: Namespace) -> int:
    experiment = _prepare_without_running(arguments)
    folder = folder_to_run(experiment.store, experiment.plan, arguments.name)
    with locked(folder):
        return _publish(registration.register(folder, experiment), folder)


def amend(arguments: Namespace) -> int:
    experiment = _prepare_without_running(arguments)
    folder = folder_to_read(experiment.store, experiment.plan.study, arguments.name, pilot=False)
    with locked(folder):
        amended = amending.amend(folder, experiment, arguments.reason)
        print("Amended:", *map(printable, amended.amendments[-1].changes), sep="\n  ")
        if folder.report.exists():
            from goalgraph.study.output.reporting import write_report

            write_report(folder)
        return _publish(amended, folder)


def report(arguments: Namespace) -> int:
    from goalgraph.study.output.reporting import write_report

    folder = _find(arguments)
    with locked(folder):
        return _show(Run(folder, write_report(folder)), as_json=arguments.json)


def verify(arguments: Namespace) -> int:
    from goalgraph.study.integrity import verifying

    with redirect_stdout(sys.stderr):
        findings = list(verifying.verify(_find(arguments), arguments.study))
    for finding in findings:
        lines = finding.faults[:_MOST_FAULTS] + [f"and {len(finding.faults) - _MOST_FAULTS} more"] * (
            len(finding.faults) > _MOST_FAULTS
        )
        print(f"{finding.name}: {'FAILED' if lines else finding.summary}", *map(printable, lines), sep="\n  ")
    return int(any(finding.faults for finding in findings))


def export(arguments: Namespace) -> int:
    sessions, turns = read_tables(_find(arguments))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    write_csv(turns if arguments.turns else sessions, sys.stdout)
    if arguments.turns and not turns:
        print("No turn has been recorded. A subject writes one with session.record(...).", file=sys.stderr)
    return 0


def tasks(arguments: Namespace) -> int:
    overrides = parse_overrides(arguments.overrides)
    data = overrides.pop("task_data", None)
    if overrides:
        raise BadInputError("`goalgraph tasks` takes no setting but task_data=FOLDER.")
    print("\n\n".join(describe_task(name, Path(data).expanduser() if data else None) for name in task_names()))
    return 0


def _prepare(arguments: Namespace) -> Experiment:
    stop_calls_home()  # the study file may import those libraries itself
    with redirect_stdout(sys.stderr):
        file = load_study(arguments.study)
        return prepare(file, parse_overrides(arguments.overrides), "pilot" if arguments.pilot else "registered")


def _prepare_without_running(arguments: Namespace) -> Experiment:
    experiment = _prepare(arguments)
    for settings in experiment.settings.values():
        for model in models_of(settings).values():
            check_model_name(model)
    return experiment


def _find(arguments: Namespace) -> Folder:
    stop_calls_home()
    with redirect_stdout(sys.stderr):
        return find_folder(
            arguments.study, parse_overrides(arguments.overrides), name=arguments.name, pilot=arguments.pilot
        )


def _publish(frozen: Registration, folder: Folder) -> int:
    """The store is usually kept out of version control, so the page to commit goes beside it."""
    path = Path("registrations", f"{folder.study}-{folder.name}.md")
    path.parent.mkdir(exist_ok=True)
    write_whole(path, render_record(frozen, folder))
    print(f"'{folder.study}' ({folder.name}) is frozen with the fingerprint {frozen.fingerprint}.")
    print(f"Commit or post {path}: only a copy that others can see shows when it was frozen.")
    return 0


def _show(finished: Run, *, as_json: bool) -> int:
    report, folder = finished.report, finished.folder
    if as_json:
        print(json.dumps(report_as_json(report) | {"report": str(_near(folder.report))}))
    else:
        print(format_summary(report), end="\n\n")
    sys.stdout.flush()
    if finished.stop_reason:
        way_on = "\nThe same command carries on from here." * (report.analysis.status == "incomplete")
        print(f"goalgraph: {finished.stop_reason}{way_on}\n", file=sys.stderr)
    if finished.mlflow_problem:
        print(f"goalgraph: {finished.mlflow_problem}\n", file=sys.stderr)
    lines = [f"Report: open {_near(folder.report)} in a browser"]
    if finished.tracking_uri:
        lines.append(f"MLflow: {finished.tracking_uri}")
    elif (folder.store / "mlflow.db").exists():
        command = [_mlflow_command(), "ui", "--backend-store-uri", tracking_uri(_near(folder.store))]
        quietly = "MLFLOW_DISABLE_TELEMETRY=true " * (os.name == "posix")
        lines.append(f"MLflow: {quietly}{shlex.join(command)}")
    print("\n".join(lines), file=sys.stderr if as_json else sys.stdout)
    return {"complete": 0, "incomplete": 1, "invalid": 3}[report.analysis.status]


def _near(path: Path) -> Path:
    """Relative to the working folder, if it is inside it."""
    here = Path.cwd().resolve()
    return path.relative_to(here) if path.is_relative_to(here) else path


def _mlflow_command() -> str:
    """After `make demo`, the environment that holds MLflow is not on the PATH."""
    scripts = Path(sys.executable).parent
    on_path = str(scripts) in os.environ.get("PATH", "").split(os.pathsep)
    return "mlflow" if on_path or not (scripts / "mlflow").exists() else str(_near(scripts / "mlflow"))
