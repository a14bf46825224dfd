"""The normal approximations to the Mann-Whitney test, which the original's figures mix."""

from collections.abc import Sequence
from math import copysign, sqrt
from typing import NamedTuple

from scipy import stats


class ZVariants(NamedTuple):
    """Positive when the first sample tends to be larger."""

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
