"""OpenAI's Responses, as an agent speaks it to us."""

import json
import time
from collections.abc import Iterator, Sequence
from itertools import groupby
from types import MappingProxyType

from goalgraph.models.formats.responses import call_in, is_call
from goalgraph.runtime.endpoint.prompt import (
    AgentError,
    Parameter,
    Prompt,
    Recall,
    as_content,
    call_of,
    function_of,
    parameters_in,
    results_of,
    with_carried,
    without,
)
from goalgraph.session import Json, Reply, ToolCall

NAME, PATH = "responses", "/responses"
_CONTENT = ("instructions", "input", "tools")
_CALLS = ("function_call", "custom_tool_call")
_INCOMPLETE = MappingProxyType({"length": "max_output_tokens", "content_filter": "content_filter"})
# The field of each item or part that is streamed, and the name of its events.
_STREAMED = MappingProxyType(
    {
        "function_call": ("arguments", "function_call_arguments"),
        "custom_tool_call": ("input", "custom_tool_call_input"),
        "output_text": ("text", "output_text"),
        "refusal": ("refusal", "refusal"),
        "summary_text": ("text", "reasoning_summary_text"),
    }
)


def items_in(body: Json) -> list[Json]:
    given = body.get("input") or []
    return [{"role": "user", "content": given}] if isinstance(given, str) else list(given)


def read(body: Json, recall: Recall) -> Prompt:
    for name in filter(body.get, ("background", "conversation")):
        raise AgentError(f"`{name}` would keep part of the session at the provider, off the record. Leave it out.")
    foreign: list[str] = []
    messages: list[Json] = [{"role": "system", "content": body["instructions"]}] if body.get("instructions") else []
    sent: list[Json] = []
    for speaker, group in groupby(items_in(body), _speaker_of):
        items = list(group)
        if speaker == "assistant":
            message = _read_assistants(items, foreign)
            carried = recall(message)
            messages.append(with_carried(message, carried))
            items = _with_reasoning(items, carried.get("output_items", []), is_stored=body.get("store") is not False)
        elif speaker == "tool":
            messages += results_of([(each.get("call_id", ""), _output_of(each, foreign)) for each in items], [])
        else:
            messages += [
                {"role": speaker, "content": as_content(_parts_of(each["content"], foreign))} for each in items
            ]
        sent += items
    tools, form = body.get("tools") or [], (body.get("text") or {}).get("format") or {}
    content = {name: body[name] for name in _CONTENT if name in body} | ({"text": {"format": form}} if form else {})
    return Prompt(
        messages=messages,
        tools=[_function_of(tool) for tool in tools if tool["type"] in ("function", "custom")],
        schema={"type": "object"} if form.get("type") == "json_object" else form.get("schema"),
        content=content | ({"input": sent} if isinstance(body.get("input"), list) else {}),
        others=without(body, [*_CONTENT, "text.format"]),
        parameters=list(_parameters(body)),
        untranslatable=foreign + [f"the tool {t['type']}" for t in tools if t["type"] not in ("function", "custom")],
    )


def _speaker_of(item: Json) -> str:
    kind = item.get("type") or "message"
    if kind != "message":
        return "tool" if kind.endswith(("_output", "_response")) else "assistant"
    if item["role"] not in ("system", "developer", "user", "assistant"):
        raise AgentError("A message's role is one of system, developer, user and assistant.")
    return "system" if item["role"] == "developer" else str(item["role"])


def _read_assistants(items: list[Json], foreign: list[str]) -> Json:
    said = [each for each in items if "role" in each]
    said = [each for each in said if each.get("phase") == "final_answer"] or said
    texts = ("".join(part.get("text", "") for part in _parts_of(each["content"], foreign)) for each in said)
    message: Json = {"role": "assistant", "content": "\n\n".join(texts)}
    kinds = [each.get("type") or "message" for each in items]
    foreign += [f"a {kind} item" for kind in kinds if kind not in ("message", "reasoning", *_CALLS)]
    calls = [
        call_of(str(call_id), name, given if isinstance(given, str) else json.dumps(given or {}))
        for call_id, name, given in map(call_in, filter(is_call, items))
    ]
    return message | {"tool_calls": calls} if calls else message


def _with_reasoning(items: list[Json], answered: list[Json], *, is_stored: bool) -> list[Json]:
    """The reply's own items, if the agent left out reasoning that the provider can still read."""
    thoughts = [each for each in answered if each["type"] == "reasoning"]
    is_readable = is_stored or all("encrypted_content" in each for each in thoughts)
    is_left_out = all(each.get("type") != "reasoning" for each in items)
    return answered if thoughts and is_readable and is_left_out else items


def _output_of(item: Json, foreign: list[str]) -> list[Json]:
    if item["type"].removesuffix("_output") in _CALLS:
        return _parts_of(item["output"], foreign)
    foreign.append(f"a {item['type']} item")
    output = item.get("output")
    return _parts_of([output] if isinstance(output, dict) else json.dumps(output), foreign)


def _parts_of(content: str | list[Json], foreign: list[str]) -> list[Json]:
    parts: list[Json] = []
    for part in [{"type": "input_text", "text": content}] if isinstance(content, str) else content:
        match part:
            case {"text": str(text)} | {"refusal": str(text)}:
                parts.append({"type": "text", "text": text})
            case {"image_url": str(url)}:
                detail = {"detail": part["detail"]} if part.get("detail") in ("low", "high") else {}
                parts.append({"type": "image_url", "image_url": {"url": url, **detail}})
            case {"file_data": str(data)}:
                parts.append({"type": "file", "file": {"filename": part.get("filename") or "file", "file_data": data}})
            case {"type": "input_audio"}:
                parts.append(part)
            case _:
                foreign.append(f"an {part['type']} that is not inline")
                parts.append({"type": "text", "text": json.dumps(part)})
    return parts


def _function_of(tool: Json) -> Json:
    """A custom tool takes one text."""
    one_text = {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}
    return function_of(tool, one_text if tool["type"] == "custom" else tool.get("parameters"))


def _parameters(body: Json) -> Iterator[Parameter]:
    if choice := body.get("tool_choice"):
        named = choice if isinstance(choice, str) else choice["name"] if choice["type"] == "function" else None
        yield Parameter("tool_choice", named, "tool_choice")
    if effort := (body.get("reasoning") or {}).get("effort"):
        yield Parameter("reasoning_effort", effort, "reasoning.effort")
    yield from parameters_in(body, "parallel_tool_calls temperature top_p", max_output_tokens="max_tokens")
    if body.get("top_logprobs") is not None:
        yield Parameter("top_logprobs", None, "top_logprobs")


def answer_of(replies: Sequence[Reply], body: Json, serial: str) -> Json:
    [reply] = replies
    reason, tools = _INCOMPLETE.get(reply.finish_reason), body.get("tools") or []
    custom = {tool["name"] for tool in tools if tool["type"] == "custom"}
    part: Json = {"type": "output_text", "text": reply.text, "annotations": [], "logprobs": reply.logprobs or []}
    if reply.finish_reason == "refusal":
        part = {"type": "refusal", "refusal": reply.refusal or reply.text}
    message = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "content": [part]}
    calls = [_item_of(call, f"{serial}{at}", custom) for at, call in enumerate(reply.tool_calls)]
    return {
        "id": f"resp_{serial}",
        "object": "response",
        "created_at": int(time.time()),
        "model": reply.model,
        "status": "incomplete" if reason else "completed",
        "error": None,
        "incomplete_details": {"reason": reason} if reason else None,
        "output": [
            each | {"status": "completed"} for each in ([message, *calls] if reply.text or not calls else calls)
        ],
        "tool_choice": body.get("tool_choice") or "auto",
        "parallel_tool_calls": body.get("parallel_tool_calls") is not False,
        "usage": {
            "input_tokens": reply.input_tokens,
            "input_tokens_details": {
                "cached_tokens": reply.cached_tokens,
                "cache_write_tokens": reply.cache_write_tokens,
            },
            "output_tokens": reply.output_tokens,
            "output_tokens_details": {"reasoning_tokens": reply.reasoning_tokens},
            "total_tokens": reply.input_tokens + reply.output_tokens,
        },
    }


def _item_of(call: ToolCall, serial: str, custom: set[str]) -> Json:
    item, arguments = {"call_id": call.id, "name": call.name}, call.arguments or {}
    if call.name in custom:
        return item | {"id": f"ctc_{serial}", "type": "custom_tool_call", "input": str(arguments.get("input", ""))}
    return item | {"id": f"fc_{serial}", "type": "function_call", "arguments": json.dumps(arguments)}


def events_of(answer: Json, body: Json) -> Iterator[tuple[str | None, Json | str]]:
    for number, (name, fields) in enumerate(_steps_of(answer)):
        yield f"response.{name}", {"type": f"response.{name}", "sequence_number": number, **fields}


def _steps_of(answer: Json) -> Iterator[tuple[str, Json]]:
    begun: Json = answer | {"status": "in_progress", "output": [], "usage": None, "incomplete_details": None}
    yield "created", {"response": begun}
    yield "in_progress", {"response": begun}
    for index, item in enumerate(answer["output"]):
        place = {"output_index": index, "item_id": item.get("id")}
        parts, name = (
            ("summary", "reasoning_summary_part") if item["type"] == "reasoning" else ("content", "content_part")
        )
        has_parts = item["type"] in ("message", "reasoning")
        yield "output_item.added", {"output_index": index, "item": item | {parts: []} if has_parts else _emptied(item)}
        for at, part in enumerate(item.get(parts) or () if has_parts else ()):
            within = place | {f"{parts}_index": at}
            yield f"{name}.added", within | {"part": _emptied(part)}
            yield from _filling(part, within)
            yield f"{name}.done", within | {"part": part}
        yield from _filling(item, place)
        yield "output_item.done", {"output_index": index, "item": item}
    yield answer.get("status") or "completed", {"response": answer}


def _emptied(piece: Json) -> Json:
    return piece | {_STREAMED[piece["type"]][0]: ""} if piece["type"] in _STREAMED else piece


def _filling(piece: Json, place: Json) -> Iterator[tuple[str, Json]]:
    if piece["type"] in _STREAMED:
        field, name = _STREAMED[piece["type"]]
        beside = {"logprobs": piece.get("logprobs") or []} if name == "output_text" else {}
        yield f"{name}.delta", place | beside | {"delta": piece[field]}
        yield f"{name}.done", place | beside | {each: piece[each] for each in (field, "name") if each in piece}
