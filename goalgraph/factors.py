"""Crosses a study's factors into arms."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import combinations, product
from math import prod
from typing import Any, NamedTuple

from goalgraph._util.hashes import digest
from goalgraph._util.values import flatten, overlay, show
from goalgraph.errors import BadInputError
from goalgraph.session import Json, plain

Factors = Mapping[str, Mapping[str, Mapping[str, Any]] | Sequence[Any]]
Levels = dict[str, Json]  # each level's settings, by its name

MAX_CELLS = 256
_EXPORTED = ("item_id", "cluster", "copy_key", "tripped", "answered_by")
_LONGEST_WORD, _LONGEST_PHRASE, _KEPT = 80, 32, 24  # characters; a word may be a model's name, which is kept whole
_MAX_PARTS = 8
_ABSOLUTE = re.compile(r"((local|gguf)/)?(~?/|[A-Za-z]:[/\\])(?P<parts>[^/\\\n]+([/\\]+[^/\\\n]+)+[/\\]?)")
_FORMS = '{"actor.temperature": [0, 1]} or {"effort": {"low": {"actor.reasoning_effort": "low"}, "high": {...}}}'


class Cell(NamedTuple):
    """One combination: each factor's level, and the settings that they come to."""

    levels: dict[str, str]
    settings: Json


def cells_of(factors: Factors, arms: Collection[str] = ()) -> dict[str, Cell]:
    """By the name of its arm, which none of `arms` may have."""
    if not isinstance(factors, Mapping) or not all(map(_is_name, factors)):
        raise BadInputError(f"Study: factors must map each name to its levels, such as {_FORMS}.")
    for factor, given in factors.items():
        _check_factor(factor, given)
    check_count(map(len, factors.values()))
    axes = {factor: levels_of(factor, given) for factor, given in factors.items()}
    _refuse_shared_setting(axes)
    cells: dict[str, Cell] = {}
    for cell in crossed(axes) if axes else ():
        name = "/".join(cell.levels.values())
        if name in arms:
            raise BadInputError(f"Study: '{name}' is a cell of the factors, and is in arms too. Rename one of them.")
        if name in cells:
            raise BadInputError(
                f"Study: the cells {show(cells[name].levels)} and {show(cell.levels)} would both be named '{name}'. "
                "Give their levels names without a slash."
            )
        cells[name] = cell
    return cells


def crossed(axes: Mapping[str, Levels]) -> list[Cell]:
    """Every combination of levels. The last factor changes fastest."""
    combined = (dict(zip(axes, names, strict=True)) for names in product(*axes.values()))
    return [Cell(each, overlay(*(axes[factor][level] for factor, level in each.items()))) for each in combined]


def check_count(sizes: Iterable[int]) -> None:
    if prod(sizes) > MAX_CELLS:
        raise BadInputError(f"Factors may make at most {MAX_CELLS} cells. Give fewer factors or fewer levels.")


def levels_of(factor: str, given: Mapping[str, Mapping[str, Any]] | Sequence[Any]) -> Levels:
    """A list holds values of the setting that the factor is named for."""
    if isinstance(given, Mapping):
        return {name: dict(settings) for name, settings in given.items()}
    try:
        values = plain(list(given))
    except TypeError as error:
        raise BadInputError(f"The factor '{factor}': {error}.") from None
    levels: Levels = {}
    for value, name in zip(values, _level_names(values), strict=True):
        if name in levels or {factor: value} in levels.values():  # 1 and 1.0 are one level under two names
            raise BadInputError(f"The factor '{factor}' has the level {name} twice. Give each level once.")
        levels[name] = {factor: value}
    return levels


def _level_names(values: Sequence[Any]) -> list[str]:
    """Files of one name, such as two runs' `final`, keep as many of their folders as it takes to tell them apart."""
    for kept in range(1, _MAX_PARTS):
        if len(set(names := [level_name(each, kept) for each in values])) == len(values):
            return names
    return [level_name(each, _MAX_PARTS) for each in values]


def level_name(value: Any, parts: int = 1) -> str:
    """The value, or the first words of a long one with a hash of it all. Of an absolute path, the last `parts`."""
    text = show(value)
    if path := _ABSOLUTE.fullmatch(text):
        text = "/".join(re.split(r"[/\\]+", path["parts"].rstrip("/\\"))[-parts:])
    if _is_name(text) and len(text) <= (_LONGEST_PHRASE if " " in text else _LONGEST_WORD):
        return text
    if not text:
        return "(empty)"
    words = " ".join("".join(each if each.isprintable() else " " for each in text).split())
    start = words if len(words) <= _KEPT else words[: _KEPT + 1].rpartition(" ")[0] or words[:_KEPT]
    return f"{start}~{digest(value)[:6]}"


def shared_setting(first: Mapping[str, Any], second: Mapping[str, Any]) -> str | None:
    """One that both set, or that one sets and the other sets a part of."""
    for own, other in product(flatten(first), flatten(second)):
        if f"{own}.".startswith(f"{other}.") or other.startswith(f"{own}."):
            return max(own, other, key=len)
    return None


def _is_name(name: object) -> bool:
    return isinstance(name, str) and bool(name) and name == name.strip() and name.isprintable()


def _check_factor(factor: str, given: object) -> None:
    from goalgraph.runtime.arguments import RESERVED_COLUMNS  # here, since every study file imports this module

    if factor in (*RESERVED_COLUMNS, *_EXPORTED) or factor.startswith("item."):
        raise BadInputError(
            f"Study: each factor is a column, and '{factor}' is one already. Give the factor another name, and its "
            'levels their settings: {"NAME": {"LEVEL": {"SETTING": VALUE}, ...}}.'
        )
    if not isinstance(given, Mapping | list | tuple | range):
        raise BadInputError(f"Study: the factor '{factor}' needs a list of values or a dict of levels: {_FORMS}.")
    if not given:
        raise BadInputError(f"Study: the factor '{factor}' has no levels. Give it some, or take it out.")
    for name, settings in given.items() if isinstance(given, Mapping) else ():
        if not _is_name(name):
            raise BadInputError(
                f"Study: the factor '{factor}' has a level named {name!r}. "
                "A name is one line of text, which is not empty and has no space at either end."
            )
        if not isinstance(settings, Mapping):
            raise BadInputError(
                f"Study: the level '{name}' of '{factor}' needs a dict of settings, such as "
                f'{{"{name}": {{"SETTING": VALUE}}}}. For the values of one setting, give a list.'
            )


def _refuse_shared_setting(axes: Mapping[str, Levels]) -> None:
    touched = {
        factor: {key: None for settings in levels.values() for key in flatten(settings)}
        for factor, levels in axes.items()
    }
    for first, second in combinations(axes, 2):
        if key := shared_setting(touched[first], touched[second]):
            raise BadInputError(
                f"Study: the factors '{first}' and '{second}' both set '{key}', so one would undo the other. "
                "Set it in one of them."
            )
