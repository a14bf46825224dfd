"""The one way to play a session, live or from its journal: for a study, a chat's turn or a workflow."""

import traceback
from contextlib import closing
from itertools import dropwhile
from pathlib import Path

from goalgraph._util.environment import redact
from goalgraph._util.hashes import derive_seed
from goalgraph.errors import RunError
from goalgraph.models.calls import CallError, Fault, StoppedError
from goalgraph.models.gateway import Gateway
from goalgraph.models.settings import models_of
from goalgraph.runtime.arguments import OutcomeError
from goalgraph.runtime.guards import Halt
from goalgraph.runtime.journal import JournalWriter, read_journal
from goalgraph.runtime.replay import DivergedError
from goalgraph.runtime.session import Assignment, Live, SessionSpec, play_session
from goalgraph.session import Json, Subject

Failure = CallError | RunError | StoppedError


class SubjectError(RunError):
    """The subject raised an exception. `summary` is its type and the first line of its message."""

    def __init__(self, session_id: str, error: BaseException) -> None:
        report = traceback.TracebackException.from_exception(error)
        ours = Path(__file__).parent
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


def play_alone(subject: Subject, settings: Json, journal: Path, gateway: Gateway, *, seed: int = 0) -> Json:
    """Replay `journal` if it exists, carry on, and return the subject's outcomes.

    Raises:
        CallError: A provider failed. Playing again carries on from there.
        RunError: The journal cannot be replayed or written, or no call to a model can succeed.
        StoppedError: `gateway.stopping` is set.
    """
    assignment = Assignment("alone", "alone", 0, None, derive_seed(seed, "alone"), derive_seed(seed, "block"))
    spec = SessionSpec(subject, settings, assignment)
    entries = read_journal(journal)
    try:
        if any(entry["kind"] == "end" for entry in entries):
            return play_session(spec, entries, live=None)
        for model in models_of(settings).values():
            gateway.open(model)
        with closing(JournalWriter(journal)) as writer:
            writer.start(**vars(assignment))
            return _play_on_record(spec, entries, Live(gateway, writer))
    except Halt as halt:
        if isinstance(halt.cause, DivergedError):
            raise RunError(f"{journal} cannot be replayed: {halt.cause}.") from None
        raise halt.cause from None


def _play_on_record(spec: SessionSpec, entries: list[Json], live: Live) -> Json:
    try:
        return play_session(spec, entries, live)
    except Halt as halt:
        if isinstance(halt.cause, CallError):
            live.journal.write("lost", reason=str(halt.cause))
        raise
