"""Tool calls for any chat model: the tools are described in the prompt, and the reply is constrained."""

import json

from goalgraph._util.structured import find_json
from goalgraph.models.calls import text_of
from goalgraph.session import Json, ToolCall


def plain_messages(messages: list[Json], tools: list[Json] | None) -> list[Json]:
    """The conversation in the system, user and assistant roles alone, which every template knows."""
    plain = [_plain(message) for message in messages]
    if not tools:
        return plain
    offer = "\n".join(
        [
            "You have these tools:",
            *(json.dumps(tool["function"], ensure_ascii=False) for tool in tools),
            'To use one, reply {"tool": NAME, "arguments": {...}}. To answer, reply {"answer": ...}.',
        ]
    )
    if plain[0]["role"] == "system":
        return [{"role": "system", "content": f"{plain[0]['content']}\n\n{offer}"}, *plain[1:]]
    return [{"role": "system", "content": offer}, *plain]


def _plain(message: Json) -> Json:
    if message["role"] == "tool":
        return {"role": "user", "content": f"The tool returned: {text_of(message)}"}
    calls = [
        json.dumps({"tool": call["function"]["name"], "arguments": find_json(call["function"]["arguments"])})
        for call in message.get("tool_calls") or ()
    ]
    return {"role": message["role"], "content": "\n".join(filter(None, [text_of(message), *calls]))}


def choice_schema(tools: list[Json], answer: Json | None) -> Json:
    """A schema that admits one call of one tool, or an answer."""
    options = [{"answer": answer or {"type": "string"}}]
    for tool in tools:
        arguments = {"type": "object", "additionalProperties": False, **tool["function"].get("parameters", {})}
        options.append({"tool": {"const": tool["function"]["name"]}, "arguments": arguments})
    return {
        "anyOf": [
            {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
            for fields in options
        ]
    }


def read_choice(text: str, call_id: str, *, structured: bool) -> tuple[str, tuple[ToolCall, ...]]:
    """The answer's text and the tool calls in a complete reply to `choice_schema`."""
    choice = json.loads(text)
    if "tool" in choice:
        return "", (ToolCall(call_id, choice["tool"], choice["arguments"]),)
    return (json.dumps(choice["answer"], ensure_ascii=False) if structured else choice["answer"]), ()
