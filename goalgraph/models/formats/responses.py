"""OpenAI's Responses API. Nothing is kept at the provider: reasoning comes back encrypted, and goes back whole."""

import math
import re
from collections.abc import Iterator
from types import MappingProxyType

from goalgraph._util.values import nest, overlay
from goalgraph.models.calls import Request, text_of
from goalgraph.models.catalogue import listing_of
from goalgraph.models.faults import http_error
from goalgraph.models.formats import schemas
from goalgraph.models.formats.replies import estimated_usage, is_as_answered, refusal_in, tool_calls_of
from goalgraph.models.keys import is_at_home
from goalgraph.models.parameters import check_names
from goalgraph.models.providers import Provider
from goalgraph.models.settings import TOOL_MODES, ModelSettings
from goalgraph.session import Json, Reply

PATH = "/responses"
_NAMES = MappingProxyType(
    {name: name for name in ("temperature", "top_p", "top_logprobs", "tool_choice", "parallel_tool_calls")}
    | {"max_tokens": "max_output_tokens", "reasoning_effort": "reasoning.effort"}
)
_ENDINGS = MappingProxyType({"content_filter": "content_filter"})
_STATUSES = MappingProxyType({"server_error": 500, "rate_limit_exceeded": 429})


def is_needed(settings: ModelSettings, provider: Provider, *, with_tools: bool) -> bool:
    """Some models and efforts have no other API. From GPT-5.4, a chat cannot have both thinking and tools."""
    if settings.api or provider.name not in ("openai", "azure"):
        return settings.api == "responses"
    listing = listing_of(settings.model)
    if (
        listing.get("mode") == "responses"
        or re.search(r"-(pro|codex)\b", settings.name)
        or settings.reasoning_effort == "max"
    ):
        return True
    found = re.match(r"gpt-(\d)(?:\.(\d+))?\b", settings.name)
    version = (int(found[1]), int(found[2] or 0)) if found else (0, 0)
    thinks_unasked = version >= (5, 6) and (is_at_home(settings) or provider.name == "azure")
    return with_tools and version >= (5, 4) and (settings.reasoning_effort is not None or thinks_unasked)


def fields_of(settings: ModelSettings, provider: Provider, *, with_tools: bool) -> Json:
    """What the settings alone put in a request. Raises BadInputError for one that has no place there."""
    check_names(settings, [*_NAMES, "logprobs"], " through the Responses API")
    given = settings.given()
    if not with_tools:
        given = {name: value for name, value in given.items() if name not in ("tool_choice", "parallel_tool_calls")}
    elif settings.tool_choice not in (None, *TOOL_MODES):
        given["tool_choice"] = {"type": "function", "name": settings.tool_choice}
    fields = overlay({"store": False}, *(nest(_NAMES[name], value) for name, value in given.items() if name in _NAMES))
    thinks = not (listing := listing_of(settings.model)) or listing.get("supports_reasoning", False)
    include = ["reasoning.encrypted_content"] * thinks + ["message.output_text.logprobs"] * bool(settings.logprobs)
    return fields | {"include": include} if include else fields


def body_of(request: Request, provider: Provider) -> Json:
    """What the call itself puts there."""
    body: Json = {"input": [item for message in request.messages for item in _items_of(message)]}
    if request.tools:
        # Here, tools are strict unless told not to be.
        usual = {"type": "function", "parameters": None, "strict": False}
        body["tools"] = [usual | tool["function"] for tool in request.tools]
    if request.schema is not None and listing_of(request.settings.model).get("supports_response_schema") is False:
        body["input"].insert(0, {"role": "system", "content": schemas.in_words(request.schema)})
    elif request.schema is not None:
        cut = schemas.for_openai(request.schema)
        form = {"type": "json_schema", "name": "reply", "schema": cut or request.schema, "strict": cut is not None}
        body["text"] = {"format": form}
        if provider.name == "server":  # llama.cpp passes over that
            body["input"].insert(0, {"role": "system", "content": schemas.in_words(request.schema)})
    return body


def _items_of(message: Json) -> Iterator[Json]:
    content = message.get("content") or ""
    if message["role"] != "assistant":
        content = content if isinstance(content, str) else list(map(_part_of, content))
        if message["role"] == "tool":
            yield {"type": "function_call_output", "call_id": message.get("tool_call_id"), "output": content}
        else:
            yield {"role": message["role"], "content": content}
        return
    items = message.get("output_items") or ()
    if items and is_as_answered(message, _text_in(items), [each["call_id"] for each in _of("function_call", items)]):
        yield from items
        return
    if text := text_of(message) or message.get("refusal"):
        yield {"type": "message", "role": "assistant", "content": text}
    for call in message.get("tool_calls") or ():
        yield {"type": "function_call", "call_id": call["id"], **call["function"]}


def _part_of(part: Json) -> Json:
    match part.get("type"):
        case "text":
            return {"type": "input_text", "text": part["text"]}
        case "image_url":
            image = part["image_url"]
            return {"type": "input_image", "image_url": image["url"], "detail": image.get("detail", "auto")}
        case "file":
            return {"type": "input_file", **part["file"]}
    return part


def read_reply(response: Json, request: Request) -> Reply:
    if (error := response.get("error")) or response.get("status") not in (None, "completed", "incomplete"):
        status = _STATUSES.get(error.get("code"), 400) if error else 502
        raise http_error(status, f"the server broke off: {error or response['status']}")
    items, usage = response["output"], response.get("usage") or {}
    parts = [part for item in _of("message", items) for part in item["content"]]
    thoughts = [part for item in _of("reasoning", items) for part in item.get("content") or item.get("summary") or ()]
    text, reasoning = _text_in(items), "\n\n".join(part["text"] for part in thoughts).strip()
    refusal = "".join(part["refusal"] for part in _of("refusal", parts))
    calls = tool_calls_of(map(call_in, filter(is_call, items)), request)
    ending = "refusal" if refusal else "tool_calls" if calls else "stop"
    if response.get("status") == "incomplete":
        ending = _ENDINGS.get((response.get("incomplete_details") or {}).get("reason", ""), "length")
    elif (usage.get("output_tokens") or 0) >= (request.settings.max_tokens or math.inf):  # llama.cpp does not say so
        ending = "length"
    # Reasoning that nothing follows is refused when it comes back.
    goes_back = ending != "length" and any(item["type"] == "reasoning" or item.get("phase") for item in items)
    return Reply(
        text=text,
        reasoning=reasoning,
        tool_calls=calls,
        finish_reason=ending,
        api="responses",
        refusal=refusal_in(refusal, ending),
        logprobs=[each for part in parts for each in part.get("logprobs") or ()] or None,
        model=str(response.get("model") or request.settings.name),
        carried={"output_items": list(map(_without_nulls, items))} if goes_back else None,
        **(_usage_in(usage) if usage.get("input_tokens") else estimated_usage(request, reasoning, text)),
    )


def _of(kind: str, items: list[Json]) -> list[Json]:
    return [each for each in items if each["type"] == kind]


def _text_in(items: list[Json]) -> str:
    """A model may remark on its work before it answers."""
    messages = _of("message", items)
    messages = [each for each in messages if each.get("phase") == "final_answer"] or messages
    return "\n\n".join(
        "".join(part["text"] for part in _of("output_text", each["content"])) for each in messages
    ).strip()


def is_call(item: Json) -> bool:
    """Of a tool that the caller runs. An agent's own request may offer others than functions, such as a shell."""
    return item.get("type") == "function_call" or (str(item.get("type")).endswith("_call") and "call_id" in item)


def call_in(item: Json) -> tuple[str | None, str, str | bool | Json]:
    """Its id, its tool's name and its arguments."""
    if item["type"] != "function_call":
        given: Json = {name: item[name] for name in ("input", "action", "actions", "operation") if name in item}
        return item["call_id"], item.get("name") or item["type"].removesuffix("_call"), given
    return item.get("call_id"), item["name"], item.get("status") != "incomplete" and item["arguments"]


def _without_nulls(item: Json) -> Json:
    return {name: value for name, value in item.items() if value is not None}


def _usage_in(usage: Json) -> Json:
    of_prompt, of_reply = usage.get("input_tokens_details") or {}, usage.get("output_tokens_details") or {}
    return {
        "input_tokens": int(usage["input_tokens"]),
        "output_tokens": int(usage.get("output_tokens") or 0),
        "reasoning_tokens": int(of_reply.get("reasoning_tokens") or 0),
        "cached_tokens": int(of_prompt.get("cached_tokens") or 0),
        "cache_write_tokens": int(of_prompt.get("cache_write_tokens") or 0),
    }
