"""Crosses a study's factors into arms."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from goalgraph._util.values import show

Factors = Mapping[str, Mapping[str, Mapping[str, Any]] | Sequence[Any]]


class Cell(NamedTuple):
    """One combination: each factor's level, and the settings that they come to."""

    levels: dict[str, str]
    settings: dict[str, Any]


def cells_of(factors: Factors) -> dict[str, Cell]:
    """By the name of its arm."""
    axes = {
        factor: dict(given) if isinstance(given, Mapping) else {show(value): {factor: value} for value in given}
        for factor, given in factors.items()
    }
    cells = {}
    for names in product(*axes.values()) if axes else ():
        levels = dict(zip(axes, names, strict=True))
        settings = {key: value for factor, level in levels.items() for key, value in axes[factor][level].items()}
        cells["/".join(names)] = Cell(levels, settings)
    return cells
