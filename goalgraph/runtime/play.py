"""The one way to play a session, live or from its journal: for a study, a chat's turn or a workflow."""

import traceback
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import dropwhile
from pathlib import Path
from typing import Literal

from goalgraph._util.environment import redact
from goalgraph._util.hashes import derive_seed
from goalgraph._util.paths import without_own_folders
from goalgraph.errors import RunError
from goalgraph.models.calls import CallError, Fault, StoppedError
from goalgraph.models.gateway import Gateway
from goalgraph.models.settings import models_of
from goalgraph.runtime.arguments import OutcomeError
from goalgraph.runtime.branch import Live
from goalgraph.runtime.guards import Halt
from goalgraph.runtime.journal import JournalWriter, is_repeatable, read_journal, split_at_end
from goalgraph.runtime.outbox import WaitingError
from goalgraph.runtime.replay import DivergedError
from goalgraph.runtime.session import Assignment, SessionSpec, run_subject
from goalgraph.session import Json, Subject

State = Literal["finished", "lost", "rejected", "refused", "crashed", "diverged", "failed", "stopped", "waiting"]
LOST = ("lost", "rejected", "refused")
_OF_THE_RUNNER = (Path(__file__).parent, Path(__file__).parent.with_name("runner"))


@dataclass(frozen=True)
class Ending:
    """How an attempt at a session ended.

    Attributes:
        state: A provider's failure is `lost`; or `rejected` if one request was to blame, and `refused` if asking again
            would only repeat it. `crashed` is the subject's exception, and `diverged` code that no longer does what
            its journal says. `failed` is our own failure, which stops a run. `waiting` is for a batch.
        summary: Of a crash, in one line.
        is_misfit: It crashed because its outcomes are not those that the plan tests.
        attempts: How many of the plan's the session has used.
        scorer: The one that it is the ending of, if not of the subject.
    """

    assignment: Assignment
    state: State
    reason: str = ""
    summary: str = ""
    is_misfit: bool = False
    attempts: float = 0
    outcomes: Json | None = None
    error: BaseException | None = None
    scorer: str | None = None


def play(spec: SessionSpec, entries: list[Json], live: Live | None = None) -> Ending:
    """Replay `entries`. With `live`, carry on from there, with the attempt's start and its end on record."""
    if live:
        live.journal.start(**vars(spec.assignment))
    ending = ending_of(spec.assignment, partial(run_subject, spec, split_at_end(entries)[0], live))
    if live:
        record_failure(ending, live.journal, spec.attempts)
    return ending


def record_failure(ending: Ending, journal: JournalWriter, attempts: int) -> None:
    if ending.state in LOST:
        final = {"attempts": attempts} if ending.state == "refused" else {}
        journal.write("lost", reason=without_own_folders(ending.reason), **final)
    elif ending.state == "crashed":
        journal.write("crash", error=without_own_folders(ending.summary))


def play_alone(subject: Subject, settings: Json, journal: Path, gateway: Gateway, *, seed: int = 0) -> Json:
    """Play a session outside any study, from its `journal` if that exists, and return the subject's outcomes.

    Raises:
        CallError: A provider failed. Playing again carries on from there.
        RunError: The journal cannot be replayed or written, or no call to a model can succeed.
        StoppedError: `gateway.stopping` is set.
    """
    assignment = Assignment("alone", "alone", 0, None, derive_seed(seed, "alone"), derive_seed(seed, "block"))
    spec, entries = SessionSpec(subject, settings, assignment), read_journal(journal)
    if any(entry["kind"] == "end" for entry in entries):
        if not is_repeatable(entries):
            return dict(next(entry["outcomes"] for entry in entries if entry["kind"] == "end"))
        ending = play(spec, entries)
    else:
        for model in models_of(settings).values():
            gateway.open(model)
        with closing(JournalWriter(journal, entries)) as writer:
            ending = play(spec, entries, Live(gateway, writer))
    if ending.error:
        raise RunError(f"{journal} cannot be replayed: {ending.error}.") if ending.state == "diverged" else ending.error
    return ending.outcomes or {}


def ending_of(assignment: Assignment, run: Callable[[], Json], who: str = "The subject") -> Ending:
    try:
        return Ending(assignment, "finished", outcomes=run())
    except Halt as halt:
        return _halted(assignment, halt, who)
    except RunError as error:
        return Ending(assignment, "failed", str(error), error=error)
    except (Exception, SystemExit) as error:
        return _crashed(assignment, error, who)


def _halted(assignment: Assignment, halt: Halt, who: str) -> Ending:
    state: State
    match error := halt.cause:
        case CallError(fault=fault):
            state = "refused" if fault is Fault.FINAL else "rejected" if fault is Fault.REJECTED else "lost"
            reason = str(error)
        case StoppedError():
            state, reason = "waiting" if isinstance(error, WaitingError) else "stopped", ""
        case RunError():
            state, reason = "failed", str(error)
        case OSError() | MemoryError():
            state, reason = "failed", redact(f"This machine failed session {assignment.session_id}: {error!r}.")
        case DivergedError():
            state, reason = (
                "diverged",
                (
                    f"Session {assignment.session_id} cannot be replayed: {error}.\n"
                    "Restore the code that wrote it, or start afresh with --name NEW_NAME. "
                    "Whatever differs from run to run, such as a clock or a tool, belongs in session.step."
                ),
            )
        case _:  # it misused its session, and the halt, which went up through its code, knows the line at fault
            return _crashed(assignment, error.with_traceback(halt.__traceback__), who)
    return Ending(assignment, state, reason, error=error)


def _crashed(assignment: Assignment, error: BaseException, who: str) -> Ending:
    report = traceback.TracebackException.from_exception(error)
    theirs = (frame for frame in report.stack if Path(frame.filename).parent not in _OF_THE_RUNNER)
    report.stack[:] = dropwhile(lambda frame: "concurrent" in Path(frame.filename).parts, theirs)
    reason = redact(f"{who} failed in session {assignment.session_id}:\n{''.join(report.format()).rstrip()}")
    first_line = next(line for line in report.format_exception_only() if not line.startswith(" "))
    summary = redact(first_line).splitlines()[0][:300]
    return Ending(assignment, "crashed", reason, summary, isinstance(error, OutcomeError), error=error)
