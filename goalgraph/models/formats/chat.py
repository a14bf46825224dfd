"""OpenAI's Chat Completions, in each provider's dialect. litellm is spoken to in it too."""

from dataclasses import replace
from typing import Any

from goalgraph._util.hashes import digest
from goalgraph._util.structured import split_reasoning
from goalgraph._util.values import nest, overlay
from goalgraph.models.calls import Request, text_of
from goalgraph.models.catalogue import listing_of
from goalgraph.models.faults import http_error
from goalgraph.models.formats import schemas
from goalgraph.models.formats.replies import estimated_usage, refusal_in, tool_calls_of
from goalgraph.models.parameters import check_names
from goalgraph.models.providers import Provider
from goalgraph.models.settings import TOOL_MODES, ModelSettings
from goalgraph.session import Json, Reply

PATH = "/chat/completions"
# Signed or encrypted, these are of use in any later turn. The last three are litellm's.
_SIGNED = ("reasoning_details", "extra_content", "thinking_blocks", "reasoning_items", "provider_specific_fields")
# Servers need these back only while tools are in use.
_THOUGHTS = ("reasoning_content", "reasoning")
_CARRIED = frozenset({*_SIGNED, *_THOUGHTS, "refusal", "thinking_chunks", "content_blocks", "output_items"})
_BROKEN_OFF = frozenset({"error", "abort", "ERROR", "TIMEOUT", "insufficient_system_resource", "network_error"})
_CUT_OFF = frozenset({"model_length", "max_tokens", "MAX_TOKENS", "model_context_window_exceeded"})


def fields_of(settings: ModelSettings, provider: Provider, *, with_tools: bool) -> Json:
    """What the settings alone put in a request. Raises BadInputError for one that has no place there."""
    check_names(settings, provider.names)
    given = settings.given() | ({} if settings.seed is None else {"seed": settings.seed})
    if settings.stop:
        given["stop"] = list(settings.stop)  # litellm drops a tuple
    if not with_tools:  # or the request would be refused
        given = {name: value for name, value in given.items() if name not in ("tool_choice", "parallel_tool_calls")}
    elif settings.tool_choice not in (None, *TOOL_MODES):
        given["tool_choice"] = {"type": "function", "function": {"name": settings.tool_choice}}
    fields = overlay(*(nest(own, value) for name, value in given.items() for own in provider.names.get(name, ())))
    if provider.name in ("server", "hosted_vllm") and settings.reasoning_effort == "none":
        fields["chat_template_kwargs"] = {"enable_thinking": False}  # llama.cpp knows no other way
    if provider.name == "deepseek" and settings.reasoning_effort:
        fields["thinking"] = {"type": "disabled" if settings.reasoning_effort == "none" else "enabled"}
        fields = {name: value for name, value in fields.items() if (name, value) != ("reasoning_effort", "none")}
    return fields


def body_of(request: Request, provider: Provider) -> Json:
    """What the call itself puts there."""
    # Most messages are a role and its content.
    messages = [each if len(each) == 2 else _as_taken(each, provider) for each in request.messages]
    body: Json = {"messages": messages}
    if request.tools:
        body["tools"] = request.tools
        if provider.name == "deepseek":  # which refuses a turn without it, even one that the subject wrote
            body["messages"] = [{"reasoning_content": " "} | m if m["role"] == "assistant" else m for m in messages]
    if request.schema is not None:
        body |= _asking_for(request.schema, body["messages"], request.settings, provider)
    return body


def _as_taken(message: Json, provider: Provider) -> Json:
    """Without what another provider's reply carried."""

    def taken(fields: Json) -> Json:
        return {name: value for name, value in fields.items() if name not in _CARRIED or name in provider.takes_back}

    message = taken(message)
    if message.get("tool_calls"):
        message["tool_calls"] = list(map(taken, message["tool_calls"]))
    if provider.name == "mistral":
        message = _with_short_ids(message)
    if chunks := message.pop("thinking_chunks", None):  # Mistral has them in the content
        message["content"] = [*chunks, *([{"type": "text", "text": text}] if (text := text_of(message)) else ())]
    return message


def _with_short_ids(message: Json) -> Json:
    """Mistral refuses a call's id, such as another provider gave, unless it is nine letters and digits."""

    def short(given: str) -> str:
        return given if len(given) == 9 and given.isalnum() else digest(given)[-9:]

    if "tool_call_id" in message:
        return message | {"tool_call_id": short(message["tool_call_id"])}
    calls = [call | {"id": short(call["id"])} for call in message.get("tool_calls") or ()]
    return message | {"tool_calls": calls} if calls else message


def _asking_for(schema: Json, messages: list[Json], settings: ModelSettings, provider: Provider) -> Json:
    enforced: Json | None = {"schema": schema}
    if provider.name == "cohere":
        enforced = (cut := schemas.for_cohere(schema)) and {"schema": cut}
    elif provider.name == "anthropic" or (provider.name == "openrouter" and settings.name.startswith("anthropic/")):
        enforced = (cut := schemas.for_anthropic(schema)) and {"schema": cut}
    elif provider.schemas == "strict" and (cut := schemas.for_openai(schema)):
        enforced = {"schema": cut, "strict": True}
    is_unlisted = provider.schemas == "listed" and not listing_of(settings.model).get("supports_response_schema")
    if enforced and provider.schemas != "none" and not is_unlisted:
        return {"response_format": {"type": "json_schema", "json_schema": {"name": "reply", **enforced}}}
    has_system = messages[0]["role"] == "system"
    system = "\n\n".join([*map(text_of, messages[:has_system]), schemas.in_words(schema)])
    told: Json = {"messages": [{"role": "system", "content": system}, *messages[has_system:]]}
    return told | {"response_format": {"type": "json_object"}} if schema.get("type") == "object" else told


def read_reply(completion: Json, request: Request) -> Reply:
    choice = (completion.get("choices") or [{}])[0]
    ending = _ending_of(completion, choice)
    message = choice["message"]
    thought, text = split_reasoning(text_of(message))
    chunks = _thinking_chunks(message)
    reasoning = str(message.get("reasoning_content") or message.get("reasoning") or thought).strip()
    reasoning = reasoning or "".join(text_of({"content": chunk["thinking"]}) for chunk in chunks)
    calls = message.get("tool_calls") or ()
    refusal = str(message.get("refusal") or (message.get("provider_specific_fields") or {}).get("refusal") or "")
    usage = completion.get("usage") or {}
    reply = Reply(
        text=text,
        reasoning=reasoning,
        tool_calls=tool_calls_of(map(_call_in, calls), request),
        finish_reason="refusal" if refusal else ending,
        refusal=refusal_in(refusal, ending),
        logprobs=(choice.get("logprobs") or {}).get("content"),
        model=str(completion.get("model") or request.settings.name),
        host=_host_in(completion),
        system_fingerprint=str(completion.get("system_fingerprint") or ""),
        carried=_carried(message, chunks, with_thoughts=bool(request.tools or calls)),
        **(_usage_in(usage) if usage.get("prompt_tokens") else estimated_usage(request, reasoning, text)),
    )
    if ending == "length" and calls:  # some servers, and litellm, close the arguments that were cut off
        return replace(reply, tool_calls=(*reply.tool_calls[:-1], replace(reply.tool_calls[-1], arguments=None)))
    return reply


def _call_in(call: Json) -> tuple[Any, Any, Any]:
    """An agent's own request may offer a custom tool, which takes one text."""
    if call.get("type") == "custom":
        return call.get("id"), call["custom"]["name"], {"input": call["custom"]["input"]}
    return call.get("id"), call["function"]["name"], call["function"].get("arguments")


def _ending_of(completion: Json, choice: Json) -> str:
    """Some report a failure midway with status 200. litellm keeps their words in fields of its own."""
    theirs = choice.get("provider_specific_fields") or {}
    error = completion.get("error") or choice.get("error") or theirs.get("error")
    endings = {choice.get("finish_reason"), choice.get("native_finish_reason"), theirs.get("native_finish_reason")}
    if error or not endings.isdisjoint(_BROKEN_OFF):
        code = error.get("code") if isinstance(error, dict) else None
        status = code if isinstance(code, int) and 400 <= code < 600 else 502
        raise http_error(status, f"the server broke off: {error or min(_BROKEN_OFF.intersection(endings))}")
    return str(choice.get("finish_reason") or "stop") if endings.isdisjoint(_CUT_OFF) else "length"


def _host_in(completion: Json) -> str:
    listed = (
        completion["openrouter_metadata"]["endpoints"]["available"] if completion.get("openrouter_metadata") else ()
    )
    return str(next((each["provider"] for each in listed if each["selected"]), completion.get("provider") or ""))


def _thinking_chunks(message: Json) -> list[Json]:
    content = message.get("content")
    return [part for part in content if part.get("type") == "thinking"] if isinstance(content, list) else []


def _carried(message: Json, chunks: list[Json], *, with_thoughts: bool) -> Json | None:
    def signed(fields: Json) -> Json:
        return {name: fields[name] for name in _SIGNED if _has_a_value(fields.get(name))}

    carried = signed(message.get("provider_specific_fields") or {}) | signed(message)  # where litellm moves them
    if with_thoughts:
        carried |= {name: message[name] for name in _THOUGHTS if isinstance(message.get(name), str)}
    if message.get("refusal"):
        carried["refusal"] = message["refusal"]
    if chunks:
        carried["thinking_chunks"] = chunks
    if any(of_calls := [signed(call) for call in message.get("tool_calls") or ()]):
        carried["tool_calls"] = of_calls
    return carried or None


def _has_a_value(field: Any) -> bool:
    return any(field.values()) if isinstance(field, dict) else bool(field)


def _usage_in(usage: Json) -> Json:
    sent, said = int(usage["prompt_tokens"]), int(usage.get("completion_tokens") or 0)
    of_prompt, of_reply = usage.get("prompt_tokens_details") or {}, usage.get("completion_tokens_details") or {}
    # Gemini and xAI count thinking in the total alone.
    unseen = max(0, int(usage.get("total_tokens") or 0) - sent - said)
    cost = usage.get("cost")
    return {
        "input_tokens": sent,
        "output_tokens": said + unseen,
        "reasoning_tokens": int(of_reply.get("reasoning_tokens") or usage.get("reasoning_tokens") or unseen),
        "cached_tokens": int(of_prompt.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0),
        "cache_write_tokens": int(of_prompt.get("cache_write_tokens") or of_prompt.get("cache_creation_tokens") or 0),
        "cost": cost + _paid_upstream(usage) if isinstance(cost, int | float) else None,
    }


def _paid_upstream(usage: Json) -> float:
    """With the user's own key for the host, OpenRouter's `cost` is only its fee."""
    return float((usage.get("cost_details") or {}).get("upstream_inference_cost") or 0) if usage.get("is_byok") else 0
