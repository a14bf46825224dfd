"""The results folder: a folder for each registration of each study."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from goalgraph.errors import BadInputError
from goalgraph.runtime.message_files import folder_beside
from goalgraph.runtime.session import Assignment

LAB = "lab"  # a bundle's working folder, beside its store
# In a bundle's store, a store of the plans and results of the study's other registrations, without their data.
OTHERS = "others"
_JOURNAL_NAME = re.compile(r"([\w-]+-r\d+(-i\d+)?)\.jsonl")


@dataclass(frozen=True)
class Folder:
    """Where one registration's files are. One that is read from a `bundle` is unpacked in a temporary folder."""

    store: Path
    study: str
    name: str
    bundle: Path | None = field(default=None, compare=False, kw_only=True)

    @cached_property
    def path(self) -> Path:
        return self.store / "studies" / self.study / self.name

    @property
    def registration(self) -> Path:
        return self.path / "registration.json"

    @property
    def runs(self) -> Path:
        return self.path / "runs.jsonl"

    @property
    def seals(self) -> Path:
        return self.path / "seals.jsonl"

    @property
    def notes(self) -> Path:
        return self.path / "notes.jsonl"

    @property
    def labels(self) -> Path:
        return self.path / "labels.jsonl"

    @property
    def hosts(self) -> Path:
        """The endpoint that each of OpenRouter's models is pinned to."""
        return self.path / "hosts.json"

    @property
    def batches(self) -> Path:
        return self.path / "batches.jsonl"

    @property
    def paths(self) -> Path:
        """Where the files that overrides name are on this machine. No bundle holds it."""
        return self.path / "paths.json"

    @property
    def prior(self) -> Path:
        """In a bundle, what the rest of the store had seen, where the registration does not say."""
        return self.path / "prior.json"

    def timestamp(self, amendment: int) -> Path:
        """The token for the plan as that amendment left it; for 0, as first frozen."""
        return self.path / f"{self.amendment(amendment).stem if amendment else self.registration.stem}.tsr"

    def outbox(self, session_id: str) -> Path:
        """The calls that a session has left for the next batch."""
        return self.workers / f"{session_id}.outbox"

    @property
    def mlflow_log(self) -> Path:
        """It is there only while MLflow's copy has failed."""
        return self.path / "mlflow-failure.log"

    @property
    def record(self) -> Path:
        return self.path / "registration.md"

    @property
    def derived(self) -> Path:
        """The hash of each file that was made from the others."""
        return self.path / "derived.json"

    def amendment(self, number: int) -> Path:
        return self.path / f"amendment-{number}.json"

    @property
    def sessions(self) -> Path:
        return self.path / "sessions"

    @property
    def files(self) -> Path:
        """The images and files in its prompts."""
        return folder_beside(self.journal("any"))

    @property
    def workers(self) -> Path:
        """What the processes of a live run share."""
        return self.path / "workers"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def results(self) -> Path:
        return self.path / "results.json"

    def journal(self, session_id: str) -> Path:
        return self.path.joinpath("sessions", f"{session_id}.jsonl")

    @property
    def blocks(self) -> Path:
        return self.path / "blocks"

    def block(self, assignment: Assignment) -> Path:
        """The journal of calls that belong to its block, and to no one arm."""
        item = "" if assignment.item_index is None else f"-i{assignment.item_index}"
        return self.blocks / f"block-r{assignment.replicate}{item}.jsonl"

    def block_names(self) -> list[str]:
        """Those of the files."""
        return sorted(path.name for path in self.blocks.glob("block-*") if _JOURNAL_NAME.fullmatch(path.name))

    def session_ids(self) -> list[str]:
        """Of those that have a journal. Nothing else there is ever read, such as the twins that cloud drives leave."""
        names = os.listdir(self.sessions) if self.sessions.is_dir() else ()  # noqa: PTH208 (paths cost ten times as much)
        return [found[1] for name in names if (found := _JOURNAL_NAME.fullmatch(name))]


def folders_of(store: Path, study: str) -> list[Folder]:
    found = (store / "studies" / study).glob("*/registration.json")
    return [Folder(store, study, path.parent.name) for path in sorted(found)]


def studies_in(store: Path) -> set[str]:
    return {path.parents[1].name for path in (store / "studies").glob("*/*/registration.json")}


def check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise BadInputError(f"--name '{name}' names a folder: use up to 64 letters, digits, '_', '-' and '.'.")
    return name


def claim(path: Path, store: Path, when_taken: str, wait: float = 0) -> FileLock:
    """Take the lock at `path`, or refuse. The operating system frees it when its holder dies, however that happens."""
    lock = FileLock(path, thread_local=False)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=wait, poll_interval=0.01)
    except Timeout:
        raise BadInputError(when_taken) from None
    except OSError as error:
        raise BadInputError(
            f"Cannot write to the store {store}: {error.strerror}. Name another with store=FOLDER."
        ) from None
    return lock


@contextmanager
def locked(folder: Folder, wait: float = 0) -> Iterator[None]:
    """It refuses if the lock is still taken after `wait` seconds."""
    if folder.bundle:
        raise BadInputError(f"{folder.bundle} is a bundle, which can only be read. Name the study instead.")
    running = f"'{folder.study}' ({folder.name}) is running already. Let that run end first."
    lock = claim(folder.path / "run.lock", folder.store, running, wait)
    try:
        folder.sessions.mkdir(exist_ok=True)
        yield
    finally:
        lock.release()
