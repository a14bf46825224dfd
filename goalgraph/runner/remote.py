"""Sessions in other processes: the job that a run posts in the store, and the worker process that takes it up."""

import json
import os
import secrets
import shutil
import signal
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Condition, Thread
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel

from goalgraph._util.environment import stop_calls_home
from goalgraph._util.files import write_whole
from goalgraph.errors import BadInputError, RunError
from goalgraph.models.gateway import Gateway
from goalgraph.plan.plan import Plan
from goalgraph.plan.prepare import PreparedStudy, load_code
from goalgraph.plan.settings import RunnerSettings
from goalgraph.runner.caps import budget_of
from goalgraph.runner.worker import Listener, Worker, open_models
from goalgraph.runtime.play import Ending
from goalgraph.runtime.usage import Usage
from goalgraph.session import Json
from goalgraph.store.folder import Folder
from goalgraph.store.inheritance import Link
from goalgraph.store.registration import package_hashes
from goalgraph_analysis.report.wording import printable

_SECONDS_BETWEEN_LOOKS = 0.1


class Orders(BaseModel):
    """A prepared study without its subject and scorers, which each worker loads for itself. It holds no key."""

    plan: Plan
    settings: dict[str, Json]
    items: list[Any] | None
    runner: RunnerSettings
    source: Path | None
    opened: dict[str, str]
    working_folder: Path
    package_sha256: dict[str, str]

    def prepared(self, store: Path) -> PreparedStudy:
        subject, scorers = load_code(self.plan, self.source)
        given = (self.plan, subject, self.settings, self.items, store, self.runner, self.source)
        return PreparedStudy(*given, opened=self.opened, scorers=scorers)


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
def posted(prepared: PreparedStudy, folder: Folder) -> Iterator[Job]:
    job = Job(folder, secrets.token_hex(8))
    orders = Orders(
        plan=prepared.plan,
        settings=prepared.settings,
        items=prepared.items,
        runner=prepared.runner,
        source=prepared.source,
        opened=prepared.opened,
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


class Loader:
    """A cluster's worker lives on from job to job, so this remembers what earlier ones left in its process."""

    def __init__(self) -> None:
        self._own_code: dict[str, str] | None = None
        self._users_folders: set[Path] = set()
        self._import_path = list(sys.path)

    def worker_for(self, job: Job) -> Worker:
        orders = _read_orders(job)
        self._require_same_code(orders)
        stop_calls_home()
        self._move_in(orders)
        prepared = orders.prepared(job.folder.store)
        gateway = _open_gateway(prepared, job)
        return Worker(prepared, job.folder, gateway, partial(_claim, job, gateway))

    def _require_same_code(self, orders: Orders) -> None:
        self._own_code = self._own_code or package_hashes()  # the files may change under a worker that lives on
        if self._own_code != orders.package_sha256:
            raise BadInputError("it has another GoalGraph than this run. Install the same, and restart the worker.")

    def _move_in(self, orders: Orders) -> None:
        """Take this job's working folder, and forget the last job's modules."""
        os.chdir(orders.working_folder)
        # A user's file adds its folder to the import path when it is run.
        added = {Path(each) for each in sys.path if each and each not in self._import_path}
        _forget_modules_in(self._users_folders | added)
        sys.path[:] = self._import_path
        self._users_folders = {orders.working_folder, *([orders.source.parent] if orders.source else [])}


def _open_gateway(prepared: PreparedStudy, job: Job) -> Gateway:
    gateway = prepared.runner.new_gateway()
    gateway.budget = budget_of(prepared.runner, job.folder.workers)
    gateway.pins.path = job.folder.hosts
    gateway.responded.folder = job.folder.workers
    if prepared.runner.address is None:  # this process shares the run's terminal, and the run hears only of endings
        gateway.on_note = lambda note: print("\n" * sys.stderr.isatty() + printable(note), file=sys.stderr, flush=True)
    try:
        open_models(prepared, gateway, lambda note: None)
    except BaseException:
        gateway.close()
        raise
    return gateway


@contextmanager
def _claim(job: Job, gateway: Gateway, session_id: str) -> Iterator[None]:
    with job.claim(session_id):
        if not job.path.exists():  # a later run may have stopped waiting for claims by now
            gateway.stopping.set()
        yield


def _read_orders(job: Job) -> Orders:
    if not job.path.exists():
        raise BadInputError(f"it cannot see the store {job.folder.store}. Name a shared folder with store=FOLDER.")
    orders = Orders(**json.loads(job.path.read_bytes()))
    if not job.goes_on():
        raise BadInputError(f"file locks in {job.folder.store} do not reach it. Use a file system that shares them.")
    for path in filter(None, (orders.working_folder, orders.source)):
        if not path.exists():
            raise BadInputError(f"it cannot see {path}. Run the study from a shared folder.")
    return orders


def _forget_modules_in(folders: set[Path]) -> None:
    """A worker that lives on would otherwise play an earlier run's version of the user's own modules."""
    tops = {name for name, module in list(sys.modules.items()) if "." not in name and _home_of(module) in folders}
    for name in [name for name in list(sys.modules) if name.partition(".")[0] in tops - {"goalgraph", "__main__"}]:
        del sys.modules[name]


def _home_of(module: object) -> Path | None:
    """The folder that a top-level module or package was imported from."""
    members = getattr(module, "__dict__", {})
    place = next(iter(members.get("__path__") or ()), None) or members.get("__file__")
    return Path(place).parent if isinstance(place, str) else None


@dataclass
class Tally:
    """What a chain came to, to be told to the run."""

    usage: Usage = field(default_factory=Usage)
    notes: set[str] = field(default_factory=set)
    endings: list[Ending] = field(default_factory=list)

    def add_usage(self, usage: Usage) -> None:
        self.usage += usage

    def add_turn(self, session_id: str) -> None:
        """The run hears of whole sessions only."""

    def tell(self, note: str) -> None:
        self.notes.add(note)

    def end_attempt(self, ending: Ending) -> None:
        self.endings.append(ending)

    def pass_on(self, listener: Listener) -> None:
        listener.add_usage(self.usage)
        for note in self.notes:
            listener.tell(note)
        for ending in self.endings:
            listener.end_attempt(ending)


def play_for(job: Job, chain: list[Link]) -> Tally:
    tally = Tally()
    try:
        with _SEAT.taken_by(job) as worker:
            worker.play_chain(chain, tally)
    except (BadInputError, OSError, RunError) as error:
        # After a stop this is ignored, as it should be: a withdrawn job cannot be loaded.
        tally.end_attempt(Ending(chain[0][0], "failed", reason=f"The worker on {socket.gethostname()}: {error}"))
    return tally


def refusal_of(job: Job) -> str | None:
    """Why this worker cannot play the job, if it cannot."""
    try:
        with _SEAT.taken_by(job):
            return None
    except (BadInputError, OSError, RunError) as error:
        return str(error)


class _Seat:
    """Loaded models must outlast a task, and the working folder is the whole process's: so one job at a time."""

    def __init__(self) -> None:
        self._changed = Condition()
        self._job: Job | None = None
        self._worker: Worker | None = None
        self._tasks = 0
        self._loader = Loader()

    @contextmanager
    def taken_by(self, job: Job) -> Iterator[Worker]:
        with self._changed:
            while self._job not in (None, job):
                if self._job is not None and self._job.goes_on():
                    raise BadInputError(f"it is playing '{self._job.folder.study}', and takes one run at a time.")
                self._changed.wait(_SECONDS_BETWEEN_LOOKS)
            if self._worker is None:
                self._worker, self._job = self._loader.worker_for(job), job
                Thread(target=self._watch, args=(job, self._worker), daemon=True).start()
            self._tasks += 1
            worker = self._worker
        try:
            yield worker
        finally:
            with self._changed:
                self._tasks -= 1
                self._changed.notify_all()

    def _watch(self, job: Job, worker: Worker) -> None:
        try:
            while job.goes_on():
                time.sleep(_SECONDS_BETWEEN_LOOKS)
        finally:
            worker.gateway.stopping.set()
            with self._changed:
                self._changed.wait_for(lambda: self._tasks == 0)
                self._job = self._worker = None
                self._changed.notify_all()
            worker.gateway.close()


_SEAT = _Seat()  # the one thing that a process keeps between tasks


def behave_as_child() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the run to handle
    os.dup2(2, 1)  # a subject's prints must not land in the run's JSON
    Thread(target=_exit_when_orphaned, args=(os.getppid(),), daemon=True).start()


def dask_setup(worker: object) -> None:
    """Dask calls this in each worker that preloads this module."""
    behave_as_child()


def _exit_when_orphaned(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
