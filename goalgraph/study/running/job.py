"""A run, as other processes find it in the store. The file's being there tells them to go on."""

import json
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel

from goalgraph.session import Json, Subject
from goalgraph.stored_files import write_whole
from goalgraph.study.config.settings import RunnerSettings
from goalgraph.study.experiment import Experiment
from goalgraph.study.plan import Plan
from goalgraph.study.storage.registration import package_hashes
from goalgraph.study.storage.store import Folder


class Orders(BaseModel):
    """An experiment without its subject, which each worker loads for itself. It holds no key."""

    plan: Plan
    settings: dict[str, Json]
    items: list[Any] | None
    runner: RunnerSettings
    source: Path | None
    opened: dict[str, str]
    working_folder: Path
    package_sha256: dict[str, str]

    def experiment(self, subject: Subject, store: Path) -> Experiment:
        return Experiment(
            self.plan, subject, self.settings, self.items, store, self.runner, self.source, opened=self.opened
        )


@dataclass(frozen=True)
class Job:
    folder: Folder
    token: str

    @property
    def path(self) -> Path:
        return self.folder.workers / f"{self.token}.json"

    def life_sign(self) -> FileLock:
        """The run holds this lock, and the operating system frees it however the run dies."""
        return FileLock(self.path.with_suffix(".alive"))

    def claim(self, session_id: str) -> FileLock:
        """Dask may hand a session out again while a worker that it has given up on is still playing it."""
        return FileLock(self.folder.workers / f"{session_id}.claim")

    def withdraw(self) -> None:
        self.path.unlink(missing_ok=True)

    def goes_on(self) -> bool:
        if not self.path.exists():
            return False
        try:
            with self.life_sign().acquire(blocking=False):
                self.withdraw()
        except Timeout:
            return True
        return False


@contextmanager
def posted(experiment: Experiment, folder: Folder) -> Iterator[Job]:
    job = Job(folder, secrets.token_hex(8))
    orders = Orders(
        plan=experiment.plan,
        settings=experiment.settings,
        items=experiment.items,
        runner=experiment.runner,
        source=experiment.source,
        opened=experiment.opened,
        working_folder=Path.cwd(),
        package_sha256=package_hashes(),
    )
    with job.life_sign():
        write_whole(job.path, json.dumps(orders.model_dump(), default=str))
        try:
            yield job
        finally:
            job.withdraw()


@contextmanager
def workers_folder(folder: Folder) -> Iterator[None]:
    """For one run's locks and counts. Before and after it, nobody else writes to a journal."""
    _clear(folder)
    folder.workers.mkdir(exist_ok=True)
    try:
        yield
    finally:
        _clear(folder)


def _clear(folder: Folder) -> None:
    """A cluster's workers outlive a run that is killed, and still journal the calls that they have in flight."""
    for path in folder.workers.glob("*.json"):
        path.unlink(missing_ok=True)
    for path in list(folder.workers.glob("*.claim")):
        lock = FileLock(path)
        try:
            lock.acquire(timeout=2)
        except Timeout:
            print(f"Waiting for a worker that is still in session {path.stem}.", file=sys.stderr)
            lock.acquire()
        lock.release()
    shutil.rmtree(folder.workers, ignore_errors=True)
