"""What runs in a worker process: it keeps one job loaded, plays its chains, and tells the run what came of them."""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Condition, Thread

from goalgraph.errors import BadInputError, RunError
from goalgraph.study.playing.inheritance import Link
from goalgraph.study.running.job import Job
from goalgraph.study.running.loading import Loader
from goalgraph.study.running.worker import Ending, Listener, Worker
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
