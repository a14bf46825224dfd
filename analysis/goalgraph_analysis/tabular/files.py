"""Reads one file or several as one table, with a column that holds the arms."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from goalgraph_analysis.tabular.cells import MARKS, column_key, labels, numbers
from goalgraph_analysis.tabular.errors import (
    ARM_OPTION,
    ChoiceError,
    TableError,
    at,
    listed,
    nearest,
    quoted,
    reading,
    where,
)
from goalgraph_analysis.tabular.layout import Needed, may_repeat, names_an_item, summarised_columns
from goalgraph_analysis.tabular.logs.formats import format_of, logs_in, read_runs
from goalgraph_analysis.tabular.logs.table import source_of_runs
from goalgraph_analysis.tabular.names import are_distinct, names_of_files, sides_of
from goalgraph_analysis.tabular.reader import Sheet, read_sheet
from goalgraph_analysis.tabular.request import Request
from goalgraph_analysis.tabular.selection import rows_meeting
from goalgraph_analysis.tabular.sessions import MAX_ARMS
from goalgraph_analysis.tabular.source import Source

_TOTALS = ("total", "totals", "grand_total", "mean", "average", "overall")


def read_source(paths: Sequence[Path], request: Request) -> Source:
    formats = {}
    for path in files_in(paths):
        with reading(path):
            formats[path] = format_of(path)
    tables = [path for path, kind in formats.items() if kind == "table"]
    if not tables:
        return source_of_runs(read_runs(formats, request), request)
    if len(tables) < len(formats):
        log = next(path for path in formats if path not in tables)
        raise TableError(f"{log} is a tool's log and {tables[0]} is a table, so their items cannot be matched.")
    if len(tables) > MAX_ARMS:
        raise TableError(f"There are {len(tables):,} files, and the limit is {MAX_ARMS} arms. Name fewer.")
    return _joined(tables, request) if len(tables) > 1 else _alone(tables[0], request)


def files_in(paths: Sequence[Path]) -> list[Path]:
    found: dict[Path, Path] = {}
    for given in paths:
        with reading(given):
            for path in logs_in(given) if given.is_dir() else [given]:
                if not path.is_file():
                    raise TableError("It is a pipe. Name a file." if path.exists() else "There is no such file.")
                if path.resolve() in found:
                    raise TableError("It is named twice. Each file is an arm, so name each once.")
                found[path.resolve()] = path
    return list(found.values())


def _read(path: Path, request: Request, one_arm: bool) -> Sheet:
    sheet = read_sheet(
        path,
        request.arm,
        Needed(request),
        lambda names: summarised_columns(request, names),
        request.sheet,
        one_arm=one_arm,
        keeps_all=lambda names: may_repeat(request, names),
    )
    if column_key(request.arm) not in sheet.names:
        _check_no_total(sheet.cells)
    return sheet._replace(cells=sheet.cells[rows_meeting(sheet.cells, sheet.names, request.conditions)])


def _check_no_total(cells: pd.DataFrame) -> None:
    """Where there is an arm column, a spreadsheet's last row of totals is no arm's. Here it would count."""
    for name in filter(names_an_item, cells):
        if column_key(cells[name].iloc[-1]) in _TOTALS:
            raise TableError(f"{at(cells.index[-1])} is a row of totals, which would count as an item. Delete it.")


def _alone(path: Path, request: Request) -> Source:
    """A table of items with no arm column is one arm, if nothing is to be compared."""
    one_arm = request.arm == "arm" and not request.compare and not request.tested
    sheet = _read(path, request, one_arm)
    if not one_arm or "arm" in sheet.names:
        return Source(sheet, request, [path])
    if "model" in sheet.cells and len(models := dict.fromkeys(labels(sheet.cells["model"]).tolist())) > 1:
        raise ChoiceError(f"There is no column 'arm', and 'model' holds {listed(models)}. Try:", "--arm", "model")
    if request.unit is None and not any(map(names_an_item, sheet.names)):
        raise TableError(f"There is no column 'arm'. {nearest('arm', sheet.names)} {ARM_OPTION}")
    sheet = sheet._replace(cells=sheet.cells.assign(arm=names_of_files([path])[0]), names=[*sheet.names, "arm"])
    return Source(sheet, request, [path], cautions=[f"There is no column 'arm', so all rows are one arm. {ARM_OPTION}"])


def _joined(paths: list[Path], request: Request) -> Source:
    sheets, own = [], []
    for path in paths:
        with reading(path):
            sheets.append(_with_numbers(_read(path, request, one_arm=True), request))
            own.append(_own_name(sheets[-1], request))
    arms, key = own if are_distinct(own) else names_of_files(paths), column_key(request.arm)
    names = list(dict.fromkeys([key, *(name for each in sheets for name in each.names)]))
    kept = [name for name in names if name == key or any(name in each.cells for each in sheets)]
    parts = [
        sheet.cells.assign(**{key: arm})
        .reindex(columns=kept, fill_value="")
        .set_axis([f"{where(row)} of {path}" for row in sheet.cells.index])
        for path, arm, sheet in zip(paths, arms, sheets, strict=True)
    ]
    joined = Sheet(
        pd.concat(parts).astype(object),
        names,
        {name for each in sheets for name in each.partial | set(names[1:]).difference(each.names)},
        [],
        marks.pop() if len(marks := {each.mark for each in sheets}) == 1 else None,
        frozenset().union(*(each.numeric for each in sheets)),
    )
    cautions = [
        f"In {path}, lines that hold a lone cell were left out: {', '.join(str(row.line) for row in each.remarks[:9])}."
        for path, each in zip(paths, sheets, strict=True)
        if each.remarks
    ]
    request = replace(request, compare=sides_of(request, arms, [[path] for path in paths]))
    return Source(joined, request, paths, arms=tuple(arms), cautions=cautions)


def _with_numbers(sheet: Sheet, request: Request) -> Sheet:
    """Each file has its own decimal mark, so its outcomes are read before it is joined. Faults are reported later."""
    needed, tested, read = Needed(request), set(map(column_key, request.tested)), {}
    for name in sheet.numeric:
        column = sheet.cells[name]
        if (name in tested or name not in needed) and any(set(str(cell)) & set(MARKS) for cell in column.unique()):
            with suppress(TableError):
                read[name] = numbers(column, request.decimal, sheet.mark).astype(object).fillna("")
    return sheet._replace(cells=sheet.cells.assign(**read))


def _own_name(sheet: Sheet, request: Request) -> str:
    """What the file's arm column, or else its column `model`, holds on every row."""
    key = column_key(request.arm)
    if key not in sheet.names and request.arm != "arm":
        raise TableError(f"There is no column {quoted(request.arm)}. {nearest(request.arm, sheet.names)}")
    name = next((each for each in (key, "model") if each in sheet.cells), None)
    values = list(dict.fromkeys(labels(sheet.cells[name]).tolist())) if name else [""]
    if len(values) > 1 and name not in dict(request.conditions):
        raise ChoiceError(
            f"Among several files each is one arm, but this one's column {quoted(name)} holds {listed(values)}. "
            "Give it alone, or pick its rows:",
            "--where",
            f"{name}={values[0]}",
        )
    return values[0] if len(values) == 1 else ""
