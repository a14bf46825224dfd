"""What the journals say of each session. Reading them needs no subject and no model."""

from dataclasses import dataclass, field

from goalgraph.session import Json
from goalgraph.study.journal import read_journal, reply_from_json
from goalgraph.study.plan import Assignment, Plan
from goalgraph.study.store import Folder
from goalgraph.study.usage import Usage


@dataclass
class SessionRecord:
    """
    Attributes:
        outcomes: What the subject returned; None until it has.
        losses: The reason for each attempt that a provider's failure ended.
        lost: The latest attempt ended so.
        answered_by: Each (role, model) that gave a reply.
    """

    assignment: Assignment
    started: bool = False
    rows: list[Json] = field(default_factory=list)
    outcomes: Json | None = None
    losses: list[str] = field(default_factory=list)
    lost: bool = False
    usage: Usage = field(default_factory=Usage)
    failed_calls: int = 0
    answered_by: set[tuple[str, str]] = field(default_factory=set)

    @property
    def finished(self) -> bool:
        return self.outcomes is not None

    def is_due(self, plan: Plan) -> bool:
        """Whether a run should play it."""
        return not self.finished and len(self.losses) < plan.attempts

    def results(self) -> Json:
        """Its own outcomes and those that every session has."""
        measured = {"turns": len(self.rows), **self.usage.columns()}
        own = self.outcomes or {}
        return own | {name: value for name, value in measured.items() if name not in own}


def summarise(assignment: Assignment, entries: list[Json]) -> SessionRecord:
    record = SessionRecord(assignment, started=bool(entries))
    for entry in entries:
        match entry["kind"]:
            case "start":
                record.lost = False
            case "call":
                reply = reply_from_json(entry["reply"])
                record.usage += Usage.of(reply)
                record.answered_by.add((entry["asked"]["role"], reply.model))
            case "failure":
                record.failed_calls += 1
            case "row":
                record.rows.append(entry["row"])
            case "lost":
                record.lost = True
                record.losses.append(entry["reason"])
            case "end":
                record.outcomes = entry["outcomes"]
    return record


def read_records(folder: Folder, plan: Plan) -> list[SessionRecord]:
    """One for every assigned session, started or not."""
    return [summarise(each, read_journal(folder.journal(each.session_id))) for each in plan.assignments()]
