"""What is asked of some files."""

from dataclasses import dataclass
from typing import Literal

from goalgraph_analysis.tabular.cells import Mark, column_key, label
from goalgraph_analysis.tabular.errors import TableError, quoted


@dataclass(frozen=True, kw_only=True)
class Request:
    """
    Attributes:
        compare: Two sides, the first being `higher` or `new`. Each is an arm, or a level such as `effort=high`.
        difference: Columns whose means over items are compared.
        repeats: Whether `difference` takes an item's mean, or asks that any or all of its repeats succeed.
        non_inferior: Columns in which the first side is to be no worse than the second by `within`.
        better: Which way those are better.
        range: The least and greatest value that the columns of either test can take.
        fisher: Yes-or-no columns to test.
        mann_whitney: Numeric columns to test. With no test of any kind, every numeric column is summarised.
        arm: The column that holds the arms.
        lost: The column that flags rows to count and leave out; by default `lost`, if there is one.
        unit: The column whose equal values mark, within an arm, rows that are averaged into one unit, and pair
            two arms. By default `unit_id`, or a column that names the item. With `none`, every session is a unit.
            Several columns, with commas between them, make one id.
        cluster: The column whose equal values mark items that are not independent, or `none`. By default, the one
            that an export or a log names.
        where: Conditions such as `filter=strict`, which rows must meet. `*` in the value stands for any text.
        sheet: Which sheet of a workbook; by default the one with the arm column.
        decimal: The decimal mark, for numbers that leave it in doubt.
    """

    compare: tuple[str, str] | None = None
    difference: tuple[str, ...] = ()
    repeats: Literal["mean", "any", "all"] = "mean"
    non_inferior: tuple[str, ...] = ()
    within: float | None = None
    better: Literal["higher", "lower"] = "higher"
    range: tuple[float, float] | None = None
    fisher: tuple[str, ...] = ()
    mann_whitney: tuple[str, ...] = ()
    arm: str = "arm"
    lost: str | None = None
    unit: str | None = None
    cluster: str | None = None
    where: tuple[str, ...] = ()
    sheet: str | None = None
    decimal: Mark | None = None

    @property
    def tested(self) -> tuple[str, ...]:
        return (*self.difference, *self.non_inferior, *self.fisher, *self.mann_whitney)

    @property
    def needs_pairs(self) -> bool:
        return bool(self.difference or self.non_inferior)

    @property
    def conditions(self) -> list[tuple[str, str]]:
        """`where`, as each column's key and its value."""
        return [(column_key(name), label(value)) for name, _, value in (each.partition("=") for each in self.where)]

    @property
    def unit_parts(self) -> list[str]:
        return [column_key(name) for name in self.unit.split(",")] if self.unit else []

    @property
    def columns(self) -> set[str]:
        """The keys of all that are named."""
        factors = [name for side in self.compare or () for name in levels_in(side)]
        named = (self.arm, self.lost, self.unit, self.cluster, *self.tested, *factors, *dict(self.conditions))
        return {column_key(name) for name in named if name is not None}.union(self.unit_parts)

    def check(self) -> None:
        if self.compare and label(self.compare[0]) == label(self.compare[1]):
            raise TableError("--compare needs two different arms.")
        if not all(column_key(name) for name in (self.arm, self.lost, self.unit, self.cluster) if name is not None):
            raise TableError("--arm, --lost, --item and --cluster each need a column's name.")
        for each in self.where:
            if "=" not in each or not column_key(each.partition("=")[0]):
                raise TableError(f"--where takes COLUMN=VALUE, not {quoted(each)}.")
        if self.non_inferior and self.within is None:
            raise TableError("--non-inferior needs --within MARGIN: how much worse would still be acceptable.")
        if not self.non_inferior and (self.within is not None or self.better != "higher"):
            raise TableError("--within and --better go with --non-inferior COLUMN.")
        if self.range and not (self.needs_pairs and self.range[0] < self.range[1]):
            raise TableError("--range LOW HIGH goes with --difference or --non-inferior, and LOW is below HIGH.")


def levels_in(side: str) -> dict[str, str]:
    """`size=small,effort=high` names a level of each of two factors. A comma with no `=` after it is a level's own."""
    parts: list[str] = []
    for part in side.split(","):
        if "=" in part or not parts:
            parts.append(part)
        else:
            parts[-1] += f",{part}"
    return {label(name): label(level) for name, sign, level in (each.partition("=") for each in parts) if sign}
