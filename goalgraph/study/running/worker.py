"""Plays chains of sessions and tells how each ended: the same code in a thread, in a process or on a cluster."""

from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass
from typing import Literal, Protocol

from goalgraph.errors import RunError
from goalgraph.models.adapters.clients import Tell
from goalgraph.models.client import CallError, Fault
from goalgraph.models.gateway import Gateway
from goalgraph.study.experiment import Experiment
from goalgraph.study.plan import Assignment
from goalgraph.study.playing.attempt import attempt
from goalgraph.study.playing.inheritance import Link
from goalgraph.study.playing.spec import spec_in_study
from goalgraph.study.playing.strand import Live, Watcher
from goalgraph.study.storage.journal import JournalWriter, read_journal, unwritable
from goalgraph.study.storage.records import summarise
from goalgraph.study.storage.store import Folder


@dataclass(frozen=True)
class Ending:
    """How an attempt ended. `rejected` is a loss that asking again would not mend; `failed` stops the run."""

    assignment: Assignment
    state: Literal["finished", "lost", "rejected", "failed", "stopped"]
    losses: int = 0
    reason: str = ""


class Listener(Watcher, Protocol):
    def end_attempt(self, ending: Ending) -> None: ...


def open_models(experiment: Experiment, gateway: Gateway, tell: Tell) -> None:
    # Models on this machine last: a missing key should not wait for a download.
    for model in sorted(experiment.models(), key=lambda model: model.provider in ("local", "gguf")):
        gateway.open(model, tell)


@dataclass(frozen=True)
class Worker:
    """`claim` holds a session, by its id, for this worker alone."""

    experiment: Experiment
    folder: Folder
    gateway: Gateway
    claim: Callable[[str], AbstractContextManager[object]] = nullcontext

    def play_chain(self, chain: list[Link], listener: Listener) -> None:
        """What follows a session that will be tried again waits for it."""
        for link in chain:
            ending = self._play(link, listener)
            listener.end_attempt(ending)
            if ending.state != "finished" and ending.losses < self.experiment.plan.attempts:
                return

    def _play(self, link: Link, listener: Listener) -> Ending:
        assignment = link[0]
        try:
            with self.claim(assignment.session_id):
                if self.gateway.stopping.is_set():
                    return Ending(assignment, "stopped")
                return self._attempt(link, listener)
        except OSError as error:
            return Ending(assignment, "failed", reason=str(unwritable(self.folder.sessions, error)))
        except RunError as error:
            return Ending(assignment, "failed", reason=str(error))
        finally:
            self.gateway.release(assignment.session_id)

    def _attempt(self, link: Link, listener: Listener) -> Ending:
        assignment = link[0]
        path = self.folder.journal(assignment.session_id)
        entries = read_journal(path)
        record = summarise(assignment, entries)
        losses = len(record.losses)
        if record.finished:  # by a worker that died before it could say so
            return Ending(assignment, "finished")
        if not record.is_due(self.experiment.plan):
            return Ending(assignment, "lost", losses, record.losses[-1])
        with closing(JournalWriter(path)) as journal:
            failure = attempt(spec_in_study(self.experiment, link), entries, Live(self.gateway, journal, listener))
        if isinstance(failure, CallError):
            return Ending(
                assignment, "rejected" if failure.fault is Fault.REJECTED else "lost", losses + 1, str(failure)
            )
        if isinstance(failure, RunError):
            raise failure
        return Ending(assignment, "finished" if failure is None else "stopped")
