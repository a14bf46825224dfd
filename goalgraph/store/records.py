"""What the journals say of each session, in brief. Reading them needs no subject and no model.

A command reads each journal once, and keeps none of its text, so a record is all that a large study has in memory.
"""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import takewhile
from sys import intern
from typing import Any

from goalgraph.plan.plan import Plan
from goalgraph.runtime.journal import UNREPEATABLE, before_damage, parse_lines, read_bytes, read_lines, reply_from_json
from goalgraph.runtime.session import Assignment
from goalgraph.runtime.usage import LEFT_TO_THE_SUBJECT, Usage, beside_measured, with_host
from goalgraph.session import Json
from goalgraph.store.calls import Call, CallReader
from goalgraph.store.folder import Folder
from goalgraph.store.seals import Mark, Seals, journal_name, mark_of, noted
from goalgraph_analysis.conditions import Condition

CRASHED = "The subject raised an exception in"
UNJUDGED = "outcomes_without_judge"


@dataclass(slots=True)
class SessionRecord:
    """
    Attributes:
        rows: Its turn rows. In a study's records, they have only the columns that tripwires read.
        columns: The names in its whole turn rows.
        mark: Of its journal as that was read, if it has one.
        outcomes: What the subject returned; None until it has.
        losses: The reason for each attempt that was lost.
        attempts: How many of the plan's it has used. A refusal that would only repeat uses all that are left.
        lost: The latest attempt ended so.
        crash: The subject's exception, if one ended the latest attempt.
        damaged_line: The first of its journal that cannot be read. Nothing after that is used.
        salvaged_lines: Each line that was once damaged, from which the session was played on.
        answered_by: Each (role, model) that gave a reply as planned.
        fell_back: Each (role, fall-back, model) that gave one in its place.
        hosts: Each (role, model, host) where a router said who served a reply.
        system_fingerprints: Each (role, fingerprint) that a reply had.
        files: The hash of each file that it was the first to read; None for one that it then wrote to.
        outside: What it used that its journal cannot replay: `endpoint`, `run` or `folder`; or `hang`.
        is_ordered: Its calls are in an order that a replay would repeat.
        endpoints: Each (cause, roles) with which its latest attempt opened one.
        model_names: Each (role, name) by which its agent asked an endpoint for a model.
        limit: The one that it met.
        has_limits: Some arm of its study has one, so every session has that outcome.
        abandoned: What the replies used that it got in an earlier attempt and had no use for. `usage` includes it.
        read: The settings that the subject read, by dotted name; `NAME.*` is a whole block.
        tested: The columns that the plan's verdicts depend on.
        own_names: The measured columns whose name the study's subject has taken, in any session.
        unjudged: The outcomes that are known to depend on no model but the actor.
    """

    assignment: Assignment
    started: bool = False
    rows: list[Json] = field(default_factory=list)
    columns: tuple[str, ...] = ()
    mark: Mark | None = None
    outcomes: Json | None = None
    losses: list[str] = field(default_factory=list)
    attempts: float = 0
    lost: bool = False
    crash: str | None = None
    damaged_line: int | None = None
    salvaged_lines: list[int] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    failed_calls: int = 0
    answered_by: frozenset[tuple[str, str]] = frozenset()
    fell_back: frozenset[tuple[str, str, str]] = frozenset()
    hosts: frozenset[tuple[str, str, str]] = frozenset()
    system_fingerprints: frozenset[tuple[str, str]] = frozenset()
    calls: list[Call] = field(default_factory=list)
    files: dict[str, str | None] = field(default_factory=dict)
    outside: frozenset[str] = frozenset()
    is_ordered: bool = True
    endpoints: frozenset[tuple[str, tuple[str, ...]]] = frozenset()
    model_names: frozenset[tuple[str, str]] = frozenset()
    limit: str | None = None
    has_limits: bool = False
    abandoned: Usage = field(default_factory=Usage)
    read: tuple[str, ...] = ()
    read_arm: bool = False
    tested: Set[str] = frozenset()
    own_names: Set[str] = frozenset()
    unjudged: Set[str] = frozenset()

    @property
    def finished(self) -> bool:
        return self.outcomes is not None

    @property
    def roles_asked(self) -> set[str]:
        return {role for role, *_ in (*self.answered_by, *self.fell_back)}

    @property
    def has_data(self) -> bool:
        return self.finished or bool(self.rows) or self.usage.calls > 0

    def names_of(self, role: str, model: str) -> list[str]:
        """A model that answered, with each of its hosts."""
        return [with_host(model, host) for *own, host in sorted(self.hosts) if own == [role, model]] or [model]

    def has_read(self, setting: str) -> bool:
        return any(name == setting or (name.endswith("*") and setting.startswith(name[:-1])) for name in self.read)

    def shows(self, condition: Condition) -> bool:
        return bool(condition.holds_in_session(self.as_analysed(), self.rows))

    def is_due(self, plan: Plan) -> bool:
        """Whether a run should play it."""
        return not self.finished and self.attempts < plan.attempts

    def measured(self) -> Json:
        """The outcomes that every session has."""
        refused = self.usage.refused_replies > 0 and any((c.role, c.flaw) == ("actor", "refused") for c in self.calls)
        measured = {"turns": len(self.rows), **self.usage.columns(), "refused": refused}
        measured |= {"limit": self.limit} if self.limit or self.has_limits else {}
        if not self.own_names:
            return measured
        return {f"measured.{name}" if name in self.own_names else name: value for name, value in measured.items()}

    def results(self) -> Json:
        return beside_measured(self.outcomes or {}, self.measured(), self.tested)

    def as_analysed(self) -> Json:
        """Its row of the table that hypotheses and tripwires read. Having met no limit is no missing value."""
        row = {**vars(self.assignment), **self.results(), "finished": self.finished, "lost": self.lost}
        return row | {"limit": ""} if self.has_limits and row["limit"] is None else row


def summarise(assignment: Assignment, entries: Sequence[Json | None], settings: Json | None = None) -> SessionRecord:
    """With its arm's `settings`, by dotted name, replies are checked against them."""
    record, calls = SessionRecord(assignment, started=bool(entries)), CallReader(settings or {})
    record.damaged_line = entries.index(None) + 1 if None in entries else None
    for entry in entries:
        if entry is None or record.finished:  # no run writes past an end, so anything there is not the session's
            break
        _add_entry(record, entry, calls)
    if record.damaged_line:
        record.outcomes = None
    record.columns = tuple(column_names(record.rows))
    return record


def _add_entry(record: SessionRecord, entry: Json, calls: CallReader) -> None:
    match entry["kind"]:
        case "call":
            _add_call(record, entry, calls)
        case "row":
            record.rows.append(entry["row"])
        case "failure":
            record.failed_calls += 1
        case "file":
            record.files[entry["name"]] = entry["sha256"]
        case "damage":
            record.salvaged_lines.append(entry["line"])
        case "by_request":
            record.outside |= UNREPEATABLE & {entry["cause"]}
            record.endpoints |= {(entry["cause"], (*entry["roles"],))} if "roles" in entry else set()
            record.is_ordered = False
            calls.go_by_request(is_outside=bool(record.outside))
        case _:
            _follow_attempt(record, entry)


def _follow_attempt(record: SessionRecord, entry: Json) -> None:
    match entry["kind"]:
        case "start":
            record.lost, record.crash, record.endpoints = False, None, frozenset()
        case "limit":
            record.limit = entry["name"]
        case "crash":
            record.crash = entry["error"]
        case "lost":
            record.lost, record.attempts = True, entry.get("attempts", record.attempts + 1)
            record.losses.append(entry["reason"])
        case "end":
            record.outcomes, record.read, record.read_arm = entry["outcomes"], (*entry["read"],), entry["read_arm"]


def _add_call(record: SessionRecord, entry: Json, calls: CallReader) -> None:
    reply, role = reply_from_json(entry["reply"]), entry["asked"]["role"]
    record.usage += Usage.of(reply)
    if entry.get("abandoned"):
        record.abandoned += Usage.of(reply)
        return
    record.calls.append(calls.read(entry, reply))
    if "name" in entry:
        record.model_names |= {(role, entry["name"])}
    if reply.host:
        record.hosts |= {(role, reply.model, reply.host)}
    if reply.system_fingerprint:
        record.system_fingerprints |= {(role, reply.system_fingerprint)}
    if reply.fallback:
        record.fell_back |= {(role, reply.fallback, reply.model)}
    else:
        record.answered_by |= {(role, reply.model)}


def finished_in(arm: str, records: Iterable[SessionRecord]) -> list[SessionRecord]:
    return [record for record in records if record.assignment.arm == arm and record.finished]


def read_records(folder: Folder, plan: Plan) -> list[SessionRecord]:
    """One for every assigned session, started or not."""
    tested, unjudged = plan.columns_read(), frozenset(noted(folder, UNJUDGED) or ())
    has_limits = plan.has_limits
    records = [
        SessionRecord(each, tested=tested, unjudged=unjudged, has_limits=has_limits) for each in plan.assignments()
    ]
    update_records(folder, plan, records)
    return records


def update_records(folder: Folder, plan: Plan, records: list[SessionRecord], only: Set[str] | None = None) -> None:
    """Read, in place, each journal that had not ended, or `only` those of some sessions.

    One that is damaged after a report of it is lost, since playing it again would redraw what was seen.
    """
    begun = set(folder.session_ids()) if only is None else only
    watched, seals = plan.columns_watched(), cache(partial(Seals, folder))
    shared: dict[Any, Any] = {}  # what most sessions have alike is kept once
    own_names = set(records[0].own_names)
    of_tripwires = (LEFT_TO_THE_SUBJECT & plan.columns_read()) - {each["metric"] for each in plan.hypotheses}
    for index, old in enumerate(records):
        if old.finished or (session_id := old.assignment.session_id) not in begun:
            continue
        data = read_bytes(path := folder.journal(session_id))
        record = summarise(old.assignment, parse_lines(data, path), plan.settings_of(old.assignment.arm))
        record.mark, record.tested, record.unjudged = mark_of(data), old.tested, old.unjudged
        record.has_limits = old.has_limits
        own_names |= _recorded_by_subject(record.rows, of_tripwires)
        record.rows = [{name: row[name] for name in watched if name in row} for row in record.rows]
        record.outcomes = record.outcomes and {intern(name): value for name, value in record.outcomes.items()}
        for name in ("columns", "read", "answered_by", "hosts", "system_fingerprints", "endpoints", "model_names"):
            setattr(record, name, shared.setdefault(value := getattr(record, name), value))
        if record.damaged_line and seals().is_broken(journal_name(session_id)):
            record.lost, record.attempts = True, float("inf")
            record.losses.append(
                f"damage to line {record.damaged_line} of {path.name}. A copy of that file restores it."
            )
        records[index] = record
    for record in records:
        own_names |= LEFT_TO_THE_SUBJECT.intersection(record.outcomes or ())
        record.own_names = own_names


def _recorded_by_subject(rows: list[Json], names: Set[str]) -> set[str]:
    """In a turn row, the subject's columns come before the measured ones."""
    found = set[str]()
    for row in rows if names else ():
        first_measured = "measured.llm_calls" if "measured.llm_calls" in row else "llm_calls"
        found.update(names & set(takewhile(first_measured.__ne__, row)))
    return found


def inputs_of(records: Iterable[SessionRecord], amended: Mapping[str, str | None]) -> dict[str, str]:
    """The hash of each file that was read, or its `amended` one. A file that the subject also writes to is no input."""
    seen = [each for record in records for each in record.files.items()]
    written = {name for name, sha256 in seen if sha256 is None}
    return {name: sha256 for name, sha256 in {**dict(seen), **amended}.items() if sha256 and name not in written}


def marks_of(records: Iterable[SessionRecord]) -> dict[str, Mark]:
    return {journal_name(each.assignment.session_id): each.mark for each in records if each.mark}


def entries_of(folder: Folder, record: SessionRecord) -> list[Json]:
    """Read again from its journal, up to any damage."""
    return before_damage(read_lines(folder.journal(record.assignment.session_id)))


def column_names(rows: Iterable[Json]) -> list[str]:
    names: Json = {}
    for row in rows:
        names.update(row)
    return list(names)


ByArm = dict[str, list[SessionRecord]]


def finished_by_arm(plan: Plan, records: Iterable[SessionRecord]) -> ByArm:
    """Each stage is there too, under its name."""
    finished: ByArm = {arm: [] for arm in (*plan.arms, *plan.stages)}
    for record in records:
        if record.finished:
            finished[record.assignment.arm].append(record)
    return finished
