"""What a model's tokens cost."""

import re
from typing import NamedTuple

from goalgraph.models.catalogue import Listing, listing_of
from goalgraph.models.keys import is_at_home, is_at_openrouter, redirections
from goalgraph.models.providers import PROVIDERS
from goalgraph.models.settings import OWN_PROVIDERS, ModelSettings
from goalgraph.session import Reply

_RATES = (
    *("input_cost_per_token", "output_cost_per_token"),
    *("cache_read_input_token_cost", "cache_creation_input_token_cost"),
)
_LONG = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")
# For a model with no limit that is set or listed.
_ASSUMED_LONGEST_REPLY = 32_000
_OUTPUT_TO_INPUT = 5  # the usual ratio of their prices


class Price(NamedTuple):
    """US dollars a token. A call with more than `long_from` input tokens pays the price `long` for all of them."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None
    long_from: int = 0
    long: "Price | None" = None

    def at(self, input_tokens: int) -> "Price":
        """For one call of this size."""
        return self.long if self.long and input_tokens > self.long_from else self

    def of(self, input_tokens: int, output_tokens: int) -> float:
        return input_tokens * self.input + output_tokens * self.output

    def of_reply(self, reply: Reply) -> float:
        price, read, written = self.at(reply.input_tokens), reply.cached_tokens, reply.cache_write_tokens
        cached = read * (price.cache_read or price.input) + written * (price.cache_write or price.input)
        return price.of(reply.input_tokens - read - written, reply.output_tokens) + cached


_ASSUMED = Price(10e-6, 50e-6)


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
    listing, tier = listing_of(settings.model), f"_{(settings.extra_body or {}).get('service_tier')}"
    price = _listed(listing, "", tier)
    if long := next(filter(None, map(_LONG.fullmatch, listing)), None):
        price = price._replace(long_from=1000 * int(long[2]), long=_listed(listing, long[1], tier))
    return price if price.input or price.output else None


def assumed_price(settings: ModelSettings) -> Price | None:
    """For caps alone. A model that is newer than the list is taken to be among the dearest."""
    provider = PROVIDERS.get(settings.provider)
    is_hosted = provider and provider.address and is_at_home(settings) and not is_at_openrouter(settings)
    may_be_local = redirections(settings) and not settings.name.startswith(("gpt-", "claude-"))
    return _ASSUMED if is_hosted and not may_be_local and price_of(settings) is None else None


def first_price_to_hold(settings: ModelSettings) -> Price | None:
    """OpenRouter tells each call's cost only afterwards. Until it has, a model is taken to be among the dearest."""
    return price_of(settings) or (Price(30e-6, 180e-6) if is_at_openrouter(settings) else assumed_price(settings))


def price_shown_by(reply: Reply) -> Price:
    """Twice what its cost suggests, since the next call may be another mix of input, cache and output."""
    rate = 2 * (reply.cost or 0) / max(1, reply.input_tokens + _OUTPUT_TO_INPUT * reply.output_tokens)
    return Price(rate, _OUTPUT_TO_INPUT * rate)


def _listed(listing: Listing, size: str, tier: str) -> Price:
    rates = [listing.get(name + size + tier) or listing.get(name + size) or listing.get(name) for name in _RATES]
    return Price(rates[0] or 0, rates[1] or 0, rates[2], rates[3])


def longest_reply(settings: ModelSettings) -> int:
    """In tokens, thinking included."""
    if settings.max_tokens:
        return settings.max_tokens
    listed = listing_of(settings.model).get("max_output_tokens") if is_at_home(settings) else None
    return listed or _ASSUMED_LONGEST_REPLY
