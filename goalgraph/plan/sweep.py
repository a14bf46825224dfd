"""Makes an exploratory study of every combination of some settings."""

from collections.abc import Sequence
from itertools import islice, product
from math import prod
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import QuotedString
from hydra.errors import HydraException

from goalgraph._util.values import show
from goalgraph.errors import BadInputError
from goalgraph.plan.compose import STUDY_FIELDS, parse_overrides
from goalgraph.plan.settings import RUN_SETTINGS
from goalgraph.study import Study, StudyFile

MAX_CELLS = 256
_REPLICATES = 3


def plan_sweep(words: Sequence[str]) -> tuple[StudyFile, dict[str, str]]:
    """The study whose arms are the cells, and the overrides that hold for all of them."""
    overrides, axes = {}, {}
    for key, text in parse_overrides(words).items():
        values = _values(key, text)
        if len(values) == 1:
            overrides[key] = show(values[0])
        elif key in STUDY_FIELDS or key.partition(".")[0] in RUN_SETTINGS:
            raise BadInputError(f"'{key}' holds for a whole sweep, so it takes one value.")
        else:
            axes[key] = values
    if not axes:
        raise BadInputError("Give a setting several values, such as: goalgraph sweep context_window=3,24")
    if prod(map(len, axes.values())) > MAX_CELLS:
        raise BadInputError(f"A sweep may have at most {MAX_CELLS} cells. Give fewer values.")
    cells = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    arms = {" ".join(f"{key}={show(value)}" for key, value in cell.items()): cell for cell in cells}
    docstring = f"Sweep over {', '.join(axes)}\n\nExploratory: no hypothesis was registered."
    # A preset is what the cells start from, so that one of its settings can be swept.
    base: dict[str, str] = {group: overrides.pop(group) for group in ("model", "task", "arm") if group in overrides}
    return StudyFile("sweep", docstring, Study(base=base, arms=arms, replicates=_REPLICATES)), overrides


def _values(key: str, text: str) -> list[Any]:
    if not any(mark in text for mark in ",(") and not text.startswith(("'", '"')):
        return [text]  # literal, as everywhere else
    try:
        override = OverridesParser.create().parse_override(f"value={text}")
        if not override.is_sweep_override():
            return [override.value()]
        values = islice(override.sweep_iterator(), MAX_CELLS + 1)
        return [value.text if isinstance(value, QuotedString) else value for value in values]
    except (HydraException, AssertionError) as error:
        raise BadInputError(
            f"Cannot read the values of '{key}': {str(error).splitlines()[0]}. "
            "Write a,b,c or range(1,4), and put a value that has odd characters in quotes."
        ) from None
