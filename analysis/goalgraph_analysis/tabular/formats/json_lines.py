"""JSON Lines: an object a line."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any, TextIO

from goalgraph_analysis.tabular.cells import Cell, column_key
from goalgraph_analysis.tabular.errors import TableError, quoted
from goalgraph_analysis.tabular.formats.blocks import BLOCK_ROWS, Block, Row

_FIX = "JSON Lines has one whole {...} object on each line."


def read_json_lines(file: TextIO) -> Iterator[Block]:
    objects = ((line, _parse(line, text)) for line, text in enumerate(file, 1) if text.strip())
    while batch := list(islice(objects, BLOCK_ROWS)):
        keys = {name: column_key(name) for name in {name: None for _, each in batch for name in each}}
        names = list(dict.fromkeys(keys.values()))
        yield Block(names, [_row(line, each, keys, names) for line, each in batch])


def _parse(line: int, text: str) -> dict[str, Any]:
    try:
        # Whole numbers stay text, which keeps long ids exact.
        value = json.loads(text.lstrip("\ufeff"), parse_int=str)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise TableError(f"Line {line} is not a JSON object: {quoted(text.strip())}. {_FIX}")
    return value


def _row(line: int, values: dict[str, Any], keys: dict[str, str], names: list[str]) -> Row:
    cells = {keys[name]: _cell(value) for name, value in values.items()}
    if len(cells) < len(values):
        raise TableError(f"Line {line} has two keys that differ only in case or spacing. Rename one.")
    return Row(line, [cells.get(name, "") for name in names])


def _cell(value: Any) -> Cell:
    if isinstance(value, str | float):
        return value
    return "" if value is None else json.dumps(value)
