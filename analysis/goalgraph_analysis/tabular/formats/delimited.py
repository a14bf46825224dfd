"""CSV and its kin."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TextIO

from goalgraph_analysis.tabular.cells import Mark, marks_that_fit
from goalgraph_analysis.tabular.errors import TableError
from goalgraph_analysis.tabular.formats.blocks import TOP_ROWS, Block, Row, blocks_under, filled, header_of, is_header

_SEPARATORS = ",;\t|"
_TOP_CHARACTERS = 1_000_000
_LONGEST_CELL = 10_000_000


def read_delimited(file: TextIO, arm: str) -> Iterator[Block]:
    # The csv module has one limit for the whole process, and a model's reply can exceed its default.
    limit = csv.field_size_limit(_LONGEST_CELL)
    try:
        separator, top = _top_rows(file.read(_TOP_CHARACTERS), arm)
        header = header_of(top, arm)
        file.seek(0)
        rows = _rows(islice(file, header.line - 1, None), separator, header.line, strict=True)
        yield from blocks_under(next(rows), rows, arm, _likely_mark(top, header, separator))
    finally:
        csv.field_size_limit(limit)


def _top_rows(text: str, arm: str) -> tuple[str, list[Row]]:
    """Split by the separator that gives the widest header, or failing any header, the widest row."""
    declared = re.match(r'"?sep=(.)', text, re.IGNORECASE)
    tops = {
        separator: list(islice(_rows(io.StringIO(text, newline=""), separator, 1, strict=False), TOP_ROWS))
        for separator in (declared[1].strip('" \r') if declared else "") + _SEPARATORS
    }

    def fit(separator: str) -> tuple[int, int]:
        headers = (filled(row) for row in tops[separator] if is_header(row, arm))
        return next(headers, 0), max(map(filled, tops[separator]), default=0)

    best = max(tops, key=fit)
    return best, tops[best]


def _rows(lines: Iterable[str], separator: str, first_line: int, *, strict: bool) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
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


def _likely_mark(top: Sequence[Row], header: Row, separator: str) -> Mark | None:
    """The one mark that the first rows' numbers call for. Among commas, a point goes without saying."""
    fits = map(marks_that_fit, {cell for row in top if row.line > header.line for cell in row.cells})
    marks = {mark for each in fits if len(each) == 1 for mark in each}
    if separator == "," and not marks:
        return "."
    return marks.pop() if len(marks) == 1 else None
