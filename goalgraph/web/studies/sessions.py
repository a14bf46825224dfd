"""A session's journal, cut into turns."""

from dataclasses import dataclass, field
from functools import cached_property

from goalgraph._util.values import show
from goalgraph.models.calls import text_of
from goalgraph.runtime.journal import attachment_bytes, attachments_in, read_journal
from goalgraph.runtime.session import Assignment
from goalgraph.session import Json
from goalgraph.store.records import SessionRecord, summarise
from goalgraph.web.chats.errors import NotFoundError
from goalgraph.web.studies.catalogue import StoredStudy
from goalgraph.web.studies.progress import State, state_of

_AGENT = "goalgraph.agent.subject.play"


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
        return self.study.plan.subject == _AGENT

    @property
    def has_design(self) -> bool:
        """A workflow attaches its picture."""
        return "design.svg" in self.attachments

    @cached_property
    def state(self) -> State:
        return state_of(self.study.folder.journal(self.assignment.session_id))[0]

    @cached_property
    def entries(self) -> list[Json]:
        return read_journal(self.study.folder.journal(self.assignment.session_id))

    @cached_property
    def record(self) -> SessionRecord:
        return summarise(self.assignment, self.entries)

    @cached_property
    def attachments(self) -> dict[str, bytes]:
        return {name: attachment_bytes(content) for name, content in attachments_in(self.entries).items()}

    @cached_property
    def turns(self) -> list[SessionTurn]:
        turns = [SessionTurn()]
        for entry in self.entries:
            if entry["kind"] in ("call", "step", "failure"):
                turns[-1].entries.append(entry)
            elif entry["kind"] == "row":
                turns[-1].row = entry["row"]
                turns.append(SessionTurn())
        return turns if turns[-1].entries else turns[:-1]

    def prompts(self, number: int) -> Json:
        if not 1 <= number <= len(self.turns):
            raise NotFoundError(f"The session has no turn {number}.")
        turn = self.turns[number - 1]
        recalled = (turn.row or {}).get("recalled") if self.is_agent else None
        return {"calls": [_call(entry) for entry in turn.entries], "recalled": recalled or []}


def _call(entry: Json) -> Json:
    about = {name: entry[name] for name in ("branch", "seconds") if name in entry}
    if entry["kind"] == "failure":
        return about | {"role": "failed attempt", "reply": entry["reason"]}
    asked = entry["asked"]
    if entry["kind"] == "step":
        error = entry.get("error")
        result = f"raised {error['type']}: {error['message']}" if error else show(entry["result"])
        return about | {"role": f"step {asked['name']}", "reply": result}
    reply = entry["reply"]
    messages = [{"role": show(each["role"]), "content": _content(each)} for each in asked["messages"]]
    messages += [{"role": name, "content": show(asked[name])} for name in ("schema", "tools") if asked[name]]
    answer = [reply["text"], *(f"{call['name']}({show(call['arguments'])})" for call in reply["tool_calls"])]
    return about | {
        "role": asked["role"],
        "model": reply["model"],
        "messages": messages,
        "reasoning": reply["reasoning"],
        "reply": "\n".join(filter(None, answer)),
    }


def _content(message: Json) -> str:
    return "\n".join(filter(None, [text_of(message), message.get("tool_calls") and show(message["tool_calls"])]))
