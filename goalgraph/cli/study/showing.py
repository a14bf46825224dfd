"""Prints a run's results, and where to find the rest."""

import json
import os
import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from goalgraph.results.mlflow_writer import failure_of, tracking_uri
from goalgraph.results.paper_folder import paper_line
from goalgraph.results.transcript import transcript_of
from goalgraph.runner.run import Run
from goalgraph.store.folder import Folder
from goalgraph.store.records import CRASHED
from goalgraph.store.registration import read_registration
from goalgraph_analysis.report.as_json import report_as_json
from goalgraph_analysis.report.terminal import format_summary
from goalgraph_analysis.report.wording import printable


def show_run(finished: Run, *, as_json: bool) -> int:
    report, folder = finished.report, finished.folder
    if as_json:
        print(json.dumps(report_as_json(report) | {"report": str(_near(folder.report))}))
    else:
        # The reason for stopping has the subject's errors, with their tracebacks.
        cautions = [each for each in report.cautions if not (finished.stop_reason and each.startswith(CRASHED))]
        print(format_summary(replace(report, cautions=cautions)), end="\n\n")
    sys.stdout.flush()
    if finished.stop_reason:
        is_unsaid = report.analysis.status == "incomplete" and "The same command with" not in finished.stop_reason
        way_on = "\nThe same command carries on from here." * is_unsaid
        print(f"goalgraph: {finished.stop_reason}{way_on}\n", file=sys.stderr)
    if finished.is_copying and (failure := failure_of(folder)):
        print(f"goalgraph: MLflow is behind the journals, which are whole. {printable(failure)}\n", file=sys.stderr)
    lines = [f"Report: open {_near(folder.report)} in a browser", paper_line(folder, _near(folder.path))]
    store = [] if folder.store == Path("mlruns").resolve() else [f"store={_near(folder.store)}"]
    if folder.registration.exists():  # of a bundle, only the reports are kept
        lines += _next_steps(finished, store)
    if finished.is_copying:
        server = [f"runner.tracking_uri={finished.tracking_uri}"] * bool(finished.tracking_uri)
        wait = shlex.join([_command("goalgraph"), "mlflow", *store, *server])
        lines.append(f"MLflow's copy is being made in the background. To wait for it: {wait}")
    if finished.is_copying or (folder.store / "mlflow.db").exists():
        lines.append(mlflow_line(folder.store, finished.tracking_uri))
    print("\n".join(lines), file=sys.stderr if as_json else sys.stdout)
    return {"complete": 0, "incomplete": 1, "invalid": 3}[report.analysis.status]


def _next_steps(finished: Run, store: list[str]) -> list[str]:
    goalgraph, folder, report = _command("goalgraph"), finished.folder, finished.report
    steps = [f"To read every case: {shlex.join([goalgraph, 'serve', *store])}"]
    if report.analysis.status == "complete" and report.kind == "registered":
        bundle = [goalgraph, "bundle", folder.study, "--name", folder.name, *store, "--output", f"{folder.study}.zip"]
        steps.append(f"One file for a reviewer: {shlex.join(bundle)}")
    return steps


def show_transcripts(folder: Folder, file: TextIO) -> None:
    begun = set(folder.session_ids())
    for each in (each for each in read_registration(folder).plan.assignments() if each.session_id in begun):
        text = f"########## {each.arm} ({each.session_id}) ##########\n\n{transcript_of(folder, each.session_id)}"
        print(*map(printable, text.expandtabs(4).split("\n")), sep="\n", file=file)


def mlflow_line(store: Path, server: str | None) -> str:
    command = [_command("mlflow"), "ui", "--backend-store-uri", tracking_uri(_near(store))]
    quietly = "MLFLOW_DISABLE_TELEMETRY=true " * (os.name == "posix")
    return f"MLflow: {server or quietly + shlex.join(command)}"


def _near(path: Path) -> Path:
    """Relative to the working folder, if it is inside it."""
    here = Path.cwd().resolve()
    return path.relative_to(here) if path.is_relative_to(here) else path


def _command(name: str) -> str:
    """After `make demo`, the environment that holds it is not on the PATH."""
    scripts = Path(sys.executable).parent
    on_path = str(scripts) in os.environ.get("PATH", "").split(os.pathsep)
    return name if on_path or not (scripts / name).exists() else str(_near(scripts / name))
