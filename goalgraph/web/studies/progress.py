"""How far a study has come. Few journals need to be parsed, so thousands of sessions cost little."""

import re
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from goalgraph.errors import RunError
from goalgraph.runtime.journal import last_kind, read_bytes, read_lines
from goalgraph.runtime.session import Assignment
from goalgraph.store.records import summarise
from goalgraph.web.studies.catalogue import StoredStudy

State = Literal["finished", "lost", "crashed", "begun", "waiting", "spared"]

# Trying the run's lock could make a run that is starting refuse to, so a recent write stands in for it.
_SECONDS_STILL_RUNNING = 120
_SCORE = re.compile(rb'\n\{"kind":"score"')


@dataclass(frozen=True)
class Progress:
    """`states` is by session, and `last_write` a time since the epoch, or 0."""

    states: dict[str, State]
    by_arm: dict[str, Counter[State]]
    last_write: float

    @property
    def counts(self) -> Counter[State]:
        return Counter(self.states.values())

    @property
    def status(self) -> str:
        counts = self.counts
        if not self.last_write:
            return "not started"
        if not counts["begun"] and not counts["waiting"] and not counts["crashed"]:
            return "ended with losses" if counts["lost"] else "finished"
        is_recent = time.time() - self.last_write < _SECONDS_STILL_RUNNING
        return "crashed" if counts["crashed"] else "running" if is_recent else "unfinished"


def progress_of(study: StoredStudy) -> Progress:
    states: dict[str, State] = {}
    by_arm: dict[str, Counter[State]] = {}
    last_write = 0.0
    for each in study.assignments:
        states[each.session_id], written = state_of(study, each)
        by_arm.setdefault(each.arm, Counter())[states[each.session_id]] += 1
        last_write = max(last_write, written)
    return Progress(states, by_arm, last_write)


def state_of(study: StoredStudy, assignment: Assignment) -> tuple[State, float]:
    """With the time of its last write. A session has not finished until its registered scorers have."""
    journal, plan = study.folder.journal(assignment.session_id), study.plan
    try:
        kind, written = last_kind(journal), journal.stat().st_mtime
    except FileNotFoundError:
        return "spared" if assignment in study.spared else "waiting", 0
    if scorers := plan.scorers_of(assignment.arm):
        # Without an amendment, each scorer scores once.
        if not study.registration.amendments and len(_SCORE.findall(read_bytes(journal))) >= len(scorers):
            return "finished", written
        with suppress(RunError):
            record = summarise(assignment, read_lines(journal), plan)
            kind = "crash" if record.crash else "lost" if record.lost else "end" if record.finished else None
    endings: dict[str | None, State] = {"end": "finished", "lost": "lost", "crash": "crashed"}
    return endings.get(kind, "begun"), written  # if it is damaged, the session's own page says where
