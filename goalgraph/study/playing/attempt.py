"""One attempt at one of a study's sessions, live or in replay, and what kept it from finishing."""

import traceback
from collections.abc import Iterator, Sequence
from itertools import dropwhile
from pathlib import Path

from goalgraph.errors import RunError
from goalgraph.models.client import CallError, Fault, StoppedError
from goalgraph.models.keys import redact
from goalgraph.session import Json
from goalgraph.study.experiment import Experiment
from goalgraph.study.playing.arguments import OutcomeError
from goalgraph.study.playing.halt import Halt
from goalgraph.study.playing.inheritance import Link, linked_phases
from goalgraph.study.playing.journalled_session import play_session
from goalgraph.study.playing.replay import DivergedError
from goalgraph.study.playing.spec import SessionSpec, spec_in_study
from goalgraph.study.playing.strand import Live
from goalgraph.study.storage.journal import read_journal
from goalgraph.study.storage.records import SessionRecord
from goalgraph.study.storage.store import Folder

Failure = CallError | RunError | StoppedError


class SubjectError(RunError):
    """The subject raised an exception. `summary` is its type and the first line of its message."""

    def __init__(self, session_id: str, error: BaseException) -> None:
        report = traceback.TracebackException.from_exception(error)
        ours = Path(__file__).parents[1]
        theirs = (frame for frame in report.stack if not Path(frame.filename).is_relative_to(ours))
        report.stack[:] = dropwhile(lambda frame: "concurrent" in Path(frame.filename).parts, theirs)
        super().__init__(redact(f"The subject failed in session {session_id}:\n{''.join(report.format()).rstrip()}"))
        first_line = next(line for line in report.format_exception_only() if not line.startswith(" "))
        self.summary = redact(first_line).splitlines()[0][:300]
        self.is_misfit = isinstance(error, OutcomeError)


def attempt(spec: SessionSpec, entries: list[Json], live: Live, attempts: int) -> Failure | None:
    """Carry the session on from `entries`, with its start and how it ended on record. It has `attempts` in all."""
    live.journal.start(**vars(spec.assignment))
    failure = _failure_of(spec, entries, live)
    if isinstance(failure, CallError):
        live.journal.write(
            "lost", reason=str(failure), **({"attempts": attempts} if failure.fault is Fault.FINAL else {})
        )
    elif isinstance(failure, SubjectError):
        live.journal.write("crash", error=failure.summary)
    return failure


def replay_failures(experiment: Experiment, folder: Folder, records: Sequence[SessionRecord]) -> Iterator[RunError]:
    """Replay every journal with no model. Changed code shows here, before a run spends anything.

    A session that had crashed may crash again: that is no change.
    """
    crashed = {record.assignment for record in records if record.crash}
    for link in links_of(experiment, folder, [each for each in records if each.started and not each.damaged_line]):
        failure = _failure_of(spec_in_study(experiment, link), read_journal(folder.journal(link[0].session_id)), None)
        if isinstance(failure, RunError) and not (isinstance(failure, SubjectError) and link[0] in crashed):
            yield failure


def links_of(experiment: Experiment, folder: Folder, records: Sequence[SessionRecord]) -> list[Link]:
    wanted = {record.assignment for record in records}
    phases = linked_phases(folder, experiment.plan.phases())
    return [link for phase in phases for chain in phase for link in chain if link[0] in wanted]


def _failure_of(spec: SessionSpec, entries: list[Json], live: Live | None) -> Failure | None:
    session_id = spec.assignment.session_id
    try:
        play_session(spec, entries, live)
    except Halt as halt:
        if isinstance(halt.cause, DivergedError):
            return RunError(
                f"Session {session_id} cannot be replayed: {halt.cause}.\n"
                "Restore the code that wrote it, or start afresh with --name NEW_NAME. "
                "Whatever differs from run to run, such as a clock or a tool, belongs in session.step."
            )
        if isinstance(halt.cause, OSError | MemoryError):
            return RunError(redact(f"This machine failed session {session_id}: {halt.cause!r}."))
        if isinstance(halt.cause, Failure):
            return halt.cause
        return SubjectError(session_id, _with_callers(halt.cause, halt))  # it misused its session
    except RunError as error:
        return error
    except (Exception, SystemExit) as error:
        return SubjectError(session_id, error)
    return None


def _with_callers(error: Exception, halt: Halt) -> Exception:
    """The halt went on up through the subject's code, so it is the one that knows the line at fault."""
    return error.with_traceback(halt.__traceback__)
