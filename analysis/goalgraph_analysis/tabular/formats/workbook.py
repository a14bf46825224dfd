"""One sheet of an xlsx workbook."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, BinaryIO

from goalgraph_analysis.tabular.cells import Cell
from goalgraph_analysis.tabular.errors import TableError, listed, nearest, quoted
from goalgraph_analysis.tabular.formats.blocks import TOP_ROWS, Block, Row, blocks_under, header_of, is_header

MAX_UNPACKED_BYTES = 50_000_000
MAX_SHEET_CELLS = 5_000_000
_UNCOMPUTED = "a formula with no saved result: open and save the workbook"


def read_workbook(path: Path, arm: str, sheet: str | None) -> list[Block]:
    try:
        with path.open("rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # openpyxl's, about styles and extensions that it passes over
            _check_size(file)
            rows = _read_rows(file, arm, sheet)
    except (TableError, ImportError):
        raise
    except Exception:  # a damaged workbook fails with whatever its zip or XML parser raises
        raise TableError("It is damaged, or is an archive other than xlsx. Save it again as xlsx or CSV.") from None
    header = header_of(rows[:TOP_ROWS], arm)
    width = len(header.cells)
    # A sheet's cells keep their columns, so rows of other lengths are harmless.
    below = (Row(line, [*cells, *[""] * width][:width]) for line, cells in rows if line > header.line)
    return list(blocks_under(header, below, arm))


def _check_size(file: BinaryIO) -> None:
    """zipfile never unpacks more than a member declares, so the declared sizes can be trusted."""
    with zipfile.ZipFile(file) as archive:
        size = sum(member.file_size for member in archive.infolist())
    if size > MAX_UNPACKED_BYTES:
        raise TableError(
            f"It unpacks to {size / 1e6:,.0f} MB, and the limit for a workbook is {MAX_UNPACKED_BYTES // 10**6} MB. "
            "Save the sheet as CSV."
        )


def _read_rows(file: BinaryIO, arm: str, sheet: str | None) -> list[Row]:
    from openpyxl import load_workbook  # type: ignore[import-untyped, unused-ignore]

    with (
        closing(load_workbook(file, read_only=True, data_only=True)) as results,
        closing(load_workbook(file, read_only=True)) as formulas,
    ):
        sheets = {each.title: (each, formulas[each.title]) for each in results.worksheets}
        if sheet is None:
            sheet = _sheet_with_arms({name: _rows(*pair, TOP_ROWS) for name, pair in sheets.items()}, arm)
        if sheet not in sheets:
            raise TableError(f"There is no sheet {quoted(sheet)}. {nearest(sheet, sheets)}")
        return _rows(*sheets[sheet], None)


def _sheet_with_arms(tops: dict[str, list[Row]], arm: str) -> str:
    names = [name for name, top in tops.items() if any(is_header(row, arm) for row in top)]
    if len(names) > 1:
        raise TableError(f"The sheets {listed(names)} each have a column {quoted(arm)}. Pick one with --sheet NAME.")
    return names[0] if names else max(tops, key=lambda name: len(tops[name]))


def _rows(results: Any, formulas: Any, last: int | None) -> list[Row]:
    """Only by reading both views can a formula that was never computed be told from an empty cell."""
    rows: dict[int, list[Cell]] = {}
    last_formula = 0
    for line, cells in _lines(formulas, last):
        rows[line] = [_cell(cell.value) for cell in cells]
        if any(cell.data_type == "f" for cell in cells):
            last_formula = line
    for line, cells in _lines(results, last_formula) if last_formula else ():
        rows[line] = [
            _UNCOMPUTED if typed != "" and cell.value is None and cell.data_type == "n" else _cell(cell.value)
            for typed, cell in zip(rows[line], cells, strict=True)
        ]
    return [Row(*each) for each in rows.items()]


def _lines(sheet: Any, last: int | None) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # some programs declare a smaller sheet than they write
    count = 0
    for line, cells in enumerate(sheet.iter_rows(max_row=last), 1):
        count += len(cells) or 1
        if count > MAX_SHEET_CELLS:
            raise TableError(f"The sheet spans over {MAX_SHEET_CELLS:,} cells, which is the limit. Save it as CSV.")
        if cells:
            yield line, cells


def _cell(value: Any) -> Cell:
    if value is None:
        return ""
    return value if isinstance(value, float) else str(value)
