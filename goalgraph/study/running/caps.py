"""A run's caps, which hold for all that its registration has spent, in earlier runs too."""

from collections.abc import Sequence

from goalgraph.errors import BadInputError
from goalgraph.models.budget import Budget, Caps, Spent
from goalgraph.models.prices import Price, price_of
from goalgraph.study.config.settings import RunnerSettings, models_of
from goalgraph.study.experiment import Experiment
from goalgraph.study.storage.records import SessionRecord
from goalgraph.study.storage.store import Folder
from goalgraph.study.storage.usage import Usage


def budget_of(runner: RunnerSettings, folder: Folder) -> Budget | None:
    return None if runner.caps == Caps() else Budget(runner.caps, folder.workers / "spent")


def capped_prices(experiment: Experiment) -> list[Price]:
    """The price of every model that may be called, if cost is capped. One that is unknown would escape the cap."""
    prices = []
    for settings in experiment.settings.values() if experiment.runner.max_cost is not None else ():
        for role, planned in models_of(settings).items():
            for model in planned.line_up():
                if (price := price_of(model)) is None:
                    where = f"{role}." if model is planned else ""
                    raise BadInputError(
                        f"runner.max_cost needs the price of {model.model}, which is unknown. Give {where}input_price "
                        f"and {where}output_price in US dollars a million tokens, or cap runner.max_tokens instead."
                    )
                prices.append(price)
    return prices


def spent_so_far(records: Sequence[SessionRecord], prices: Sequence[Price]) -> Spent:
    """A session with replies from before a price was given is reckoned at the dearest price."""
    usages = [record.usage for record in records]
    unpriced = sum((each for each in usages if each.unpriced_calls), Usage())
    reckoned = max((price.of(unpriced.input_tokens, unpriced.output_tokens) for price in prices), default=0.0)
    total = sum(usages, Usage())
    return Spent(
        total.calls, total.input_tokens + total.output_tokens, total.known_cost - unpriced.known_cost + reckoned
    )
