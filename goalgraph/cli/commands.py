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
from goalgraph.quiet import stop_calls_home
from goalgraph.study.experiment import prepare
from goalgraph.study.export import export_rows
from goalgraph.study.mlflow_view.process import tracking_uri
from goalgraph.study.overrides import parse_overrides
from goalgraph.study.run import Run, run_experiment
from goalgraph.study.study_file import load_study
from goalgraph.study.sweep import plan_sweep
from goalgraph.study.tables import write_csv
from goalgraph.tasks.registry import describe_task, task_names
from goalgraph_analysis.report.as_json import report_as_json
from goalgraph_analysis.report.terminal import format_summary


def run(arguments: Namespace) -> int:
    stop_calls_home()  # the study file may import those libraries itself
    overrides = parse_overrides(arguments.overrides)
    with redirect_stdout(sys.stderr):  # a study's own prints must not land in the JSON
        experiment = prepare(load_study(arguments.study), overrides, "pilot" if arguments.pilot else "registered")
        finished = run_experiment(experiment, arguments.name)
    return _show(finished, as_json=arguments.json)


def sweep(arguments: Namespace) -> int:
    file, overrides = plan_sweep(arguments.overrides)
    return _show(run_experiment(prepare(file, overrides, "sweep")), as_json=arguments.json)


def export(arguments: Namespace) -> int:
    stop_calls_home()
    overrides = parse_overrides(arguments.overrides)
    with redirect_stdout(sys.stderr):
        rows = export_rows(
            arguments.study, overrides, name=arguments.name, pilot=arguments.pilot, turns=arguments.turns
        )
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    write_csv(rows, sys.stdout)
    if not rows:
        print("No turn has been recorded. A subject writes one with session.record(...).", file=sys.stderr)
    return 0


def tasks(arguments: Namespace) -> int:
    overrides = parse_overrides(arguments.overrides)
    data = overrides.pop("task_data", None)
    if overrides:
        raise BadInputError("`goalgraph tasks` takes no setting but task_data=FOLDER.")
    print("\n\n".join(describe_task(name, Path(data).expanduser() if data else None) for name in task_names()))
    return 0


def _show(finished: Run, *, as_json: bool) -> int:
    report, folder = finished.report, finished.folder
    if as_json:
        print(json.dumps(report_as_json(report) | {"report": str(_near(folder.report))}))
    else:
        print(format_summary(report), end="\n\n")
    sys.stdout.flush()
    if finished.stop_reason:
        print(f"goalgraph: {finished.stop_reason}\nThe same command carries on from here.\n", file=sys.stderr)
    if finished.mlflow_problem:
        print(f"goalgraph: {finished.mlflow_problem}\n", file=sys.stderr)
    lines = [f"Report: open {_near(folder.report)} in a browser"]
    if (folder.store / "mlflow.db").exists():
        command = [_mlflow_command(), "ui", "--backend-store-uri", tracking_uri(_near(folder.store))]
        lines.append(f"MLflow: {shlex.join(command)}")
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
