"""What the tripwires need to know of each call, without keeping its text."""

from collections import Counter, deque
from hashlib import blake2b
from itertools import zip_longest
from math import ceil
from operator import attrgetter
from sys import intern
from typing import Any, Literal, NamedTuple

from goalgraph._util.values import flatten
from goalgraph.models.calls import text_of
from goalgraph.models.settings import TOOL_MODES
from goalgraph.plan.plan import THINKING
from goalgraph.runtime.journal import common_length
from goalgraph.session import Json, Reply
from goalgraph.store.volatile import MASK, masked

Flaw = Literal["cut off", "refused", "filtered", "empty", "unusable"]
# The providers' words for a reply that the model did not end itself.
_CUT_OFF = ("length", "model_length", "max_tokens", "model_context_window_exceeded")
_BROKEN_OFF = ("insufficient_system_resource", "network_error", "pause_turn")
_REASONING = frozenset(
    {"reasoning", "reasoning_content", "reasoning_details", "thinking", "thinking_blocks"}
    | {"content_blocks", "output_items"}
)
_FILTERED = ("content_filter", "safety", "recitation", "sensitive", "guardrail_intervened")
_OF_ANY_MESSAGE = frozenset({"role", "content", "name", "tool_calls", "tool_call_id"})
_EMPTY_THOUGHT = 4  # tokens, which a server may count for the tags round no thinking at all
_CHARACTERS_PER_TOKEN = 4
_RECENT = 8  # calls, among which one that overlaps with others is taken to have its forerunner


class PromptSize(NamedTuple):
    """`tokens` as the server says that it read them, and the rest as we sent it.

    `least_growth` is the fewest tokens by which it can exceed the role's last prompt, where that can be told.
    `is_all_text` is false where images, files or carried reasoning add an unknown number of tokens.
    """

    words: int
    tokens: int
    characters: int = 0
    messages: int = 1
    least_growth: float | None = None
    is_all_text: bool = True


class Call(NamedTuple):
    """
    Attributes:
        request: A hash of what was asked.
        template: The same, with the session's earlier replies taken out. It is what the subject itself wrote.
        answer: A hash of the reply.
        structured: A schema was asked for.
        size: None where the planned model's server gave no count.
        question: A hash of what was asked, without the call's own `parameters`.
        thinking: The reply's reasoning tokens, estimated from its text where the server gave no count.
        unheeded: The parameters that were in force, and that the reply did not keep to.
        drops_carried: The prompt has an earlier reply without what that carried.
        is_masked: Its hashes leave out a clock, an id or a temporary path of an outside agent's.
    """

    role: str
    request: str
    template: str
    answer: str
    structured: bool
    flaw: Flaw | None
    size: PromptSize | None
    question: str
    parameters: Json | None
    output_tokens: int
    thinking: int
    offers_tools: bool
    unheeded: tuple[str, ...]
    drops_carried: bool
    is_masked: bool

    def overrides(self, field: str) -> bool:
        """Whether its own parameters take the place of this setting of its role."""
        if not self.parameters:
            return False
        names = THINKING if field in THINKING else (field,)
        return any(f"{name}.".startswith(f"{own}.") for own in flatten(self.parameters) for name in names)

    def value_of(self, field: str, setting: Any) -> Any:
        """The parameter as it was sent, given the role's setting."""
        return (self.parameters or {}).get(field) if self.overrides(field) else setting


class _Message(NamedTuple):
    hash: str
    text: str
    words: int
    is_system: bool
    is_plain: bool
    has_reasoning: bool
    is_all_text: bool
    drops_carried: bool
    has_own_reasoning: bool
    is_masked: bool


_TEXT, _WORDS, _IS_ALL_TEXT, _HAS_REASONING = map(attrgetter, ("text", "words", "is_all_text", "has_reasoning"))


class CallReader:
    """Reads one session's calls, in order. A message that many prompts share is read once.

    `settings` are its arm's, by dotted name.
    """

    def __init__(self, settings: Json) -> None:
        self._settings = settings
        self._messages: dict[int, _Message] = {}  # by id, which holds while the caller keeps the entries
        self._replies: dict[str, str] = {}
        self._last_reply = ""
        self._last_prompts: dict[str, tuple[str, list[_Message], int]] = {}
        self._carried: set[str] = set()  # a hash of what each reply carried
        self._carriers: set[str] = set()  # and of the rest of that reply
        self._parameters: dict[str, Json | None] = {}  # by form, so that equal ones are kept once
        self._checked: dict[str, Json] = {}
        self._is_unordered = self._is_outside = False
        self._now = 0.0
        self._masked_forms: dict[str, str] = {}
        self._recent_replies: deque[str] = deque(maxlen=_RECENT)
        self._recent_prompts: deque[tuple[str, list[_Message], int]] = deque(maxlen=_RECENT)

    def go_by_request(self, *, is_outside: bool) -> None:
        """From here on the order of calls means nothing, and nor do the clock and the ids of an outside agent."""
        self._is_unordered, self._is_outside = True, is_outside

    def read(self, entry: Json, reply: Reply) -> Call:
        asked, role = entry["asked"], intern(entry["asked"]["role"])
        self._now = entry.get("time", 0)
        form = exact = _hash(asked | {"messages": None})
        if self._is_outside:
            form = self._masked_forms[exact] = self._masked_forms.get(exact) or self._steady(asked | {"messages": None})
        prompt = [self._messages.get(id(each)) or self._read_message(each) for each in asked["messages"]]
        hashes = "".join([each.hash for each in prompt])
        request = question = _hash(form + hashes)
        if parameters := self._parameters.setdefault(form, asked.get("parameters")):
            bare = {name: None if name == "messages" else asked[name] for name in asked if name != "parameters"}
            question = _hash(_hash(bare) + hashes)
        if self._is_unordered:
            template = _hash(form + self._without_replies(prompt, asked["messages"][-1]))
        else:
            template = _hash(form + self._masked(prompt, asked["messages"][-1])) if self._replies else request
        is_counted = not (reply.tokens_estimated or reply.fallback)
        size = self._size(role, form, prompt, reply.input_tokens) if is_counted else None
        self._remember(reply)
        flaw = flaw_of(reply, entry.get("fits", True), parameters)
        if form not in self._checked:
            self._checked[form] = _in_force(self._settings, asked)
        counted = reply.reasoning_tokens if reply.reasoning_tokens > _EMPTY_THOUGHT else 0
        return Call(
            role=role,
            request=request,
            template=template,
            answer=_hash([reply.text, [(call.name, call.arguments) for call in reply.tool_calls]]),
            structured="fits" in entry,
            flaw=flaw,
            size=size,
            question=question,
            parameters=parameters,
            output_tokens=reply.output_tokens,
            thinking=counted or ceil(len(reply.reasoning.strip()) / _CHARACTERS_PER_TOKEN),
            offers_tools=bool(asked.get("tools")),
            unheeded=_unheeded(self._checked[form], reply, flaw) if self._checked[form] else (),
            drops_carried=bool(self._carriers) and any(each.drops_carried for each in prompt),
            is_masked=self._is_outside and (form != exact or any(each.is_masked for each in prompt)),
        )

    def _steady(self, value: object) -> str:
        """Its hash, without what an outside agent cannot help changing."""
        if not self._is_outside:
            return _hash(value)
        # An escape's letter would pass for the start of the next word.
        steady = masked(text := repr(value).replace("\\n", "\n").replace("\\t", "\t"), self._now)
        return _hash(value if steady == text else steady)

    def _remember(self, reply: Reply) -> None:
        if reply.text:
            self._last_reply = reply.text
            self._recent_replies.append(reply.text)
            self._replies.setdefault(reply.text, f"reply {len(self._replies)}")
        if reply.carried:
            said, carried = _split(reply.message)
            self._carriers.add(_hash(said))
            self._carried.add(_hash(carried))

    def _read_message(self, message: Json) -> _Message:
        """What a reply carried is signed anew each time, so its hash leaves that out, unless the subject changed it."""
        text, content = text_of(message), message.get("content")
        has_files = isinstance(content, list) and not all(isinstance(part, dict) and "text" in part for part in content)
        said, carried = _split(message) if self._carried else (sorted(message.items()), [])
        is_own = bool(carried) and _hash(carried) not in self._carried
        has_reasoning = not _REASONING.isdisjoint(message) or bool(carried)
        exact = hashed = _hash(said + carried if is_own else said)
        if self._is_outside:
            whole = [*_split(message)[0], *(carried if is_own else ())]
            exact, hashed = _hash(whole), self._steady(whole)
        self._messages[id(message)] = read = _Message(
            hash=hashed,
            text=text,
            words=len(text.split()),
            is_system=message.get("role") in ("system", "developer"),
            is_plain=message.keys() == {"role", "content"} and isinstance(content, str),
            has_reasoning=has_reasoning or "</think>" in text,
            is_all_text=not (has_files or has_reasoning),
            drops_carried=not carried and exact in self._carriers,
            has_own_reasoning=is_own,
            is_masked=hashed != exact,
        )
        return read

    def _masked(self, prompt: list[_Message], last: Json) -> str:
        """Without each message that was a reply, nor the latest reply where the `last` message quotes it."""
        masked = [each.hash if each.has_own_reasoning else self._replies.get(each.text, each.hash) for each in prompt]
        if prompt[-1].text not in self._replies and isinstance(last.get("content"), str):
            rest = last | {"content": last["content"].split(self._last_reply)}
            masked[-1] = _hash(_split(rest) if self._carried else sorted(rest.items()))
        return "".join(masked)

    def _without_replies(self, prompt: list[_Message], last: Json) -> str:
        """The same for calls in any order, of which any recent one's reply may be quoted."""
        hashes = [MASK if each.text in self._replies and not each.has_own_reasoning else each.hash for each in prompt]
        if hashes[-1] != MASK and isinstance(text := last.get("content"), str):
            quoted = max((reply for reply in self._recent_replies if reply in text), key=len, default=None)
            hashes[-1] = self._steady([last["role"], text.split(quoted)]) if quoted else hashes[-1]
        return "".join(hashes)

    def _growth_among(self, form: str, prompt: list[_Message], last_tokens: int) -> float | None:
        """Where conversations overlap, a prompt grows from the one that it shares most with, not from the last."""
        own = {each.hash for each in prompt}
        alike = [(old, tokens) for its_form, old, tokens in reversed(self._recent_prompts) if its_form == form]
        old, tokens = max(alike, key=lambda each: sum(one.hash in own for one in each[0]), default=([], 0))
        growth = _least_growth(old, prompt) if old else None
        return None if growth is None else growth + tokens - last_tokens

    def _size(self, role: str, form: str, prompt: list[_Message], tokens: int) -> PromptSize:
        last_form, last, last_tokens = self._last_prompts.get(role, (None, [], 0))
        words, characters = sum(map(_WORDS, prompt)), sum(map(len, map(_TEXT, prompt)))
        if self._is_unordered:
            growth = self._growth_among(form, prompt, last_tokens)
        else:
            growth = _least_growth(last, prompt) if form == last_form else None
        self._last_prompts[role] = form, prompt, tokens
        self._recent_prompts.append((form, prompt, tokens))
        return PromptSize(words, tokens, characters, len(prompt), growth, all(map(_IS_ALL_TEXT, prompt)))


def _hash(value: object) -> str:
    """Of a JSON value. `repr` is quicker than JSON, and as steady."""
    return blake2b(repr(value).encode(), digest_size=8).hexdigest()


def _split(message: Json) -> tuple[list[tuple[str, Any]], list[tuple[str, Any]]]:
    """What it says, without the ids that a server draws for tool calls; and what it carries for the provider."""
    said = {name: message[name] for name in message.keys() & {"role", "content", "name"}}
    carried = {name: message[name] for name in message.keys() - _OF_ANY_MESSAGE}
    for place, call in enumerate(message.get("tool_calls") or ()):
        said[f"call {place}"] = call.get("function")
        carried |= {f"call {place} {name}": call[name] for name in call.keys() - {"id", "type", "function"}}
    return sorted(said.items()), sorted(carried.items())


def _in_force(settings: Json, asked: Json) -> Json:
    """Of the parameters that one reply can be checked against, those that bore on this call."""
    names = ["stop", "logprobs", "top_logprobs", *["tool_choice", "parallel_tool_calls"] * bool(asked.get("tools"))]
    own = asked.get("parameters") or {}
    values = {name: own.get(name, settings.get(f"{asked['role']}.{name}")) for name in names}
    return {name: value for name, value in values.items() if value is not None}


def _unheeded(in_force: Json, reply: Reply, flaw: Flaw | None) -> tuple[str, ...]:
    stop, called = in_force.get("stop") or (), {call.name for call in reply.tool_calls}
    choice = in_force.get("tool_choice", "auto")
    if isinstance(choice, dict):
        choice = choice.get("function", choice).get("name")
    is_whole = flaw in (None, "unusable")  # any other may have ended before its tool call
    broken = {
        "stop": any(each in reply.text for each in ([stop] if isinstance(stop, str) else stop)),
        "logprobs": in_force.get("logprobs") and not reply.logprobs,
        "top_logprobs": in_force.get("top_logprobs") and not any(t.get("top_logprobs") for t in reply.logprobs or ()),
        "tool_choice": (called if choice == "none" else choice != "auto" and is_whole and not called)
        or (choice not in TOOL_MODES and called - {choice}),
        "parallel_tool_calls": in_force.get("parallel_tool_calls") is False and len(reply.tool_calls) > 1,
    }
    return tuple(name for name, is_broken in broken.items() if is_broken)


def _least_growth(old: list[_Message], new: list[_Message]) -> float | None:
    """A word that is added is surely worth half a token, and one that is taken out at most a token a byte."""
    start = common_length(old, new)
    kept = [own == theirs for own, theirs in zip(old[start:], new[start:], strict=False)]
    gone, added = ([each for each, same in zip_longest(own[start:], kept) if not same] for own in (old, new))
    # Chat templates drop the reasoning of earlier turns, and rightly. Images and tool calls have tokens but no words.
    is_uncertain = any(map(_HAS_REASONING, new)) or not all(map(_IS_ALL_TEXT, new))
    # A system message displaces the template's own, which may be long.
    is_uncertain |= bool(old) and new[0].is_system and not old[0].is_system
    if len(new) < len(old) or is_uncertain or not all(each.is_plain for each in gone):
        return None
    if not gone:
        return sum(each.words for each in added) / 2 - 2
    before, after = (Counter(word for each in own for word in each.text.split()) for own in (gone, added))
    spaces = sum(len(each.text) - len(" ".join(each.text.split())) for each in gone)
    taken_out = sum((len(word.encode(errors="replace")) + 1) * count for word, count in (before - after).items())
    return (after - before).total() / 2 - taken_out - spaces - 2


def flaw_of(reply: Reply, fits: bool, parameters: Json | None = None) -> Flaw | None:
    """A call for one token, as when choices are scored by their logprobs, has all that it asked for."""
    ending = reply.finish_reason.lower()
    if ending in _CUT_OFF or ending in _BROKEN_OFF:
        wants_one = reply.logprobs or (parameters or {}).get("max_tokens") == 1
        if not (wants_one and reply.output_tokens == 1 and (reply.text or reply.logprobs)):
            return "cut off"
        return None if fits else "unusable"
    if ending == "refusal":
        return "refused"
    if ending in _FILTERED:
        return "filtered"
    if not reply.text and not reply.tool_calls:
        return "empty"
    return None if fits else "unusable"
