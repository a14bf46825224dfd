"""List prices, for planning."""

from typing import NamedTuple

from goalgraph.models.settings import ModelSettings
from goalgraph.quiet import stop_calls_home


class Price(NamedTuple):
    """US dollars a token."""

    input: float
    output: float


def price_of(settings: ModelSettings) -> Price | None:
    """From the list that litellm ships. None when it is unknown, as it is behind any `api_base`."""
    if settings.provider in ("local", "scripted"):
        return Price(0, 0)
    if settings.api_base:
        return None
    stop_calls_home()
    import litellm

    listed = litellm.model_cost.get(settings.model) or litellm.model_cost.get(settings.name) or {}
    is_theirs = str(listed.get("litellm_provider")).startswith(settings.provider)
    price = Price(listed.get("input_cost_per_token") or 0, listed.get("output_cost_per_token") or 0)
    return price if is_theirs and any(price) else None
