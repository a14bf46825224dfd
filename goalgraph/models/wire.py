"""OpenAI's chat format, which both the direct client and litellm speak."""

import json
import math
import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from goalgraph._util.structured import find_json, split_reasoning
from goalgraph.models.calls import CallError, Fault, KeylessError, Request, text_of
from goalgraph.session import Json, Reply, ToolCall

_CHARACTERS_PER_TOKEN = 4
# No quota, a bad key, and an unknown model or parameter also come under other statuses.
_HOPELESS = re.compile(
    "insufficient_quota|credit balance|usage_limit_reached|API_KEY_INVALID|invalid_api_key"
    "|model_not_found|model_not_supported|not a valid model ID|unsupported_parameter|unsupported_value"
)
# OpenRouter refuses a single prompt with the status that others give a bad key.
_FILTERED = re.compile("moderation|flagged|content.policy", re.IGNORECASE)
# OpenAI's 429 for one request with more tokens than the account may send in a minute. No wait helps.
_OVER_THE_RATE = re.compile("Request too large for")
_WOULD_REPEAT = re.compile(
    "|".join(
        (
            "context_length_exceeded|exceeds the context window|input tokens exceed the configured limit",  # OpenAI
            "maximum context length",  # also vLLM, OpenRouter, DeepSeek and Mistral
            "longer than the (maximum model|model's context) length",  # vLLM, SGLang
            "(prompt|input) (is )?too long|exceed context limit",  # Anthropic, Bedrock, Ollama
            "exceed_context_size_error|exceeds the available context size",  # llama.cpp
            "exceeds (the )?context length",  # Ollama
            "exceeds the maximum number of tokens allowed",  # Gemini
            "too many tokens:",  # Cohere
            "`inputs` (tokens . `max_new_tokens` must be|must have less than)",  # Hugging Face
            "content_policy_violation|violating our usage policy|result of (the|our) safety system",  # OpenAI
            "ResponsibleAIPolicyViolation|content management policy|code\\W+content_filter",  # Azure
            "content filtering policy|PROHIBITED_CONTENT|Content Exists Risk",  # Anthropic, Gemini, DeepSeek
        )
    ),
    re.IGNORECASE,
)


def request_body(request: Request) -> Json:
    """All that OpenAI's format has a place for, but the model's name."""
    body: Json = {"messages": request.messages, **request.settings.parameters()}
    if request.settings.seed is not None:
        body["seed"] = request.settings.seed
    elif request.settings.send_seed:
        body["seed"] = request.seed % 2**31  # some servers take only 32 bits
    if request.schema is not None:
        json_schema = {"name": "reply", "schema": request.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": json_schema}
    if request.tools:
        body["tools"] = request.tools
    return body


def estimate_tokens(*texts: str) -> int:
    return math.ceil(sum(map(len, texts)) / _CHARACTERS_PER_TOKEN)


def read_completion(completion: Any, request: Request) -> Reply:
    try:
        return _read_completion(completion, request)
    except (AttributeError, LookupError, TypeError, ValueError):
        raise CallError(f"the answer is not a chat completion: {completion!r}", Fault.PASSING) from None


def _read_completion(completion: Json, request: Request) -> Reply:
    choice = (completion.get("choices") or [{}])[0]
    _raise_failure_in(completion, choice)
    message = choice["message"]
    thought, text = split_reasoning(text_of(message))
    reasoning = str(message.get("reasoning_content") or message.get("reasoning") or thought).strip()
    usage = completion.get("usage") or {}
    counted = bool(usage.get("prompt_tokens"))
    if counted:
        input_tokens, output_tokens = int(usage["prompt_tokens"]), int(usage.get("completion_tokens") or 0)
    else:
        input_tokens = estimate_tokens(*map(text_of, request.messages))
        output_tokens = estimate_tokens(reasoning, text)
    return Reply(
        text=text,
        reasoning=reasoning,
        tool_calls=tuple(map(_read_tool_call, message.get("tool_calls") or ())),
        finish_reason=str(choice.get("finish_reason") or "stop"),
        model=str(completion.get("model") or request.settings.name),
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        tokens_estimated=not counted,
    )


def _raise_failure_in(completion: Json, choice: Json) -> None:
    """OpenRouter and vLLM report a failure midway with status 200. litellm keeps their words in fields of its own."""
    theirs = choice.get("provider_specific_fields") or {}
    error = completion.get("error") or choice.get("error") or theirs.get("error")
    endings = {choice.get("finish_reason"), theirs.get("native_finish_reason")}
    if error or not endings.isdisjoint(("error", "abort", "ERROR", "TIMEOUT")):
        code = error.get("code") if isinstance(error, dict) else None
        status = code if isinstance(code, int) and 400 <= code < 600 else 502
        raise http_error(status, f"the server broke off: {error or 'it gave no reason'}", None)


def _read_tool_call(call: Json) -> ToolCall:
    given = call["function"].get("arguments") or "{}"
    arguments = find_json(given if isinstance(given, str) else json.dumps(given))
    return ToolCall(
        id=str(call.get("id") or ""),
        name=str(call["function"]["name"]),
        arguments=arguments if isinstance(arguments, dict) else None,
    )


def http_error(status: int, text: str, retry_after: str | None, *, keyless: bool = False) -> CallError:
    """The CallError for an HTTP error status."""
    if status == 413 or (status == 403 and _FILTERED.search(text)) or (status != 429 and _WOULD_REPEAT.search(text)):
        fault = Fault.FINAL
    elif status in (401, 402, 403, 404, 405) or 300 <= status < 400 or _HOPELESS.search(text):
        fault = Fault.FATAL
    elif status == 429 and _OVER_THE_RATE.search(text):
        fault = Fault.REJECTED
    elif status == 429:
        fault = Fault.BUSY
    elif status in (408, 409) or status >= 500:
        fault = Fault.PASSING
    else:
        fault = Fault.REJECTED
    kind = KeylessError if keyless and status in (401, 403) and fault is Fault.FATAL else CallError
    return kind(f"HTTP {status}: {text}", fault, _seconds_to_wait(retry_after))


def _seconds_to_wait(retry_after: str | None) -> float | None:
    """Retry-After holds a number of seconds or a date."""
    if not retry_after:
        return None
    try:
        return max(0.0, float(retry_after))
    except ValueError:
        pass
    try:
        return max(0.0, (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds())
    except (TypeError, ValueError):
        return None
