"""How far a study has come. Only each journal's last line is read, so thousands of sessions cost little."""

import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from goalgraph.runtime.journal import last_kind
from goalgraph.web.studies.catalogue import StoredStudy

State = Literal["finished", "lost", "crashed", "begun", "waiting"]

# Trying the run's lock could make a run that is starting refuse to, so a recent write stands in for it.
_SECONDS_STILL_RUNNING = 120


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
        states[each.session_id], written = state_of(study.folder.journal(each.session_id))
        by_arm.setdefault(each.arm, Counter())[states[each.session_id]] += 1
        last_write = max(last_write, written)
    return Progress(states, by_arm, last_write)


def state_of(journal: Path) -> tuple[State, float]:
    """With the time of its last write."""
    try:
        kind, written = last_kind(journal), journal.stat().st_mtime
    except FileNotFoundError:
        return "waiting", 0
    endings: dict[str | None, State] = {"end": "finished", "lost": "lost", "crash": "crashed"}
    return endings.get(kind, "begun"), written  # if it is damaged, the session's own page says where
