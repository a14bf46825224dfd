"""Anthropic's Messages API."""

import re
from base64 import b64decode
from itertools import takewhile
from types import MappingProxyType

from goalgraph.models.calls import Request
from goalgraph.models.catalogue import listing_of
from goalgraph.models.faults import http_error
from goalgraph.models.formats import schemas
from goalgraph.models.formats.replies import arguments_in, estimated_usage, is_as_answered, refusal_in, tool_calls_of
from goalgraph.models.parameters import check_names, claude_thinks_by_budget, refuse_parameter
from goalgraph.models.providers import Provider
from goalgraph.models.settings import ModelSettings
from goalgraph.session import Json, Reply

PATH = "/messages"
# The API needs a limit. No model of today's has a lower one than this.
_UNLISTED_MAX_TOKENS = 64_000
_BUDGETS = MappingProxyType({"minimal": 1024, "low": 2048, "medium": 8192, "high": 24576, "xhigh": 40960, "max": 57344})
_NAMES = MappingProxyType({"temperature": "temperature", "top_p": "top_p", "top_k": "top_k", "stop": "stop_sequences"})
_CHOICES = MappingProxyType({"auto": "auto", "none": "none", "required": "any"})
_ENDINGS = MappingProxyType(
    {"end_turn": "stop", "stop_sequence": "stop", "tool_use": "tool_calls"}
    | {"max_tokens": "length", "model_context_window_exceeded": "length"}
)
_SYSTEM, _AS_SYSTEM = ("system", "developer"), "A system message follows."
_NOT_IN_AN_ID = re.compile(r"[^\w-]", re.ASCII)


def fields_of(settings: ModelSettings, provider: Provider, *, with_tools: bool) -> Json:
    """What the settings alone put in a request. Raises BadInputError for one that has no place there."""
    check_names(settings, provider.names)
    limit = settings.max_tokens or listing_of(settings.model).get("max_output_tokens") or _UNLISTED_MAX_TOKENS
    fields = {_NAMES[name]: value for name, value in settings.given().items() if name in _NAMES}
    fields |= {"max_tokens": limit, **_thinking(settings, limit)}
    if with_tools and (settings.tool_choice or settings.parallel_tool_calls is False):
        kind = _CHOICES.get(settings.tool_choice or "auto")
        choice: Json = {"type": kind} if kind else {"type": "tool", "name": settings.tool_choice}
        one_at_a_time = settings.parallel_tool_calls is False and kind != "none"
        fields["tool_choice"] = choice | {"disable_parallel_tool_use": True} if one_at_a_time else choice
    return fields


def _thinking(settings: ModelSettings, limit: int) -> Json:
    effort, listing = settings.reasoning_effort, listing_of(settings.model)
    if effort == "none" or settings.thinking_budget == 0:
        return {"thinking": {"type": "disabled"}}
    if claude_thinks_by_budget(settings):
        budget = settings.thinking_budget or _BUDGETS[str(effort)]
        if budget >= limit:
            name = "max_tokens" if settings.max_tokens else "thinking_budget"
            raise refuse_parameter(settings, name, f", since {budget:,} tokens of thinking would fill all {limit:,}")
        return {"thinking": {"type": "enabled", "budget_tokens": budget}}
    if effort is None:
        return {}
    adapts = not listing or listing.get("supports_adaptive_thinking")
    thinking = {"thinking": {"type": "adaptive", "display": "summarized"}} if adapts else {}
    return {"output_config": {"effort": effort}, **thinking}


def body_of(request: Request, provider: Provider) -> Json:
    """What the call itself puts there."""
    leading = list(takewhile(lambda message: message["role"] in _SYSTEM, request.messages))
    system = [block for message in leading for block in _blocks_of(message.get("content"))]
    takes_system = bool(listing_of(request.settings.model).get("supports_mid_conversation_system"))
    body: Json = {"messages": (turns := _turns_of(request.messages[len(leading) :], takes_system=takes_system))}
    if request.tools:
        body["tools"] = [_tool_of(tool["function"]) for tool in request.tools]
    elif used := _tools_used_in(turns):  # which must be declared
        body |= {"tools": [_tool_of({"name": name}) for name in used], "tool_choice": {"type": "none"}}
    if request.schema is not None:
        if cut := schemas.for_anthropic(request.schema):
            body["output_config"] = {"format": {"type": "json_schema", "schema": cut}}
        if not cut or not request.settings.name.startswith("claude"):  # others that speak this format pass over that
            system += _blocks_of(schemas.in_words(request.schema))
    return body | {"system": system} if system else body


def _turns_of(messages: list[Json], *, takes_system: bool) -> list[Json]:
    """A later system message keeps its place. The API takes one only between the user's turn and the model's."""
    turns: list[Json] = []
    for at, message in enumerate(messages, 1):
        role, content = message["role"], _content_of(message)
        if not content:  # an empty turn is refused
            continue
        if role in _SYSTEM:
            is_between = (
                turns and turns[-1]["role"] == "user" and all(m["role"] == "assistant" for m in messages[at : at + 1])
            )
            role = "system" if takes_system and is_between else "user"
            content = content if role == "system" else [*_blocks_of(_AS_SYSTEM), *_blocks_of(content)]
        role = "user" if role == "tool" else role
        if turns and turns[-1]["role"] == role:  # the results of parallel calls must share a turn, and open it
            blocks = _blocks_of(turns.pop()["content"]) + _blocks_of(content)
            content = sorted(blocks, key=lambda block: block["type"] != "tool_result")
        turns.append({"role": role, "content": content})
    return turns


def _tools_used_in(turns: list[Json]) -> list[str]:
    lists = [each["content"] for each in turns if type(each["content"]) is list]
    return list(dict.fromkeys(use["name"] for blocks in lists for use in _of("tool_use", blocks)))


def _content_of(message: Json) -> str | list[Json]:
    content = message.get("content")
    if len(message) == 2 and isinstance(content, str) and content.strip():
        return content
    if message["role"] == "tool":
        result = {"type": "tool_result", "tool_use_id": _NOT_IN_AN_ID.sub("_", str(message.get("tool_call_id")))}
        return [result | {"content": content if isinstance(content, str) else _blocks_of(content)}]
    own = message.get("content_blocks") or []
    if own and is_as_answered(message, _text_in(own), [each["id"] for each in _of("tool_use", own)]):
        return own
    thoughts = [each for each in own or message.get("thinking_blocks") or () if each["type"].endswith("thinking")]
    said = [*_blocks_of(content or message.get("refusal")), *map(_use_of, message.get("tool_calls") or ())]
    return said and [*thoughts, *said]


def _blocks_of(content: str | list[Json] | None) -> list[Json]:
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content or ()
    return [_block_of(part) for part in parts if part.get("type") != "text" or part["text"].strip()]


def _block_of(part: Json) -> Json:
    marks = {name: part[name] for name in part.keys() & {"cache_control"}}
    if part.get("type") == "image_url":
        return {"type": "image", "source": _source_of(part["image_url"]["url"]), **marks}
    if part.get("type") != "file":
        return part
    file = part["file"]
    source = _source_of(file["file_data"]) if "file_data" in file else {"type": "file", "file_id": file["file_id"]}
    if (kind := source.get("media_type", "")).startswith("text/") or kind == "application/json":
        source = {
            "type": "text",
            "media_type": "text/plain",
            "data": b64decode(source["data"]).decode(errors="replace"),
        }
    title = {"title": file["filename"]} if file.get("filename") else {}
    return {"type": "document", "source": source, **title, **marks}


def _source_of(url: str) -> Json:
    if not url.startswith("data:"):
        return {"type": "url", "url": url}
    head, _, data = url.partition(",")
    return {"type": "base64", "media_type": head.removeprefix("data:").partition(";")[0], "data": data}


def _use_of(call: Json) -> Json:
    name, arguments = call["function"]["name"], arguments_in(call["function"].get("arguments"))
    return {"type": "tool_use", "id": _NOT_IN_AN_ID.sub("_", call["id"]), "name": name, "input": arguments or {}}


def _tool_of(function: Json) -> Json:
    others = {name: value for name, value in function.items() if name != "parameters" and value is not None}
    return others | {"input_schema": {"type": "object", **(function.get("parameters") or {})}}


def read_reply(message: Json, request: Request) -> Reply:
    if message.get("type") == "error":
        raise http_error(502, f"the server broke off: {message['error']}")
    blocks, usage, reason = message["content"], message.get("usage") or {}, message.get("stop_reason") or "end_turn"
    text, reasoning = _text_in(blocks), "\n\n".join(each["thinking"] for each in _of("thinking", blocks)).strip()
    ending = _ENDINGS.get(reason, reason)
    # A call that was cut off comes with whichever of its arguments were whole.
    uses = [
        (each["id"], each["name"], not (ending == "length" and each is blocks[-1]) and each["input"])
        for each in _of("tool_use", blocks)
    ]
    goes_back = ending != "length" and any(each["type"] not in ("text", "tool_use") for each in blocks)
    return Reply(
        text=text,
        reasoning=reasoning,
        tool_calls=tool_calls_of(uses, request),
        finish_reason=ending,
        refusal=refusal_in((message.get("stop_details") or {}).get("explanation") or "", ending),
        model=str(message.get("model") or request.settings.name),
        carried={"content_blocks": _as_sent(blocks)} if goes_back and (text or uses) else None,
        **(_usage_in(usage) if "input_tokens" in usage else estimated_usage(request, reasoning, text)),
    )


def _of(kind: str, blocks: list[Json]) -> list[Json]:
    return [each for each in blocks if each["type"] == kind]


def _text_in(blocks: list[Json]) -> str:
    return "".join(each["text"] for each in _of("text", blocks)).strip()


def _as_sent(blocks: list[Json]) -> list[Json]:
    return _blocks_of([{name: value for name, value in each.items() if value is not None} for each in blocks])


def _usage_in(usage: Json) -> Json:
    """Its `input_tokens` leave out those of the cache."""
    read, written = int(usage.get("cache_read_input_tokens") or 0), int(usage.get("cache_creation_input_tokens") or 0)
    return {
        "input_tokens": int(usage["input_tokens"]) + read + written,
        "output_tokens": int(usage.get("output_tokens") or 0),
        "reasoning_tokens": int((usage.get("output_tokens_details") or {}).get("thinking_tokens") or 0),
        "cached_tokens": read,
        "cache_write_tokens": written,
    }
