"""What a test of means must allow for when one arm has a long tail.

If one unit in ten is extreme, a small sample often holds none, and then shows a difference that the means do not
have. Nothing in such a sample betrays it, so the chance of it is added to p. Such a sample can still show that most
blocks lean one way, which is a narrower claim.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import inf, sqrt

import numpy as np
from numpy.typing import NDArray
from scipy import special

from goalgraph_analysis.results import Comparison, Interval

SHARE = 0.1
REACH = 13.0  # standard deviations within an arm
FEWEST_FOR_SKEWNESS = 25

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Tail:
    """How far an unseen extreme value could lie from its arm's mean.

    Attributes:
        room: As far as the outcome's range allows, for values that would lower the effect and for those that would
            raise it.
        stated: The range was given. Otherwise it is a guess, and no value is taken to lie beyond REACH.
        deviation: The least that the standard deviation within an arm can be. Clusters' means vary less than items.
    """

    room: tuple[float, float] = (inf, inf)
    stated: bool = False
    deviation: float = 0.0

    def shift(self, rising: bool, deviation: float) -> float:
        """The false effect, up or down, that a sample without those values would show."""
        room = self.room[not rising]
        return SHARE * (room if self.stated and room < inf else min(room, REACH * max(deviation, self.deviation)))


def missed_tail_p(excess: Floats | float, error: Floats | float, df: Floats | float, n: int) -> Floats:
    """The chance that `n` units miss the tail, and that their effect exceeds the false one by `excess`."""
    return np.asarray((1 - SHARE) ** n * special.stdtr(df, -excess / np.maximum(error, 1e-100)))


def skewness(arms: Sequence[Floats], signs: Sequence[int]) -> float:
    """Of a signed sum of the means of independent arms."""
    second = sum(float(arm.var()) / len(arm) for arm in arms)
    third = sum(
        sign * float(((arm - arm.mean()) ** 3).sum()) / len(arm) ** 3 for arm, sign in zip(arms, signs, strict=True)
    )
    return float(third / second**1.5) if second > 1e-100 else 0.0


def skewed_t(t: Floats | float, skewness: Floats | float) -> Floats:
    """Hall's transformation of a positive t, where the effect's own `skewness` is against it."""
    lean = np.minimum(skewness, 0) / 3
    return np.asarray(np.maximum(0, t + lean * t**2 + lean**2 * t**3 / 3 + lean / 2))


@dataclass(frozen=True)
class Estimate:
    """A signed sum of the means of some `arms`, of which the smallest has `n` units."""

    effect: float
    error: float
    df: float
    skewness: float
    n: int
    arms: int

    def guarded(self, p: float, null: float, tail: Tail) -> float:
        """A two-sided p for the effect being `null`, raised for the skew that is seen and for any that is not."""
        distance, rising = abs(self.effect - null), self.effect > null
        if self.n >= FEWEST_FOR_SKEWNESS and self.error and (self.skewness < 0) == rising:
            t = skewed_t(min(distance / self.error, 1e50), -abs(self.skewness))
            p = max(p, 2 * float(special.stdtr(self.df, -t)))
        shift = tail.shift(rising, self.error * sqrt(self.n / self.arms))
        return min(1.0, p + float(missed_tail_p(distance - shift, self.error, self.df, self.n)))


def widened(ci: Interval, p_of: Callable[[float], float], alpha: float, step: float) -> Interval:
    """Moves each end of `ci` outward until `p_of` it is no more than alpha."""
    if not ci.bounded:
        return ci
    return Interval(_end(ci.low, -step, p_of, alpha), _end(ci.high, step, p_of, alpha))


def _end(inside: float, step: float, p_of: Callable[[float], float], alpha: float) -> float:
    for _ in range(60):
        if p_of(inside + step) <= alpha:
            break
        inside, step = inside + step, 2 * step
    else:
        return step * inf
    for _ in range(20):
        step /= 2
        inside += step * (p_of(inside + step) > alpha)
    return inside


def or_most_blocks(of_means: Comparison, plain_p: float, contrasts: Floats) -> Comparison:
    """With the p of the narrower claim, if that is smaller: the plain test and the sign test must both pass."""
    leanings = np.sign(contrasts[np.abs(contrasts) > 1e-12 * np.abs(contrasts).max()]) * np.sign(of_means.effect)
    sign_p = min(1.0, 2 * float(special.bdtr(int((leanings <= 0).sum()), len(leanings), 0.5)))
    p = max(plain_p, sign_p)
    return replace(of_means, p=p, p_of_means=of_means.p) if p < of_means.p else of_means
