"""How far a study has come. Only each journal's last line is read, so thousands of sessions cost little."""

import json
import os
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from goalgraph.web.studies.catalogue import StoredStudy

State = Literal["finished", "lost", "crashed", "begun", "waiting"]

# Trying the run's lock could make a run that is starting refuse to, so a recent write stands in for it.
_SECONDS_STILL_RUNNING = 120
_FIRST_TAIL = 4096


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
        line, written = _last_whole_line(journal), journal.stat().st_mtime
    except FileNotFoundError:
        return "waiting", 0
    try:
        kind = str(json.loads(line)["kind"])
    except (KeyError, TypeError, ValueError):
        return "begun", written  # if it is damaged, the session's own page says where
    endings: dict[str, State] = {"end": "finished", "lost": "lost", "crash": "crashed"}
    return endings.get(kind, "begun"), written


def _last_whole_line(path: Path) -> bytes:
    with path.open("rb") as file:
        size, length = file.seek(0, os.SEEK_END), _FIRST_TAIL
        while True:
            file.seek(max(0, size - length))
            _, found, line = file.read(length).rpartition(b"\n")[0].rpartition(b"\n")
            if found or length >= size:
                return line
            length *= 8
