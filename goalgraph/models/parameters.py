"""Refuses, before any spend, a parameter that a model would refuse or ignore."""

import re
from collections.abc import Collection, Iterator

from goalgraph.errors import BadInputError
from goalgraph.models.catalogue import Listing, listing_of
from goalgraph.models.settings import ModelSettings

_SAMPLING = ("temperature", "top_p", "top_k")
_NOT_WHILE_THINKING = ("stop", "frequency_penalty", "presence_penalty")
_LEAST_CLAUDE_BUDGET = 1024
_WITH_A_KNOWN_LIMIT = ("openai", "anthropic", "cohere_chat")  # of the others, litellm often lists too low a one
Refusal = tuple[str, str]  # a parameter, and when or why


def refuse_parameter(settings: ModelSettings, name: str, why: str = "") -> BadInputError:
    value = "" if name.startswith("extra_") else f"={getattr(settings, name)}"
    return BadInputError(
        f"{settings.model} does not take {name}{value}{why}. Set its {name} to null to leave it to the provider."
    )


def check_names(settings: ModelSettings, taken: Collection[str], why: str = "") -> None:
    """Those that are `taken` aside, and the extras, which anyone may be sent."""
    for name in [*settings.given(), *["seed"] * (settings.seed is not None)]:
        if name not in taken and not name.startswith("extra_") and (name, settings.logprobs) != ("logprobs", False):
            raise refuse_parameter(settings, name, why)


def check_model(settings: ModelSettings) -> None:
    """By what is listed of this very model, and what its maker rules out together."""
    for name, why in _refusals(settings, listing_of(settings.model)):
        if getattr(settings, name) is not None:
            raise refuse_parameter(settings, name, why)
    most = listing_of(settings.model).get("max_output_tokens") if settings.provider in _WITH_A_KNOWN_LIMIT else None
    if most and (settings.max_tokens or 0) > most:
        raise refuse_parameter(settings, "max_tokens", f", since its most is {most:,}")


def ignores_temperature(settings: ModelSettings) -> bool:
    """Whether it answers as if none had been sent, which would leave an arm dead unseen."""
    if settings.provider not in ("deepseek", "gemini"):
        return False
    listing = listing_of(settings.model)
    thinks = settings.reasoning_effort != "none" and (not listing or listing.get("supports_reasoning", False))
    return thinks if settings.provider == "deepseek" else listing.get("supports_sampling_params") is False


def claude_thinks_by_budget(settings: ModelSettings) -> bool:
    """Those from before `effort` take only a budget."""
    listing = listing_of(settings.model)
    by_effort = settings.reasoning_effort not in (None, "none")
    return bool(settings.thinking_budget or (by_effort and listing and not listing.get("supports_output_config")))


def _refusals(settings: ModelSettings, listing: Listing) -> Iterator[Refusal]:
    effort, levels = settings.reasoning_effort, listing.get("reasoning_effort_levels")
    if listing and not listing.get("supports_reasoning"):
        yield from ((name, ", since it does not think") for name in ("reasoning_effort", "thinking_budget"))
    if listing.get(f"supports_{effort}_reasoning_effort") is False or (levels and effort not in (*levels, "none")):
        yield "reasoning_effort", ", though it takes other levels"
    if settings.logprobs and listing.get("supports_logprobs") is False:
        yield "logprobs", ""
    if ignores_temperature(settings):
        why = ", which it ignores" + " unless reasoning_effort is none" * (settings.provider == "deepseek")
        yield from ((name, why) for name in _SAMPLING)
    if settings.provider in ("openai", "azure") and listing.get("supports_reasoning"):
        yield from _of_a_reasoning_gpt(settings, listing)
    if settings.provider == "xai" and listing.get("supports_reasoning"):
        yield from ((name, "") for name in _NOT_WHILE_THINKING)
    if settings.provider == "gemini" and effort == "none" and re.match(r"gemini-([3-9]|.*pro)", settings.name):
        yield "reasoning_effort", ", since it always thinks"
    if settings.provider == "anthropic":
        yield from _of_claudes_sampling(settings, listing)
        yield from _of_claudes_thinking(settings, listing)


def _of_a_reasoning_gpt(settings: ModelSettings, listing: Listing) -> Iterator[Refusal]:
    yield from ((name, "") for name in _NOT_WHILE_THINKING)
    if (settings.reasoning_effort or listing.get("default_reasoning_effort")) != "none":
        why = " unless reasoning_effort is none" * bool(listing.get("supports_none_reasoning_effort"))
        allowed = {"temperature": 1, "top_p": None, "logprobs": False}
        yield from ((name, why) for name, value in allowed.items() if getattr(settings, name) != value)


def _of_claudes_sampling(settings: ModelSettings, listing: Listing) -> Iterator[Refusal]:
    if not settings.name.startswith("claude"):
        return
    thinks = claude_thinks_by_budget(settings) or (
        settings.reasoning_effort not in (None, "none") and listing.get("supports_adaptive_thinking")
    )
    if listing.get("supports_sampling_params") is False or thinks:
        why = "" if listing.get("supports_sampling_params") is False else " while it thinks"
        yield from ((name, why) for name in _SAMPLING if (name, settings.temperature) != ("temperature", 1))
    if (settings.temperature or 0) > 1:
        yield "temperature", ", since its scale ends at 1"
    if settings.temperature is not None:
        yield "top_p", " together with a temperature"


def _of_claudes_thinking(settings: ModelSettings, listing: Listing) -> Iterator[Refusal]:
    effort, budget = settings.reasoning_effort, settings.thinking_budget
    if listing.get("thinking_always_on") and (effort == "none" or budget == 0):
        yield from ((name, ", since it always thinks") for name in ("reasoning_effort", "thinking_budget"))
    if effort == "minimal" and not claude_thinks_by_budget(settings):
        yield "reasoning_effort", ", since its least is low"
    if budget and listing.get("supports_adaptive_thinking") and not listing.get("supports_legacy_thinking"):
        yield "thinking_budget", "; it takes a reasoning_effort"
    if budget and budget < _LEAST_CLAUDE_BUDGET and settings.name.startswith("claude"):
        yield "thinking_budget", f", since its least is {_LEAST_CLAUDE_BUDGET}"
    if settings.tool_choice not in (None, "auto", "none"):
        if listing.get("supports_forced_tool_use") is False:
            yield "tool_choice", ", since it cannot be made to use a tool"
        if claude_thinks_by_budget(settings):
            yield "tool_choice", " while it thinks"
