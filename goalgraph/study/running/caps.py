"""A run's caps, which hold for all that its registration has spent, in earlier runs too."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from goalgraph.errors import BadInputError
from goalgraph.models.budget import Budget, Caps, Spent
from goalgraph.models.prices import Price, price_of
from goalgraph.session import Json
from goalgraph.study.config.settings import RunnerSettings, models_of
from goalgraph.study.storage.usage import Usage


def budget_of(runner: RunnerSettings, folder: Path) -> Budget | None:
    """None without a cap. Its count is kept in `folder`."""
    return None if runner.caps == Caps() else Budget(runner.caps, folder / "spent")


def capped_prices(runner: RunnerSettings, arms: Iterable[Json]) -> list[Price]:
    """The price of every model that may be called, if cost is capped. One that is unknown would escape the cap."""
    prices = []
    for settings in arms if runner.max_cost is not None else ():
        for role, planned in models_of(settings).items():
            for model in planned.line_up():
                if (price := price_of(model)) is None:
                    where = f"{role}." if model is planned else ""
                    raise BadInputError(
                        f"runner.max_cost needs a price for {model.model}, and none is known. Give {where}input_price "
                        f"and {where}output_price in US dollars a million tokens, or cap runner.max_tokens instead."
                    )
                prices.append(price)
    return prices


def spent_so_far(usages: Sequence[Usage], prices: Sequence[Price]) -> Spent:
    """A session's usage with replies from before a price was given is reckoned at the dearest price."""
    unpriced = sum((each for each in usages if each.unpriced_calls), Usage())
    reckoned = max((price.of(unpriced.input_tokens, unpriced.output_tokens) for price in prices), default=0.0)
    total = sum(usages, Usage())
    return Spent(
        total.calls, total.input_tokens + total.output_tokens, total.known_cost - unpriced.known_cost + reckoned
    )
