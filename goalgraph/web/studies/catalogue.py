"""The registrations in a store. A name from a request is only ever compared with those that exist."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from goalgraph.plan.plan import Plan
from goalgraph.runtime.session import Assignment
from goalgraph.store.folder import Folder, folders_of, studies_in
from goalgraph.store.registration import Registration, read_registration
from goalgraph.web.chats.errors import NotFoundError


@dataclass(frozen=True)
class StoredStudy:
    folder: Folder

    @cached_property
    def registration(self) -> Registration:
        return read_registration(self.folder)

    @property
    def plan(self) -> Plan:
        return self.registration.plan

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

    def assignment(self, session_id: str) -> Assignment:
        for each in self.assignments:
            if each.session_id == session_id:
                return each
        raise NotFoundError(f"The plan of '{self.folder.study}' assigns no session '{session_id}'.")

    def partners(self, session: Assignment) -> list[Assignment]:
        """The other arms' sessions in its block."""
        return [each for each in self.assignments if each.block_seed == session.block_seed and each != session]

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
