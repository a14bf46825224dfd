"""Means and medians that no value can break, however large."""

from collections.abc import Sequence
from itertools import pairwise
from math import copysign, frexp, fsum, inf, isinf
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

_HEADROOM = 2.0**64


def mean(values: Sequence[float]) -> float:
    """Infinities of opposite signs cancel one for one, as they would if they were one huge cap."""
    if net := sum(copysign(1, value) for value in values if isinf(value)):
        return copysign(inf, net)
    finite = [0.0 if isinf(value) else value for value in values]
    try:
        return fmean(finite)
    except OverflowError:
        return fmean(value / _HEADROOM for value in finite) * _HEADROOM


def means_by(labels: NDArray[np.intp], values: NDArray[np.float64]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The labels in order, and the mean of each one's values, rounded so that equal means tie."""
    order = labels.argsort(kind="stable")
    found, starts = np.unique(labels[order], return_index=True)
    ordered, spans = values[order].tolist(), pairwise([*starts.tolist(), len(values)])
    if np.abs(values).max(initial=0) < 1e280:
        means = [fsum(ordered[start:end]) / (end - start) for start, end in spans]
    else:
        means = [mean(ordered[start:end]) for start, end in spans]
    distinct, places = np.unique(means, return_inverse=True)
    return found, np.array([float(f"{each:.14g}") for each in distinct.tolist()])[places]


def median(values: Sequence[float]) -> float:
    ordered = sorted(values)
    return mean(ordered[(len(ordered) - 1) // 2 : len(ordered) // 2 + 1])


def scale_of(values: Sequence[float]) -> float:
    """A power of two near the largest size. Dividing by it is exact, and keeps sums and squares from overflowing."""
    return 2.0 ** (frexp(max(map(abs, values)))[1] - 1)
