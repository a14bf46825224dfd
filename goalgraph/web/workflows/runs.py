"""Finds the store's runs of workflows, wherever they were started, and says where each stands."""

import re
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from goalgraph.errors import BadInputError
from goalgraph.session import Json
from goalgraph.store.folder import check_name
from goalgraph.web.chats.errors import NotFoundError
from goalgraph.workflow.document.leaves import ID
from goalgraph.workflow.engine.run_folder import RunFolder, StoredRun


def folder_of(store: Path, workflow: str, name: str) -> RunFolder:
    """The only way from an address to a run's folder, which need not exist."""
    with suppress(BadInputError):
        if re.fullmatch(ID, workflow):
            return RunFolder(store, workflow, check_name(name))
    raise NotFoundError("There is no such run.")


def is_held(folder: RunFolder) -> bool:
    """Whether some process is carrying the run on."""
    try:
        with FileLock(folder.path / "run.lock", blocking=False):
            return False
    except Timeout:
        return True
    except OSError:  # a store that can only be read
        return False


def has_ended(run: StoredRun | None) -> bool:
    return run is not None and run.status in ("success", "halted")


def status_of(run: StoredRun | None, *, is_running: bool) -> str:
    if is_running:
        return "running"
    return "stopped" if run is None or run.status == "unfinished" else run.status


def is_simulated(run: StoredRun) -> bool:
    models = (value for key, value in run.start.binding.items() if key.endswith(".model"))
    return any(str(model).startswith("scripted/") for model in models)


def notes_to_show(run: StoredRun) -> list[Json]:
    """Without those that only announce one that has since come."""
    latest = {note["at"]: note for note in run.notes if "outcome" in note}
    return [note for note in run.notes if not is_announcement(note) or latest[note["at"]] is note]


def is_announcement(note: Json) -> bool:
    """That a step has started, that a question is being put, or that the run is ending."""
    is_question = note.get("outcome") == "halt" and note["at"].startswith(("node:", "edge:"))
    return is_question or note.get("outcome") in ("started", "ending")
