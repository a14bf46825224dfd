"""For each kind of hypothesis, the effect to plan for, the power curve of its test, and what that assumes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import inf, pi, sqrt

import numpy as np
from scipy import special

from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import Difference, Equivalence, Hypothesis, Interaction, MannWhitney, NonInferior
from goalgraph_analysis.ranges import stated_range
from goalgraph_analysis.results import Interval
from goalgraph_analysis.stats import cluster_power
from goalgraph_analysis.stats import power_curves as curves
from goalgraph_analysis.stats.totals import Floats

_MEDIUM = 0.5  # standard deviations
_MEDIUM_IN_RATES = 0.25  # about as large, around a rate of one half
_DISCORDANT = 0.2  # the share of yes-or-no pairs that disagree
_OF_RANKS = sqrt(1.5 / pi)  # a shift, in deviations of a difference: ranks keep 3 / pi of what normal values tell
_HUGE = 1_000.0  # standard deviations
_NORMAL_ARMS = "independent normal values of equal spread (only a rough guide for a yes-or-no outcome)"
_NO_GAIN = ", that pairing gains nothing"


@dataclass(frozen=True)
class Scenario:
    """A test's power curve at each size, and the effect to plan for, which can be at most `largest`.

    Attributes:
        deviations: That effect, past any margin, in standard deviations of one unit's difference.
        span: For a test that allows for unseen worst cases, the largest difference, in the units of `effect`.
    """

    curve: Callable[[int], curves.Curve]
    effect: float
    largest: float
    describe: Callable[[float], str]
    assumes: str
    span: float = inf
    deviations: float = 0.0


def sizes_at(sizes: Floats | None, units: int) -> Floats:
    """The sizes of the clusters, in a study of so many units."""
    return np.ones(units) if sizes is None else cluster_power.resized(sizes, units)


def scenario_for(design: Design, hypothesis: Hypothesis, alpha: float, sizes: Floats | None) -> Scenario:
    if hypothesis.binary or (isinstance(hypothesis, Difference) and _expects_rates(hypothesis)):
        return _of_rates(design, hypothesis, alpha, sizes)
    if isinstance(hypothesis, Equivalence):
        return _of_equivalence(design, hypothesis, alpha, sizes)
    if isinstance(hypothesis, NonInferior):
        return _of_non_inferiority(design, hypothesis, alpha, sizes)
    if isinstance(hypothesis, MannWhitney):
        return _of_ranks(design, hypothesis, alpha, sizes)
    return _of_means(design, hypothesis, alpha, sizes)


def _expects_rates(hypothesis: Difference) -> bool:
    return not isinstance(hypothesis.expect, tuple) and (hypothesis.expect is not None or hypothesis.repeats != "mean")


def _flipped(
    sizes: Floats, alpha: float, seed: int, room: float | None, in_deviations: Callable[[float, int], float]
) -> Callable[[int], curves.Curve]:
    """`in_deviations` turns an effect, at a number of units, into standard deviations of an item's difference."""

    def at(units: int) -> curves.Curve:
        curve = cluster_power.flip_curve(sizes_at(sizes, units), alpha, seed, room)
        return curves.Curve(lambda effect: curve.power(in_deviations(effect, units)), curve.method)

    return at


def _of_ranks(design: Design, hypothesis: MannWhitney, alpha: float, sizes: Floats | None) -> Scenario:
    paired = design.pairs(hypothesis)
    effect = sqrt(2) * float(special.ndtri(hypothesis.expect)) if hypothesis.expect else _MEDIUM
    return Scenario(
        partial(curves.ranks_curve, alpha=alpha, seed=design.seed, paired=paired)
        if sizes is None
        else _flipped(sizes, alpha, design.seed, None, lambda shift, _: shift * _OF_RANKS),
        effect,
        _HUGE,
        lambda shift: f"a probability of superiority of {superiority_of(shift):.2f}",
        "independent normal values of equal spread, without ties" + _NO_GAIN * paired,
        deviations=effect * _OF_RANKS,
    )


def _of_means(design: Design, hypothesis: Hypothesis, alpha: float, sizes: Floats | None) -> Scenario:
    expect, seed, paired = hypothesis.expect, design.seed, design.pairs(hypothesis)
    effect, spread = (expect[0] / expect[1], expect[1]) if isinstance(expect, tuple) else (expect or _MEDIUM, None)
    room, placed = _room(stated_range(design, hypothesis), spread)
    curve: Callable[[int], curves.Curve]
    if isinstance(hypothesis, Interaction):
        curve = partial(curves.interaction_curve, alpha=alpha, seed=seed, room=room, paired=paired)
        name, assumes, deviation = "a difference of differences", _NORMAL_ARMS + _NO_GAIN * paired, 2
    else:
        curve, deviation = partial(curves.sign_flip_curve, alpha=alpha, seed=seed, room=room), 1
        name, assumes = "a mean difference", "normal differences within blocks (rates and yeses and noes do better)"
    if sizes is not None:
        curve = _flipped(sizes, alpha, seed, room / deviation, lambda size, _: size / deviation)
    largest = _HUGE + (room if placed else 0)
    return Scenario(
        curve,
        effect,
        largest,
        lambda size: f"{name} of {_in_units(size, spread)}",
        assumes + placed,
        deviations=effect / deviation,
    )


def _room(known: Interval | None, spread: float | None) -> tuple[float, str]:
    """How many standard deviations from its mean a value can lie, and that assumption in words."""
    if not (known and known.bounded and spread):
        return inf, ""
    return (known.high - known.low) / 2 / spread, f", means midway from {known.low:g} to {known.high:g}"


def _of_rates(design: Design, hypothesis: Hypothesis, alpha: float, sizes: Floats | None) -> Scenario:
    expect, paired = hypothesis.expect, design.pairs(hypothesis)
    effect, base = (expect[0] - expect[1], expect[1]) if isinstance(expect, tuple) else (expect, None)

    def rates(difference: float) -> tuple[float, float]:
        lower = (1 - difference) / 2 if base is None else base
        return min(1.0, lower + difference), lower

    def in_deviations(difference: float, units: float) -> float:
        deviation = sqrt(sum(rate * (1 - rate) for rate in rates(difference)))
        return max(0.0, difference - 1 / units) / max(deviation, 1 / _HUGE)  # corrected for continuity

    curve = curves.mcnemar_curve if paired else curves.fisher_curve
    assumes = "that pairing gains nothing" if paired else "independent sessions"
    if isinstance(hypothesis, Difference) and (design.unit != "session" or hypothesis.names_levels):
        assumes = "that pairing and averaging gain nothing"
    return Scenario(
        (lambda n: curve(n, alpha, rates))
        if sizes is None
        else _flipped(sizes, alpha, design.seed, None, in_deviations),
        effect or _MEDIUM_IN_RATES,
        1 - (base or 0),
        lambda difference: "a rate of {:.3g} against {:.3g}".format(*(round(each, 3) for each in rates(difference))),
        assumes + (", rates centred on one half (the hardest case)" if base is None else ""),
        deviations=in_deviations(effect or _MEDIUM_IN_RATES, inf),
    )


def _of_equivalence(design: Design, hypothesis: Equivalence, alpha: float, sizes: Floats | None) -> Scenario:
    difference, spread = hypothesis.expect if isinstance(hypothesis.expect, tuple) else (0.0, None)
    # A margin under 1 is most often between rates.
    guessed = Interval(0.0, 1.0) if hypothesis.within < 1 and (spread or 1) <= 0.5 else None
    room, placed = _room(stated_range(design, hypothesis) or guessed, spread)
    paired = design.pairs(hypothesis)
    unplaced = ", a range no wider than the values seen (give range= and expect= for a truer figure)"

    def curve(n: int) -> curves.Curve:
        apart = difference / (spread or 1)
        if sizes is None:
            return curves.equivalence_curve(n, alpha, design.seed, apart, room, paired)
        span = 2 * curves.extreme(n, room)
        found = cluster_power.bounded_curve(sizes_at(sizes, n), alpha, apart / sqrt(2), span / sqrt(2), both_sides=True)
        return curves.Curve(lambda margin: found.power(margin / sqrt(2)), found.method)

    return Scenario(
        curve,
        hypothesis.within / spread if spread else _MEDIUM,
        _HUGE * (1 + (room if placed else 0)) + (hypothesis.within / spread if spread else 0),
        lambda margin: f"a margin of {_in_units(margin, spread)}",
        f"a true difference of {difference:g}, {_NORMAL_ARMS}{_NO_GAIN * paired}{placed or unplaced}",
        inf if sizes is None else 2 * room,
    )


def _of_non_inferiority(design: Design, hypothesis: NonInferior, alpha: float, sizes: Floats | None) -> Scenario:
    of_rates = design.needs_yes_or_no(hypothesis)
    low, high = (not of_rates and stated_range(design, hypothesis)) or (0.0, 1.0)
    span, expect = high - low, hypothesis.expect
    difference, spread = (
        expect if isinstance(expect, tuple) else (0.0, span * (sqrt(_DISCORDANT) if of_rates else 0.25))
    )
    gain = hypothesis.direction * difference
    single = of_rates and sizes is None and design.unit == "session" and not hypothesis.names_levels

    def curve(n: int) -> curves.Curve:
        if single:
            return curves.tango_curve(n, alpha, gain, spread)
        found = cluster_power.bounded_curve(sizes_at(sizes, n), alpha, gain / spread, span / spread, both_sides=False)
        return curves.Curve(lambda margin: found.power(margin / spread), found.method)

    disagree = f" (as when {spread**2 + difference**2:.0%} of yes-or-no pairs disagree)" * of_rates
    assumes = f"a true difference of {difference:g}, differences with a standard deviation of {spread:.3g}{disagree}"
    return Scenario(
        curve,
        hypothesis.within,
        span,
        lambda margin: f"a margin of {margin:.3g}",
        assumes,
        span,
        (hypothesis.within + gain) / spread,
    )


def superiority_of(shift: float) -> float:
    return float(special.ndtr(shift / sqrt(2)))


def _in_units(size: float, spread: float | None) -> str:
    return f"{size * spread:.3g} at a standard deviation of {spread:g}" if spread else f"{size:.2f} standard deviations"
