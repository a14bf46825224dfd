"""Tool calls for any chat model: the tools are described in the prompt, and the reply is constrained."""

import json

from goalgraph._util.structured import find_json
from goalgraph.models.calls import text_of
from goalgraph.session import Json, ToolCall


def plain_messages(messages: list[Json], tools: list[Json] | None, *, parallel: bool) -> list[Json]:
    """The conversation in the system, user and assistant roles alone, which every template knows."""
    plain = [_plain(message, parallel) for message in messages]
    if not tools:
        return plain
    offer = "\n".join(
        [
            "You have these tools:",
            *(json.dumps(tool["function"], ensure_ascii=False) for tool in tools),
            'To use one, reply {"tool": NAME, "arguments": {...}}. To answer, reply {"answer": ...}.',
            *(['To use several at once, reply {"calls": [{"tool": NAME, "arguments": {...}}, ...]}.'] * parallel),
        ]
    )
    if plain[0]["role"] == "system":
        return [{"role": "system", "content": f"{plain[0]['content']}\n\n{offer}"}, *plain[1:]]
    return [{"role": "system", "content": offer}, *plain]


def _plain(message: Json, parallel: bool) -> Json:
    if message["role"] == "tool":
        return {"role": "user", "content": f"The tool returned: {text_of(message)}"}
    calls = [
        json.dumps({"tool": call["function"]["name"], "arguments": find_json(call["function"]["arguments"])})
        for call in message.get("tool_calls") or ()
    ]
    if parallel and len(calls) > 1:
        calls = [f'{{"calls": [{", ".join(calls)}]}}']
    return {"role": message["role"], "content": "\n".join(filter(None, [text_of(message), *calls]))}


def choice_schema(tools: list[Json], answer: Json | None, choice: str | None, *, parallel: bool) -> Json:
    """A schema that admits what `choice` does of an answer, a call of one tool and, if `parallel`, several calls."""
    choice = choice or "auto"
    functions = [tool["function"] for tool in tools]
    calls = [_call(each) for each in functions if choice in ("auto", "required", each["name"]) and choice != "none"]
    options = [_object({"answer": answer or {"type": "string"}})] if choice in ("auto", "none") else []
    options += calls
    if parallel and choice in ("auto", "required"):
        options.append(_object({"calls": {"type": "array", "items": {"anyOf": calls}, "minItems": 2}}))
    return {"anyOf": options}


def _call(function: Json) -> Json:
    arguments = {"type": "object", "additionalProperties": False, **function.get("parameters", {})}
    return _object({"tool": {"const": function["name"]}, "arguments": arguments})


def _object(fields: Json) -> Json:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def read_choice(text: str, call_id: str, *, structured: bool) -> tuple[str, tuple[ToolCall, ...]]:
    """The answer's text and the tool calls in a complete reply to `choice_schema`."""
    choice = json.loads(text)
    if "tool" in choice:
        return "", (ToolCall(call_id, choice["tool"], choice["arguments"]),)
    if "calls" in choice:
        calls = enumerate(choice["calls"])
        return "", tuple(ToolCall(f"{call_id}_{index}", each["tool"], each["arguments"]) for index, each in calls)
    return (json.dumps(choice["answer"], ensure_ascii=False) if structured else choice["answer"]), ()


def as_written(answer: str, *, structured: bool) -> tuple[str, str]:
    """What comes before an answer in a reply to `choice_schema`, and how the answer is spelt there."""
    return ('{"answer": ', answer) if structured else ('{"answer": "', json.dumps(answer, ensure_ascii=False)[1:-1])
