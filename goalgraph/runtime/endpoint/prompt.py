"""An agent's request as we read it, whichever format it came in, and what a format must provide."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from goalgraph.session import Json, Reply

# Takes an assistant's message, and gives what its provider needs back with it.
Recall = Callable[[Json], Json]


class AgentError(Exception):
    """What the agent gets in place of a reply."""

    def __init__(self, message: str, status: int = 400, code: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code


class Parameter(NamedTuple):
    """`value` is as our settings take it, or None if they have no word for it. `field` is the agent's dotted name."""

    name: str
    value: Any
    field: str


@dataclass(frozen=True)
class Prompt:
    """
    Attributes:
        messages: In OpenAI's chat format, as are `tools`.
        content: The fields that hold the conversation, the tools and the schema, in the agent's format.
        others: The rest of its fields, of which `parameters` are those that we have a name for.
        untranslatable: The tools and parts of messages that no other format has.
    """

    messages: list[Json]
    tools: list[Json]
    schema: Json | None
    content: Json
    others: Json
    parameters: list[Parameter]
    untranslatable: list[str] = field(default_factory=list)


class Format(Protocol):
    NAME: str
    PATH: str

    def read(self, body: Json, recall: Recall) -> Prompt: ...

    def answer_of(self, replies: Sequence[Reply], body: Json, serial: str) -> Json: ...

    def events_of(self, answer: Json, body: Json) -> Iterator[tuple[str | None, Json | str]]: ...


def parameters_in(body: Json, same: str, **others: str) -> list[Parameter]:
    """Those that are taken as they stand. `others` has our name for each field that has another."""
    names = {name: name for name in same.split()} | others
    return [Parameter(name, body[own], own) for own, name in names.items() if body.get(own) is not None]


def without(fields: Json, dotted: Iterable[str]) -> Json:
    """A dict that this leaves empty goes too."""
    kept = dict(fields)
    for each in dotted if kept else ():
        name, _, rest = each.partition(".")
        if not rest:
            kept.pop(name, None)
        elif isinstance(inner := kept.get(name), dict):
            kept[name] = without(inner, [rest])
            kept = kept if kept[name] else without(kept, [name])
    return kept


def function_of(tool: Json, parameters: Json | None) -> Json:
    described = {"description": tool["description"]} if tool.get("description") else {}
    schema = parameters or {"type": "object", "properties": {}}
    return {"type": "function", "function": {"name": tool["name"], **described, "parameters": schema}}


def call_of(call_id: str, name: str, arguments: str) -> Json:
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def as_content(parts: list[Json]) -> str | list[Json]:
    """One text alone is a string, which every server takes."""
    return (parts[0]["text"] if len(parts) == 1 and parts[0]["type"] == "text" else parts) if parts else ""


def with_carried(message: Json, carried: Json) -> Json:
    """An assistant's message, in the order of `Reply.message`. What the agent kept stays as it is."""
    if not carried:
        return message
    kept = {name: value for name, value in message.items() if name != "tool_calls" and value is not None}
    whole = {"role": "assistant", "content": message.get("content"), **carried, **kept}
    if calls := message.get("tool_calls"):
        of_calls = carried.get("tool_calls") or [{}] * len(calls)
        whole["tool_calls"] = [call | own for call, own in zip(calls, of_calls, strict=True)]
    return whole


def results_of(results: list[tuple[str, list[Json]]], said: list[Json]) -> list[Json]:
    """Tools' results by call id, and what the user `said` with them. In a chat, only a user can show an image."""
    messages, shown = [], []
    for call_id, parts in results:
        texts = [part for part in parts if part["type"] == "text"]
        messages.append({"role": "tool", "tool_call_id": call_id, "content": as_content(texts)})
        shown += [part for part in parts if part["type"] != "text"]
    return [*messages, {"role": "user", "content": as_content(shown + said)}] if shown or said else messages
