"""From a file to the columns that are needed, with every cell still as it was written."""

import codecs
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter
from pathlib import Path

import pandas as pd

from goalgraph_analysis.tabular.cells import Cell, Mark, is_missing, marks_that_fit
from goalgraph_analysis.tabular.errors import TableError, quoted
from goalgraph_analysis.tabular.formats.blocks import Block, Row
from goalgraph_analysis.tabular.formats.delimited import read_delimited
from goalgraph_analysis.tabular.formats.json_lines import read_json_lines
from goalgraph_analysis.tabular.formats.workbook import read_workbook

MAX_BYTES = 1_000_000_000
MAX_ROWS = 1_000_000
MAX_CELLS = 50_000_000

# Given a header's names, those that are worth keeping if they turn out to hold numbers.
Optional = Callable[[Sequence[str]], Collection[str]]


@dataclass(frozen=True)
class Sheet:
    """
    Attributes:
        cells: The columns that were kept, indexed by line.
        names: Every column of the file.
        partial: Those that some of its headers lack, as when unlike files are joined end to end.
        remarks: Lines that were passed over because they hold a lone cell.
        mark: The decimal mark that the file as a whole points to, if it does.
        unicode: False if it had to be read in a Windows code page.
    """

    cells: pd.DataFrame
    names: list[str]
    partial: set[str]
    remarks: list[Row]
    mark: Mark | None
    unicode: bool = True


def read_sheet(path: Path, arm: str, needed: Collection[str], optional: Optional, sheet: str | None = None) -> Sheet:
    """The format is told from the content, since files are often misnamed."""
    start = _first_bytes(path)
    if start.startswith(b"PK\x03\x04"):
        return _gather(read_workbook(path, arm, sheet), needed, optional)
    if sheet is not None:
        raise TableError("It is not an xlsx workbook, so it has no sheets. Leave --sheet out.")
    encoding = "utf-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    text = start.decode(encoding, "replace").lstrip()
    if "\0" in text.partition("\n")[0]:
        raise TableError("It is not CSV, TSV, JSON Lines or xlsx. Save it as xlsx, with no password, or as CSV UTF-8.")

    def read(encoding: str, errors: str) -> Sheet:
        with path.open(encoding=encoding, errors=errors, newline="") as file:
            is_json = text.startswith(("{", "[{")) or path.suffix.lower() in (".json", ".jsonl", ".ndjson")
            return _gather(read_json_lines(file) if is_json else read_delimited(file, arm), needed, optional)

    try:
        return read(encoding, "strict")
    except UnicodeDecodeError:
        if not start.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            # Digits are the same in every code page, so a wrong one can garble a name but never a number.
            return replace(read("cp1252", "backslashreplace"), unicode=False)
        raise TableError("It is cut short, or mixes encodings. Save it again as CSV UTF-8.") from None


def _first_bytes(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise TableError("It is a folder or a pipe. Name a file." if path.exists() else "There is no such file.")
        if (size := path.stat().st_size) > MAX_BYTES:
            raise TableError(
                f"It holds {size / 1e6:,.0f} MB, and the limit is {MAX_BYTES // 10**6:,} MB. "
                "Leave out the columns of long text."
            )
        with path.open("rb") as file:
            return file.read(4096)
    except OSError as error:
        raise TableError(f"It cannot be read: {error.strerror}.") from None


@dataclass
class _Column:
    """Equal cells share one object, and a column of prose is let go: that is what lets a large export fit."""

    cells: list[Cell] = field(default_factory=list)
    distinct: dict[Cell, Cell] = field(default_factory=dict)
    wanted: bool | None = None

    def extend(self, before: int, cells: list[Cell]) -> None:
        if self.wanted is None and (given := [cell for cell in set(cells) if not is_missing(cell)]):
            self.wanted = any(map(marks_that_fit, given))
        self.cells += [""] * (before - len(self.cells))
        self.cells += map(self.distinct.setdefault, cells, cells)


def _gather(blocks: Iterable[Block], needed: Collection[str], optional: Optional) -> Sheet:
    columns: dict[str, _Column] = {}
    names: dict[str, None] = {}
    headers: set[frozenset[str]] = set()
    lines: list[int] = []
    remarks: list[Row] = []
    mark = None
    for block in blocks:
        names |= dict.fromkeys(block.names)
        headers.update([frozenset(block.names)] if block.rows else [])
        rows = [row.cells for row in block.rows]
        for name, place in _places(block.names, {*needed, *optional(block.names)} - {""}).items():
            column = columns.setdefault(name, _Column(wanted=True if name in needed else None))
            if column.wanted is not False:
                column.extend(len(lines), list(map(itemgetter(place), rows)))
        lines += [row.line for row in block.rows]
        remarks += block.remarks
        mark = block.mark
        _check_size(len(lines), sum(len(column.cells) for column in columns.values()))
    if not lines:
        raise TableError("It has no rows of data.")
    index = pd.Index(lines)
    cells = {}
    for name in [name for name, column in columns.items() if column.wanted]:
        columns[name].extend(len(lines), [])
        cells[name] = pd.Series(columns.pop(name).cells, index=index, dtype=object)
    partial = {name for header in headers for name in names if name not in header}
    return Sheet(pd.DataFrame(cells, copy=False), [name for name in names if name], partial, remarks, mark)


def _places(names: Sequence[str], kept: Collection[str]) -> dict[str, int]:
    places: dict[str, int] = {}
    for place, name in enumerate(names):
        if name in kept and places.setdefault(name, place) != place:
            raise TableError(f"Columns {places[name] + 1} and {place + 1} are both named {quoted(name)}. Rename one.")
    return places


def _check_size(rows: int, cells: int) -> None:
    if rows > MAX_ROWS:
        raise TableError(f"It has over {MAX_ROWS:,} rows, which is the limit.")
    if cells > MAX_CELLS:
        raise TableError(f"It has over {MAX_CELLS:,} numbers, which is the limit. Name a test, to read fewer columns.")
