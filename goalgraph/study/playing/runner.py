"""Plays a plan's sessions in parallel. It knows a subject only as a function."""

import os
import signal
import threading
import traceback
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path

from joblib import Parallel, delayed

from goalgraph.errors import RunError
from goalgraph.models.client import CallError, Fault
from goalgraph.models.gateway import Gateway, StoppedError
from goalgraph.models.keys import redact
from goalgraph.study.experiment import Experiment
from goalgraph.study.integrity.automatic import dead_arm_stop
from goalgraph.study.plan import Assignment
from goalgraph.study.playing.inheritance import Link, linked_phases
from goalgraph.study.playing.journalled_session import play_session
from goalgraph.study.playing.spec import SessionSpec, spec_in_study
from goalgraph.study.playing.strand import Halt, Live
from goalgraph.study.playing.progress import Progress
from goalgraph.study.playing.replay import DivergedError
from goalgraph.study.storage.journal import JournalWriter, read_journal
from goalgraph.study.storage.records import SessionRecord, read_records
from goalgraph.study.storage.store import Folder

# So many losses with no session finishing between them mean an outage, not bad luck.
_LOSSES_IN_A_ROW = 5


class SubjectError(RunError):
    """The subject raised an exception."""


def replay_failures(experiment: Experiment, folder: Folder, records: Sequence[SessionRecord]) -> Iterator[RunError]:
    """Replay every journal with no model. Changed code shows here, before a run spends anything."""
    started = {record.assignment for record in records if record.started}
    for link in (
        link for phase in linked_phases(folder, experiment.plan.phases()) for chain in phase for link in chain
    ):
        if link[0] in started:
            entries = read_journal(folder.journal(link[0].session_id))
            failure = _play(spec_in_study(experiment, link), entries, None)
            if isinstance(failure, RunError):
                yield failure


def play_sessions(
    experiment: Experiment, folder: Folder, records: Sequence[SessionRecord], gateway: Gateway
) -> str | None:
    """Play each session that is due. Returns why the run stopped early, if it did."""
    with closing(Progress(experiment.plan, records)) as progress:
        runner = _Runner(experiment, folder, records, gateway, progress)
        with _stopping_on_ctrl_c(runner):
            for phase in linked_phases(folder, experiment.plan.phases()):
                parallel = Parallel(n_jobs=min(experiment.runner.concurrency, len(phase)), backend="threading")
                if not all(parallel(delayed(runner.play_chain)(chain) for chain in phase)):
                    break
    return runner.stop_reason


class _Runner:
    def __init__(
        self,
        experiment: Experiment,
        folder: Folder,
        records: Sequence[SessionRecord],
        gateway: Gateway,
        progress: Progress,
    ) -> None:
        self.stop_reason: str | None = None
        self.progress = progress
        self._experiment = experiment
        self._folder = folder
        self._records = {record.assignment: record for record in records}
        self._gateway = gateway
        self._losses_in_a_row = 0
        self._lock = threading.Lock()
        self._first_blocks = {
            each for each in experiment.plan.first_blocks() if self._records[each].is_due(experiment.plan)
        }

    def stop(self, reason: str) -> None:
        """Start no more calls. Those in flight are paid for, so they are awaited and journalled."""
        if self.stop_reason is None:
            self.stop_reason = reason
            self._gateway.stopping.set()

    def play_chain(self, chain: list[Link]) -> bool:
        """Whether all of it has ended for good. What follows a session that will be tried again waits for it."""
        return all(not self._records[link[0]].is_due(self._experiment.plan) or self._play(link) for link in chain)

    def _play(self, link: Link) -> bool:
        assignment = link[0]
        if self.stop_reason is not None:
            return False
        try:
            failure = self._attempt(link)
        except OSError as error:
            failure = RunError(f"Cannot write to the journal: {error}.")
        finally:
            self._gateway.release(assignment.session_id)
        if failure is None or isinstance(failure, CallError):
            self._watch_for_dead_arms(assignment)
        if failure is None:
            self._losses_in_a_row = 0
            self.progress.end_session(assignment.session_id)
        elif isinstance(failure, CallError):
            self._lose(assignment, failure)
            return len(self._records[assignment].losses) + 1 >= self._experiment.plan.attempts
        elif isinstance(failure, RunError):
            self.stop(str(failure))
        return failure is None

    def _attempt(self, link: Link) -> Exception | None:
        assignment = link[0]
        path = self._folder.journal(assignment.session_id)
        entries = read_journal(path)
        with closing(JournalWriter(path)) as journal:
            journal.start(**asdict(assignment))
            live = Live(self._gateway, journal, self.progress)
            failure = _play(spec_in_study(self._experiment, link), entries, live)
            if isinstance(failure, CallError):
                journal.write("lost", reason=str(failure))
            elif isinstance(failure, SubjectError):
                journal.write("crash", error=str(failure).splitlines()[-1][:300])
        return failure

    def _watch_for_dead_arms(self, ended: Assignment) -> None:
        """Once, when the last session of the plan's first blocks ends. The others are not held back for it."""
        with self._lock:
            is_last = self._first_blocks == {ended}
            self._first_blocks.discard(ended)
        plan = self._experiment.plan
        if is_last and (reason := dead_arm_stop(plan, read_records(self._folder, plan))):
            self.stop(reason)

    def _lose(self, assignment: Assignment, failure: CallError) -> None:
        self.progress.say(f"Lost {assignment.session_id}: {failure}")
        self.progress.end_session(assignment.session_id)
        if failure.fault is Fault.REJECTED and self._records[assignment].losses:
            return  # the same request, refused again by a filter or for its length, is no sign of an outage
        with self._lock:
            self._losses_in_a_row += 1
        if self._losses_in_a_row >= _LOSSES_IN_A_ROW:
            self.stop(f"{_LOSSES_IN_A_ROW} sessions in a row were lost. The last: {failure}")


def _play(spec: SessionSpec, entries: list, live: Live | None) -> CallError | RunError | StoppedError | None:
    """What kept the session from finishing, if anything did."""
    assignment = spec.assignment
    try:
        play_session(spec, entries, live)
    except Halt as halt:
        if isinstance(halt.cause, DivergedError):
            return RunError(
                f"Session {assignment.session_id} cannot be replayed: {halt.cause}.\n"
                "Restore the code that wrote it, or start afresh with --name NEW_NAME. "
                "Whatever differs from run to run, such as a clock or a tool, belongs in session.step."
            )
        assert isinstance(halt.cause, CallError | RunError | StoppedError)
        return halt.cause
    except RunError as error:
        return error
    except (Exception, SystemExit) as error:
        return SubjectError(f"The subject failed in session {assignment.session_id}:\n{_show_bug(error)}")
    return None


def _show_bug(error: BaseException) -> str:
    """The traceback, without the frames of the runner itself."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [
        frame for frame in report.stack if not Path(frame.filename).is_relative_to(Path(__file__).parents[1])
    ]
    return redact("".join(report.format()).rstrip())


@contextmanager
def _stopping_on_ctrl_c(runner: _Runner) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def stop(*_: object) -> None:
        signal.signal(signal.SIGINT, lambda *_: os._exit(1))
        runner.progress.say("Stopping once the calls in flight are answered. Ctrl-C again gives them up.")
        runner.stop("Interrupted.")

    previous = signal.signal(signal.SIGINT, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
