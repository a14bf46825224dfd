"""Which column plays which part."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from goalgraph_analysis.tabular.cells import column_key, is_missing, marks_that_fit
from goalgraph_analysis.tabular.errors import ARM_OPTION, TableError, nearest, quoted
from goalgraph_analysis.tabular.items import ITEM_COLUMNS
from goalgraph_analysis.tabular.reading import Sheet
from goalgraph_analysis.tabular.request import Request

_BOOKKEEPING = ("session_id", "fingerprint", "simulated", "finished", "turn", "unit_id", "copy_key", "lost")
_NO_OUTCOMES = frozenset({"arm", "replicate", "item_index", "session_id", "unit_id", "turn", "tokens_estimated"})


@dataclass(frozen=True)
class Layout:
    """
    Attributes:
        named: The user said what the unit is, or that there is none.
        exported: GoalGraph wrote the table, so `finished`, `simulated` and `fingerprint` mean what they do there.
        turns: A row is a turn, and `session_id` tells whose.
        tripwires: The column `tripped` names those that tripped on a row's arm.
    """

    arm: str
    lost: str | None
    unit: str | None
    named: bool
    exported: bool
    turns: bool
    tripwires: bool

    @property
    def planned(self) -> bool:
        """The units are those of the study that was exported."""
        return self.exported and self.unit == "unit_id" and not self.named

    def is_outcome(self, name: str) -> bool:
        parts = (self.arm, self.lost, self.unit, *_BOOKKEEPING * self.exported, *["tripped"] * self.tripwires)
        return name not in _NO_OUTCOMES and name not in parts


def needed_columns(request: Request) -> set[str]:
    named = (request.arm, request.lost, request.unit, *request.tested)
    items = ITEM_COLUMNS if request.unit is None else ()
    return {*_BOOKKEEPING, "tripped", "replicate", *items, *(column_key(name) for name in named if name is not None)}


def summarised_columns(request: Request, names: Sequence[str]) -> Sequence[str]:
    """None when a test is named. In an export, the settings come first and are no outcomes."""
    if request.tested:
        return ()
    last_label = next((name for name in ("turn", "lost_reason") if name in names), None)
    return names[names.index(last_label) + 1 :] if last_label and _is_export(names) else names


def layout_of(request: Request, sheet: Sheet) -> Layout:
    names = sheet.names
    turns = "session_id" in names and "turn" in names
    lost, unit = column_key(request.lost or "lost"), column_key(request.unit or "unit_id")
    for name in (request.arm, request.lost, None if unit == "none" else request.unit, *request.tested):
        if name is not None and column_key(name) not in names:
            advice = " A session's outcomes are in the export without --turns." * (turns and _is_export(names))
            advice = f" {ARM_OPTION}" if name == request.arm else advice
            raise TableError(f"There is no column {quoted(name)}. {nearest(name, names)}{advice}")
    arm = column_key(request.arm)
    for name in request.tested:
        if column_key(name) in (arm, lost):
            raise TableError(f"Column {quoted(name)} says which rows are compared, so it cannot also be tested.")
    return Layout(
        arm=arm,
        lost=lost if lost in names else None,
        unit=unit if unit in names else None,
        named=request.unit is not None,
        exported=_is_export(names),
        turns=turns,
        tripwires=_is_export(names) and _names_tripwires(sheet),
    )


def _names_tripwires(sheet: Sheet) -> bool:
    """In an export without that column, a study's own number or yes-or-no outcome may be called `tripped`."""
    if "tripped" not in sheet.names:
        return False
    given = [cell for cell in set(sheet.cells["tripped"].tolist()) if not is_missing(cell)]
    return not given or not all(map(marks_that_fit, given)) or ("exploratory", "tripped") in pairwise(sheet.names)


def _is_export(names: Sequence[str]) -> bool:
    return "session_id" in names and "fingerprint" in names
