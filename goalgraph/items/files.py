"""Reads the rows of a JSON, JSON Lines, CSV or Parquet file, with every value as it was written.

What is wrong with a file is raised as a ValueError.
"""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

MAX_BYTES = 200_000_000
MAX_ITEMS = 1_000_000
_SPACE = re.compile(r"[\s\ufeff]*")
_TOTAL = re.compile(r"(grand )?totals?:?|(sum|average|mean):?", re.IGNORECASE)
_ESCAPED_QUOTE = re.compile(r'(?:^|\t)"[^\t\n]*?["\\]"', re.MULTILINE)
_SHAPE = re.compile(r"(?P<number>-?\d[\d.,]*)|(?P<letter>[A-Z])|(?P<question>.*\?)|(?P<word>\S*)", re.DOTALL)
_QUOTING = 'Put quotes around the whole cell, and double those inside it: "a ""b"" c".'
_TOP_ROWS, _TOP_CHARACTERS = 20, 1_000_000
_FORMATS = "Save it as JSON Lines, JSON or CSV in UTF-8, or as Parquet."


class Row(NamedTuple):
    """`place` is where a person would find it, such as "line 7"."""

    place: str
    fields: Any


def rows_in(path: Path, named: Collection[str]) -> Iterator[Row]:
    """`named` are fields that the rows must have, by which a header can be told from a title."""
    try:
        if not path.is_file():
            raise ValueError("it is not a file." if path.exists() else f"there is no such file at {path}.")
        check_limit(path.stat().st_size, MAX_BYTES, "bytes")
        with path.open("rb") as file:
            is_parquet = file.read(4) == b"PAR1"
        text = "" if is_parquet else path.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise ValueError(f"it is not UTF-8 text. {_FORMATS}") from None
    except OSError as error:
        raise ValueError(f"it cannot be read: {error.strerror}.") from None
    if is_parquet:
        return _parquet_rows(path)
    if "\0" in text[:100]:
        raise ValueError(f"it is not UTF-8 text. {_FORMATS}")
    suffix = path.suffix.lower()
    if suffix in (".json", ".jsonl", ".ndjson") or (suffix not in (".csv", ".tsv") and re.match(r"\s*[\[{]", text)):
        return _json_rows(text, is_lines=suffix in (".jsonl", ".ndjson"))
    return _csv_rows(text, named, "\t,;|" if suffix == ".tsv" else ",;\t|")


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise ValueError(f"it has over {limit:,} {what}, which is the limit. Give a part of it, or fewer fields.")


def check_names(names: list[Any], place: str) -> None:
    if len(set(names)) < len(names):
        raise ValueError(f"{place} has two fields named {Counter(names).most_common(1)[0][0]!r}. Rename one.")


# Parquet


def _parquet_rows(path: Path) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            check_limit(file.metadata.num_rows, MAX_ITEMS, "items")
            check_names(names := file.schema_arrow.names, "it")
            kept = [name for name in names if not re.fullmatch(r"__index_level_\d+__", name)]  # pandas's row numbers
            count = size = 0
            for batch in file.iter_batches(batch_size=256):
                check_limit(size := size + batch.nbytes, MAX_BYTES, "bytes when unpacked")
                for fields in batch.select(kept).to_pylist():
                    yield Row(f"row {(count := count + 1)}", fields)
    except (pa.ArrowException, OSError, OverflowError) as error:
        raise ValueError(f"it is damaged Parquet ({error}). Save it again.") from None


# JSON


def _json_rows(text: str, *, is_lines: bool) -> Iterator[Row]:
    """An array, one object after another, or an object that holds one array of them."""
    values = _JsonValues(text)
    if values.take("["):
        yield from values.of_array()
        return
    first = list(islice(rest := values.in_turn(), 2))
    if len(first) != 1 or is_lines or not isinstance(whole := first[0].fields, dict):
        yield from first
        yield from rest
        return
    lists = [name for name, value in whole.items() if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(lists) != 1:
        found = f"the lists {', '.join(map(repr, lists))}" if lists else "no list of items"
        raise ValueError(f"it is one object, with {found}. Save the items alone, as an array or one to a line.")
    yield from (Row(f"entry {number} of {lists[0]!r}", each) for number, each in enumerate(whole[lists[0]], 1))


class _JsonValues:
    """Reads a value at a time, since `json.loads` does not say on which line each begins."""

    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0
        self._line, self._counted = 1, 0
        self._decoder = json.JSONDecoder(object_pairs_hook=self._object)

    def take(self, sign: str) -> bool:
        is_next = self._has_more() and self._text.startswith(sign, self._at)
        self._at += is_next
        return is_next

    def in_turn(self) -> Iterator[Row]:
        while self._has_more():
            yield self._next()

    def of_array(self) -> Iterator[Row]:
        count = 0
        while not self.take("]"):
            if count and not self.take(","):
                raise ValueError(f"{self._place()} is not JSON: a comma or a closing bracket is missing.")
            place, fields = self._next()
            yield Row(f"{place} (entry {(count := count + 1)})", fields)
        if self._has_more():
            raise ValueError(f"{self._place()} comes after the array has closed. Give one array, or an object a line.")

    def _has_more(self) -> bool:
        self._at = space.end() if (space := _SPACE.match(self._text, self._at)) else self._at
        return self._at < len(self._text)

    def _place(self) -> str:
        self._line += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        return f"line {self._line}"

    def _next(self) -> Row:
        self._has_more()
        place = self._place()
        try:
            value, self._at = self._decoder.raw_decode(self._text, self._at)
        except json.JSONDecodeError as error:
            where = f"line {error.lineno}, column {error.colno}"
            raise ValueError(
                f"what begins on {place} is not JSON. {error.msg.removesuffix(' at')} at {where}."
            ) from None
        return Row(place, value)

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(fields := dict(pairs)) < len(pairs):
            check_names([name for name, _ in pairs], self._place())
        return fields


# CSV and TSV


class _Line(NamedTuple):
    number: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


def _csv_rows(text: str, named: Collection[str], separators: str) -> Iterator[Row]:
    limit = csv.field_size_limit(MAX_BYTES)  # which is the whole process's
    try:
        declared = re.match(r'"?sep=(.)', text, re.IGNORECASE)
        top = text[:_TOP_CHARACTERS]
        options = [(_header(top, each, named), each) for each in (declared[1] if declared else separators)]
        header, separator = max(options, key=lambda option: option[0].filled)
        body = _body(text, separator, header)
    finally:
        csv.field_size_limit(limit)
    names = [cell.strip() for cell in header.cells]
    if not set(named) & set(names) and _is_item(names, body[:_TOP_ROWS]):
        raise ValueError(
            f"line {header.number} looks like an item, not a header. Add a line above it that names the columns. "
            "If it is the header, name one of its columns as id=."
        )
    check_names(list(filter(None, names)), f"line {header.number}")
    # Files that are joined end to end repeat their header.
    body = [each for each in body if [cell.lstrip("\ufeff").strip() for cell in each.cells] != names or len(names) == 1]
    if body and body[-1].filled < header.filled and _TOTAL.fullmatch(next(filter(None, body[-1].cells))):
        raise ValueError(f"line {body[-1].number} looks like a total, which is no item. Delete it, or fill its cells.")
    return (Row(f"line {each.number}", _fields(each, names)) for each in body)


def _body(text: str, separator: str, header: _Line) -> list[_Line]:
    """Many TSV files quote nothing, so that a quotation mark is only text. One that cannot be a quote shows which."""

    def read(quoting: Literal[0, 3]) -> list[_Line]:
        lines = _split(text, separator, strict=True, quoting=quoting)
        return list(islice((each for each in lines if each.number > header.number and each.filled), MAX_ITEMS + 1))

    try:
        return read(csv.QUOTE_MINIMAL)
    except ValueError:
        if separator != "\t" or _ESCAPED_QUOTE.search(text):
            raise
        return read(csv.QUOTE_NONE)


def _is_item(names: list[str], rows: list[_Line]) -> bool:
    """Whether each name is like a cell below it, and some column is all numbers, letters or questions, name and all."""

    def shape(cell: str) -> str:
        found = _SHAPE.fullmatch(cell.strip())
        return (found and found.lastgroup) or "words"

    columns = [{shape(cell) for cell in column} for column in zip(*(each.cells for each in rows), strict=False)]
    pairs = list(zip(map(shape, names), columns, strict=False))
    is_telling = any(below == {own} and own in ("number", "letter", "question") for own, below in pairs)
    is_alike = all(own in below or (own == "question" and "words" in below) for own, below in pairs)
    return is_telling and is_alike and names != list(map(str, range(len(names))))  # as pandas numbers its columns


def _header(top: str, separator: str, named: Collection[str]) -> _Line:
    """The first row, unless that is a title: a lone cell above a gap, or above a row that has the named fields."""
    lines = list(islice(_split(top, separator, strict=False), _TOP_ROWS))
    filled = [each for each in lines if each.filled and not each.cells[0].lower().startswith("sep=")]
    wide = next((each for each in filled if each.filled > 1), None)
    if wide and wide is not filled[0]:
        is_named = bool(named) and set(named) <= {cell.strip() for cell in wide.cells}
        if is_named or not lines[lines.index(wide) - 1].filled:
            return wide
    return filled[0] if filled else _Line(0, [])


def _split(text: str, separator: str, *, strict: bool, quoting: Literal[0, 3] = csv.QUOTE_MINIMAL) -> Iterator[_Line]:
    """Spaces around a cell are padding, unless they are within its quotes."""
    lines, number, start = io.StringIO(text), 1, 0
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict, quoting=quoting)
    try:
        for cells in reader:
            written = text[start : (start := lines.tell())]
            if strict and reader.line_num > number and _are_rows(written, separator, len(cells)):
                raise ValueError(
                    f"the quotation marks on lines {number} and {reader.line_num} join what look like rows. "
                    f"{_QUOTING} If it is one cell, save the file as JSON Lines."
                )
            yield _Line(number, [_unpadded(cell, written) if cell.endswith(" ") else cell for cell in cells])
            number = reader.line_num + 1
    except csv.Error:
        raise ValueError(
            f"line {number} has a quotation mark that does not close where its cell ends. {_QUOTING}"
        ) from None


def _are_rows(written: str, separator: str, width: int) -> bool:
    """Whether each line of a row would be a whole row by itself. A comma before a space is prose."""
    between = separator if separator == "\t" else rf"{re.escape(separator)}(?! )"
    widths = [len(re.findall(between, line)) + 1 for line in written.split("\n") if line.strip()]
    # With two columns, one comma in a cell of two lines would do.
    return set(widths) == {width} and width > 1 and (separator == "\t" or max(width, len(widths)) > 2)


def _unpadded(cell: str, line: str) -> str:
    doubled = cell.replace('"', '""')
    return cell if f'"{doubled}"' in line else cell.rstrip(" ")


def _fields(line: _Line, names: list[str]) -> dict[str, str]:
    """A column without a name may be empty, or be the row numbers that pandas and R write first."""
    cells = line.cells
    if any(names[len(cells) :]) or any(map(str.strip, cells[len(names) :])):
        fix = "Complete or delete it." if len(cells) < len(names) else "Quote any cell that holds the separator."
        raise ValueError(
            f"line {line.number} has {len(cells)} cells, where the header has {len(names)}. {fix} "
            "Delete any title or footnote."
        )
    for place, (name, cell) in enumerate(zip(names, cells, strict=False)):
        if not name and cell.strip() and (place or not cell.isdecimal()):
            raise ValueError(f"line {line.number} has a value in column {place + 1}, which has no name in the header.")
    return {name: cell for name, cell in zip(names, cells, strict=False) if name}
