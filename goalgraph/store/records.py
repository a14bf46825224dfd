"""What the journals say of each session, in brief. Reading them needs no subject and no model.

A command reads each journal once, and keeps none of its text, so a record is all that a large study has in memory.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import takewhile
from sys import intern
from typing import Any

from goalgraph.plan.plan import MEASURED_OUTCOMES, Plan
from goalgraph.runtime.journal import (
    UNREPEATABLE,
    before_damage,
    parse_lines,
    read_bytes,
    read_lines,
    reply_from_json,
    split_at_end,
)
from goalgraph.runtime.session import Assignment
from goalgraph.runtime.usage import LEFT_TO_THE_SUBJECT, Usage, beside_measured, with_host
from goalgraph.session import Json, Reply
from goalgraph.store.calls import Call, CallReader
from goalgraph.store.folder import Folder
from goalgraph.store.labels import read_samples
from goalgraph.store.scores import Dissent, Scoring, Value, amended, dissent_among, read_comparisons, read_scoring
from goalgraph.store.seals import Mark, Seals, journal_name, mark_of, noted
from goalgraph_analysis.columns import drawn_column, flipped_column, label_column, length_column
from goalgraph_analysis.conditions import Condition

CRASHED, SCORER_CRASHED = "The subject raised an exception in", "A scorer raised an exception in"
UNJUDGED, LAST_LOOKS = "outcomes_without_judge", "last_looks"
_UNUSED = Usage()


@dataclass(slots=True)
class SessionRecord:
    """
    Attributes:
        look: The first that covers it, from 1. It is 0 in a stage, or in a plan without looks.
        spared: An earlier look settled all that its arm is played for.
        rows: Its turn rows. In a study's records, they have only the columns that tripwires read.
        columns: The names in its whole turn rows.
        mark: Of its journal as that was read, if it has one.
        outcomes: What the subject returned; None until it has, and its registered scorers have ended too.
        scoring: Of a session whose subject has ended, if its plan has scorers.
        comparisons: Its side of each `Preference`.
        dissent: That of its study's scorers. `mended` has the outcomes on which their current editions dissent.
        labels: For each outcome that it was drawn to check, its label, if it has one yet.
        by_role: What its outcomes count of `usage`.
        roles: Those that any session of its study asked, or that its plan tests the use of.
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
    look: int = 0
    spared: bool = False
    rows: list[Json] = field(default_factory=list)
    columns: tuple[str, ...] = ()
    mark: Mark | None = None
    outcomes: Json | None = None
    scoring: Scoring | None = None
    comparisons: Scoring | None = None
    dissent: Dissent = frozenset()
    mended: Set[str] = frozenset()
    labels: dict[str, float | None] | None = None
    by_role: dict[str, Usage] = field(default_factory=dict)
    roles: Sequence[str] = ()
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
    def has_ended(self) -> bool:
        """Whether its subject has, whatever its scorers have yet to do."""
        return self.outcomes is not None or self.scoring is not None

    @property
    def scorings(self) -> list[Scoring]:
        return [each for each in (self.scoring, self.comparisons) if each]

    @property
    def roles_asked(self) -> set[str]:
        return {role for role, *_ in (*self.answered_by, *self.fell_back)}

    @property
    def has_data(self) -> bool:
        return self.has_ended or bool(self.rows) or self.usage.calls > 0

    def names_of(self, role: str, model: str) -> list[str]:
        """A model that answered, with each of its hosts."""
        return [with_host(model, host) for *own, host in sorted(self.hosts) if own == [role, model]] or [model]

    def has_read(self, setting: str) -> bool:
        return any(name == setting or (name.endswith("*") and setting.startswith(name[:-1])) for name in self.read)

    def shows(self, condition: Condition) -> bool:
        return bool(condition.holds_in_session(self.as_analysed(), self.rows))

    def is_due(self, plan: Plan) -> bool:
        """Whether a run should play it, or score it."""
        return (
            any(each.due for each in self.scorings)
            if self.has_ended
            else self.attempts < plan.attempts and not self.spared
        )

    def is_awaited(self, plan: Plan) -> bool:
        """Whether the registered verdicts wait for it."""
        return not all(each.is_settled for each in self.scorings) if self.has_ended else self.is_due(plan)

    def scores(self) -> dict[str, Value]:
        given = self.scorings if self.outcomes is not None else ()
        return {name: value for each in given for name, value in each.values(self.dissent).items()}

    def measured(self) -> Json:
        """The outcomes that every session has."""
        refused = self.usage.refused_replies > 0 and any((c.role, c.flaw) == ("actor", "refused") for c in self.calls)
        usage = sum(self.by_role.values(), Usage()) if self.scoring else self.usage
        measured = {"turns": len(self.rows), **usage.columns(), "refused": refused}
        for role in self.roles:
            measured |= self.by_role.get(role, _UNUSED).columns_of(role)
        measured |= {"limit": self.limit} if self.limit or self.has_limits else {}
        if not self.own_names:
            return measured
        return {f"measured.{name}" if name in self.own_names else name: value for name, value in measured.items()}

    def results(self) -> Json:
        scores: Json = {}
        for name, each in self.scores().items() if self.scoring else ():
            scores[name] = each.value
            scores.update(zip((flipped_column(name), length_column(name)), each.details or (), strict=False))
        return beside_measured((self.outcomes or {}) | scores, self.measured(), self.tested)

    def label_columns(self) -> Json:
        columns: Json = {}
        for name, label in (self.labels or {}).items():
            columns |= {drawn_column(name): True, label_column(name): label}
        return columns

    def as_analysed(self) -> Json:
        """Its row of the table that hypotheses and tripwires read. Having met no limit is no missing value."""
        row = {
            **vars(self.assignment),
            **self.results(),
            **self.label_columns(),
            "finished": self.finished,
            "lost": self.lost,
        }
        return row | {"limit": ""} if self.has_limits and row["limit"] is None else row


def summarise(assignment: Assignment, entries: Sequence[Json | None], plan: Plan | None = None) -> SessionRecord:
    """Without its `plan`, replies are not checked against their settings, and scores are left out."""
    record = SessionRecord(assignment, started=bool(entries))
    calls = CallReader(plan.settings_of(assignment.arm) if plan else {})
    record.damaged_line = next((number for number, each in enumerate(entries, 1) if each is None), None)
    played, scored = split_at_end(before_damage(entries))
    for entry in played:
        _add_entry(record, entry, calls)
    if record.damaged_line:
        record.outcomes = None
    elif (
        plan and record.outcomes is not None and assignment.arm in plan.arms and (plan.scorers or plan.earlier_scorers)
    ):
        _add_scoring(record, scored, plan)
    record.columns, record.roles = tuple(column_names(record.rows)), tuple(record.by_role)
    return record


def _add_scoring(record: SessionRecord, entries: list[Json], plan: Plan) -> None:
    scoring, calls = read_scoring(entries, plan, plan.scorers_of(record.assignment.arm))
    record.scoring, record.crash = scoring, scoring.crash
    record.usage += scoring.late_usage
    for entry, gave_the_value in calls:
        role, reply = entry["asked"]["role"], reply_from_json(entry["reply"])
        _add_usage(record, role, reply)
        if gave_the_value:
            _add_answerer(record, role, reply)
    for entry in entries:
        if entry["kind"] in ("failure", "file"):
            _add_entry(record, entry, CallReader({}))
    if not scoring.is_settled:
        record.outcomes, record.lost = None, scoring.loss is not None
        record.losses += filter(None, [scoring.loss])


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
    _add_usage(record, role, reply)
    if entry.get("abandoned"):
        record.abandoned += Usage.of(reply)
        return
    record.calls.append(calls.read(entry, reply))
    if "name" in entry:
        record.model_names |= {(role, entry["name"])}
    _add_answerer(record, role, reply)


def _add_usage(record: SessionRecord, role: str, reply: Reply) -> None:
    before, usage = record.usage, Usage.of(reply)
    record.usage += usage
    own = record.by_role.get(role, before if not before.calls else _UNUSED)
    record.by_role[intern(role)] = record.usage if own is before else own + usage  # most have one role: keep it once


def _add_answerer(record: SessionRecord, role: str, reply: Reply) -> None:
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
    records = blank_records(plan, frozenset(noted(folder, UNJUDGED) or ()))
    update_records(folder, plan, records)
    spare(records, (plan.looks and noted(folder, LAST_LOOKS)) or {})
    return records


def blank_records(plan: Plan, unjudged: Set[str] = frozenset()) -> list[SessionRecord]:
    blank = partial(SessionRecord, tested=plan.columns_read(), unjudged=unjudged, has_limits=plan.has_limits)
    records = list(map(blank, plan.assignments()))
    if plan.looks:
        look_of = {block: number for number, look in enumerate(plan.blocks_by_look(), 1) for block in look}
        for record in (each for each in records if each.assignment.arm in plan.arms):
            record.look = look_of[record.assignment.replicate, None if plan.chain else record.assignment.item_index]
    return records


def spare(records: Iterable[SessionRecord], last_looks: Mapping[str, int]) -> None:
    """`last_looks` has, for each arm that is no longer needed, the last look that needed it."""
    for record in records:
        record.spared = not record.finished and record.look > last_looks.get(record.assignment.arm, record.look)


def looks_ended(plan: Plan, records: Sequence[SessionRecord]) -> int:
    """How many have all the sessions that they need, finished or lost for good."""
    awaited = (max(0, record.look - 1) for record in records if record.is_awaited(plan) and not record.spared)
    return min(awaited, default=len(plan.blocks_by_look()))


def _add_labels(folder: Folder, plan: Plan, records: list[SessionRecord]) -> None:
    """They hold for an amended judge too, if that rates the same thing in the same way."""
    for name, sample in read_samples(folder).items():
        now, drawn = plan.scorers[name].judge if name in plan.scorers else None, set(sample.sessions.values())
        is_alike = now is not None and all(now.get(term) == sample.terms.get(term) for term in ("of", "scale"))
        names = [name, *[amended(name)] * (is_alike and name in records[0].mended)]
        for record in (each for each in records if each.assignment.session_id in drawn):
            record.labels = (record.labels or {}) | dict.fromkeys(
                names, sample.labels.get(record.assignment.session_id)
            )


def update_records(folder: Folder, plan: Plan, records: list[SessionRecord], only: Set[str] | None = None) -> None:
    """Read, in place, each journal that had not ended, or `only` those of some sessions.

    One that is damaged after a report of it is lost, since playing it again would redraw what was seen.
    """
    begun = set(folder.session_ids()) if only is None else only
    of_roles = plan.measured_outcomes().keys() - MEASURED_OUTCOMES.keys()
    watched, seals = plan.columns_watched(), cache(partial(Seals, folder))
    shared: dict[Any, Any] = {}  # what most sessions have alike is kept once
    own_names = set(records[0].own_names)
    of_tripwires = (LEFT_TO_THE_SUBJECT & plan.columns_read()) - {each["metric"] for each in plan.hypotheses}
    for index, old in enumerate(records):
        is_final = old.finished and not (old.scoring and old.scoring.due)
        if is_final or (session_id := old.assignment.session_id) not in begun:
            continue
        data = read_bytes(path := folder.journal(session_id))
        record = summarise(old.assignment, parse_lines(data, path), plan)
        record.mark, record.tested, record.unjudged = mark_of(data), old.tested, old.unjudged
        record.has_limits, record.look, record.spared = old.has_limits, old.look, old.spared and not record.finished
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
    if folder.blocks.exists() or any(each.pairs for each in plan.scorers.values()):
        _read_comparisons(folder, plan, records)
    read = plan.columns_read()
    asked = {role for record in records for role in record.by_role} | {"actor"}
    planned = dict.fromkeys(role for owner in (*plan.arms, *plan.stages) for role in plan.roles_of(owner))
    roles = tuple(role for role in planned if role in asked or not read.isdisjoint(_UNUSED.columns_of(role)))
    dissent = dissent_among(each for record in records for each in record.scorings) if plan.earlier_scorers else set()
    mended = {name for edition, name in dissent if plan.is_current(*edition)}
    left_to_the_subject = LEFT_TO_THE_SUBJECT | of_roles
    for record in records:
        own_names |= left_to_the_subject.intersection(record.outcomes or ())
        record.own_names, record.roles, record.dissent, record.mended = own_names, roles, dissent, mended
    _add_labels(folder, plan, records)


def _read_comparisons(folder: Folder, plan: Plan, records: list[SessionRecord]) -> None:
    blocks = defaultdict(list)
    for record in (each for each in records if each.scoring):
        blocks[record.assignment.replicate, record.assignment.item_index].append(record)
    for own in blocks.values():
        ended = {each.assignment.arm for each in own}
        if len(ended) < len(plan.arms) or any(each.comparisons is None or each.comparisons.due for each in own):
            entries = before_damage(read_lines(folder.block(own[0].assignment)))
            for record in own:
                record.comparisons = read_comparisons(entries, plan, record.assignment.arm, ended)
                record.usage = sum((*record.by_role.values(), *(each.late_usage for each in record.scorings)), _UNUSED)
                record.crash = record.crash or record.comparisons.crash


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
