"""The registrations in a store. A name from a request is only compared with those that exist."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from goalgraph.plan.plan import Plan
from goalgraph.results.plan_versions import claims_of, plan_versions
from goalgraph.runtime.session import Assignment
from goalgraph.store.bundles import MANIFEST, STORE
from goalgraph.store.folder import Folder, folders_of, studies_in
from goalgraph.store.items import StoredItems
from goalgraph.store.records import SessionRecord, update_records
from goalgraph.store.registration import Registration, read_history
from goalgraph.web.chats.errors import NotFoundError


@dataclass(frozen=True)
class StoredStudy:
    folder: Folder

    @cached_property
    def history(self) -> list[Registration]:
        return read_history(self.folder)

    @property
    def registration(self) -> Registration:
        return self.history[-1]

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
        return _question_of(self.plan)

    @property
    def first_question(self) -> str:
        """Empty unless an amendment has changed it."""
        first = _question_of(self.history[0].plan)
        return first if first != self.question else ""

    @property
    def amended_claims(self) -> dict[str, list[str]]:
        """Its hypotheses before and after, if an amendment has changed them."""
        first, now = claims_of(self.history[0].plan), claims_of(self.plan)
        return {"First predicted": first, "As amended": now} if first != now else {}

    @property
    def marks(self) -> list[str]:
        """What a reader must know wherever its results appear."""
        marks = ["amended"] * bool(plan_versions(self.history)) + ["simulated"] * self.plan.simulated
        return marks + ["exploratory"] * (self.plan.kind != "registered")

    @property
    def is_in_a_bundle(self) -> bool:
        return self.folder.store.name == STORE and self.folder.store.with_name(MANIFEST).is_file()

    @cached_property
    def assignments(self) -> list[Assignment]:
        """The stages, then block by block with the arms in the plan's order."""
        stages, arms = ({name: place for place, name in enumerate(each)} for each in (self.plan.stages, self.plan.arms))
        return sorted(
            self.plan.assignments(),
            key=lambda each: (stages.get(each.arm, len(stages)), each.replicate, each.item_index, arms.get(each.arm)),
        )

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


def _question_of(plan: Plan) -> str:
    return " ".join(plan.preregistration.partition("\n\n")[0].split()) or plan.study


def studies_of(store: Path) -> list[StoredStudy]:
    """The latest first."""
    folders = [folder for study in studies_in(store) for folder in folders_of(store, study)]
    return [StoredStudy(each) for each in sorted(folders, key=lambda each: -each.registration.stat().st_mtime)]


def find_study(store: Path, study: str, name: str) -> StoredStudy:
    for each in studies_of(store):
        if (each.folder.study, each.folder.name) == (study, name):
            return each
    raise NotFoundError(f"The store holds no registration '{name}' of a study '{study}'.")
