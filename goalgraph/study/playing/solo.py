"""Plays one session outside any study, such as a chat's turn or a workflow, with the same journal and replay."""

from contextlib import closing
from pathlib import Path

from goalgraph.errors import RunError
from goalgraph.models.client import CallError
from goalgraph.models.gateway import Gateway
from goalgraph.seeds import derive_seed
from goalgraph.session import Json, Subject
from goalgraph.study.config.settings import models_of
from goalgraph.study.plan import Assignment
from goalgraph.study.playing.halt import Halt
from goalgraph.study.playing.journalled_session import play_session
from goalgraph.study.playing.replay import DivergedError
from goalgraph.study.playing.spec import SessionSpec
from goalgraph.study.playing.strand import Live
from goalgraph.study.storage.journal import JournalWriter, read_journal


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
