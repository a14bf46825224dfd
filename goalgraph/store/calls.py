"""What the tripwires need to know of each call, without keeping its text."""

from collections import Counter
from hashlib import blake2b
from itertools import zip_longest
from sys import intern
from typing import Literal, NamedTuple

from goalgraph.models.calls import text_of
from goalgraph.runtime.journal import common_length
from goalgraph.session import Json, Reply

Flaw = Literal["cut off", "filtered", "empty", "unusable"]
# The providers' words for a reply that the model did not end itself.
_CUT_OFF = ("length", "model_length", "max_tokens", "model_context_window_exceeded")
_BROKEN_OFF = ("insufficient_system_resource", "network_error")
_REASONING = frozenset({"reasoning", "reasoning_content", "reasoning_details", "thinking", "thinking_blocks"})
_FILTERED = ("content_filter", "refusal", "safety", "recitation", "sensitive", "guardrail_intervened")


class PromptSize(NamedTuple):
    """`tokens` as the server says that it read them, and the rest as we sent it.

    `least_growth` is the fewest tokens by which it can exceed the role's last prompt, where that can be told.
    """

    words: int
    tokens: int
    characters: int = 0
    messages: int = 1
    least_growth: float | None = None


class Call(NamedTuple):
    """
    Attributes:
        request: A hash of what was asked.
        template: The same, with the session's earlier replies taken out. It is what the subject itself wrote.
        answer: A hash of the reply.
        structured: A schema was asked for.
        size: None where the planned model's server gave no count.
    """

    role: str
    request: str
    template: str
    answer: str
    structured: bool
    flaw: Flaw | None
    size: PromptSize | None


class _Message(NamedTuple):
    hash: str
    text: str
    words: int
    is_plain: bool
    has_reasoning: bool


class CallReader:
    """Reads one session's calls, in order. A message that many prompts share is read once."""

    def __init__(self) -> None:
        self._messages: dict[int, _Message] = {}  # by id, which holds while the caller keeps the entries
        self._replies: dict[str, str] = {}
        self._last_reply = ""
        self._last_prompts: dict[str, tuple[str, list[_Message]]] = {}

    def read(self, entry: Json, reply: Reply) -> Call:
        asked = entry["asked"]
        form = _hash(asked | {"messages": None})
        prompt = [self._messages.get(id(each)) or self._read_message(each) for each in asked["messages"]]
        request = _hash(form + "".join([each.hash for each in prompt]))
        template = _hash(form + self._masked(prompt, asked["messages"][-1])) if self._replies else request
        is_counted = not (reply.tokens_estimated or reply.fallback)
        size = self._size(asked["role"], form, prompt, reply.input_tokens) if is_counted else None
        if reply.text:
            self._last_reply = reply.text
            self._replies.setdefault(reply.text, f"reply {len(self._replies)}")
        answer = _hash([reply.text, [(call.name, call.arguments) for call in reply.tool_calls]])
        flaw = flaw_of(reply, entry.get("fits", True))
        return Call(intern(asked["role"]), request, template, answer, "fits" in entry, flaw, size)

    def _read_message(self, message: Json) -> _Message:
        text = text_of(message)
        is_plain = message.keys() == {"role", "content"} and isinstance(message["content"], str)
        has_reasoning = "</think>" in text or not _REASONING.isdisjoint(message)
        self._messages[id(message)] = read = _Message(
            _hash(sorted(message.items())), text, len(text.split()), is_plain, has_reasoning
        )
        return read

    def _masked(self, prompt: list[_Message], last: Json) -> str:
        """Without each message that was a reply, nor the latest reply where the `last` message quotes it."""
        masked = [self._replies.get(each.text, each.hash) for each in prompt]
        if prompt[-1].text not in self._replies and isinstance(last.get("content"), str):
            masked[-1] = _hash(sorted((last | {"content": last["content"].split(self._last_reply)}).items()))
        return "".join(masked)

    def _size(self, role: str, form: str, prompt: list[_Message], tokens: int) -> PromptSize:
        last_form, last = self._last_prompts.get(role, (None, []))
        self._last_prompts[role] = form, prompt
        words, characters = sum([each.words for each in prompt]), sum([len(each.text) for each in prompt])
        growth = _least_growth(last, prompt) if form == last_form else None
        return PromptSize(words, tokens, characters, len(prompt), growth)


def _hash(value: object) -> str:
    """Of a JSON value. `repr` is quicker than JSON, and as steady."""
    return blake2b(repr(value).encode(), digest_size=8).hexdigest()


def _least_growth(old: list[_Message], new: list[_Message]) -> float | None:
    """A word that is added is surely worth half a token, and one that is taken out at most a token a byte."""
    start = common_length(old, new)
    kept = [own == theirs for own, theirs in zip(old[start:], new[start:], strict=False)]
    gone, added = ([each for each, same in zip_longest(own[start:], kept) if not same] for own in (old, new))
    # Chat templates drop the reasoning of earlier turns, and rightly. Images and tool calls have tokens but no words.
    if len(new) < len(old) or any(each.has_reasoning for each in new) or not all(each.is_plain for each in gone):
        return None
    if not gone:
        return sum(each.words for each in added) / 2 - 2
    before, after = (Counter(word for each in own for word in each.text.split()) for own in (gone, added))
    spaces = sum(len(each.text) - len(" ".join(each.text.split())) for each in gone)
    taken_out = sum((len(word.encode(errors="replace")) + 1) * count for word, count in (before - after).items())
    return (after - before).total() / 2 - taken_out - spaces - 2


def flaw_of(reply: Reply, fits: bool) -> Flaw | None:
    ending = reply.finish_reason.lower()
    if ending in _CUT_OFF or ending in _BROKEN_OFF:
        return "cut off"
    if ending in _FILTERED:
        return "filtered"
    if not reply.text and not reply.tool_calls:
        return "empty"
    return None if fits else "unusable"
