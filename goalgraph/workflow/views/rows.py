"""Arranges joined boxes in rows: which row each is in, and where along it."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from statistics import median
from typing import TypeVar

T = TypeVar("T", bound=Hashable)

MAX_ABREAST = 4
TRUNK = 10_000  # the weight of a cell that many arrows share
_SWEEPS = 6


@dataclass(eq=False)
class Cell:
    """A box in a row. `x` is its middle."""

    width: float
    height: float
    weight: float = 1  # how hard it holds its place against a crowd
    x: float = 0
    top: float = 0
    above: list["Tie"] = field(default_factory=list)
    below: list["Tie"] = field(default_factory=list)


@dataclass(frozen=True)
class Tie:
    """A pull towards another cell: a cell would like to be at `other.x + offset`."""

    other: Cell
    offset: float
    strength: float


def ranks(order: Sequence[T], links: Iterable[tuple[T, T]]) -> dict[T, int]:
    """Each item goes in the first row that has room below all that lead to it. Links must follow the order."""
    before: dict[T, list[T]] = {item: [] for item in order}
    for upper, lower in links:
        before[lower].append(upper)
    rank: dict[T, int] = {}
    filled: Counter[int] = Counter()
    for item in order:
        rank[item] = max((rank[upper] + 1 for upper in before[item]), default=0)
        while filled[rank[item]] >= MAX_ABREAST:
            rank[item] += 1
        filled[rank[item]] += 1
    return rank


def tie(cells: Iterable[tuple[Cell, float]], strength: float) -> None:
    """Ties each cell to the next, at so far from its middle."""
    for (upper, leaves), (lower, enters) in pairwise(cells):
        pull = TRUNK if upper.weight == lower.weight == TRUNK else strength
        upper.below.append(Tie(lower, enters - leaves, pull))
        lower.above.append(Tie(upper, leaves - enters, pull))


def line_up(rows: Sequence[list[Cell]]) -> None:
    """Sorts each row so that few ties cross, and then moves its cells so that ties run straight."""
    for row in rows:
        _pack(row, [0.0] * len(row))
    for sweep in range(_SWEEPS + 1):
        for row in reversed(rows) if sweep % 2 else rows:
            wishes = {cell: _wish(cell, cell.below if sweep % 2 else cell.above) for cell in row}
            if sweep < _SWEEPS - 1:
                row.sort(key=wishes.__getitem__)
            _pack(row, [wishes[cell] for cell in row])


def straighten(chains: Iterable[Sequence[Cell]], rows: Sequence[list[Cell]]) -> None:
    """Puts each chain of cells in one column, where its neighbours leave room."""
    left = {right: cell for row in rows for cell, right in pairwise(row)}
    right = {cell: other for other, cell in left.items()}
    for chain in chains:
        low = max((left[c].x + (left[c].width + c.width) / 2 for c in chain if c in left), default=-math.inf)
        high = min((right[c].x - (right[c].width + c.width) / 2 for c in chain if c in right), default=math.inf)
        if low <= high:
            x = min(max(median(cell.x for cell in chain), low), high)
            for cell in chain:
                cell.x = x


def spread(wishes: dict[T, float], low: float, high: float) -> dict[T, float]:
    """Places between two limits, near to their wishes and apart from each other."""
    step, keys = min(16, (high - low) / len(wishes)), sorted(wishes, key=wishes.__getitem__)
    places, least = {}, low
    for index, key in enumerate(keys, 1):
        places[key] = min(max(wishes[key], least), high - step * (len(keys) - index))
        least = places[key] + step
    return places


def _wish(cell: Cell, ties: Sequence[Tie]) -> float:
    if not ties:
        return cell.x
    strongest = max(each.strength for each in ties)
    places = [each.other.x + each.offset for each in ties if each.strength == strongest]
    return round(sum(places) / len(places), 3)


def _pack(row: Sequence[Cell], wishes: Sequence[float]) -> None:
    """As near to their wishes as the cells can be without overlapping: neighbours that collide move as one."""
    middles = [end - cell.width / 2 for cell, end in zip(row, accumulate(cell.width for cell in row), strict=True)]
    runs: list[tuple[float, float, int]] = []  # shift, weight, cells
    for cell, middle, wish in zip(row, middles, wishes, strict=True):
        shift, weight, count = wish - middle, cell.weight, 1
        while runs and runs[-1][0] > shift:
            left, heavy, more = runs.pop()
            shift, weight, count = (left * heavy + shift * weight) / (heavy + weight), heavy + weight, count + more
        runs.append((shift, weight, count))
    shifts = (shift for shift, _, count in runs for _ in range(count))
    for cell, middle, shift in zip(row, middles, shifts, strict=True):
        cell.x = middle + shift
