"""The registrations in a store, and their reports. A name from a request is only compared with those that exist."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from threading import Lock
from urllib.parse import quote

from goalgraph.plan.plan import Plan
from goalgraph.runtime.session import Assignment
from goalgraph.store.folder import Folder, folders_of, studies_in
from goalgraph.store.items import StoredItems
from goalgraph.store.records import LAST_LOOKS, SessionRecord, blank_records, spare, update_records
from goalgraph.store.registration import Registration, read_registration
from goalgraph.store.seals import noted
from goalgraph.web.chats.errors import NotFoundError
from goalgraph_analysis.report.content import Report

_MAX_KEPT = 8


@dataclass(frozen=True)
class StoredStudy:
    folder: Folder

    @cached_property
    def registration(self) -> Registration:
        return read_registration(self.folder)

    @property
    def plan(self) -> Plan:
        return self.registration.plan

    @cached_property
    def items(self) -> StoredItems:
        return StoredItems(self.folder, self.plan)

    @property
    def url(self) -> str:
        return f"/studies/{quote(self.folder.study, safe='')}/{quote(self.folder.name, safe='')}"

    @property
    def question(self) -> str:
        return " ".join(self.plan.preregistration.partition("\n\n")[0].split()) or self.folder.study

    @property
    def prose(self) -> str:
        """The pre-registration without the line breaks of its file, but for those of lists."""
        return re.sub(r"(?<=\S)\n(?![\s*-]|\w{1,2}[.:)] )", " ", self.plan.preregistration)

    @property
    def marks(self) -> list[str]:
        """What a reader must know wherever its results appear."""
        return ["simulated"] * self.plan.simulated + ["exploratory"] * (self.plan.kind != "registered")

    @cached_property
    def assignments(self) -> list[Assignment]:
        """The stages, then block by block with the arms in the plan's order."""
        stages, arms = ({name: place for place, name in enumerate(each)} for each in (self.plan.stages, self.plan.arms))
        return sorted(
            self.plan.assignments(),
            key=lambda each: (stages.get(each.arm, len(stages)), each.replicate, each.item_index, arms.get(each.arm)),
        )

    @cached_property
    def spared(self) -> set[Assignment]:
        """The sessions that a look has made needless."""
        last = (self.plan.looks and noted(self.folder, LAST_LOOKS)) or {}
        spare(records := blank_records(self.plan) if last else [], last)
        return {each.assignment for each in records if each.spared}

    def assignment(self, session_id: str) -> Assignment:
        for each in self.assignments:
            if each.session_id == session_id:
                return each
        raise NotFoundError(f"The plan of '{self.folder.study}' assigns no session '{session_id}'.")

    def partners(self, session: Assignment) -> list[Assignment]:
        """The other arms' sessions in its block."""
        return [each for each in self.assignments if each.block_seed == session.block_seed and each != session]

    def records_of(self, sessions: Sequence[Assignment]) -> list[SessionRecord]:
        """With their scores, for which the sessions that a `Preference` compares them with are read too."""
        plan = self.plan
        compared = (
            plan.in_arm(each, arm) for each in sessions for _, pair in plan.comparisons_of(each.arm) for arm in pair
        )
        tested, needed = plan.columns_read(), dict.fromkeys([*sessions, *compared])
        records = [SessionRecord(each, tested=tested, has_limits=plan.has_limits) for each in needed]
        if records:
            update_records(self.folder, plan, records, {each.session_id for each in needed})
        return records[: len(sessions)]

    def reported_invalid(self, finished: int) -> bool:
        """Whether its stored report says so, of this plan and these sessions. A list cannot analyse every study."""
        try:
            results = json.loads(self.folder.results.read_bytes())
            analysed = sum(arm["analysed"] for arm in results["arms"].values())
            found = results["status"], results["fingerprint"], analysed
            return found == ("invalid", self.registration.fingerprint, finished)
        except (AttributeError, OSError, KeyError, TypeError, ValueError):
            return False


def studies_of(store: Path) -> list[StoredStudy]:
    """The latest first."""
    folders = [folder for study in studies_in(store) for folder in folders_of(store, study)]
    return [StoredStudy(each) for each in sorted(folders, key=lambda each: -each.registration.stat().st_mtime)]


def find_study(store: Path, study: str, name: str) -> StoredStudy:
    for each in studies_of(store):
        if (each.folder.study, each.folder.name) == (study, name):
            return each
    raise NotFoundError(f"The store holds no registration '{name}' of a study '{study}'.")


class Reports:
    def __init__(self) -> None:
        self._kept: dict[Folder, tuple[int, Report]] = {}
        self._lock = Lock()

    def of(self, folder: Folder) -> Report:
        from goalgraph.results.report import build_report  # pandas and scipy would slow the server's start

        with self._lock:
            stamp, kept = _stamp(folder), self._kept.pop(folder, None)
            if kept is None or kept[0] != stamp:
                kept = stamp, build_report(folder)
            self._kept = dict([*self._kept.items(), (folder, kept)][-_MAX_KEPT:])
            return kept[1]

    def page(self, folder: Folder) -> str:
        """Rendered anew, since a stored report.html may be stale or someone else's."""
        from goalgraph_analysis.report.page import render_page

        return render_page(self.of(folder))


def _stamp(folder: Folder) -> int:
    files = sorted([*folder.path.glob("*.json*"), *folder.path.glob("*/*.jsonl")])
    stats = {path.name: path.stat() for path in files}
    return hash(tuple((name, stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()))
