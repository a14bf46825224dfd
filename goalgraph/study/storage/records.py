"""What the journals say of each session. Reading them needs no subject and no model."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from goalgraph.models.client import text_of
from goalgraph.seeds import digest
from goalgraph.session import Json
from goalgraph.study.plan import Assignment, Plan
from goalgraph.study.storage.journal import read_journal, reply_from_json
from goalgraph.study.storage.store import Folder
from goalgraph.study.storage.usage import Usage
from goalgraph_analysis.conditions import Condition

# A subject may not record a different value under these names.
RESERVED_COLUMNS = frozenset(
    {"session_id", "arm", "replicate", "item_index", "unit_id", "turn"}
    | {"run_label", "fingerprint", "simulated", "exploratory"}
    | {"finished", "lost", "lost_reason"}
)


class PromptSize(NamedTuple):
    """`words` as we sent them, `tokens` as the server says that it read them."""

    words: int
    tokens: int


@dataclass
class SessionRecord:
    """
    Attributes:
        outcomes: What the subject returned; None until it has.
        losses: The reason for each attempt that a provider's failure ended.
        lost: The latest attempt ended so.
        crash: The subject's exception, if one ended the latest attempt.
        answered_by: Each (role, model) that gave a reply as planned.
        fell_back: Each (role, fall-back, model) that gave one in its place.
        prompts: A hash of what each call asked.
        prompt_sizes: The role and size of each prompt whose tokens the server counted.
        read: The settings that the subject read, by dotted name; `NAME.*` is a whole block.
    """

    assignment: Assignment
    started: bool = False
    rows: list[Json] = field(default_factory=list)
    outcomes: Json | None = None
    losses: list[str] = field(default_factory=list)
    lost: bool = False
    crash: str | None = None
    usage: Usage = field(default_factory=Usage)
    failed_calls: int = 0
    answered_by: set[tuple[str, str]] = field(default_factory=set)
    fell_back: set[tuple[str, str, str]] = field(default_factory=set)
    prompts: list[str] = field(default_factory=list)
    prompt_sizes: list[tuple[str, PromptSize]] = field(default_factory=list)
    structured_judge_replies: list[bool] = field(default_factory=list)
    read: list[str] = field(default_factory=list)
    read_arm: bool = False

    @property
    def finished(self) -> bool:
        return self.outcomes is not None

    @property
    def roles_asked(self) -> set[str]:
        return {role for role, *_ in (*self.answered_by, *self.fell_back)}

    @property
    def has_data(self) -> bool:
        return self.finished or bool(self.rows) or self.usage.calls > 0

    @property
    def judge_replies(self) -> list[bool]:
        """Whether each was usable: by the subject's own `judge_usable` column, or else by fitting its schema."""
        if any("judge_usable" in row for row in self.rows):
            return [bool(row["judge_usable"]) for row in self.rows if row.get("judge_usable") is not None]
        return self.structured_judge_replies

    def has_read(self, setting: str) -> bool:
        return any(name == setting or (name.endswith("*") and setting.startswith(name[:-1])) for name in self.read)

    def shows(self, condition: Condition) -> bool:
        return bool(condition.holds_in_session(self.as_analysed(), self.rows))

    def is_due(self, plan: Plan) -> bool:
        """Whether a run should play it."""
        return not self.finished and len(self.losses) < plan.attempts

    def results(self) -> Json:
        """Its own outcomes and those that every session has."""
        measured = {"turns": len(self.rows), **self.usage.columns()}
        own = self.outcomes or {}
        return own | {name: value for name, value in measured.items() if name not in own}

    def as_analysed(self) -> Json:
        """Its row of the table that hypotheses and tripwires read."""
        return {**vars(self.assignment), **self.results(), "finished": self.finished, "lost": self.lost}


def summarise(assignment: Assignment, entries: list[Json]) -> SessionRecord:
    record = SessionRecord(assignment, started=bool(entries))
    for entry in entries:
        match entry["kind"]:
            case "start":
                record.lost, record.crash = False, None
            case "crash":
                record.crash = entry["error"]
            case "call":
                _add_call(record, entry)
            case "failure":
                record.failed_calls += 1
            case "row":
                record.rows.append(entry["row"])
            case "lost":
                record.lost = True
                record.losses.append(entry["reason"])
            case "end":
                record.outcomes, record.read, record.read_arm = entry["outcomes"], entry["read"], entry["read_arm"]
                break  # no run writes past an end, so anything there is not the session's
    return record


def _add_call(record: SessionRecord, entry: Json) -> None:
    reply, role = reply_from_json(entry["reply"]), entry["asked"]["role"]
    record.usage += Usage.of(reply)
    record.prompts.append(digest(entry["asked"])[:16])
    if reply.fallback:
        record.fell_back.add((role, reply.fallback, reply.model))
    else:
        record.answered_by.add((role, reply.model))
    if not reply.tokens_estimated and not reply.fallback:
        words = sum(len(text_of(message).split()) for message in entry["asked"]["messages"])
        record.prompt_sizes.append((role, PromptSize(words, reply.input_tokens)))
    if role == "judge" and "fits" in entry:
        record.structured_judge_replies.append(entry["fits"])


def finished_in(arm: str, records: Iterable[SessionRecord]) -> list[SessionRecord]:
    return [record for record in records if record.assignment.arm == arm and record.finished]


def read_records(folder: Folder, plan: Plan) -> list[SessionRecord]:
    """One for every assigned session, started or not."""
    return [summarise(each, read_journal(folder.journal(each.session_id))) for each in plan.assignments()]
