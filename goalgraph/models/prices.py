"""What a model's tokens cost."""

from typing import NamedTuple

from goalgraph._util.environment import stop_calls_home
from goalgraph.models.keys import is_at_home
from goalgraph.models.settings import OWN_PROVIDERS, ModelSettings


class Price(NamedTuple):
    """US dollars a token."""

    input: float
    output: float

    def of(self, input_tokens: int, output_tokens: int) -> float:
        return input_tokens * self.input + output_tokens * self.output


def stated_price(settings: ModelSettings) -> Price | None:
    if settings.input_price is None or settings.output_price is None:
        return None
    return Price(settings.input_price / 1e6, settings.output_price / 1e6)


def price_of(settings: ModelSettings) -> Price | None:
    """As stated, or from the list that litellm ships. None when it is unknown, as it is at anyone else's address."""
    if stated := stated_price(settings):
        return stated
    if settings.provider in OWN_PROVIDERS:
        return Price(0, 0)
    if not is_at_home(settings):
        return None
    stop_calls_home()
    import litellm

    listed = litellm.model_cost.get(settings.model) or litellm.model_cost.get(settings.name) or {}
    is_theirs = str(listed.get("litellm_provider")).startswith(settings.provider)
    price = Price(listed.get("input_cost_per_token") or 0, listed.get("output_cost_per_token") or 0)
    return price if is_theirs and any(price) else None
