"""A name for the arm that each file is."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from goalgraph_analysis.tabular.cells import label
from goalgraph_analysis.tabular.request import Request

_LONGEST = 80
_PRIVATE = re.compile(r"key|token$|secret|passw|auth|credential|header|url", re.IGNORECASE)


def names_of_files(paths: Sequence[Path]) -> list[str]:
    """Their stems or else their folders' names, or else as much of the paths as tells them apart."""
    whole = [path.absolute() for path in paths]
    choices = [[path.stem for path in whole], [path.name for path in whole], [path.parent.name for path in whole]]
    choices += [["/".join(path.parts[-depth:]) for path in whole] for depth in (2, 3)]
    return next(filter(are_distinct, ([*map(label, names)] for names in choices)), [str(path) for path in paths])


def names_of_runs(settings: Sequence[Mapping[str, Any]]) -> list[str] | None:
    """The model, with as few other settings as tell the runs apart. None if those do not."""
    if len(settings) == 1:
        return [label(model)] if isinstance(model := settings[0].get("model"), str) and label(model) else None
    parts: list[tuple[str, ...]] = [()] * len(settings)
    for name in dict.fromkeys(name for each in settings for name in each):
        values = [each.get(name) for each in settings]
        if _PRIVATE.search(name) or (name == "model" and None in values):
            continue
        texts = [str(each) if name == "model" else f"{name}={'default' if each is None else each}" for each in values]
        longer = [(*own, text) for own, text in zip(parts, texts, strict=True)]
        if len(set(longer)) > len(set(parts)) and (name == "model" or max(map(len, texts)) <= _LONGEST):
            parts = longer
    names = [label(",".join(each)) for each in parts]
    return names if are_distinct(names) else None


def are_distinct(names: Sequence[str]) -> bool:
    return all(names) and len({name.casefold() for name in names}) == len(names)


def sides_of(request: Request, arms: Sequence[str], files: Sequence[Sequence[Path]]) -> tuple[str, str] | None:
    """The arms to compare, which the user may name by their files. Two arms need no naming."""
    if request.compare is None:
        return (arms[0], arms[1]) if len(arms) == 2 else None
    by_file = {str(path): arm for arm, paths in zip(arms, files, strict=True) for path in paths}
    first, second = (side if side in arms else by_file.get(str(Path(side)), side) for side in request.compare)
    return first, second
