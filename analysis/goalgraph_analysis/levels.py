"""A level of a factor, which a hypothesis may name in place of an arm. It loads no heavy library."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import product
from typing import Any

Cells = Mapping[str, Mapping[str, str]]


@dataclass(frozen=True)
class Level:
    """One level each of some factors. It stands for the mean of the arms that have them all.

    Attributes:
        given: Each factor with its level, in the order of the factors' names.
        cells: Those arms, each with its level of every factor. Empty until `among` has found them.
    """

    given: tuple[tuple[str, str | float], ...]
    cells: tuple[tuple[str, tuple[tuple[str, str], ...]], ...] = ()

    @classmethod
    def of(cls, given: Mapping[Any, Any]) -> "Level":
        if not given or not all(isinstance(k, str) and isinstance(v, str | int | float) for k, v in given.items()):
            raise ValueError(f'A level is a factor and one of its levels, such as {{"effort": "high"}}, not {given}.')
        return cls(tuple(sorted(given.items())))

    def __str__(self) -> str:
        return ", ".join(f"{factor}={_as_text(level)}" for factor, level in self.given)

    def among(self, cells: Cells) -> "Level":
        """The same level, bound to those of `cells` that have it."""
        wanted = {factor: _as_text(level) for factor, level in self.given}
        factors = dict.fromkeys(factor for cell in cells.values() for factor in cell)
        for factor, level in wanted.items():
            if not factors:
                raise ValueError(f"the level {self}, but there are no factors. Name an arm, or give the study factors.")
            _check_known(factor, factors, f"the factor '{factor}', but the factors are")
            levels = dict.fromkeys(cell[factor] for cell in cells.values() if factor in cell)
            _check_known(level, levels, f"the level '{level}', but the levels of {factor} are")
        own = [(arm, tuple(sorted(cell.items()))) for arm, cell in cells.items() if wanted.items() <= cell.items()]
        if not own:
            raise ValueError(f"{self}, but no arm has those levels together.")
        return replace(self, cells=tuple(own))


Side = str | Level


def arms_of(side: Side) -> tuple[str, ...]:
    if isinstance(side, str):
        return (side,)
    if not side.cells:
        raise ValueError(f"The arms of the level {side} are not known until the hypothesis is among a design's cells.")
    return tuple(arm for arm, _ in side.cells)


def opposed_arms(first: Side, second: Side) -> list[tuple[str, str]]:
    """Of two levels, the cells that are alike in the factors that neither names. An arm meets all of the other side."""
    pairs = list(product(arms_of(first), arms_of(second)))
    if isinstance(first, str) or isinstance(second, str):
        return pairs
    named = dict(first.given + second.given)
    others = {arm: [each for each in cell if each[0] not in named] for arm, cell in first.cells + second.cells}
    return [(a, b) for a, b in pairs if others[a] == others[b]]


def _as_text(level: str | float) -> str:
    return level if isinstance(level, str) else json.dumps(level)


def _check_known(name: str, known: Collection[str], words: str) -> None:
    if name not in known:
        near = "".join(f" Did you mean '{each}'?" for each in get_close_matches(name, known, n=1))
        raise ValueError(f"{words} {', '.join(known)}.{near}")
