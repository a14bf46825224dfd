"""Finds the header among a sheet's rows, and passes on the rows below it a block at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from goalgraph_analysis.tabular.cells import Cell, Mark, column_key, label
from goalgraph_analysis.tabular.errors import ARM_OPTION, TableError, nearest, quoted

TOP_ROWS = 100
BLOCK_ROWS = 500


class Row(NamedTuple):
    """`line` is where a person would find it: its first line in a text file, its row in a sheet."""

    line: int
    cells: Sequence[Cell]


@dataclass
class Block:
    """Rows under one header, each with a cell for every name.

    Attributes:
        remarks: Lines among them that hold a lone cell, such as a footnote.
        mark: The decimal mark that the rest of the file points to, if it does.
    """

    names: list[str]
    rows: list[Row] = field(default_factory=list)
    remarks: list[Row] = field(default_factory=list)
    mark: Mark | None = None


def filled(row: Row) -> int:
    return sum(bool(label(cell)) for cell in row.cells)


def is_header(row: Row, arm: str) -> bool:
    return column_key(arm) in map(column_key, row.cells) and filled(row) > 1


def no_header(top: Sequence[Row], arm: str) -> TableError:
    if not any(map(filled, top)):
        return TableError("It is empty.")
    likeliest = max(top, key=filled)
    if filled(likeliest) == 1:
        return TableError("It has only one column. Separate columns with commas, semicolons or tabs.")
    return TableError(
        f"No header in the first {TOP_ROWS} lines has a column {quoted(arm)}. "
        f"{nearest(arm, map(label, likeliest.cells))} {ARM_OPTION}"
    )


def header_of(top: Sequence[Row], arm: str) -> Row:
    """The first row that names the arm column. What lies above it is a title, unless it looks like data."""
    header = next((row for row in top if is_header(row, arm)), None)
    if header is None:
        raise no_header(top, arm)
    for row in top:
        if row.line < header.line and filled(row) >= max(3, filled(header)):
            raise TableError(
                f"Line {row.line} is a full row, but lies above the header on line {header.line}. "
                "Move it below the header if it is data, or delete it."
            )
    return header


def blocks_under(header: Row, rows: Iterable[Row], arm: str, mark: Mark | None = None) -> Iterator[Block]:
    """A later header, as in files joined end to end, names the columns from there on."""
    key = column_key(arm)
    block = Block([*map(column_key, header.cells)], mark=mark)
    place, width = block.names.index(key), len(block.names)
    arms: set[Cell] = set()
    for row in rows:
        # Nearly every row is of a known arm and the right width, and needs no closer look.
        if len(row.cells) != width or row.cells[place] not in arms:
            if _repeats_header(row, block.names, key):
                yield block
                header, block = row, Block([*map(column_key, row.cells)], mark=mark)
                place, width = block.names.index(key), len(block.names)
                continue
            if filled(row) == 0:
                continue
            if filled(row) == 1 and (len(row.cells) < width or not label(row.cells[place])):
                block.remarks.append(row)
                continue
            width = _checked_width(row, header, width, first=not block.rows)
            arms.update([row.cells[place]] if label(row.cells[place]) else [])
        if len(block.rows) == BLOCK_ROWS:
            yield block
            block = Block(block.names, mark=mark)
        block.rows.append(row)
    yield block


def _repeats_header(row: Row, names: Sequence[str], key: str) -> bool:
    shared = {*map(column_key, row.cells)}.intersection(names) - {""}
    return key in shared and len(shared) > 1


def _checked_width(row: Row, header: Row, width: int, *, first: bool) -> int:
    """A separator may end every row, or the header alone. Any other difference may have shifted the columns."""
    count = len(row.cells)
    spare = [*row.cells[width:], *header.cells[count:]]
    if count != width and (not first or any(map(label, spare))):
        fix = "Put quotes around a cell that holds the separator." if count > width else "Complete or delete it."
        raise TableError(f"Line {row.line} has {count} cells, where the table has {width}. {fix}")
    return count
