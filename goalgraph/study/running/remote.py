"""What runs in a worker process: it loads a job once, checks that its code is the run's, and plays chains."""

import json
import os
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from threading import Condition, Thread

from goalgraph.errors import BadInputError, RunError
from goalgraph.quiet import stop_calls_home
from goalgraph.study.experiment import Experiment, load_subject
from goalgraph.study.playing.inheritance import Link
from goalgraph.study.running.caps import budget_of
from goalgraph.study.running.job import Job, Orders
from goalgraph.study.running.worker import Ending, Listener, Worker, new_gateway, open_models
from goalgraph.study.storage.registration import package_hashes
from goalgraph.study.storage.usage import Usage

_SECONDS_BETWEEN_LOOKS = 0.1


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
        self._own_code: dict[str, str] | None = None
        self._users_folders: set[Path] = set()
        self._import_path = list(sys.path)

    @contextmanager
    def taken_by(self, job: Job) -> Iterator[Worker]:
        with self._changed:
            while self._job not in (None, job):
                if self._job is not None and self._job.goes_on():
                    raise BadInputError(f"it is playing '{self._job.folder.study}', and takes one run at a time.")
                self._changed.wait(_SECONDS_BETWEEN_LOOKS)
            if self._worker is None:
                self._worker, self._job = self._load(job), job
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

    def _load(self, job: Job) -> Worker:
        orders = _read_orders(job)
        self._own_code = self._own_code or package_hashes()  # the files may change under a worker that lives on
        if self._own_code != orders.package_sha256:
            raise BadInputError("it has another GoalGraph than this run. Install the same, and restart the worker.")
        stop_calls_home()
        os.chdir(orders.working_folder)
        # A user's file adds its folder to the import path when it is run.
        _forget_modules_in(
            self._users_folders | {Path(each) for each in sys.path if each not in self._import_path and each}
        )
        sys.path[:] = self._import_path
        self._users_folders = {orders.working_folder, *([orders.source.parent] if orders.source else [])}
        subject = load_subject(orders.plan, orders.source)
        experiment = Experiment(
            orders.plan, subject, orders.settings, orders.items, job.folder.store, orders.runner, {}, [], orders.source
        )
        gateway = new_gateway(experiment)
        gateway.budget = budget_of(orders.runner, job.folder)
        try:
            open_models(experiment, gateway, lambda note: None)
        except BaseException:
            gateway.close()
            raise

        @contextmanager
        def claim(session_id: str) -> Iterator[None]:
            with job.claim(session_id):
                if not job.path.exists():  # a later run may have stopped waiting for claims by now
                    gateway.stopping.set()
                yield

        return Worker(experiment, job.folder, gateway, claim)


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


_SEAT = _Seat()  # the one thing that a process keeps between tasks
