"""How an embedded model is offered tools, the grammar of its reply, and how that is read."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from llguidance import LLTokenizer

from goalgraph._util.structured import find_json
from goalgraph.models.calls import Request, text_of
from goalgraph.models.local.output import Output
from goalgraph.session import Json

OPENING, CLOSING = "<tool_call>", "</tool_call>"
# Fixed spacing lets the matcher write the keys and punctuation itself, and saves their decoding steps.
_SPACING = {"item_separator": ", ", "key_separator": ": ", "whitespace_flexible": False}


class Choice(NamedTuple):
    """An answer and each call's name and arguments. In the reply, `before` precedes the answer, which is `spelt` so."""

    text: str
    calls: list[tuple[str, Json]]
    before: str = ""
    spelt: str = ""


class JsonTools:
    """For a model with no format of its own: we describe the tools, and its whole reply is one JSON object."""

    def prompt(self, request: Request) -> tuple[list[Json], Json]:
        """The conversation in the three roles that every template knows, and the template's variables."""
        parallel = bool(request.settings.parallel_tool_calls)
        plain = [self._plain(message, parallel) for message in request.messages]
        if not request.tools:
            return plain, {}
        several = 'To use several at once, reply {"calls": [{"tool": NAME, "arguments": {...}}, ...]}.'
        offer = "\n".join(
            [
                "You have these tools:",
                *(json.dumps(tool["function"], ensure_ascii=False) for tool in request.tools),
                'To use one, reply {"tool": NAME, "arguments": {...}}. To answer, reply {"answer": ...}.',
                *([several] * parallel),
            ]
        )
        if plain[0]["role"] == "system":
            return [{"role": "system", "content": f"{plain[0]['content']}\n\n{offer}"}, *plain[1:]], {}
        return [{"role": "system", "content": offer}, *plain], {}

    def grammar(self, request: Request) -> str:
        answer = _between('{"answer": ', _json(request.schema or {"type": "string"}), "}")
        several = _between('{"calls": [', 'call (", " call)+', "]}")
        return _grammar(request, answer, calls=f"call | {several}" if _is_parallel(request) else "call", key="tool")

    def read(self, output: Output, request: Request) -> Choice:
        choice = json.loads(output.answer())
        if "answer" not in choice:
            return Choice("", [(each["tool"], each["arguments"]) for each in choice.get("calls", [choice])])
        spelt = json.dumps(choice["answer"], ensure_ascii=False)
        if request.schema is None:
            return Choice(choice["answer"], [], '{"answer": "', spelt[1:-1])
        return Choice(spelt, [], '{"answer": ', spelt)

    def _plain(self, message: Json, parallel: bool) -> Json:
        if message["role"] == "tool":
            return {"role": "user", "content": f"The tool returned: {text_of(message)}"}
        calls = list(_earlier_calls(message, "tool"))
        if parallel and len(calls) > 1:
            calls = [f'{{"calls": [{", ".join(calls)}]}}']
        return {"role": message["role"], "content": "\n".join(filter(None, [text_of(message), *calls]))}


@dataclass(frozen=True)
class TaggedTools:
    """For a model that was trained to write its calls between tags, as SmolLM3 and Qwen were.

    Its text stays free. Held to JSON, it would skip its working, and an arm with a tool would lose by that alone.
    """

    vocabulary: LLTokenizer
    opening: int
    closing: int

    def prompt(self, request: Request) -> tuple[list[Json], Json]:
        """Earlier calls are given as text, since SmolLM3's template would leave them out."""
        messages = []
        for message in request.messages:
            calls = (f"{OPENING}\n{call}\n{CLOSING}" for call in _earlier_calls(message, "name"))
            messages.append({"role": message["role"], "content": "\n".join(filter(None, [text_of(message), *calls]))})
        return messages, {"tools": request.tools} if request.tools else {}

    def grammar(self, request: Request) -> str:
        call = f'<[{self.opening}]> "\\n" call "\\n" <[{self.closing}]>'
        calls = f'{call} ("\\n" {call})*' if _is_parallel(request) else call
        if request.schema is not None:
            return _grammar(request, _json(request.schema), calls, key="name")
        is_free = request.settings.tool_choice in (None, "auto")
        return _grammar(request, "TEXT?", "TEXT? " * is_free + calls, key="name") + "\nTEXT: /(?s:.+)/"

    def read(self, output: Output, request: Request) -> Choice:
        """By tokens, so that a tag which is merely spelt out stays text."""
        pieces: list[list[int]] = [[]]
        for token in output.answer_tokens():
            if token == self.opening:
                pieces.append([])
            elif token != self.closing:
                pieces[-1].append(token)
        text, *calls = (self.vocabulary.decode_bytes(piece).decode(errors="replace") for piece in pieces)
        text = text.lstrip() if output.has_thought else text
        return Choice(text, [(each["name"], each["arguments"]) for each in map(json.loads, calls)], "", text)


def tools_for(offer: str, vocabulary: LLTokenizer, tags: dict[str, int]) -> JsonTools | TaggedTools:
    """By how the chat template offers a tool, and the tokenizer's added tokens."""
    ids = [tags[tag] for tag in (OPENING, CLOSING) if tag in tags and vocabulary.is_special_token(tags[tag])]
    is_tagged = len(ids) == 2 and f'{OPENING}\n{{"name": ' in offer
    return TaggedTools(vocabulary, *ids) if is_tagged else JsonTools()


def schema_grammar(schema: Json) -> str:
    """That of a reply with no tools on offer."""
    return f"start: {_json(schema)}"


def _grammar(request: Request, answer: str, calls: str, key: str) -> str:
    """In llguidance's Lark. It admits what `tool_choice` does of an answer and of calls."""
    choice = request.settings.tool_choice or "auto"
    if choice == "none":
        return f"start: {answer}"
    functions = (tool["function"] for tool in request.tools or ())
    one = " | ".join(_call(each, key) for each in functions if choice in ("auto", "required", each["name"]))
    return f"start: {f'{answer} | ' * (choice == 'auto')}{calls}\ncall: {one}"


def _is_parallel(request: Request) -> bool:
    return bool(request.settings.parallel_tool_calls) and request.settings.tool_choice in (None, "auto", "required")


def _call(function: Json, key: str) -> str:
    arguments = {"type": "object", "additionalProperties": False, **function.get("parameters", {})}
    return _between(f'{{"{key}": {json.dumps(function["name"])}, "arguments": ', _json(arguments), "}")


def _between(before: str, rule: str, after: str) -> str:
    return f"{json.dumps(before)} {rule} {json.dumps(after)}"


def _json(schema: Json) -> str:
    """Each schema is a root of its own, so that its references resolve."""
    return f"%json {json.dumps(schema | {'x-guidance': _SPACING})}"


def _earlier_calls(message: Json, key: str) -> Iterator[str]:
    for function in (call["function"] for call in message.get("tool_calls") or ()):
        yield json.dumps({key: function["name"], "arguments": find_json(function["arguments"])})
