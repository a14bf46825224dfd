"""What a provider's error means: whether to try again, when, and whether any call can succeed."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from types import MappingProxyType

from goalgraph.models.calls import CallError, Fault, KeylessError

# No quota, a bad key, and an unknown model or parameter also come under other statuses.
_HOPELESS = re.compile(
    "|".join(
        (
            "insufficient_quota|billing_hard_limit_reached|usage_limit_reached",  # OpenAI
            "credit balance|billing_error|API usage limits|enforced_spend_limit_reached",  # Anthropic
            "API_KEY_INVALID|invalid_api_key|valid API key|Incorrect API key",
            "model_not_found|model_not_supported|not a valid model ID|model_decommissioned|Model Not Exist",
            "unsupported_parameter|unsupported_value|unknown_parameter|Unrecognized request argument|/v1/responses",
            "Extra inputs are not permitted|cannot both be specified",  # Anthropic
            "(deprecated|not supported) (for|on|with) this model",
            r'Unknown name \\*"|property .\w+. is unsupported',  # Gemini, Groq
        )
    )
)
_RETRY_DELAY = re.compile(r"retryDelay\W+([\d.]+)s")  # Gemini's, in the body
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
            "exceed_context_size_error|exceeds the available context size|input is not supported",  # llama.cpp
            "exceeds (the )?context length",  # Ollama
            "exceeds the maximum number of tokens allowed",  # Gemini
            "too many tokens:",  # Cohere
            "`inputs` (tokens . `max_new_tokens` must be|must have less than)",  # Hugging Face
            "violating our usage policy|bio_policy|policy_violation|result of (the|our) safety system",  # OpenAI
            "ResponsibleAIPolicyViolation|content management policy|code\\W+content_filter",  # Azure
            "content filtering policy|PROHIBITED_CONTENT|Content Exists Risk",  # Anthropic, Gemini, DeepSeek
        )
    ),
    re.IGNORECASE,
)


@contextmanager
def reading(answer: object) -> Iterator[None]:
    """An answer of the wrong shape is a server's passing fault."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError):
        raise CallError(f"the answer is not a model's reply: {answer!r}", Fault.PASSING) from None


def http_error(
    status: int, text: str, headers: Mapping[str, str] = MappingProxyType({}), *, keyless: bool = False
) -> CallError:
    """The CallError for an HTTP error status. The names of `headers` are in lower case."""
    if status == 413 or (status == 403 and _FILTERED.search(text)) or (status != 429 and _WOULD_REPEAT.search(text)):
        fault = Fault.FINAL
    elif status in (401, 402, 403, 404, 405) or 300 <= status < 400 or (status < 500 and _HOPELESS.search(text)):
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
    return kind(f"HTTP {status}: {text}", fault, _seconds_to_wait(headers, text))


def _seconds_to_wait(headers: Mapping[str, str], text: str) -> float | None:
    """Retry-After holds a number of seconds or a date."""
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    delay = _RETRY_DELAY.search(text)
    asked = headers.get("retry-after") or (delay[1] if delay else "")
    with suppress(ValueError):
        return max(0.0, float(asked))
    with suppress(TypeError, ValueError):
        return max(0.0, (parsedate_to_datetime(asked) - datetime.now(UTC)).total_seconds())
    return None
