"""One attempt at one of a study's sessions, live or in replay, and what kept it from finishing."""

import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path

from goalgraph.errors import RunError
from goalgraph.models.client import CallError, StoppedError
from goalgraph.models.keys import redact
from goalgraph.session import Json
from goalgraph.study.experiment import Experiment
from goalgraph.study.playing.inheritance import linked_phases
from goalgraph.study.playing.journalled_session import play_session
from goalgraph.study.playing.replay import DivergedError
from goalgraph.study.playing.spec import SessionSpec, spec_in_study
from goalgraph.study.playing.strand import Halt, Live
from goalgraph.study.storage.journal import read_journal
from goalgraph.study.storage.records import SessionRecord
from goalgraph.study.storage.store import Folder

Failure = CallError | RunError | StoppedError


class SubjectError(RunError):
    """The subject raised an exception."""


def attempt(spec: SessionSpec, entries: list[Json], live: Live) -> Failure | None:
    """Carry the session on from `entries`, with its start and how it ended on record."""
    live.journal.start(**vars(spec.assignment))
    failure = _failure_of(spec, entries, live)
    if isinstance(failure, CallError):
        live.journal.write("lost", reason=str(failure))
    elif isinstance(failure, SubjectError):
        live.journal.write("crash", error=str(failure).splitlines()[-1][:300])
    return failure


def replay_failures(experiment: Experiment, folder: Folder, records: Sequence[SessionRecord]) -> Iterator[RunError]:
    """Replay every journal with no model. Changed code shows here, before a run spends anything."""
    started = {record.assignment for record in records if record.started}
    chains = (chain for phase in linked_phases(folder, experiment.plan.phases()) for chain in phase)
    for link in (link for chain in chains for link in chain if link[0] in started):
        entries = read_journal(folder.journal(link[0].session_id))
        if isinstance(failure := _failure_of(spec_in_study(experiment, link), entries, None), RunError):
            yield failure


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
        assert isinstance(halt.cause, Failure)
        return halt.cause
    except RunError as error:
        return error
    except (Exception, SystemExit) as error:
        return SubjectError(f"The subject failed in session {session_id}:\n{_show_bug(error)}")
    return None


def _show_bug(error: BaseException) -> str:
    """The traceback, without the frames of the runner itself."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [
        frame for frame in report.stack if not Path(frame.filename).is_relative_to(Path(__file__).parents[1])
    ]
    return redact("".join(report.format()).rstrip())
