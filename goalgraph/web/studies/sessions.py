"""A session's journal, as a transcript and cut into turns."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from goalgraph._util.templates import as_text
from goalgraph._util.values import show
from goalgraph.errors import RunError
from goalgraph.results.shown_settings import is_of_agent
from goalgraph.results.transcript import (
    ABANDONED,
    answer_of,
    change_of,
    details_of,
    ending_of,
    pieces_of,
    result_of,
)
from goalgraph.runtime.journal import attachment_bytes, attachments_in, before_damage, read_lines, split_at_end
from goalgraph.runtime.message_files import STORED_NAME, data_of, decode, reference_to
from goalgraph.runtime.session import Assignment
from goalgraph.session import Json
from goalgraph.store.message_files import fault_in, parts_in
from goalgraph.store.records import SessionRecord
from goalgraph.store.scores import Dissent, edition_in
from goalgraph.web.chats.errors import NotFoundError
from goalgraph.web.studies.cases import Score, Scoring, Transcript
from goalgraph.web.studies.catalogue import StoredStudy
from goalgraph.web.studies.messages import messages_of_journal, piece_of, tokens_in_words
from goalgraph_analysis.report.wording import counted

_CALLS = ("call", "step", "failure")


@dataclass
class SessionTurn:
    """The calls and steps that led up to a row. The last turn has no row if it never ended."""

    entries: list[Json] = field(default_factory=list)
    row: Json | None = None


@dataclass(frozen=True)
class StoredSession:
    """`dissent` is that of its study's scorers, which no one session can tell."""

    study: StoredStudy
    assignment: Assignment
    state: str
    dissent: Dissent

    @property
    def url(self) -> str:
        return f"{self.study.url}/sessions/{self.assignment.session_id}"

    @property
    def is_agent(self) -> bool:
        """Another subject's columns may have the same names and mean something else."""
        return is_of_agent(self.study.plan)

    @property
    def has_design(self) -> bool:
        """A workflow attaches its picture."""
        return "design.svg" in self.attachments

    @cached_property
    def lines(self) -> list[Json | None]:
        return read_lines(self.study.folder.journal(self.assignment.session_id))

    @cached_property
    def entries(self) -> list[Json]:
        return before_damage(self.lines)

    @cached_property
    def played(self) -> list[Json]:
        """The entries of its subject."""
        return split_at_end(self.entries)[0]

    @cached_property
    def record(self) -> SessionRecord:
        """With its whole turn rows."""
        rows = [entry["row"] for entry in self.played if entry["kind"] == "row"]
        return replace(self.study.records_of([self.assignment])[0], rows=rows, dissent=self.dissent)

    @cached_property
    def transcript(self) -> Transcript:
        usage = self.record.usage
        return Transcript(
            item=item_fields(self.study, self.assignment.item_index),
            messages=messages_of_journal(self.played, self.url),
            scorings=list(self._scorings()),
            usage=f"{counted(usage.calls, 'call')} · {tokens_in_words(usage)} · cost {usage.cost_in_words()}",
            failure=self._failure(),
            notes=list(self._notes()),
        )

    @cached_property
    def attachments(self) -> dict[str, bytes]:
        return {name: attachment_bytes(content) for name, content in attachments_in(self.entries).items()}

    @cached_property
    def turns(self) -> list[SessionTurn]:
        turns = [SessionTurn()]
        for entry in self.played:
            if entry["kind"] in _CALLS:
                turns[-1].entries.append(entry)
            elif entry["kind"] == "row":
                own = turns[-1].entries
                end = len(own) if self.record.is_ordered else _end_of_turn(own, entry["row"])
                turns[-1:] = [SessionTurn(own[:end], entry["row"]), SessionTurn(own[end:])]
        return turns if turns[-1].entries else turns[:-1]

    @cached_property
    def commands(self) -> list[Json]:
        return [
            entry
            | {
                "line": shlex.join(entry["argv"]),
                "ending": ending_of(entry),
                "is_earlier": entry["kind"] != "command",
                "files": [(change_of(each), each.get("content", {}).get("text")) for each in entry["files"]],
            }
            for entry in self.entries
            if entry["kind"] in ("command", "earlier_command")
        ]

    def prompts(self, number: int) -> Json:
        if not 1 <= number <= len(self.turns):
            raise NotFoundError(f"The session has no turn {number}.")
        turn = self.turns[number - 1]
        recalled = (turn.row or {}).get("recalled") if self.is_agent else None
        return {"calls": [_call(entry, self.url) for entry in turn.entries], "recalled": recalled or []}

    def file(self, name: str) -> bytes:
        """One that a prompt held. An earlier journal has it inline."""
        if STORED_NAME.fullmatch(name) and (path := self.study.folder.files / name).exists():
            if fault := fault_in(path):
                raise RunError(f"{fault}, so it is not what the model was sent. Restore it from a copy.")
            return path.read_bytes()
        for part in parts_in(self.entries):
            if isinstance(text := data_of(part), str) and (reference_to(part) or {}).get("stored") == name:
                return decode(text)
        raise NotFoundError(f"The store has no file '{name}'.")

    def _failure(self) -> str:
        record, name = self.record, self.assignment.session_id
        if record.damaged_line:
            return f"Line {record.damaged_line} of {name}.jsonl is damaged, so the rest is not shown."
        if record.lost:
            return f"{name} was lost: {record.losses[-1]}"
        return f"{name} crashed: {record.crash}" if record.crash else ""

    def _notes(self) -> Iterator[str]:
        record, name = self.record, self.assignment.session_id
        if record.limit:
            yield f"{name} met limits.{record.limit}, and is scored as it stood."
        if (attempts := sum(each["kind"] == "start" for each in self.played)) > 1 and not record.is_ordered:
            abandoned = f" Replies that it abandoned, which are marked: {record.abandoned.calls}."
            yield f"This is attempt {attempts} at {name}, which started again each time." + (
                abandoned if record.abandoned.calls else ""
            )

    def _scorings(self) -> Iterator[Scoring]:
        """What each edition of each scorer gave and asked. A `Preference` has its entries in the block's journal."""
        plan, arm = self.study.plan, self.assignment.arm
        block = before_damage(read_lines(self.study.folder.block(self.assignment))) if plan.comparisons_of(arm) else []
        editions: dict[tuple[str, ...], list[Json]] = {}
        for entry in (*split_at_end(self.entries)[1], *(each for each in block if arm in each.get("arms", ()))):
            editions.setdefault((*edition_in(entry), *entry.get("arms", ())), []).append(entry)
        for (name, edition, *arms), entries in editions.items():
            is_late = name in plan.earlier_scorers and edition not in (
                each.edition for each in plan.editions_of(name)[:1]
            )
            title = f"{name}{', as amended' * is_late}{': ' * bool(arms)}{' against '.join(arms)}"
            score, last = next((each for each in entries if each["kind"] == "score"), {}), entries[-1]
            values, reasons = score.get("values", {}), score.get("reasons", {})
            scores = [Score(each, values.get(each), reasons.get(each, "")) for each in values | reasons]
            failure = (last.get("error") or last["reason"]) if last["kind"] in ("lost", "crash") else ""
            yield Scoring(title, scores, messages_of_journal(entries, self.url), failure)


def item_fields(study: StoredStudy, index: int | None) -> dict[str, str]:
    """Each field of an item, as a prompt would show it."""
    if index is None or not (values := study.items.values):
        return {}
    fields = values[index] if isinstance(values[index], dict) else {"item": values[index]}
    return {name: as_text(value, name) for name, value in fields.items()}


def _end_of_turn(entries: list[Json], row: Json) -> int:
    """An agent's rows may all be written at its end, so each takes only as many calls as it counts."""
    calls = [at for at, each in enumerate(entries) if each["kind"] == "call" and not each.get("abandoned")]
    count = row.get("measured.llm_calls", row.get("llm_calls")) or 0
    return len(entries) if count >= len(calls) else calls[count - 1] + 1 if count else 0


def _call(entry: Json, url: str) -> Json:
    about = {name: entry[name] for name in ("branch", "seconds") if name in entry}
    if entry["kind"] == "failure":
        return about | {"role": "failed attempt", "reply": entry["reason"]}
    asked = entry["asked"]
    if entry["kind"] == "step":
        return about | {"role": f"step {asked['name']}", "reply": result_of(entry)}
    reply = entry["reply"]
    messages = [_message(each, url) for each in asked["messages"]]
    messages += [{"role": name, "content": show(asked[name])} for name in ("schema", "tools") if asked[name]]
    return about | {
        "role": asked["role"] + " (abandoned)" * bool(entry.get("abandoned")),
        "model": reply["model"],
        "details": details_of(entry) | ({"note": ABANDONED} if entry.get("abandoned") else {}),
        "messages": messages,
        "reasoning": reply["reasoning"],
        "reply": answer_of(reply),
        "refusal": reply.get("refusal", ""),
    }


def _message(message: Json, url: str) -> Json:
    """`content` is its text. One with files has `pieces` too: its texts and files, in order."""
    pieces = [piece_of(each, url) for each in pieces_of(message)]
    texts = [each for each in pieces if isinstance(each, str)]
    shown = {"role": show(message["role"]), "content": "\n".join(texts)}
    if texts == pieces:
        return shown
    return shown | {"pieces": [each if isinstance(each, str) else each._asdict() for each in pieces]}
