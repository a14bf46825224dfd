"""What the readers of all three formats share."""

import json
import math
from collections.abc import Iterable
from typing import Any

from goalgraph.models.calls import Request, text_of
from goalgraph.session import Json, ToolCall

_CHARACTERS_PER_TOKEN = 4


def estimate_tokens(*texts: str) -> int:
    return math.ceil(sum(map(len, texts)) / _CHARACTERS_PER_TOKEN)


def estimated_usage(request: Request, reasoning: str, text: str) -> Json:
    """For a server that gives no counts."""
    sent = estimate_tokens(*map(text_of, request.messages))
    return {"input_tokens": sent, "output_tokens": estimate_tokens(reasoning, text), "tokens_estimated": True}


def tool_calls_of(given: Iterable[tuple[Any, Any, Any]], request: Request) -> tuple[ToolCall, ...]:
    """From each one's id, name and arguments. An id that is empty or repeated cannot be answered, so it gets ours."""
    calls: dict[str, ToolCall] = {}
    for index, (given_id, name, arguments) in enumerate(given):
        # Nine letters and digits, which is all that Mistral takes.
        own = str(given_id) if given_id and str(given_id) not in calls else f"c{len(request.messages):05}{index:03}"
        calls[own] = ToolCall(own, str(name), arguments_in(arguments))
    return tuple(calls.values())


def arguments_in(given: Any) -> Json | None:
    """None unless they are one whole JSON object: what survives inside arguments that were cut off is not them."""
    if isinstance(given, str):
        try:
            given = json.loads(given.strip() or "{}", strict=False, parse_constant=int)  # which refuses NaN
        except (ValueError, RecursionError):
            return None
    return {} if given is None else given if isinstance(given, dict) else None


def refusal_in(words: str, ending: str) -> str:
    """A filter has no words of its own, and what it lets through is no answer."""
    return words or ("filtered by the provider" if ending in ("content_filter", "refusal") else "")


def is_as_answered(message: Json, text: str, call_ids: list[str]) -> bool:
    """Whether the subject left a reply's message as it was, so that the provider's own form of it still holds."""
    return text_of(message) == text and [call["id"] for call in message.get("tool_calls") or ()] == call_ids
