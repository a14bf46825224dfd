"""A session's journal, cut into turns."""

import shlex
from dataclasses import dataclass, field, replace
from functools import cached_property

from goalgraph._util.templates import as_text
from goalgraph._util.values import show
from goalgraph.errors import RunError
from goalgraph.results.shown_settings import is_of_agent
from goalgraph.results.transcript import (
    ABANDONED,
    answer_of,
    caption_of,
    change_of,
    details_of,
    ending_of,
    pieces_of,
    result_of,
)
from goalgraph.runtime.journal import attachment_bytes, attachments_in, read_journal, split_at_end
from goalgraph.runtime.message_files import STORED_NAME, data_of, decode, reference_to
from goalgraph.runtime.session import Assignment
from goalgraph.session import Json
from goalgraph.store.message_files import fault_in, parts_in
from goalgraph.store.records import SessionRecord
from goalgraph.store.scores import edition_in
from goalgraph.web.chats.errors import NotFoundError
from goalgraph.web.studies.catalogue import StoredStudy
from goalgraph.web.studies.progress import State, state_of

_CALLS = ("call", "step", "failure")
_RASTERS = (".png", ".jpg", ".gif", ".webp")


@dataclass
class SessionTurn:
    """The calls and steps that led up to a row. The last turn has no row if it never ended."""

    entries: list[Json] = field(default_factory=list)
    row: Json | None = None


@dataclass(frozen=True)
class StoredSession:
    study: StoredStudy
    assignment: Assignment

    @property
    def url(self) -> str:
        return f"{self.study.url}/sessions/{self.assignment.session_id}"

    @property
    def is_agent(self) -> bool:
        """Another subject's columns may have the same names and mean something else."""
        return is_of_agent(self.study.plan)

    @property
    def item_fields(self) -> dict[str, str]:
        """Each field of its item, as a prompt would show it."""
        index, values = self.assignment.item_index, self.study.items.values
        if index is None or not values:
            return {}
        fields = values[index] if isinstance(values[index], dict) else {"item": values[index]}
        return {name: as_text(value, name) for name, value in fields.items()}

    @property
    def has_design(self) -> bool:
        """A workflow attaches its picture."""
        return "design.svg" in self.attachments

    @cached_property
    def state(self) -> State:
        return state_of(self.study, self.assignment)[0]

    @cached_property
    def entries(self) -> list[Json]:
        return read_journal(self.study.folder.journal(self.assignment.session_id))

    @cached_property
    def played(self) -> list[Json]:
        """The entries of its subject."""
        return split_at_end(self.entries)[0]

    @cached_property
    def record(self) -> SessionRecord:
        """With its whole turn rows."""
        rows = [entry["row"] for entry in self.played if entry["kind"] == "row"]
        return replace(self.study.records_of([self.assignment])[0], rows=rows)

    @cached_property
    def scorings(self) -> list[Json]:
        """What each edition of each scorer gave and asked. A `Preference` has its entries in the block's journal."""
        plan, arm = self.study.plan, self.assignment.arm
        block = read_journal(self.study.folder.block(self.assignment)) if plan.comparisons_of(arm) else []
        editions: dict[tuple[str, ...], list[Json]] = {}
        for entry in (*split_at_end(self.entries)[1], *(each for each in block if arm in each.get("arms", ()))):
            editions.setdefault((*edition_in(entry), *entry.get("arms", ())), []).append(entry)
        return [
            {
                "name": name,
                "arms": arms,
                "is_late": name in plan.earlier_scorers
                and edition not in (each.edition for each in plan.editions_of(name)[:1]),
                "score": next((each for each in entries if each["kind"] == "score"), {}),
                "failure": next(
                    (each.get("error") or each["reason"] for each in entries[-1:] if _has_failed(each)), ""
                ),
                "calls": [_call(each, self.url) for each in entries if each["kind"] in _CALLS],
            }
            for (name, edition, *arms), entries in editions.items()
        ]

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

    @cached_property
    def attempts(self) -> int:
        return sum(entry["kind"] == "start" for entry in self.played)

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


def _has_failed(entry: Json) -> bool:
    return entry["kind"] in ("lost", "crash")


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
    pieces = [each if isinstance(each, str) else _file(each, url) for each in pieces_of(message)]
    texts = [each for each in pieces if isinstance(each, str)]
    shown = {"role": show(message["role"]), "content": "\n".join(texts)}
    return shown if texts == pieces else shown | {"pieces": pieces}


def _file(part: Json, url: str) -> Json | str:
    """A remote image is only ever text, since loading it would tell its host who is reading."""
    if (reference := reference_to(part)) is None:
        return f"[{caption_of(part, None)}]"
    name, holder = reference["stored"], part[part["type"]]
    return {
        "caption": caption_of(part, reference),
        "url": f"{url}/files/{name}",
        "is_image": name.endswith(_RASTERS),
        "filename": show(holder.get("filename", name)) if isinstance(holder, dict) else name,
    }
