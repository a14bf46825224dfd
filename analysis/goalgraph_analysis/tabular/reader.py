"""From a file to the columns that are needed, with every cell still as it was written."""

import csv
import io
import json
import re
import sys
import warnings
import zipfile
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import chain, groupby, islice, pairwise
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TextIO, TypeVar

import pandas as pd

from goalgraph_analysis.tabular.cells import (
    UNNAMED,
    Cell,
    Mark,
    abridged,
    are_grades,
    column_key,
    is_missing,
    label,
    marks_that_fit,
    shortened,
)
from goalgraph_analysis.tabular.errors import ARM_OPTION, TableError, at, check_limit, listed, nearest, quoted
from goalgraph_analysis.tabular.json_stream import MAX_VALUE_CHARACTERS, JsonStream
from goalgraph_analysis.tabular.pandas_json import rows_of_frame

MAX_BYTES = 1_000_000_000
MAX_ROWS = 1_000_000
MAX_CELLS = 50_000_000
MAX_COLUMNS = 10_000
MAX_UNPACKED_BYTES = 50_000_000
MAX_SHEET_CELLS = 5_000_000
_MAX_LINES = 3 * MAX_ROWS  # bounds the memory used before rows are counted
_MAX_CELL_LENGTH = 10_000_000
_TOP_ROWS, _TOP_CHARACTERS = 100, 1_000_000
_CHUNK_ROWS, _CHUNK_OBJECTS, _CHUNK_CHARACTERS = 5_000, 500, 10_000_000
NOT_TEXT = "It is not UTF-8 text, xlsx, Parquet or a log. Save it as CSV UTF-8, or as xlsx with no password."
_UNCOMPUTED = "a formula with no saved result: open and save the workbook"

Header = tuple[str, ...]
Headers = dict[int, Header]  # by the line of each row; empty for a row that is not data
T = TypeVar("T")


class Row(NamedTuple):
    """`line` is where a person would find it: its first line in a text file, its row in a sheet."""

    line: int
    cells: Sequence[Cell]


class Sheet(NamedTuple):
    """
    Attributes:
        cells: The columns that were kept, indexed by line, or by words such as `row 3` where rows have no lines.
        names: Every column of the file.
        partial: Those that some of its headers lack, as when unlike files are joined end to end.
        remarks: Lines that were passed over because they hold a lone cell, such as a footnote.
        mark: The decimal mark that the file as a whole points to, if it does.
        numeric: The kept columns that have numbers, or yeses and noes, in them.
    """

    cells: pd.DataFrame
    names: list[str]
    partial: set[str]
    remarks: list[Row]
    mark: Mark | None
    numeric: frozenset[str] = frozenset()


def read_sheet(
    path: Path,
    arm: str,
    needed: Container[str],
    optional: Callable[[Header], Collection[str]],
    sheet: str | None,
    *,
    one_arm: bool = False,
    keeps_all: Callable[[Header], bool] = lambda header: False,
) -> Sheet:
    """Read a CSV, TSV, JSON Lines, JSON, Parquet or xlsx file.

    Args:
        path: The file.
        arm: The column by which a header is known.
        needed: The columns to keep.
        optional: Given a header, the columns to keep as well if they hold numbers.
        sheet: Which sheet of a workbook; by default the one with the arm column.
        one_arm: The file may have no arm column. Its header is then its first full row.
        keeps_all: Given a header, whether to keep enough of every other column to tell its cells apart.

    Returns:
        The kept columns, and what was passed over.
    """
    table = _Table(column_key(arm), needed, optional, one_arm, keeps_all)
    with path.open("rb") as file:
        if file.peek().startswith(b"PK\x03\x04"):
            return _read_workbook(file, arm, sheet, table)
        if sheet is not None:
            raise TableError("It is not an xlsx workbook, so it has no sheets. Leave --sheet out.")
        if file.peek().startswith(b"PAR1"):
            return _read_parquet(path, table)
        try:
            with io.TextIOWrapper(file, encoding="utf-8-sig") as text:
                return _read_text(path, text, arm, table)
        except UnicodeDecodeError:
            raise TableError(NOT_TEXT) from None


def _read_text(path: Path, text: TextIO, arm: str, table: "_Table") -> Sheet:
    start = text.read(_TOP_CHARACTERS)
    is_json = path.suffix.lower() in (".json", ".jsonl", ".ndjson")
    if re.match(r"\s*\[" if is_json else r"\s*\[\s*\{", start):
        return _read_objects(_array_rows(_from_line(text, 1)), table)
    if is_json or start.lstrip().startswith("{"):
        return _read_objects(_frame_rows(_from_line(text, 1), table) or _line_rows(_from_line(text, 1)), table)
    check_limit(path.stat().st_size, MAX_BYTES, "bytes", "Leave out the columns of long text.")
    if "\0" in start.lstrip().partition("\n")[0]:
        raise TableError(NOT_TEXT)
    return _read_csv(text, start, arm, table)


@dataclass
class _Table:
    """Gathers a file's rows a chunk at a time. Columns of prose are let go, which is what lets a large export fit."""

    arm: str
    needed: Container[str]
    optional: Callable[[Header], Collection[str]]
    one_arm: bool
    keeps_all: Callable[[Header], bool]
    others: set[str] = field(default_factory=set)
    headers: dict[Header, None] = field(default_factory=dict)
    numeric: dict[str, bool] = field(default_factory=dict)
    chunks: list[pd.DataFrame] = field(default_factory=list)
    rows: int = 0
    cells: int = 0

    def places(self, header: Header) -> dict[str, int]:
        header = _with_index(header)
        kept, places = self._asked(header), dict[str, int]()
        for place, name in enumerate(header):
            if name in kept and (first := places.setdefault(name, place)) != place:
                raise TableError(f"Columns {first + 1} and {place + 1} are both named {quoted(name)}. Rename one.")
        if self.keeps_all(header):
            return {name: place for place, name in enumerate(header) if name} | places
        return places

    def _asked(self, header: Header) -> set[str]:
        return {*filter(self.needed.__contains__, header), *set(self.optional(header)) - {UNNAMED}} - {""}

    def add(self, header: Header, rows: pd.DataFrame) -> None:
        """`rows` are indexed by line, and their columns by place in the header."""
        places, header = self.places(header), _with_index(header)
        self.others.update(places if self.keeps_all(header) else ())
        for name in self._asked(header) - self.numeric.keys():
            if given := [cell for cell in rows[places[name]].unique() if not is_missing(cell)]:
                self.numeric[name] = any(map(marks_that_fit, given)) or are_grades(given)
        kept = list(filter(self._keeps, places))
        self.headers[header] = None
        columns = {name: self._kept(name, rows[places[name]].tolist()) for name in kept}
        self.chunks.append(pd.DataFrame(columns, index=rows.index, dtype=object))
        self.rows, self.cells = self.rows + len(rows), self.cells + len(rows) * len(kept)
        check_limit(self.rows, MAX_ROWS, "rows", "Split it, or give it a row a session.")
        check_limit(self.cells, MAX_CELLS, "cells to read", "Name a test and --item, to read fewer columns.")

    def _keeps(self, name: str) -> bool:
        return name in self.needed or name in self.others or self.numeric.get(name, False)

    def _kept(self, name: str, cells: list[Cell]) -> list[Cell]:
        if name in (self.arm, "tripped", "ranges") or (name not in self.needed and self.numeric.get(name)):
            return cells
        shorten = shortened if name in self.needed else abridged
        short = {cell: shorten(cell) for cell in set(cells)}
        return [short[cell] for cell in cells]

    def as_sheet(self, remarks: list[Row], mark: Mark | None = None) -> Sheet:
        if not self.rows:
            raise TableError("It has no rows of data.")
        names = [name for name in dict.fromkeys(chain(*self.headers)) if name]
        kept = list(filter(self._keeps, names))
        for number, chunk in enumerate(self.chunks):
            self.chunks[number] = chunk.reindex(columns=kept, fill_value="").astype(object)
        partial = {name for header in self.headers for name in set(names).difference(header)}
        return Sheet(pd.concat(self.chunks), names, partial, remarks, mark, frozenset(filter(self.numeric.get, kept)))


# Headers, titles and other lines that are not data


def _with_index(header: Header) -> Header:
    return (UNNAMED, *header[1:]) if header[:1] == ("",) and UNNAMED not in header else header


def _filled(row: Row) -> int:
    return sum(bool(label(cell)) for cell in row.cells)


def _is_header(row: Row, arm: str) -> bool:
    return column_key(arm) in map(column_key, row.cells) and _filled(row) > 1


def _anchor(top: Sequence[Row], arm: str, table: _Table) -> str:
    """The column by which headers are known. With no arm column, one from the first row that looks like one."""
    if not table.one_arm or any(_is_header(row, arm) for row in top):
        return arm
    most = max(map(_filled, top), default=0)
    for row in top:
        names = [label(cell) for cell in row.cells if label(cell)]
        known = [name for name in names if column_key(name) in table.needed]
        if len(names) > 1 and (known or len(names) == most):
            return (known or names)[0]
    return arm


def _find_header(top: Sequence[Row], arm: str) -> Row:
    """The first row that names the arm column. What lies above it is a title, unless it looks like data."""
    if not any(map(_filled, top)):
        raise TableError("It is empty.")
    if _filled(fullest := max(top, key=_filled)) == 1:
        raise TableError("It has only one column. Separate columns with commas, semicolons or tabs.")
    if (header := next((row for row in top if _is_header(row, arm)), None)) is None:
        raise TableError(
            f"No header in the first {_TOP_ROWS} lines has a column {quoted(arm)}. "
            f"{nearest(arm, map(label, fullest.cells))} {ARM_OPTION}"
        )
    for row in top:
        if row.line < header.line and _filled(row) >= max(3, _filled(header)):
            raise TableError(
                f"Line {row.line} is a full row, but lies above the header on line {header.line}. "
                "Move it below the header if it is data, or delete it."
            )
    return header


def _classify(rows: Iterator[Row], arm: str) -> tuple[Headers, list[Row]]:
    """The header over each row, and the rows that hold a lone cell.

    The first row is a header. A later one, as in files joined end to end, names the columns from there on.
    """
    first, key = next(rows), column_key(arm)
    header = tuple(map(column_key, first.cells))
    place, width = header.index(key), len(header)
    headers: Headers = {first.line: ()}
    remarks: list[Row] = []
    arms: set[Cell] = set()
    started = False
    for row in rows:
        headers[row.line] = ()
        check_limit(len(headers), _MAX_LINES, "lines", "Delete the empty ones, or split it.")
        # Nearly every row is of a known arm and the right width, and needs no closer look.
        if len(row.cells) != width or row.cells[place] not in arms:
            names = tuple(map(column_key, row.cells))
            if key in names and set(names).intersection(header) - {key, ""}:
                header, place, width, started = names, names.index(key), len(names), False
                continue
            if _filled(row) <= 1 and (len(row.cells) < width or not any(map(label, row.cells[place : place + 1]))):
                remarks += [row] * _filled(row)
                continue
            # A separator may end every row, or the header alone. Any other difference may have shifted the columns.
            if (count := len(row.cells)) != width and (started or any([*names[width:], *header[count:]])):
                fix = "Quote any cell that holds the separator." if count > width else "Complete or delete it."
                raise TableError(f"Line {row.line} has {count} cells, where the table has {width}. {fix}")
            width = count
            arms.update([row.cells[place]] if names[place] else [])
        headers[row.line], started = header, True
    return headers, remarks


def _chunks(rows: Iterable[tuple[int, T]], headers: Headers) -> Iterator[tuple[Header, dict[int, T]]]:
    """The rows that are data, by line, a chunk at a time. Those of a chunk share their header."""
    for header, run in groupby((row for row in rows if headers[row[0]]), key=lambda row: headers[row[0]]):
        while chunk := dict(islice(run, _CHUNK_ROWS)):
            yield header, chunk


# CSV and TSV


def _read_csv(file: TextIO, start: str, arm: str, table: _Table) -> Sheet:
    # pandas pads a short row, runs an open quote on into later rows, and gives no line numbers, so the rows are
    # checked first. The csv module has one limit for the whole process, and a model's reply can exceed its default.
    limit = csv.field_size_limit(_MAX_CELL_LENGTH)
    try:
        separator, top = _split_top(start, arm)
        arm = _anchor(top, arm, table)
        first = _find_header(top, arm).line
        headers, remarks = _classify(_split(_from_line(file, first), separator, first, strict=True), arm)
    finally:
        csv.field_size_limit(limit)
    lines = _from_line(file, first)
    texts = ((line, "".join(islice(lines, end - line))) for line, end in pairwise([*headers, sys.maxsize]))
    for header, chunk in _chunks(texts, headers):
        rows = pd.read_csv(
            io.BytesIO("".join(chunk.values()).encode()),
            sep=separator,
            header=None,
            usecols=list(table.places(header).values()),
            dtype=object,
            na_filter=False,  # or an arm named None would be missing
            skipinitialspace=True,
        )
        table.add(header, rows.set_axis(list(chunk)))
    return table.as_sheet(remarks, _likely_mark([row for row in top if row.line > first], separator))


def _from_line(file: TextIO, line: int) -> TextIO:
    file.seek(0)
    for _ in range(line - 1):
        file.readline()
    return file


def _split_top(text: str, arm: str) -> tuple[str, list[Row]]:
    """Split by the separator that gives the widest header, or failing any header, the widest row."""
    declared = re.match(r'"?sep=([!#-~])', text, re.IGNORECASE)
    tops = {
        separator: list(islice(_split(io.StringIO(text), separator, 1, strict=False), _TOP_ROWS))
        for separator in (declared[1] if declared else "") + ",;\t|"
    }

    def fit(separator: str) -> tuple[int, int]:
        headers = (_filled(row) for row in tops[separator] if _is_header(row, arm))
        return next(headers, 0), max(map(_filled, tops[separator]), default=0)

    best = max(tops, key=fit)
    return best, tops[best]


def _split(file: TextIO, separator: str, first_line: int, *, strict: bool) -> Iterator[Row]:
    reader = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=strict)
    line = first_line
    try:
        for cells in reader:
            yield Row(line, cells)
            line = first_line + reader.line_num
    except csv.Error as error:
        raise TableError(
            f"Line {line} has a quotation mark that does not close where its cell ends ({str(error)!r}). "
            'Put quotes around the whole cell, and double those inside it: "a ""b"" c".'
        ) from None


def _likely_mark(rows: Sequence[Row], separator: str) -> Mark | None:
    """The one mark that the first rows' numbers call for. Among commas, a point goes without saying."""
    fits = map(marks_that_fit, {cell for row in rows for cell in row.cells})
    marks = {mark for each in fits if len(each) == 1 for mark in each}
    if separator == "," and not marks:
        return "."
    return marks.pop() if len(marks) == 1 else None


# JSON Lines and JSON arrays


class _Object(NamedTuple):
    place: int | str
    values: dict[str, Any]
    characters: int


def _line_rows(file: TextIO) -> Iterator[_Object]:
    for line, text in enumerate(iter(lambda: file.readline(MAX_VALUE_CHARACTERS + 1), ""), 1):
        check_limit(len(text), MAX_VALUE_CHARACTERS, f"characters on line {line}", "Put one object on each line.")
        check_limit(line, _MAX_LINES, "lines", "Delete the empty ones, or split it.")
        if text.strip():
            yield _Object(line, _parse_object(line, text), len(text))


def _frame_rows(file: TextIO, table: _Table) -> Iterator[_Object] | None:
    stream, rows = JsonStream(file, parse_int=str), None
    with suppress(TableError):  # it is then read as JSON Lines, which names the line at fault
        first = stream.value()
        rows = None if stream.peek() else rows_of_frame(first, table.needed)
    return None if rows is None else (_Object(f"row {number}", row, 0) for number, row in enumerate(rows, 1))


def _array_rows(file: TextIO) -> Iterator[_Object]:
    stream = JsonStream(file, parse_int=str)
    for number in stream.records():
        start, values = stream.offset, stream.value()
        if not isinstance(values, dict):
            raise TableError(f"Row {number} of the array is not a JSON object. Give each row as one.")
        yield _Object(f"row {number}", values, stream.offset - start)


def _read_objects(objects: Iterator[_Object], table: _Table) -> Sheet:
    while chunk := _next_objects(objects):
        keys = {name: column_key(name) for name in dict.fromkeys(chain(*chunk.values()))}
        met = {*keys.values(), *table.numeric, *table.others}
        check_limit(len(met), MAX_COLUMNS, "keys", "Give every row the same ones.")
        header, rows = tuple(dict.fromkeys(keys.values())), []
        for place, values in chunk.items():
            if len(cells := {keys[name]: value for name, value in values.items()}) < len(values):
                raise TableError(f"{at(place)} has two keys that differ only in case or spacing. Rename one.")
            rows.append([_as_cell(cells.get(name), json.dumps) for name in header])
        table.add(header, pd.DataFrame(rows, index=list(chunk), dtype=object))
    return table.as_sheet([])


def _next_objects(objects: Iterator[_Object]) -> dict[int | str, dict[str, Any]]:
    chunk, characters = {}, 0
    for each in islice(objects, _CHUNK_OBJECTS):
        chunk[each.place], characters = each.values, characters + each.characters
        if characters > _CHUNK_CHARACTERS:
            break
    return chunk


def _parse_object(line: int, text: str) -> dict[str, Any]:
    try:
        # Whole numbers stay text, which keeps long ids exact. `pd.read_json` would round them.
        if isinstance(value := json.loads(text.lstrip("\ufeff"), parse_int=str), dict):
            return value
    except (ValueError, RecursionError):
        pass
    raise TableError(
        f"Line {line} is not a JSON object: {quoted(text.strip())}. "
        "Put one whole object on each line, or make the file one array of them."
    )


def _as_cell(value: Any, as_text: Callable[[Any], str] = str) -> Cell:
    return value if isinstance(value, str | float) else "" if value is None else as_text(value)


# Parquet


def _read_parquet(path: Path, table: _Table) -> Sheet:
    from goalgraph_analysis.tabular.parquet import ParquetTable

    with ParquetTable.opened(path) as file:
        check_limit(file.rows, MAX_ROWS, "rows", "Split it, or give it a row a session.")
        # pandas stores an index that has no name under one of its own.
        names = [re.sub(r"__index_level_\d+__", "", name.replace("__index_level_0__", UNNAMED)) for name in file.names]
        header = tuple(map(column_key, names))
        for rows in file.chunks(list(table.places(header).values())):
            table.add(header, rows)
    return table.as_sheet([])


# xlsx


def _read_workbook(file: BinaryIO, arm: str, sheet: str | None, table: _Table) -> Sheet:
    try:
        with zipfile.ZipFile(file) as archive, warnings.catch_warnings(action="ignore"):  # openpyxl's, about styles
            size = sum(member.file_size for member in archive.infolist())  # zipfile unpacks no more than is declared
            check_limit(size, MAX_UNPACKED_BYTES, "bytes when unpacked", "Save the sheet as CSV.")
            rows = _chosen_sheet(file, arm, sheet)
    except (TableError, ImportError):
        raise
    except Exception:  # a damaged workbook fails with whatever its zip or XML parser raises
        raise TableError("It is damaged, or is an archive other than xlsx. Save it again as xlsx or CSV.") from None
    arm = _anchor(rows[:_TOP_ROWS], arm, table)
    first, names = _find_header(rows[:_TOP_ROWS], arm)
    # A sheet's cells keep their columns, so rows of other lengths are harmless.
    rows = [Row(line, [*cells, *[""] * len(names)][: len(names)]) for line, cells in rows if line >= first]
    headers, remarks = _classify(iter(rows), arm)
    for header, chunk in _chunks(rows, headers):
        table.add(header, pd.DataFrame(chunk.values(), index=list(chunk), dtype=object))
    return table.as_sheet(remarks)


def _chosen_sheet(file: BinaryIO, arm: str, sheet: str | None) -> list[Row]:
    # Not `pd.read_excel`, which takes #DIV/0! and a formula that was never computed for missing values.
    from openpyxl import load_workbook  # type: ignore[import-untyped, unused-ignore]

    with (
        closing(load_workbook(file, read_only=True, data_only=True)) as results,
        closing(load_workbook(file, read_only=True)) as formulas,
    ):
        sheets = {each.title: (each, formulas[each.title]) for each in results.worksheets}
        if sheet is None:
            tops = {name: _sheet_rows(*pair, _TOP_ROWS) for name, pair in sheets.items()}
            names = [name for name, top in tops.items() if any(_is_header(row, arm) for row in top)]
            if len(names) > 1:
                raise TableError(
                    f"The sheets {listed(names)} each have a column {quoted(arm)}. Pick one with --sheet NAME."
                )
            sheet = names[0] if names else max(tops, key=lambda name: len(tops[name]))
        if sheet not in sheets:
            raise TableError(f"There is no sheet {quoted(sheet)}. {nearest(sheet, sheets)}")
        return _sheet_rows(*sheets[sheet], None)


def _sheet_rows(results: Any, formulas: Any, last: int | None) -> list[Row]:
    """Only by reading both views can a formula that was never computed be told from an empty cell."""
    for view in (results, formulas):
        view.reset_dimensions()  # some programs declare a smaller sheet than they write
    rows, count = [], 0
    computed = enumerate(results.iter_rows(max_row=last), 1)  # read only as far as the last formula
    for line, typed in enumerate(formulas.iter_rows(max_row=last), 1):
        count += len(typed) or 1
        check_limit(count, MAX_SHEET_CELLS, "cells in the sheet", "Save it as CSV.")
        values = [cell.value for cell in typed]
        if any(cell.data_type == "f" for cell in typed):
            values = [
                _UNCOMPUTED if value is not None and cell.value is None and cell.data_type == "n" else cell.value
                for value, cell in zip(values, next(row for at, row in computed if at == line), strict=True)
            ]
        rows += [Row(line, [*map(_as_cell, values)])] * bool(values)
    return rows
