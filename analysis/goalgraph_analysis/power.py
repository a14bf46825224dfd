"""What a planned study can hope to find, before anything is spent."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import inf, sqrt

from scipy import optimize, special

from goalgraph_analysis.design import Design
from goalgraph_analysis.hypotheses import Equivalence, Hypothesis, MannWhitney, SignFlip
from goalgraph_analysis.ranges import stated_range
from goalgraph_analysis.results import Interval
from goalgraph_analysis.stats import power_curves as curves

TARGET = 0.8
MAX_UNITS = 65_536
_MEDIUM = 0.5  # standard deviations
_MEDIUM_IN_RATES = 0.25  # about as large, around a rate of one half
_HUGE = 1_000.0  # standard deviations
_NORMAL_ARMS = "independent normal values of equal spread (only a rough guide for a yes-or-no outcome)"
_NO_GAIN = ", that pairing gains nothing"


@dataclass(frozen=True)
class PowerResult:
    """
    Attributes:
        alpha: The study's, divided by its number of hypotheses: the strictest bar that Holm can set.
        power: At the hypothesis's `expect`, if it has one.
        reachable: Some result could be significant at this size.
        detectable: The smallest effect with 80% power, if any has it: a difference in rates, a probability of
            superiority, or a number of standard deviations. For equivalence, it is the narrowest margin.
        needed: Units an arm for 80% power at `expect`, or else at a medium effect. None past MAX_UNITS.
    """

    hypothesis: Hypothesis
    units_per_arm: int
    unit: str
    alpha: float
    power: float | None
    reachable: bool
    detectable: float | None
    needed: int | None
    effect_in_words: str
    detectable_in_words: str
    assumptions: str

    @property
    def low(self) -> bool:
        return self.detectable is None or (self.power is not None and self.power < TARGET)

    def lines(self) -> list[str]:
        size = f"{self.units_per_arm:,} {self.unit}{'s' * (self.units_per_arm != 1)} an arm"
        lines = []
        if not self.reachable:
            lines.append(f"With {size}, no result can be significant.")
        elif self.power is not None:
            percent = "over 99%" if self.power > 0.99 else f"{int(100 * self.power + 1e-9)}%"
            lines.append(f"With {size}, power is {percent} for {self.effect_in_words}.")
        if self.detectable is not None:
            least = "the closest equivalence" if isinstance(self.hypothesis, Equivalence) else "the smallest effect"
            lines.append(f"With {size}, {least} that has {TARGET:.0%} power is {self.detectable_in_words}.")
        elif self.reachable:
            lines.append(f"With {size}, no effect has {TARGET:.0%} power.")
        count = f"about {self.needed:,}" if self.needed else f"more than {MAX_UNITS:,}"
        source = "as expected" if self.power is not None else "a conventional choice; give expect= for your own"
        lines.append(f"{TARGET:.0%} power for {self.effect_in_words} ({source}) needs {count} {self.unit}s an arm.")
        return [*lines, self.assumptions]


@dataclass(frozen=True)
class _Scenario:
    """A test's power curve at each size, and the effect to plan for, which can be at most `largest`."""

    curve: Callable[[int], curves.Curve]
    effect: float
    largest: float
    describe: Callable[[float], str]
    assumes: str


def assess_power(design: Design, units_per_arm: int) -> list[PowerResult]:
    """Each hypothesis's chance of the verdict that it predicts, with `units_per_arm` of `design.unit`."""
    if units_per_arm < 1:
        raise ValueError(f"Power needs at least one {design.unit} an arm, not {units_per_arm}.")
    design.check_arms()
    return [_assess(design, each, units_per_arm) for each in design.hypotheses]


def _assess(design: Design, hypothesis: Hypothesis, units: int) -> PowerResult:
    family = len(design.hypotheses)
    alpha = design.alpha / family
    scenario = _scenario(design, hypothesis, alpha)
    curve = scenario.curve(units)
    detectable = _smallest_effect(curve, scenario.largest)
    holm = f" (Holm's strictest, over {family} hypotheses)" if family > 1 else ""
    return PowerResult(
        hypothesis=hypothesis,
        units_per_arm=units,
        unit=design.unit,
        alpha=alpha,
        power=None if hypothesis.expect is None else curve.power(scenario.effect),
        reachable=curve.power(scenario.largest) > 0,
        detectable=_superiority(detectable) if detectable and isinstance(hypothesis, MannWhitney) else detectable,
        needed=_units_needed(scenario),
        effect_in_words=scenario.describe(scenario.effect),
        detectable_in_words="" if detectable is None else scenario.describe(detectable),
        assumptions=f"By {curve.method} at alpha = {alpha:.3g}{holm}, assuming {scenario.assumes}, and no losses.",
    )


def _smallest_effect(curve: curves.Curve, largest: float) -> float | None:
    if curve.power(largest) < TARGET:
        return None
    if curve.power(0) >= TARGET:
        return 0.0
    return float(optimize.brentq(lambda effect: curve.power(effect) - TARGET, 0, largest, xtol=1e-5))


def _units_needed(scenario: _Scenario) -> int | None:
    """Power does not rise quite steadily with size, so this is one size at which it crosses the target."""

    def enough(units: int) -> bool:
        return scenario.curve(units).power(scenario.effect) >= TARGET

    units = 2
    while not enough(units):
        if units >= MAX_UNITS:
            return None
        units *= 2
    sizes = range(units // 2 + 1, units)
    return sizes.start + bisect_left(sizes, True, key=enough)


def _scenario(design: Design, hypothesis: Hypothesis, alpha: float) -> _Scenario:
    expect, seed, paired = hypothesis.expect, design.seed, design.pairs(hypothesis)
    if hypothesis.binary:
        return _of_rates(hypothesis, alpha, paired)
    if isinstance(hypothesis, Equivalence):
        return _of_equivalence(design, hypothesis, alpha)
    if isinstance(hypothesis, MannWhitney):
        return _Scenario(
            lambda n: curves.ranks_curve(n, alpha, seed, paired),
            sqrt(2) * float(special.ndtri(expect)) if expect else _MEDIUM,
            _HUGE,
            lambda shift: f"a probability of superiority of {_superiority(shift):.2f}",
            "independent normal values of equal spread, without ties" + _NO_GAIN * paired,
        )
    effect, spread = (expect[0] / expect[1], expect[1]) if isinstance(expect, tuple) else (expect or _MEDIUM, None)
    room, placed = _room(stated_range(design, hypothesis), spread)
    if isinstance(hypothesis, SignFlip):
        curve = partial(curves.sign_flip_curve, alpha=alpha, seed=seed, room=room)
        name, assumes = "a mean difference", "normal differences within blocks (rates and yeses and noes do better)"
    else:
        curve = partial(curves.interaction_curve, alpha=alpha, seed=seed, room=room, paired=paired)
        name, assumes = "a difference of differences", _NORMAL_ARMS + _NO_GAIN * paired
    largest = _HUGE + (room if placed else 0)
    return _Scenario(curve, effect, largest, lambda size: f"{name} of {_in_units(size, spread)}", assumes + placed)


def _room(known: Interval | None, spread: float | None) -> tuple[float, str]:
    """How many standard deviations from its mean a value can lie, and that assumption in words."""
    if not (known and known.bounded and spread):
        return inf, ""
    return (known.high - known.low) / 2 / spread, f", means midway from {known.low:g} to {known.high:g}"


def _of_rates(hypothesis: Hypothesis, alpha: float, paired: bool) -> _Scenario:
    expect = hypothesis.expect
    effect, base = (expect[0] - expect[1], expect[1]) if isinstance(expect, tuple) else (expect, None)

    def rates(difference: float) -> tuple[float, float]:
        lower = (1 - difference) / 2 if base is None else base
        return min(1.0, lower + difference), lower

    curve = curves.mcnemar_curve if paired else curves.fisher_curve
    assumes = "that pairing gains nothing" if paired else "independent sessions"
    return _Scenario(
        lambda n: curve(n, alpha, rates),
        effect or _MEDIUM_IN_RATES,
        1 - (base or 0),
        lambda difference: "a rate of {:.3g} against {:.3g}".format(*(round(each, 3) for each in rates(difference))),
        assumes + (", rates centred on one half (the hardest case)" if base is None else ""),
    )


def _of_equivalence(design: Design, hypothesis: Equivalence, alpha: float) -> _Scenario:
    difference, spread = hypothesis.expect if isinstance(hypothesis.expect, tuple) else (0.0, None)
    # A margin under 1 is most often between rates.
    guessed = Interval(0.0, 1.0) if hypothesis.within < 1 and (spread or 1) <= 0.5 else None
    room, placed = _room(stated_range(design, hypothesis) or guessed, spread)
    paired = design.pairs(hypothesis)
    unplaced = ", a range no wider than the values seen (give range= and expect= for a truer figure)"
    return _Scenario(
        lambda n: curves.equivalence_curve(n, alpha, design.seed, difference / (spread or 1), room, paired),
        hypothesis.within / spread if spread else _MEDIUM,
        _HUGE * (1 + (room if placed else 0)) + (hypothesis.within / spread if spread else 0),
        lambda margin: f"a margin of {_in_units(margin, spread)}",
        f"a true difference of {difference:g}, {_NORMAL_ARMS}{_NO_GAIN * paired}{placed or unplaced}",
    )


def _superiority(shift: float) -> float:
    return float(special.ndtr(shift / sqrt(2)))


def _in_units(size: float, spread: float | None) -> str:
    return f"{size * spread:.3g} at a standard deviation of {spread:g}" if spread else f"{size:.2f} standard deviations"
