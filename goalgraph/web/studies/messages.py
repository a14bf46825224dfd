"""A session's calls as a conversation to read: each message once, and each tool call with its result."""

import json
from base64 import b64encode
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from goalgraph._util.values import show
from goalgraph.results.transcript import ABANDONED, caption_of, pieces_of, result_of
from goalgraph.runtime.journal import reply_from_json
from goalgraph.runtime.message_files import data_of, decode, format_of, reference_to
from goalgraph.runtime.usage import Usage
from goalgraph.session import Json
from goalgraph.store.calls import flaw_of
from goalgraph_analysis.report.wording import counted

_RASTERS = (".png", ".jpg", ".gif", ".webp")


class File(NamedTuple):
    caption: str
    url: str
    is_image: bool
    filename: str


Piece = str | File


@dataclass
class ToolUse:
    """`result` is None if none was sent back to the model."""

    name: str
    arguments: str
    id: str = field(default="", compare=False)
    result: list[Piece] | None = None


@dataclass
class Message:
    """
    Attributes:
        is_reply: A model wrote it in this session.
        about: Its model, tokens and time.
        flaw: Such as `cut off`.
        note: How the prompt that it opens is related to those above.
    """

    role: str
    pieces: list[Piece] = field(default_factory=list)
    reasoning: str = ""
    tool_uses: list[ToolUse] = field(default_factory=list)
    is_reply: bool = False
    about: str = ""
    flaw: str = ""
    note: str = ""


def messages_of_chat(chat: Iterable[Json]) -> list[Message]:
    """Of one list of messages in OpenAI's form, which holds its files itself."""
    shown: list[Message] = []
    for each in chat:
        _add(shown, each, None)
    for message in shown:
        message.is_reply = message.role == "assistant"
    return shown


def messages_of_journal(entries: Iterable[Json], url: str) -> list[Message]:
    """`url` is the session's, below which its files are."""
    shown: list[Message] = []
    histories = defaultdict[Hashable, _History](_History)
    for entry in entries:
        if entry["kind"] == "call":
            history = histories[entry["asked"]["role"], show(entry.get("branch"))]
            start, (new, note) = len(shown), history.follow(entry)
            for each in new:
                _add(shown, each, url)
            shown.append(_reply(entry))
            shown[start].note = note
        elif entry["kind"] == "step":
            shown.append(Message(f"step {entry['asked']['name']}", [result_of(entry)]))
        elif entry["kind"] == "failure":
            shown.append(Message("failed attempt", [entry["reason"]]))
    return shown


def shared_opening(conversations: Sequence[Sequence[Message]]) -> list[Message]:
    """The messages with which several all begin, up to the first reply."""
    shared = []
    for first, *others in zip(*conversations, strict=False):
        if not others or first.is_reply or any(_content(each) != _content(first) for each in others):
            break
        shared.append(first)
    return shared


def tokens_in_words(usage: Usage) -> str:
    thought = f" ({usage.reasoning_tokens:,} reasoning)" if usage.reasoning_tokens else ""
    tokens = f"{'about ' * bool(usage.estimated_calls)}{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
    return f"{tokens}{thought}"


def piece_of(part: str | Json, url: str | None) -> Piece:
    """A remote image is only ever text, since loading it would tell its host who is reading."""
    if isinstance(part, str):
        return part
    if (reference := reference_to(part)) is None:
        return f"[{caption_of(part, None)}]"
    name, holder = reference["stored"], part[part["type"]]
    filename = show(holder.get("filename", name)) if isinstance(holder, dict) else name
    if url:
        return File(caption_of(part, reference), f"{url}/files/{name}", name.endswith(_RASTERS), filename)
    content = decode(str(data_of(part)))
    found = format_of(content)
    caption = f"{found.media_type}, {counted(len(content), 'byte')}"
    return File(caption, f"data:{found.media_type};base64,{b64encode(content).decode()}", found.is_raster, filename)


class _History:
    """What one role has been sent. Messages are counted, since a conversation may say the same thing twice."""

    def __init__(self) -> None:
        self._keys: dict[int, Hashable] = {}  # by id, which holds while the caller keeps the entries
        self._seen = Counter[Hashable]()
        self._last: list[Hashable] = []

    def follow(self, call: Json) -> tuple[list[Json], str]:
        """The messages of its prompt that are new; and a note, unless it carries on from the last call."""
        prompt, met, new = call["asked"]["messages"], Counter[Hashable](), []
        keys = [self._keys.get(id(each)) or self._keys.setdefault(id(each), _key(each)) for each in prompt]
        for place, (message, key) in enumerate(zip(prompt, keys, strict=True), 1):
            met[key] += 1
            if met[key] > self._seen[key] or (place == len(prompt) and message["role"] != "tool"):
                new.append(message)
        carries_on, repeated = keys[: len(self._last)] == self._last, len(prompt) - len(new)
        self._last = [*keys, _key(reply_from_json(call["reply"]).message)]
        self._seen |= Counter(self._last)
        if carries_on:
            return new, ""
        return new, f"A new prompt, with {counted(repeated, 'message')} from above" if repeated else "A new prompt"


def _key(message: Json) -> Hashable:
    """Alike for a reply, and for the same reply as a client sends it back."""
    pieces = [show(each).strip() for each in pieces_of({"content": message.get("content")})]
    uses = [(each.name, each.arguments) for each in _tool_uses(message)]
    return show(message["role"]), *filter(None, pieces), *uses, show(message.get("tool_call_id"))


def _content(message: Message) -> object:
    """A file's address is below its own session's, and ends in its hash."""
    pieces = [each if isinstance(each, str) else each.url.rpartition("/files/")[2] for each in message.pieces]
    return message.role, pieces, message.reasoning, message.tool_uses


def _add(shown: list[Message], message: Json, url: str | None) -> None:
    """A tool's result joins its call."""
    pieces = [piece_of(each, url) for each in pieces_of({"content": message.get("content")})]
    if message["role"] == "tool":
        unanswered = (use for each in reversed(shown) for use in each.tool_uses if use.result is None)
        if use := next((each for each in unanswered if each.id == message.get("tool_call_id")), None):
            use.result = pieces
            return
    reasoning = show(message.get("reasoning_content") or "")
    shown.append(Message(show(message["role"]), pieces, reasoning, _tool_uses(message)))


def _tool_uses(message: Json) -> list[ToolUse]:
    calls, uses = message.get("tool_calls") or [], []
    for call in calls if isinstance(calls, list) else [calls]:
        match call:
            case {"function": {"name": name, "arguments": arguments}}:
                uses.append(ToolUse(show(name), _arguments(arguments), call.get("id", "")))
            case _:
                uses.append(ToolUse("tool", show(call)))
    return uses


def _arguments(given: object) -> str:
    """A line each, so that a program or a letter in one can be read."""
    with suppress(TypeError, ValueError, RecursionError):
        given = json.loads(given) if isinstance(given, str) else given
    if isinstance(given, dict):
        return "\n".join(f"{name}: {show(value)}" for name, value in given.items())
    return "" if given is None else show(given)


def _reply(call: Json) -> Message:
    reply, asked = reply_from_json(call["reply"]), call["asked"]
    usage = Usage.of(reply)
    about = [call.get("branch"), reply.model, tokens_in_words(usage), reply.cost and usage.cost_in_words()]
    about += [call.get("seconds") and f"{call['seconds']:g} s", call.get("abandoned") and ABANDONED]
    return Message(
        role=asked["role"],
        pieces=list(filter(None, [reply.text, call["reply"].get("refusal")])),
        reasoning=reply.reasoning,
        tool_uses=[ToolUse(each.name, _arguments(each.arguments), each.id) for each in reply.tool_calls],
        is_reply=True,
        about=" · ".join(map(show, filter(None, about))),
        flaw=flaw_of(reply, call.get("fits", True), asked.get("parameters")) or "",
    )
