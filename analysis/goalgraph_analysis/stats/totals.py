"""Clusters' totals, and how much a mean over their items varies."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Labels = NDArray[np.intp]
Clusters = Sequence[Labels]  # for each side, the cluster of each unit


def effective_size(clusters: Labels) -> float:
    """How many clusters of equal size would give as sure a mean, if each one's items were all alike."""
    return len(clusters) ** 2 / float((np.unique(clusters, return_counts=True)[1] ** 2).sum())


@dataclass(frozen=True)
class Spread:
    """A signed sum of means over items.

    Attributes:
        variance: The square of its standard error, from the differences between clusters.
        concentration: The sum of the squares of the clusters' shares of the items, on the side where it is largest.
    """

    effect: float
    variance: float
    concentration: float

    @classmethod
    def of(cls, values: Sequence[Sequence[float]], signs: Sequence[int], clusters: Clusters) -> "Spread":
        if all(np.array_equal(each, clusters[0]) for each in clusters):
            return Totals.of(np.dot(signs, values), clusters[0]).spread
        effect, parts = 0.0, np.zeros(int(np.concatenate(clusters).max()) + 1)
        for sign, side, own in zip(signs, values, clusters, strict=True):
            sums, sizes = (np.bincount(own, weights, len(parts)) for weights in (side, None))
            effect += sign * float(np.mean(side))
            parts += sign * _influences(sums.astype(float), sizes.astype(float))
        return cls(effect, float(parts @ parts), 1 / min(map(effective_size, clusters)))

    @property
    def df(self) -> float:
        """Few large clusters among many small ones count as few."""
        return max(1.0, 1 / self.concentration - 1)


@dataclass(frozen=True)
class Totals:
    """Each cluster's total and number of items, the weightiest first.

    Their order depends on nothing but these numbers, so the same data give the same draws however they are listed.
    """

    sums: Floats
    sizes: Floats

    @classmethod
    def of(cls, values: Floats, clusters: Labels) -> "Totals":
        order = np.lexsort((values, clusters))
        _, starts, sizes = np.unique(clusters[order], return_index=True, return_counts=True)
        sums = np.add.reduceat(values[order].astype(float), starts)
        sums[np.abs(sums) <= 1e-12 * sizes * np.abs(values).max()] = 0.0  # what rounding left of a nil total
        weight = (sums / (np.abs(sums).max() or 1)) ** 2 + (sizes / sizes.max()) ** 2
        order = np.lexsort((sums, sizes, -weight))
        return cls(sums[order], sizes[order].astype(float))

    @cached_property
    def spread(self) -> Spread:
        parts, items = _influences(self.sums, self.sizes), float(self.sizes.sum())
        return Spread(float(self.sums.sum()) / items, float(parts @ parts), float(self.sizes @ self.sizes) / items**2)

    @property
    def skewness(self) -> float:
        """Of the mean over items."""
        parts = (self.sums - self.spread.effect * self.sizes) / self.sizes.sum()
        squares = float(parts @ parts)
        return float((parts**3).sum() / squares**1.5) if squares > 1e-100 else 0.0


def _influences(sums: Floats, sizes: Floats) -> Floats:
    """How far each cluster moves the mean, enlarged for its own pull on that mean."""
    shares = sizes / sizes.sum()
    moved = (sums - shares * sums.sum()) / sizes.sum()
    return np.asarray(moved / np.sqrt(np.where(shares < 1, 1 - shares, 1)))
