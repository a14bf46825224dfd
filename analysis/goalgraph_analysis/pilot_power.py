"""The size that a stated effect needs at a pilot's variance, and whether items or repeats are the better buy."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from math import ceil, inf, sqrt

import numpy as np
from scipy import special

from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import (
    Difference,
    Directional,
    Equivalence,
    Hypothesis,
    Interaction,
    MannWhitney,
    NonInferior,
    SignFlip,
)
from goalgraph_analysis.pilot_variance import PilotVariance
from goalgraph_analysis.power import MAX_UNITS, TARGET
from goalgraph_analysis.power_scenarios import scenario_for
from goalgraph_analysis.report.wording import counted, number
from goalgraph_analysis.stats.cluster_power import flip_curve, independent_items

_REPEATS, _MORE_REPEATS = (1, 2, 4), (2, 4, 8, 16, 32)
_PASSES = ("any", "all")
_SLACK = 0.01  # of power, about a simulation's error
_GROWTH = 1.05


@dataclass(frozen=True)
class PilotSize:
    """All but `lines` need an effect to have been stated, in the outcome's own units.

    Attributes:
        is_enough: The planned size has 80% power.
        at_variance: A like hypothesis whose `expect` holds that effect and the pilot's variance, if one can.
    """

    lines: list[str]
    is_enough: bool | None = None
    effect_in_words: str = ""
    at_variance: Hypothesis | None = None


@dataclass(frozen=True)
class Planned:
    """One hypothesis of a study, at its planned size.

    Attributes:
        units: How many each arm has, of what `noun` names.
        repeats: How often each is played, where they are items; else None.
        cluster_sizes: How many units lie in each cluster, if items have clusters.
    """

    design: Design
    hypothesis: Hypothesis
    units: int
    noun: str
    repeats: int | None
    cluster_sizes: Sequence[int]
    yes_or_no: bool

    @property
    def alpha(self) -> float:
        return self.design.alpha / len(self.design.hypotheses)

    @property
    def count(self) -> int:
        """Of the things that are independent."""
        return len(self.cluster_sizes) or self.units


def units_needed(variance: float, effect: float, z: float, step: float = 0) -> int:
    """The large-sample size, z² x variance / effect².

    Args:
        variance: Of one unit's difference.
        effect: The true difference.
        z: The sum of the normal quantiles of the test's level and its power.
        step: The gap between the values that a total can take, to correct for continuity.

    Returns:
        How many units.
    """
    reach = z * sqrt(variance)
    return ceil(((reach + sqrt(reach**2 + 4 * effect * step)) / (2 * effect)) ** 2)


def in_points(difference: float) -> str:
    points = f"{100 * difference:.3g}"
    return f"a difference of {points} point{'s' * (points != '1')}"


def size_from_pilot(planned: Planned, found: PilotVariance) -> PilotSize:
    """What the pilot's variance says of the planned size.

    Args:
        planned: The hypothesis, with the effect that it states.
        found: The pilot's variance, which is above 0.

    Returns:
        The lines to print, and whether the size gives 80% power.
    """
    effect, repeats = stated_effect(planned.hypothesis), planned.repeats or 1
    has = _size_in_words(planned, planned.count)
    if effect is None and planned.hypothesis.expect is not None:
        return PilotSize([next(_basis(planned, found)), "The size is the same at any standard deviation."])
    if effect is None:
        reach = _z(planned) * sqrt(found.allowance * found.at(repeats) / planned.count)
        least = reach + _step(planned, repeats) / planned.count
        finds = f"the smallest effect that has {TARGET:.0%} power is about {_effect_in_words(planned, least)}"
        finds = f"no effect has {TARGET:.0%} power" if least > _largest(planned) else finds
        ask = "To get the size needed, state an effect with expect=."
        return PilotSize([f"With {has}, {finds}.", ask, *_basis(planned, found)])
    needed = cache(partial(_needed, planned, found, effect))
    lines = [
        f"{TARGET:.0%} power for {_effect_in_words(planned, effect)} (as stated) needs "
        f"{_about(planned, needed(repeats))}. The plan has {has}.",
        *_items_or_repeats(planned, found, needed),
        *_basis(planned, found),
    ]
    # The power curves take clusters to be worth so many independent units.
    worth = independent_items(np.array(planned.cluster_sizes, dtype=float)) if planned.cluster_sizes else planned.count
    deviation = sqrt(found.allowance * found.at(repeats) * worth / planned.count)
    can_hold = planned.design.pairs(planned.hypothesis) or not planned.hypothesis.binary
    can_hold = can_hold and not isinstance(planned.hypothesis, MannWhitney)
    like = _expecting(planned.hypothesis, effect, deviation) if can_hold else None
    return PilotSize(lines, needed(repeats) <= planned.count, _effect_in_words(planned, effect), like)


def stated_effect(hypothesis: Hypothesis) -> float | None:
    """How far the truth is said to lie from the value that is tested. None if that is not in the outcome's units."""
    expect = hypothesis.expect
    if isinstance(hypothesis, NonInferior):
        return hypothesis.within + hypothesis.direction * _true_difference(hypothesis)
    if isinstance(hypothesis, Equivalence):
        return hypothesis.within - abs(_true_difference(hypothesis))
    if isinstance(expect, tuple):
        return expect[0] - expect[1] * hypothesis.binary
    if expect is None or isinstance(hypothesis, SignFlip | Interaction):
        return None
    return expect - 0.5 * isinstance(hypothesis, MannWhitney)


def _true_difference(hypothesis: Hypothesis) -> float:
    return hypothesis.expect[0] if isinstance(hypothesis.expect, tuple) else 0.0


def _largest(planned: Planned) -> float:
    if isinstance(planned.hypothesis, MannWhitney):
        return 0.5
    return len(planned.hypothesis.named) / 2 if planned.yes_or_no else inf


def _z(planned: Planned) -> float:
    if not isinstance(planned.hypothesis, Equivalence):
        return float(special.ndtri(1 - planned.alpha / 2) + special.ndtri(TARGET))
    # With no true difference, either of its two tests may fail.
    power = TARGET if _true_difference(planned.hypothesis) else (1 + TARGET) / 2
    return float(special.ndtri(1 - planned.alpha) + special.ndtri(power))


def _step(planned: Planned, repeats: float) -> float:
    """Exact tests of yeses and noes need more units than a normal curve does."""
    hypothesis = planned.hypothesis
    if not planned.yes_or_no or planned.design.chained or isinstance(hypothesis, MannWhitney | NonInferior):
        return 0.0
    averaged = 1 if isinstance(hypothesis, Difference) and hypothesis.repeats != "mean" else repeats
    return min(map(abs, hypothesis.weights)) / averaged / (planned.units / planned.count)


def _needed(planned: Planned, found: PilotVariance, effect: float, repeats: float) -> int:
    """The formula's size, or more where the test itself would fall short there, as it does with few units."""
    step, variance = _step(planned, repeats), found.allowance * found.at(repeats)
    if not planned.hypothesis.claims_likeness:
        variance = max(variance, effect * (step - effect))  # rates cannot differ by so much unless some pairs disagree
    count = max(2, units_needed(variance, effect, _z(planned), step))
    power = _power_by_count(planned, effect, max(sqrt(variance), 1e-3 * effect), repeats)
    while count <= MAX_UNITS and power(count) < TARGET - _SLACK:
        count = ceil(count * _GROWTH)
    return count


def _power_by_count(planned: Planned, effect: float, deviation: float, repeats: float) -> Callable[[int], float]:
    """By the test's own curve, with each cluster as one unit."""
    hypothesis, design, alpha = planned.hypothesis, planned.design, planned.alpha
    if not hypothesis.claims_likeness and (planned.yes_or_no or isinstance(hypothesis, MannWhitney)):
        # These need not allow for skew.
        return lambda count: flip_curve(np.ones(count), alpha, design.seed, None).power(effect / deviation)
    design = replace(design, clustered=False, repeated_items=design.has_clusters or repeats > 1)
    scenario = scenario_for(design, _expecting(hypothesis, effect, deviation), alpha, None)
    return lambda count: scenario.curve(count).power(scenario.effect)


def _expecting(hypothesis: Hypothesis, effect: float, deviation: float) -> Hypothesis:
    """`deviation` is of one unit's difference, where some kinds of hypothesis want that within an arm."""
    if isinstance(hypothesis, Directional):
        return SignFlip(hypothesis.metric, higher=hypothesis.higher, lower=hypothesis.lower, expect=(effect, deviation))
    if isinstance(hypothesis, Interaction):
        return replace(hypothesis, expect=(effect, deviation / 2))
    spread = deviation / sqrt(2) if isinstance(hypothesis, Equivalence) else deviation
    return replace(hypothesis, expect=(_true_difference(hypothesis), spread))


def _items_or_repeats(planned: Planned, found: PilotVariance, needed: Callable[[float], int]) -> Iterator[str]:
    hypothesis = planned.hypothesis
    if planned.repeats is None or isinstance(hypothesis, MannWhitney) or getattr(hypothesis, "repeats", "") in _PASSES:
        return
    if found.within is None:
        credit = ", and gives the plan's repeats no credit" * (planned.repeats > 1)
        yield f"The pilot played each item once, so it cannot tell what repeats buy{credit}. Pilot with replicates=2."
        return
    if not found.within:
        yield "An item's repeats never differed in the pilot, so only more items buy power."
        return
    size, noun = planned.units / planned.count, "cluster" if planned.cluster_sizes else "item"
    for repeats in sorted({*_REPEATS, planned.repeats}):
        count = needed(repeats)
        sessions = f" ({ceil(count * size) * repeats:,} sessions an arm)" * (count <= MAX_UNITS)
        yield f"  with replicates={repeats}: {_count_in_words(count, noun)}{sessions}"
    advice = f"For the same sessions, new {noun}s buy at least as much as repeats: repeat only once they run out."
    if needed(planned.repeats) <= planned.count:
        yield advice
    elif enough := next((each for each in _MORE_REPEATS if needed(each) <= planned.count), None):
        yield f"{advice} With these {planned.count:,}, replicates={enough} would do."
    else:
        yield f"{advice} With these {planned.count:,}, even replicates={_MORE_REPEATS[-1]} would not do."


def _basis(planned: Planned, found: PilotVariance) -> Iterator[str]:
    rests_on = counted(found.units, planned.noun)
    rests_on += f" in {counted(found.count, 'cluster')}" * bool(planned.cluster_sizes)
    whose = "a cluster" if planned.cluster_sizes else f"one {planned.noun}"
    what = "difference in ranks, as shares," if isinstance(planned.hypothesis, MannWhitney) else "difference"
    deviation = number(sqrt(found.at(planned.repeats or 1)))
    pairing = ""
    if found.pairing is not None:
        saved = round(100 * (1 - found.pairing))
        pairing = f" Pairing took away {saved}% of the variance." if saved > 0 else " Pairing gained nothing."
    yield f"By the pilot's {rests_on}, {whose}'s {what} has a standard deviation of {deviation}.{pairing}"
    yield (
        f"This takes {found.allowance:.3g} times that variance (its upper 80% limit), alpha = {planned.alpha:.3g}, "
        "and no losses. The pilot's own effect is not used."
    )


def _effect_in_words(planned: Planned, effect: float) -> str:
    hypothesis = planned.hypothesis
    if isinstance(hypothesis, NonInferior | Equivalence):
        return f"a margin of {hypothesis.within:g} at a true difference of {_true_difference(hypothesis):g}"
    if isinstance(hypothesis, MannWhitney):
        return f"a probability of superiority of {0.5 + effect:.2f}"
    return in_points(effect) if planned.yes_or_no else f"a difference of {number(effect)}"


def _count_in_words(count: int, noun: str) -> str:
    return f"about {counted(count, noun)}" if count <= MAX_UNITS else f"more than {counted(MAX_UNITS, noun)}"


def _about(planned: Planned, count: int) -> str:
    if count > MAX_UNITS:
        return _count_in_words(count, "cluster" if planned.cluster_sizes else planned.noun)
    return f"about {_size_in_words(planned, count)}"


def _size_in_words(planned: Planned, count: int) -> str:
    units = counted(round(count * planned.units / planned.count), planned.noun)
    return f"{counted(count, 'cluster')} ({units}) an arm" if planned.cluster_sizes else f"{units} an arm"
