"""Anthropic's Messages, as an agent speaks it to us."""

import json
from collections.abc import Iterator, Sequence
from types import MappingProxyType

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
from goalgraph.session import Json, Reply

NAME, PATH = "messages", "/messages"
_CONTENT = ("system", "messages", "tools", "output_format")
_THOUGHTS = ("thinking", "redacted_thinking")
_CHOICES = MappingProxyType({"auto": "auto", "none": "none", "any": "required"})
_ENDINGS = MappingProxyType({"length": "max_tokens", "refusal": "refusal", "content_filter": "refusal"})


def read(body: Json, recall: Recall) -> Prompt:
    foreign: list[str] = []
    system = _parts_of(body.get("system"), foreign)
    messages: list[Json] = [{"role": "system", "content": as_content(system)}] if system else []
    turns = []
    for turn in body["messages"]:
        if turn["role"] not in ("user", "assistant", "system"):
            raise AgentError("A message's role is user or assistant.")
        if turn["role"] == "assistant":
            message, turn = _read_assistants(turn, recall, foreign)
            messages.append(message)
        else:
            messages += _read_users(turn, foreign)
        turns.append(turn)
    tools = body.get("tools") or []
    form = (body.get("output_config") or {}).get("format")
    content = {name: body[name] for name in _CONTENT if name in body} | {"messages": turns}
    return Prompt(
        messages=messages if turns else [],
        tools=[function_of(tool, tool["input_schema"]) for tool in tools if "input_schema" in tool],
        schema=(form or body.get("output_format") or {}).get("schema"),
        content=content | ({"output_config": {"format": form}} if form else {}),
        others=without(body, [*_CONTENT, "output_config.format"]),
        parameters=list(_parameters(body)),
        untranslatable=foreign + [f"the tool {tool['type']}" for tool in tools if "input_schema" not in tool],
    )


def _read_users(turn: Json, foreign: list[str]) -> list[Json]:
    blocks = _blocks_in(turn["content"])
    results = [(each["tool_use_id"], _parts_of(each.get("content"), foreign)) for each in _of(blocks, "tool_result")]
    said = _parts_of([each for each in blocks if each["type"] != "tool_result"], foreign)
    return results_of(results, said) if results else [{"role": turn["role"], "content": as_content(said)}]


def _read_assistants(turn: Json, recall: Recall, foreign: list[str]) -> tuple[Json, Json]:
    """As a chat has it, and as it goes to Anthropic, which needs back any thinking that the agent left out."""
    blocks = _blocks_in(turn["content"])
    foreign += [f"a {each['type']} block" for each in blocks if each["type"] not in ("text", "tool_use", *_THOUGHTS)]
    message: Json = {"role": "assistant", "content": "".join(each["text"] for each in _of(blocks, "text"))}
    if uses := _of(blocks, "tool_use"):
        message["tool_calls"] = [call_of(each["id"], each["name"], json.dumps(each["input"])) for each in uses]
    carried = recall(message)
    if not _of(blocks, *_THOUGHTS) and (thoughts := _of(carried.get("content_blocks", []), *_THOUGHTS)):
        turn = turn | {"content": [*thoughts, *blocks]}
    return with_carried(message, carried), turn


def _blocks_in(content: str | list[Json] | None) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _of(blocks: list[Json], *kinds: str) -> list[Json]:
    return [each for each in blocks if each["type"] in kinds]


def _parts_of(content: str | list[Json] | None, foreign: list[str]) -> list[Json]:
    parts: list[Json] = []
    for block in _blocks_in(content):
        match block:
            case {"type": "text", "text": str(text)} | {"type": "document", "source": {"type": "text", "data": text}}:
                parts.append({"type": "text", "text": text})
            case {"type": "image", "source": {"type": "base64" | "url"} as source}:
                parts.append({"type": "image_url", "image_url": {"url": _url_of(source)}})
            case {"type": "document", "source": {"type": "base64"} as source}:
                file = {"filename": block.get("title") or "document.pdf", "file_data": _url_of(source)}
                parts.append({"type": "file", "file": file})
            case _:
                foreign.append(f"a {block['type']} block")
                parts.append({"type": "text", "text": json.dumps(block)})
    return parts


def _url_of(source: Json) -> str:
    return str(source["url"]) if source["type"] == "url" else f"data:{source['media_type']};base64,{source['data']}"


def _parameters(body: Json) -> Iterator[Parameter]:
    if choice := body.get("tool_choice"):
        yield Parameter("tool_choice", _CHOICES.get(choice["type"]) or choice["name"], "tool_choice")
        if choice.get("disable_parallel_tool_use"):
            yield Parameter("parallel_tool_calls", False, "tool_choice.disable_parallel_tool_use")
    thinking = body.get("thinking") or {}
    is_off = thinking.get("type") == "disabled"
    if budget := thinking.get("budget_tokens"):
        yield Parameter("thinking_budget", budget, "thinking")
    elif thinking:
        yield Parameter("reasoning_effort", "none" if is_off else None, "thinking")
    if effort := (body.get("output_config") or {}).get("effort"):
        yield Parameter("reasoning_effort", None if budget or is_off else effort, "output_config.effort")
    yield from parameters_in(body, "max_tokens temperature top_p top_k", stop_sequences="stop")


def without_unasked_thinking(answer: Json, body: Json) -> Json:
    """For when the study turns thinking on: an agent that did not ask for it may take the first block for the text."""
    if (body.get("thinking") or {}).get("type", "disabled") != "disabled":
        return answer
    said = [each for each in answer["content"] if each["type"] not in _THOUGHTS]
    return answer | {"content": said or [{"type": "text", "text": ""}]}


def answer_of(replies: Sequence[Reply], body: Json, serial: str) -> Json:
    [reply] = replies
    uses = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments or {}}
        for call in reply.tool_calls
    ]
    text = reply.text or reply.refusal
    return {
        "id": f"msg_{serial}",
        "type": "message",
        "role": "assistant",
        "model": reply.model,
        "content": [{"type": "text", "text": text}, *uses] if text or not uses else uses,
        "stop_reason": _ENDINGS.get(reply.finish_reason, "tool_use" if uses else "end_turn"),
        "stop_sequence": None,
        "usage": {
            "input_tokens": reply.input_tokens - reply.cached_tokens - reply.cache_write_tokens,
            "cache_read_input_tokens": reply.cached_tokens,
            "cache_creation_input_tokens": reply.cache_write_tokens,
            "output_tokens": reply.output_tokens,
        },
    }


def events_of(answer: Json, body: Json) -> Iterator[tuple[str | None, Json | str]]:
    def event(kind: str, **fields: object) -> tuple[str, Json]:
        return kind, {"type": kind, **fields}

    ending = {name: answer.get(name) for name in ("stop_reason", "stop_sequence", "stop_details", "container")}
    usage = answer.get("usage") or {}
    start: Json = answer | dict.fromkeys(ending) | {"content": [], "usage": usage | {"output_tokens": 0}}
    yield event("message_start", message=start)
    for index, block in enumerate(answer["content"]):
        empty, deltas = _in_pieces(block)
        yield event("content_block_start", index=index, content_block=block | empty)
        yield from (event("content_block_delta", index=index, delta=delta) for delta in deltas)
        yield event("content_block_stop", index=index)
    yield event("message_delta", delta=ending, usage=usage)
    yield event("message_stop")


def _in_pieces(block: Json) -> tuple[Json, list[Json]]:
    """The fields that start empty, and what fills them."""
    match block["type"]:
        case "text":
            cited = [{"type": "citations_delta", "citation": each} for each in block.get("citations") or ()]
            empty: Json = {"text": "", "citations": []} if cited else {"text": ""}
            return empty, [*cited, {"type": "text_delta", "text": block["text"]}]
        case "thinking":
            names = ("thinking", "signature")
            return dict.fromkeys(names, ""), [{"type": f"{name}_delta", name: block.get(name, "")} for name in names]
        case "tool_use" | "server_tool_use" | "mcp_tool_use":
            return {"input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
    return {}, []
