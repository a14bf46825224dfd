"""What the tripwires need to know of each call, without keeping its text."""

from collections import Counter
from itertools import zip_longest
from typing import Literal, NamedTuple

from goalgraph._util.hashes import digest
from goalgraph.models.calls import text_of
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


class CallReader:
    """Reads one session's calls, in order."""

    def __init__(self) -> None:
        self._replies: dict[str, int] = {}
        self._last_reply = ""
        self._last_asked: dict[str, Json] = {}

    def read(self, entry: Json, reply: Reply) -> Call:
        asked = entry["asked"]
        request = digest(asked)[:16]
        template = digest(asked | {"messages": self._masked(asked["messages"])})[:16] if self._replies else request
        size = None if reply.tokens_estimated or reply.fallback else self._size(asked, reply.input_tokens)
        if reply.text:
            self._last_reply = reply.text
            self._replies.setdefault(reply.text, len(self._replies))
        answer = digest([reply.text, [(call.name, call.arguments) for call in reply.tool_calls]])[:16]
        flaw = flaw_of(reply, entry.get("fits", True))
        return Call(asked["role"], request, template, answer, "fits" in entry, flaw, size)

    def _masked(self, messages: list[Json]) -> list[object]:
        """A whole message that was a reply, and the latest reply where the last message quotes it."""
        masked: list[object] = [self._replies.get(text_of(message), message) for message in messages]
        if masked[-1] is messages[-1] and isinstance(text := messages[-1].get("content"), str):
            masked[-1] = messages[-1] | {"content": text.split(self._last_reply)}
        return masked

    def _size(self, asked: Json, tokens: int) -> PromptSize:
        last, self._last_asked[asked["role"]] = self._last_asked.get(asked["role"]), asked
        texts = list(map(text_of, asked["messages"]))
        growth = None if last is None else _least_growth(last, asked)
        return PromptSize(sum(len(text.split()) for text in texts), tokens, sum(map(len, texts)), len(texts), growth)


def _least_growth(last: Json, asked: Json) -> float | None:
    """A word that is added is surely worth half a token, and one that is taken out at most a token a byte."""
    old, new = last["messages"], asked["messages"]
    kept = [own == theirs for own, theirs in zip(old, new, strict=False)]
    gone, added = ([each for each, same in zip_longest(own, kept) if not same] for own in (old, new))
    # Chat templates drop the reasoning of earlier turns, and rightly. Images and tool calls have tokens but no words.
    has_reasoning = any("</think>" in text_of(each) or not _REASONING.isdisjoint(each) for each in new)
    is_plain = all(each.keys() == {"role", "content"} and isinstance(each["content"], str) for each in gone)
    if has_reasoning or not is_plain or len(new) < len(old) or last | {"messages": new} != asked:
        return None
    before, after = (Counter(word for each in own for word in text_of(each).split()) for own in (gone, added))
    spaces = sum(len(each["content"]) - len(" ".join(each["content"].split())) for each in gone)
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
