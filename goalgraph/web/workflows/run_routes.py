"""Starting a saved workflow, a run's page, and carrying a run on."""

import json
import shlex
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter
from fastapi.responses import Response
from pydantic import BaseModel, ConfigDict, Field, StrictBool

from goalgraph.errors import RunError
from goalgraph.store.folder import check_name
from goalgraph.web.api.downloads import download
from goalgraph.web.chats.errors import NotFoundError
from goalgraph.web.responses import PageRoute, as_json, render
from goalgraph.web.workflows.findings import commands_in, refusal_of
from goalgraph.web.workflows.launcher import Launcher, Terms
from goalgraph.web.workflows.path import kind_of, marks_of_path
from goalgraph.web.workflows.runs import folder_of, has_ended, is_simulated, notes_to_show, status_of
from goalgraph.web.workflows.saved import ENDING
from goalgraph.web.workflows.state import TheLauncher, TheLibrary
from goalgraph.workflow.document.canonical import canonical_text
from goalgraph.workflow.engine.run_folder import RunFolder, StoredRun, stored_runs
from goalgraph.workflow.engine.settings import WorkflowSettings
from goalgraph.workflow.views.canvas import canvas

router = APIRouter(route_class=PageRoute)
_Argument = Annotated[str, Field(max_length=10_000, pattern=r"^[^\x00]*$")]


class _Agreed(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    allow_commands: StrictBool = False
    max_cost: float | None = Field(default=None, ge=0, le=1e9)

    @property
    def terms(self) -> Terms:
        return Terms(self.allow_commands, self.max_cost)


class Starting(_Agreed):
    """`revision` is that of the document whose commands the user was shown."""

    revision: str
    name: str
    source: _Argument = ""


class CarryingOn(_Agreed):
    """`question` is the number of the one that `option` answers."""

    question: int | None = None
    option: _Argument = ""
    note: _Argument = ""


@dataclass(frozen=True)
class ListedRun:
    workflow: str
    name: str
    address: str
    updated: float
    status: str


@router.get("/saved/{key}/terms")
def terms_of_a_run(key: str, library: TheLibrary, launcher: TheLauncher) -> Response:
    """What the user must see before starting one."""
    saved, defaults = library.read(key), launcher.defaults
    document = saved.document
    blocks = WorkflowSettings(workflow=canonical_text(document)).blocks_in_reach(defaults.roles)
    names = (f"run-{number}" for number in count(1))
    return as_json(
        {
            "revision": saved.revision,
            "refusal": refusal_of(document, document.id),
            "name": next(each for each in names if not launcher.is_taken(RunFolder(defaults.store, document.id, each))),
            "commands": commands_in(document),
            "models": sorted({defaults.roles[block]["model"] for block in blocks}),
            "cap": defaults.runner.caps.cost_limit,
        }
    )


@router.post("/saved/{key}/runs")
def start_run(key: str, body: Starting, library: TheLibrary, launcher: TheLauncher) -> Response:
    document = library.read(key, body.revision).document
    folder = folder_of(launcher.defaults.store, document.id, check_name(body.name))
    launcher.start(folder, document, body.source.strip(), body.terms)
    return as_json({"address": _address(folder)})


@router.get("/runs/{workflow}/{name}")
def run_page(workflow: str, name: str, launcher: TheLauncher) -> Response:
    folder = folder_of(launcher.defaults.store, workflow, name)
    # Asked first, so that a run that ends just now is not taken for one that was cut short.
    is_running, launch, run = launcher.is_running(folder), launcher.launch_of(folder), folder.read()
    if (known := run or launch) is None:
        raise NotFoundError("There is no such run.")
    document = known.document
    status = status_of(run, is_running=is_running)
    can_go_on = run is not None and status in ("waiting", "stopped")
    return render(
        "workflows/run.html",
        name=name,
        address=_address(folder),
        folder=folder,
        document=document,
        run=run,
        status=status,
        notes=notes_to_show(run) if run else [],
        simulated=run and is_simulated(run),
        launch=launch,
        drawing=canvas(document, marks_of_path(run) if run else {}),
        commands=commands_in(document),
        cap=(run and run.start.overrides.get("runner.max_cost")) or f"{launcher.defaults.runner.caps.cost_limit:g}",
        why_not=launcher.why_not(run) if run and can_go_on else None,
        terminal=_for_a_terminal(launcher, folder, run) if run and can_go_on else None,
        kind_of=kind_of,
        as_text=lambda patch: json.dumps(patch, indent=2, ensure_ascii=False),
    )


@router.get("/runs/{workflow}/{name}/document")
def download_runs_document(workflow: str, name: str, launcher: TheLauncher) -> Response:
    if (run := folder_of(launcher.defaults.store, workflow, name).read()) is None:
        raise NotFoundError("There is no such run.")
    return download(canonical_text(run.document), workflow, ENDING, "application/json")


@router.post("/runs/{workflow}/{name}/carry-on")
def carry_on(workflow: str, name: str, body: CarryingOn, launcher: TheLauncher) -> Response:
    answer = None if body.question is None else (body.question, f"{body.option}: {body.note}")
    launcher.carry_on(folder_of(launcher.defaults.store, workflow, name), body.terms, answer)
    return as_json({})


@router.post("/runs/{workflow}/{name}/stop")
def stop_run(workflow: str, name: str, launcher: TheLauncher) -> Response:
    if (launch := launcher.launch_of(folder_of(launcher.defaults.store, workflow, name))) is None:
        raise NotFoundError("The app did not start this run. Stop it in its own terminal.")
    launch.stop()
    return as_json({})


def listed_runs(launcher: Launcher) -> list[ListedRun]:
    """The latest first. One that is damaged hides no other."""
    found = []
    for folder in stored_runs(launcher.defaults.store):
        updated = folder.path.stat().st_mtime
        try:
            run = folder.read()
            status = status_of(run, is_running=not has_ended(run) and launcher.is_running(folder))
        except (OSError, RunError):
            status = "unreadable"
        found.append(ListedRun(folder.workflow, folder.name, _address(folder), updated, status))
    return found


def _for_a_terminal(launcher: Launcher, folder: RunFolder, run: StoredRun) -> str:
    """It has no --answer, since in a terminal it puts the question."""
    return f"cd {shlex.quote(str(Path.cwd()))}\n{shlex.join(launcher.command(folder, run))}"


def _address(folder: RunFolder) -> str:
    return f"/workflows/runs/{quote(folder.workflow)}/{quote(folder.name)}"
