"""OpenAI's Chat Completions, as an agent speaks it to us."""

import json
import time
from collections.abc import Iterator, Sequence

from goalgraph.runtime.endpoint.prompt import (
    AgentError,
    Parameter,
    Prompt,
    Recall,
    call_of,
    parameters_in,
    with_carried,
    without,
)
from goalgraph.session import Json, Reply

NAME, PATH = "chat", "/chat/completions"
_CONTENT = ("messages", "tools", "response_format")
_SAME = (
    "reasoning_effort parallel_tool_calls max_tokens stop logprobs top_logprobs temperature top_p top_k seed "
    "frequency_penalty presence_penalty repetition_penalty"
)
_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_ENDINGS = ("stop", "length", "tool_calls", "content_filter")
_OF_OPENAI_ALONE = ("audio", "function_call")


def read(body: Json, recall: Recall) -> Prompt:
    if not all(each["role"] in _ROLES for each in body["messages"]):
        raise AgentError(f"A message's role is one of {', '.join(_ROLES)}.")
    messages = [_read_assistants(each, recall) if each["role"] == "assistant" else each for each in body["messages"]]
    tools, form = body.get("tools") or [], body.get("response_format") or {}
    schema = form["json_schema"].get("schema") if form.get("type") == "json_schema" else None
    return Prompt(
        messages=messages,
        tools=[tool for tool in tools if "function" in tool and tool["function"]["name"]],
        schema={"type": "object"} if form.get("type") == "json_object" else schema,
        content={name: body[name] for name in _CONTENT if name in body} | {"messages": messages},
        others=without(body, _CONTENT),
        parameters=_parameters(body),
        untranslatable=[f"a tool of the type {tool['type']}" for tool in tools if "function" not in tool]
        + ["`functions`, which `tools` replaced"] * bool(body.get("functions")),
    )


def _read_assistants(message: Json, recall: Recall) -> Json:
    """Without the fields of a reply that a request has not, such as those that the SDK adds when it parses one."""
    own = message if len(message) == 2 and "content" in message else without(message, ["parsed", "annotations"])
    if calls := own.get("tool_calls"):
        own["tool_calls"] = [without(call, ["index", "function.parsed_arguments"]) for call in calls]
    return with_carried(own, recall(own))


def _parameters(body: Json) -> list[Parameter]:
    stop = {"stop": [body["stop"]]} if isinstance(body.get("stop"), str) else {}
    found = parameters_in(body | stop, _SAME, max_completion_tokens="max_tokens")
    if choice := body.get("tool_choice"):
        named = choice if isinstance(choice, str) else choice.get("function", {}).get("name")
        found.insert(0, Parameter("tool_choice", named, "tool_choice"))
    # OpenRouter's and DeepSeek's words for how much to think.
    return found + [Parameter("reasoning_effort", None, name) for name in ("reasoning", "thinking") if body.get(name)]


def for_any_model(message: Json) -> Json:
    """Without the nulls and the notes that OpenAI's SDK leaves in a message."""
    kept = {name: value for name, value in message.items() if value and name not in _OF_OPENAI_ALONE}
    role = "system" if message["role"] == "developer" else message["role"]
    return {"role": role, "content": ""} | kept | {"role": role}


def answer_of(replies: Sequence[Reply], body: Json, serial: str) -> Json:
    sent, said = sum(each.input_tokens for each in replies), sum(each.output_tokens for each in replies)
    return {
        "id": f"chatcmpl-{serial}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": replies[0].model,
        "choices": [_choice_of(reply) | {"index": index} for index, reply in enumerate(replies)],
        "usage": {
            "prompt_tokens": sent,
            "completion_tokens": said,
            "total_tokens": sent + said,
            "prompt_tokens_details": {"cached_tokens": sum(each.cached_tokens for each in replies)},
            "completion_tokens_details": {"reasoning_tokens": sum(each.reasoning_tokens for each in replies)},
        },
    }


def _choice_of(reply: Reply) -> Json:
    calls = [call_of(call.id, call.name, json.dumps(call.arguments or {})) for call in reply.tool_calls]
    refusal = reply.refusal or ("The model declined." if reply.finish_reason == "refusal" else None)
    message: Json = {"role": "assistant", "content": reply.text or (None if calls or refusal else "")}
    return {
        "message": message | {"refusal": refusal} | ({"tool_calls": calls} if calls else {}),
        "finish_reason": reply.finish_reason if reply.finish_reason in _ENDINGS else "stop",
        "logprobs": {"content": reply.logprobs, "refusal": None} if reply.logprobs else None,
    }


def events_of(answer: Json, body: Json) -> Iterator[tuple[str | None, Json | str]]:
    start = without(answer, ["choices", "usage"]) | {"object": "chat.completion.chunk"}
    for index, choice in enumerate(answer["choices"]):
        said = {name: value for name, value in choice["message"].items() if name != "role" and value is not None}
        if calls := said.pop("tool_calls", None):
            said["tool_calls"] = [call | {"index": at} for at, call in enumerate(calls)]
        steps: list[Json] = [
            {"delta": {"role": "assistant"}},
            {"delta": said, "logprobs": choice.get("logprobs")},
            without(choice, ["message", "logprobs"]) | {"delta": {}},
        ]
        for step in steps:
            yield None, start | {"choices": [{"index": index, "finish_reason": None} | step]}
    if (body.get("stream_options") or {}).get("include_usage"):
        yield None, start | {"choices": [], "usage": answer.get("usage")}
    yield None, "[DONE]"
