"""Stand-ins for a model, for tests and dry runs. Their results are marked simulated."""

import json
from collections.abc import Callable
from random import Random
from typing import Any

from goalgraph.errors import BadInputError, hint
from goalgraph.models.calls import Request, text_of
from goalgraph.models.formats.replies import estimate_tokens
from goalgraph.models.settings import ModelSettings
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

    def complete(self, request: Request) -> Reply:
        rng = Random(request.seed if self._script == "random" else 0)

        def say() -> str:
            if self._script == "echo":
                return text_of(request.messages[-1])
            return " ".join(rng.choice(slot) for slot in _SLOTS) + rng.choice(".?")

        calls: tuple[ToolCall, ...] = ()
        if request.tools and request.messages[-1]["role"] != "tool":
            tool = rng.choice(request.tools)["function"]
            arguments = _fill(tool.get("parameters", {"type": "object"}), say, rng)
            text, calls = "", (ToolCall(f"call_{len(request.messages)}", tool["name"], arguments),)
        else:
            text = say() if request.schema is None else json.dumps(_fill(request.schema, say, rng))
        return Reply(
            text=text,
            tool_calls=calls,
            finish_reason="tool_calls" if calls else "stop",
            model=request.settings.model,
            input_tokens=estimate_tokens(*map(text_of, request.messages)),
            output_tokens=estimate_tokens(text),
            tokens_estimated=True,
            cost=0.0,
        )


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
