"""A table that pandas' `to_json` saved as one object."""

from collections.abc import Container
from itertools import chain
from typing import Any

from goalgraph_analysis.tabular.cells import UNNAMED, column_key


def rows_of_frame(frame: Any, known: Container[str]) -> list[dict[str, Any]] | None:
    """None if it is no such table. `known` holds names of columns, which show whether it was saved by row."""
    if not isinstance(frame, dict) or not frame:
        return None
    data, names = frame.get("data"), frame.get("columns")
    if isinstance(data, list) and "schema" in frame and all(isinstance(row, dict) for row in data):
        return data
    if isinstance(data, list) and isinstance(names, list):
        is_whole = all(isinstance(row, list) and len(row) == len(names) for row in data)
        return [dict(zip(map(str, names), row, strict=True)) for row in data] if is_whole else None
    if not all(isinstance(each, dict) for each in frame.values()):
        return None
    inner = dict.fromkeys(chain(*frame.values()))
    if any(column_key(name) in known for name in inner) and not any(column_key(name) in known for name in frame):
        return [{UNNAMED: index} | row for index, row in frame.items()]
    return [{UNNAMED: index} | {name: column.get(index) for name, column in frame.items()} for index in inner]
