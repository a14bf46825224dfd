"""How far a study has come, in the command line's words. Few journals are parsed, so thousands cost little."""

import json
import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from goalgraph.errors import RunError
from goalgraph.plan.plan import Plan
from goalgraph.runtime.journal import read_lines
from goalgraph.runtime.session import Assignment
from goalgraph.store.folder import Folder
from goalgraph.store.records import LAST_LOOKS, summarise
from goalgraph.store.seals import journal_name, noted, read_log
from goalgraph.web.studies.catalogue import StoredStudy

State = Literal["finished", "lost", "crashed", "damaged", "begun", "waiting", "spared"]

_TAIL = 2**15  # bytes
_END = b'\n{"kind":"end",'
_SCORE = b'\n{"kind":"score",'


@dataclass(frozen=True)
class Progress:
    """`retries` of the lost sessions are due another try."""

    by_arm: dict[str, Counter[State]]
    retries: int

    @property
    def counts(self) -> Counter[State]:
        return sum(self.by_arm.values(), Counter())

    @property
    def has_ended(self) -> bool:
        return not self.retries and self.counts.keys() <= {"finished", "lost", "spared"}


def progress_of(study: StoredStudy, sizes: Mapping[str, int]) -> Progress:
    """`sizes` are those of its files, by their path from its folder."""
    folder, plan = study.folder, study.plan
    sealed = {name: size for entry in read_log(folder.seals) for name, (size, _) in entry["files"].items()}
    last_looks = (plan.looks and noted(folder, LAST_LOOKS)) or {}
    by_arm = {arm: Counter[State]() for arm in (*plan.stages, *plan.arms)}
    retries = 0
    for arm, counts in by_arm.items():
        marks = _score_marks(plan, arm)
        for session_id, look, replicate, item in plan.places_of(arm):
            if (name := journal_name(session_id)) not in sizes:
                counts["spared" if look > last_looks.get(arm, look) else "waiting"] += 1
            elif sealed.get(name, sizes[name]) == sizes[name] and _ends_well(f"{folder.path}/{name}", marks):
                counts["finished"] += 1
            else:
                state, is_due = _parsed(folder, plan, Assignment(session_id, arm, replicate, item, 0, 0))
                counts[state] += 1
                retries += state == "lost" and is_due
    return Progress(by_arm, retries)


def _parsed(folder: Folder, plan: Plan, assignment: Assignment) -> tuple[State, bool]:
    """With whether a run would play it."""
    try:
        record = summarise(assignment, read_lines(folder.journal(assignment.session_id)), plan)
    except (OSError, RunError):
        return "damaged", False
    if record.damaged_line:
        return "damaged", False
    state: State = "finished" if record.finished else "crashed" if record.crash else "lost" if record.lost else "begun"
    return state, record.is_due(plan)


def _score_marks(plan: Plan, arm: str) -> list[bytes]:
    """What the line of each registered scorer's score holds."""
    names = (name for name in plan.scorers_of(arm) if name in plan.scorers and plan.editions_of(name))
    return [f'"scorer":{json.dumps(name)},'.encode() for name in names]


def _ends_well(journal: str, score_marks: list[bytes]) -> bool:
    """Whether its last lines alone show that it has finished."""
    try:
        with open(journal, "rb", buffering=0) as file:  # noqa: PTH123 (paths would double the time)
            file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL))
            tail = file.read(_TAIL)
    except OSError:
        return False
    tail = tail[: max(0, tail.rfind(b"\n"))]
    if not score_marks:
        return _END in tail
    scores = b"".join(each.partition(b',"values"')[0] for each in tail.split(_SCORE)[1:])
    return all(mark in scores for mark in score_marks)
