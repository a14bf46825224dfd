"""Stand-ins for a model, for tests and dry runs. Their results are marked simulated."""

import json
import math
import re
from collections.abc import Callable
from random import Random
from typing import Any, get_args

from goalgraph.errors import BadInputError, hint
from goalgraph.models.calls import Request, before_stop, text_of
from goalgraph.models.formats.replies import estimate_tokens
from goalgraph.models.settings import TOOL_MODES, Effort, ModelSettings
from goalgraph.session import Json, Reply, ToolCall

_SCRIPTS = ("echo", "constant", "random")
_SLOTS = (
    ("Is the", "Was that", "They found a", "Nobody wants this"),
    ("red", "old", "green", "small", "silver", "heavy"),
    ("kettle", "bicycle", "lighthouse", "boat", "envelope", "fence"),
    ("here", "gone today", "outside, then", "broken", "for sale"),
)


class ScriptedClient:
    """`echo` repeats the last message, `constant` one sentence, and `random` draws sentences and values."""

    def __init__(self, settings: ModelSettings) -> None:
        if settings.name not in _SCRIPTS:
            raise BadInputError(f"There is no model {settings.model}. {hint(settings.name, _SCRIPTS)}")
        self._script = settings.name

    def check(self, settings: ModelSettings) -> None:
        """It takes any parameter."""

    def complete(self, request: Request) -> Reply:
        rng = Random(request.seed if self._script == "random" else 0)

        def say() -> str:
            if self._script == "echo":
                return text_of(request.messages[-1])
            return " ".join(rng.choice(slot) for slot in _SLOTS) + rng.choice(".?")

        calls: tuple[ToolCall, ...] = ()
        if tools := _tools_to_call(request):
            tool = rng.choice(tools)["function"]
            arguments = _fill(tool.get("parameters", {"type": "object"}), say, rng)
            text, calls = "", (ToolCall(f"call_{len(request.messages)}", tool["name"], arguments),)
        else:
            text = say() if request.schema is None else json.dumps(_fill(request.schema, say, rng))
        settings = request.settings
        text, reasoning_tokens = before_stop(text, settings.stop), _reasoning_tokens(settings)
        return Reply(
            text=text,
            tool_calls=calls,
            finish_reason="tool_calls" if calls else "stop",
            logprobs=_logprobs(text, settings.top_logprobs or 0, rng) if settings.logprobs and text else None,
            model=settings.model,
            input_tokens=estimate_tokens(*map(text_of, request.messages)),
            output_tokens=estimate_tokens(text) + reasoning_tokens,
            reasoning_tokens=reasoning_tokens,
            tokens_estimated=True,
            cost=0.0,
        )


def _tools_to_call(request: Request) -> list[Json]:
    """Left to itself, a stand-in calls a tool and then answers."""
    choice, tools = request.settings.tool_choice or "auto", request.tools or []
    if choice not in TOOL_MODES:
        return [tool for tool in tools if tool["function"]["name"] == choice]
    return tools if choice == "required" or (choice == "auto" and request.messages[-1]["role"] != "tool") else []


def _reasoning_tokens(settings: ModelSettings) -> int:
    """More for each step of effort or budget, so that a rehearsal shows the trace of either."""
    if settings.reasoning_effort is not None:
        return 16 * get_args(Effort).index(settings.reasoning_effort) ** 2
    return settings.thinking_budget or 0


def _logprobs(text: str, alternatives: int, rng: Random) -> list[Json]:
    """Each word is a token and the likeliest one. Each alternative takes half of the probability that is left."""
    words = [f" {word}" for slot in _SLOTS for word in slot]

    def entry(token: str, probability: float) -> Json:
        return {"token": token, "logprob": math.log(probability), "bytes": list(token.encode(errors="replace"))}

    def with_alternatives(token: str) -> Json:
        probability, others = rng.uniform(0.5, 0.99), [word for word in words if word != token]
        top = [entry(word, (1 - probability) / 2**rank) for rank, word in enumerate(others, 1)]
        return entry(token, probability) | {"top_logprobs": [entry(token, probability), *top][:alternatives]}

    return [with_alternatives(token) for token in re.findall(r"\s*(?:\w+|\S)|\s+", text)]


def _fill(schema: Json, say: Callable[[], str], rng: Random) -> Any:
    """A value of the schema's shape. References and patterns are not followed."""
    if "enum" in schema:
        return rng.choice(schema["enum"])
    if "anyOf" in schema:
        return _fill(schema["anyOf"][0], say, rng)
    match schema.get("type"):
        case "object":
            return {name: _fill(part, say, rng) for name, part in schema.get("properties", {}).items()}
        case "array":
            return [_fill(schema.get("items", {}), say, rng) for _ in range(schema.get("minItems", 1))]
        case "integer" | "number":
            least = int(schema.get("minimum", 0))
            return rng.randint(least, int(schema.get("maximum", least + 9)))
        case "boolean":
            return rng.random() < 0.5
        case _:
            return say()[: schema.get("maxLength")]
