"""What is asked of a table."""

from dataclasses import dataclass

from goalgraph_analysis.tabular.cells import Mark


@dataclass(frozen=True, kw_only=True)
class Request:
    """
    Attributes:
        compare: Two arms, the first being `higher`. Without them, every arm is summarised.
        fisher: Yes-or-no columns to test.
        mann_whitney: Numeric columns to test. With no test of either kind, every numeric column is summarised.
        arm: The column that holds the arms.
        lost: The column that flags rows to count and leave out; by default `lost`, if there is one.
        unit: The column whose equal values mark, within an arm, rows that are averaged into one unit, and pair
            two arms. By default `unit_id`, or a column that names the item. With `none`, every session is a unit.
        sheet: Which sheet of a workbook; by default the one with the arm column.
        decimal: The decimal mark, for numbers that leave it in doubt.
    """

    compare: tuple[str, str] | None = None
    fisher: tuple[str, ...] = ()
    mann_whitney: tuple[str, ...] = ()
    arm: str = "arm"
    lost: str | None = None
    unit: str | None = None
    sheet: str | None = None
    decimal: Mark | None = None

    @property
    def tested(self) -> tuple[str, ...]:
        return (*self.fisher, *self.mann_whitney)
