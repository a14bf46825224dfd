"""A claim beside what the tables give."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import copysign, sqrt
from typing import NamedTuple

from scipy import stats

# Lets a value that lies on a rounding boundary, as 6.95 does, round either way.
_SLACK = 1e-9


@dataclass(frozen=True)
class Figure:
    """
    Attributes:
        claimed: As published, such as `0.27`, `9/20` or `96%`; None where nothing was.
        value: Recomputed, at full precision.
        shown: Recomputed, for reading.
    """

    name: str
    claimed: str | None
    value: float
    shown: str

    @property
    def agrees(self) -> bool | None:
        """Whether the value rounds to the claim, at the claim's own precision. Counts must be equal."""
        if self.claimed is None:
            return None
        if "/" in self.claimed:
            return self.claimed == self.shown
        digits = self.claimed.removesuffix("%")
        value = self.value * (100 if self.claimed.endswith("%") else 1)
        return abs(value - float(digits)) <= 0.5 / 10.0 ** len(digits.partition(".")[2]) + _SLACK


@dataclass(frozen=True)
class Finding:
    """One study's figures, and what a reader should know of them. `table` names its file in tables/."""

    table: str
    question: str
    setup: str
    figures: list[Figure]
    notes: list[str]


def measure(name: str, claimed: str | None, value: float, style: str) -> Figure:
    return Figure(name, claimed, float(value), format(value, style))


def count(name: str, claimed: str | None, part: float, whole: float) -> Figure:
    return Figure(name, claimed, float(part / whole), f"{part:.0f}/{whole:.0f}")


class ZVariants(NamedTuple):
    """The Mann-Whitney test's normal approximations, which the original mixes. Positive when `first` is larger."""

    plain: float
    ties: float
    ties_and_continuity: float


def z_variants(first: Sequence[float], second: Sequence[float]) -> ZVariants:
    m, n = len(first), len(second)
    ranks = stats.rankdata([*first, *second])
    excess = float(ranks[:m].sum()) - m * (m + n + 1) / 2
    plain = sqrt(m * n * (m + n + 1) / 12)
    tied = plain * sqrt(stats.tiecorrect(ranks))
    return ZVariants(excess / plain, excess / tied, copysign(max(abs(excess) - 0.5, 0), excess) / tied)
