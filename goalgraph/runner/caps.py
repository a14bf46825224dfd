"""A run's caps, which hold for all that its registration has spent, in earlier runs too."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import fmean
from types import MappingProxyType

from goalgraph.errors import BadInputError
from goalgraph.models.budget import Budget, SharedBudget, Spent
from goalgraph.models.keys import is_at_openrouter
from goalgraph.models.prices import Price, assumed_price, price_of
from goalgraph.models.settings import models_of
from goalgraph.plan.plan import Plan
from goalgraph.plan.settings import RunnerSettings
from goalgraph.runtime.usage import Usage
from goalgraph.session import Json
from goalgraph.store.records import SessionRecord

_STOPPED_AT_A_CAP = re.compile(r"Stopped at the (?:default )?cap runner\.(max_calls|max_tokens|max_cost)=([\d.e+-]+),")
_MEASURES: MappingProxyType[str, tuple[Callable[[Usage], float], str]] = MappingProxyType(
    {
        "max_calls": (lambda usage: usage.calls, "{:,.0f} calls"),
        "max_tokens": (lambda usage: usage.input_tokens + usage.output_tokens, "{:,.0f} tokens"),
        "max_cost": (lambda usage: usage.known_cost, "${:,.2f}"),
    }
)
# The sessions that finish first are the cheaper ones.
_MARGIN = 1.25


def budget_of(runner: RunnerSettings, folder: Path) -> Budget:
    """Where other processes play, its count is kept in `folder`."""
    return Budget(runner.caps) if runner.backend == "threads" else SharedBudget(runner.caps, folder / "spent")


def capped_prices(runner: RunnerSettings, arms: Iterable[Json]) -> list[Price]:
    """The price of every model that may be called, or none if one is unknown. A cap that the user set refuses that."""
    prices = []
    for settings in arms:
        for role, planned in models_of(settings).items():
            for model in planned.line_up():
                if (price := price_of(model)) is not None:
                    prices.append(price)
                elif is_at_openrouter(model):
                    continue  # each of its replies tells its cost
                elif runner.max_cost is None and (assumed := assumed_price(model)):
                    prices.append(assumed)
                elif runner.max_cost is None:
                    return []
                else:
                    where = f"{role}." if model is planned else ""
                    raise BadInputError(
                        f"runner.max_cost needs a price for {model.model}, and none is known. Give {where}input_price "
                        f"and {where}output_price in US dollars a million tokens (0 for a server that costs nothing), "
                        "or cap runner.max_tokens instead."
                    )
    return prices


def spent_so_far(usages: Sequence[Usage], prices: Sequence[Price]) -> Spent:
    """A session's usage with replies from before a price was given is reckoned at the dearest price."""
    unpriced = sum((each for each in usages if each.unpriced_calls), Usage())
    reckoned = max([unpriced.known_cost, *(each.of(unpriced.input_tokens, unpriced.output_tokens) for each in prices)])
    total = sum(usages, Usage())
    return Spent(
        total.calls, total.input_tokens + total.output_tokens, total.known_cost - unpriced.known_cost + reckoned
    )


def with_projection(reason: str, records: Sequence[SessionRecord], plan: Plan) -> str:
    """A cap's `reason` with the whole plan's projected total and a cap that covers it. Any other is left as it is."""
    if not (stop := _STOPPED_AT_A_CAP.search(reason)):
        return reason
    measure, form = _MEASURES[stop[1]]
    if not any(measure(record.usage) for record in records):
        return reason
    total = _projected(records, plan, measure)
    enough = f"runner.{stop[1]}={_rounded_up(_MARGIN * max(total, float(stop[2]))):.15g}"
    is_floor = not any(record.finished or _share_played(record, plan) for record in records)
    size = f"more than {form.format(total)}, as no session has finished" if is_floor else f"about {form.format(total)}"
    again = "only the requests that its journals lack" if any(map(_starts_over, records)) else "nothing twice"
    return (
        f"{reason}\nThe projected total for the whole plan is {size}. "
        f"The same command with {enough} carries on, and pays for {again}."
    )


def _projected(records: Sequence[SessionRecord], plan: Plan, measure: Callable[[Usage], float]) -> float:
    """A session still to play costs what its arm's have, or else what the other arms' have."""

    def typical(group: Sequence[SessionRecord]) -> float | None:
        finished = [measure(each.usage) for each in group if each.finished]
        begun = [measure(each.usage) / (_share_played(each, plan) or 1) for each in group if each.usage.calls]
        return fmean(finished or begun) if finished or begun else None

    arms = {record.assignment.arm for record in records}
    own = {arm: typical([each for each in records if each.assignment.arm == arm]) for arm in arms}
    known = {arm: amount for arm, amount in own.items() if amount is not None}
    other = fmean(known.values())
    due = [(each, known.get(each.assignment.arm, other) if each.is_due(plan) else 0) for each in records]
    return sum((sum if _starts_over(each) else max)([measure(each.usage), whole]) for each, whole in due)


def _starts_over(record: SessionRecord) -> bool:
    """An agent that does not repeat itself may have no use for what it has paid for."""
    return bool(record.outside) and not record.finished


def _share_played(record: SessionRecord, plan: Plan) -> float | None:
    turns = plan.settings_of(record.assignment.arm).get("max_turns")
    return min(1, len(record.rows) / turns) if isinstance(turns, int) and turns > 0 else None


def _rounded_up(amount: float) -> float:
    """To two significant digits."""
    step = 10.0 ** (math.floor(math.log10(amount)) - 1)
    return math.ceil(amount / step) * step
