"""The boundaries of a test that looks at its data several times, and has spent alpha t³ by the share t of them.

The spending function is Kim and DeMets's (1987), and the integration Jennison and Turnbull's (2000, chapter 19).
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import ceil, pi, sqrt

import numpy as np
from scipy import special

from goalgraph_analysis.design import HOPE_OF_CONTRADICTION, HOPE_OF_SUPPORT
from goalgraph_analysis.results import Interval
from goalgraph_analysis.stats.totals import Floats

POWER = 3
_FAR = 7.0  # standard deviations
_MAX_NODES = 600


@dataclass(frozen=True)
class Boundaries:
    """For looks at rising `shares` of the planned units, of a test with one or two `sides`. Looks count from 1.

    >>> four = boundaries_for((0.25, 0.5, 0.75, 1.0), 0.05)
    >>> [round(each, 4) for each in four.critical], round(four.repeated_p(2, 0.004), 4)
    ([3.3594, 2.7604, 2.3594, 2.0293], 0.0348)
    """

    shares: tuple[float, ...]
    alpha: float
    sides: int

    @cached_property
    def critical(self) -> tuple[float, ...]:
        """The z that is significant at each look."""
        return tuple(_critical_values(self.shares, np.array([self.alpha]), self.sides)[:, 0].tolist())

    def level(self, look: int) -> float:
        """The nominal level, with which a test's own p is compared."""
        return self.sides * float(special.ndtr(-self.critical[look - 1]))

    def repeated_p(self, look: int, p: float) -> float:
        """The smallest alpha whose nominal level at this look is `p` or more."""
        critical, ratios = (each[look - 1] for each in self._table)
        z = -float(special.ndtri(p / self.sides))
        found = 1.0 if z < critical[0] else min(1.0, p * float(np.interp(z, critical, ratios)))
        # Rounding must not put the two on opposite sides of their bars.
        return min(found, self.alpha) if p <= self.level(look) else max(found, float(np.nextafter(self.alpha, 1)))

    def futile_between(self, look: int) -> Interval | None:
        """The z, signed as predicted, at which neither verdict is likely (Spiegelhalter, Freedman and Blackburn, 1986).

        The boundaries are computed without it, so a test that goes on regardless is still valid.
        """
        share = self.shares[look - 1]
        if self.sides == 1 or share == 1:
            return None
        against, towards = (
            self.critical[-1] * sqrt(share) + float(special.ndtri(hope)) * sqrt(1 - share)
            for hope in (HOPE_OF_CONTRADICTION, HOPE_OF_SUPPORT)
        )
        return Interval(-against, towards) if -against < towards else None

    @cached_property
    def _table(self) -> tuple[Floats, Floats]:
        """Each look's boundaries at many alphas, and the ratio of alpha to the nominal level, which changes slowly."""
        own = -special.ndtri(self.alpha / self.sides)
        grid = np.arange(0.001 if self.sides == 2 else -3.0, _FAR, 0.125)
        tails = special.ndtr(-np.sort(np.append(grid[np.abs(grid - own) > 1e-3], own)))
        critical = _critical_values(self.shares, self.sides * tails, self.sides)
        return critical, tails / special.ndtr(-critical)


@lru_cache(maxsize=64)
def boundaries_for(shares: tuple[float, ...], alpha: float, sides: int = 2) -> Boundaries:
    """Each is computed once.

    Args:
        shares: Of the planned units, at each look. They rise to 1.
        alpha: The chance of crossing at any look, if there is no effect.
        sides: 2 spends half of it on each side. 1 is for the one-sided tests of equivalence.

    Returns:
        The boundaries, with their nominal levels and repeated p values.
    """
    return Boundaries(shares, alpha, sides)


def _critical_values(shares: tuple[float, ...], alphas: Floats, sides: int) -> Floats:
    """A row a look, and a column an alpha. Z√t is Brownian motion, whose unstopped density is carried forward."""
    times = np.array([0.0, *shares])
    steps, spent = np.sqrt(np.diff(times)), np.diff(times**POWER)
    places, masses, found = np.zeros((len(alphas), 1)), np.ones((len(alphas), 1)), []
    for look, share in enumerate(shares):
        edges = _edges(places, masses, steps[look], alphas * spent[look] / sides)
        found.append(edges / sqrt(share))
        if share < 1:
            floors = -edges if sides == 2 else np.full(len(edges), -_FAR * sqrt(share))
            nodes, weights = _nodes(floors, edges, steps[look : look + 2].min())
            densities = [
                np.exp(-0.5 * (np.subtract.outer(new, old) / steps[look]) ** 2) @ mass
                for new, old, mass in zip(nodes, places, masses, strict=True)
            ]
            places, masses = nodes, weights * densities / (steps[look] * sqrt(2 * pi))
    return np.array(found)


def _nodes(lows: Floats, highs: Floats, step: float) -> tuple[Floats, Floats]:
    """Gauss and Legendre's, for each range, close enough to follow a normal curve whose deviation is `step`."""
    halves = (highs - lows)[:, None] / 2
    nodes, weights = special.roots_legendre(min(_MAX_NODES, 16 + ceil(3 * halves.max() / step)))
    return lows[:, None] + halves * (1 + nodes), halves * weights


def _edges(places: Floats, masses: Floats, step: float, chances: Floats) -> Floats:
    """For each row, the value that one more step passes with its chance."""
    edges, reach = np.zeros(len(chances)), 2 * _FAR
    for _ in range(36):
        reach /= 2
        passing = (masses * special.ndtr((places - edges[:, None]) / step)).sum(axis=1)
        edges += np.where(passing > chances, reach, -reach)
    return edges
