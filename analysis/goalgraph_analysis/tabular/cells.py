"""What a cell says, in the spellings that people and spreadsheets use.

A column is read as a whole, since only the whole shows what `1,250` means. Columns are indexed by line.
"""

import hashlib
import math
import re
import unicodedata
from collections.abc import Collection, Mapping
from types import MappingProxyType
from typing import Literal

import pandas as pd

from goalgraph_analysis.tabular.errors import TableError, at, quoted

# A float is a number that its file stored as one, and so has no decimal mark to doubt.
Cell = str | float
Mark = Literal[".", ","]
MARKS: tuple[Mark, ...] = (".", ",")

_YES = "true yes y t wahr ja vrai oui verdadero sí si vero sì verdadeiro sim waar sant sann sand tosi prawda pravda"
_NO = "false no n f falsch nein faux non falso não onwaar nee falskt usann falsk nej nei epätosi fałsz nepravda"
_TRUE = frozenset([*_YES.split(), "igaz", "doğru", "истина", "да"])
_FALSE = frozenset([*_NO.split(), "hamis", "yanliş", "yanlış", "ложь", "нет"])  # noqa: RUF001
_MISSING = frozenset(["", "na", "n/a", "#n/a", "#nv", "<na>", "nan", "null", "none", ".", "-", "\N{EN DASH}", "—"])
_PLAIN = re.compile(r"-?[0-9]{1,30}(\.[0-9]+)?(e-[0-9]{1,3})?")
_INFINITE = re.compile(r"[-+]?(inf|infinity|∞)")
_GUARD = re.compile(r"^'(?=[\t\r]|\s*[-=+@])")
# Full-width forms, and the minus sign. NFKC would also read 10² as 102.
_AS_ASCII = MappingProxyType({code + 0xFEE0: code for code in range(0x21, 0x7F)} | {0x2212: ord("-")})
_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f\u2060]")
_UNPRINTED = re.compile(r"\0|\x1b\[[0-9;]*m")  # padding and colours, from a dump or a terminal
_ID_ENDING = re.compile(r"(?<=[a-z])(?=(Id|ID|Uuid|UUID|Hash|Idx|Index|No|Num|Number|Name|Model)\b)")
_WHOLE = re.compile(r"(-?\d+)[.,]00?")
_GRADES: Mapping[Cell, Cell] = MappingProxyType({"C": "yes", "P": 0.5, "I": "no", "N": "no"})
_LONGEST_KEPT, _LONGEST_ASIDE = 200, 60
UNNAMED = "unnamed"  # the key of pandas' index, where that has no name
Readings = dict[Cell, float | None]


def label(cell: Cell) -> str:
    """A name as it was meant: without padding, or the apostrophe that keeps a spreadsheet from running it."""
    return unicodedata.normalize("NFC", _GUARD.sub("", _INVISIBLE.sub("", str(cell)))).strip()


def shortened(cell: Cell) -> Cell:
    """Long text that only tells rows apart, such as a question, is kept as its start and a hash."""
    if not isinstance(cell, str) or len(cell) <= _LONGEST_KEPT or len(text := label(cell)) <= _LONGEST_KEPT:
        return cell
    return f"{text[:64]}…{hashlib.sha256(text.encode(errors='surrogatepass')).hexdigest()[:24]}"


def abridged(cell: Cell) -> Cell:
    """As `shortened`, but smaller and quicker, for the columns that nobody named. It holds within this process."""
    if not isinstance(cell, str) or len(cell) <= _LONGEST_ASIDE or len(text := cell.strip()) <= _LONGEST_ASIDE:
        return cell
    return f"{text[:24]}...{hash(text):x}"


def column_key(cell: Cell) -> str:
    """The same for `Near dup rate` as for `near_dup_rate`, for `Lost?` as `lost`, and for `taskId` as `task_id`."""
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", "_", _ID_ENDING.sub("_", label(cell)).casefold().rstrip("?:* "))


def is_missing(cell: Cell) -> bool:
    return label(cell).casefold() in _MISSING


def as_number(cell: Cell, mark: Mark) -> float | None:
    """The cell's value if `mark` is the decimal mark: 1 for yes, 0 for no, NaN if missing, and None for other text."""
    if isinstance(cell, float):
        return cell
    if mark == "." and _PLAIN.fullmatch(cell):  # most cells, at a tenth of the cost
        return float(cell)
    text = label(cell).casefold().translate(_AS_ASCII)
    if text in _MISSING:
        return math.nan
    if text in _TRUE or text in _FALSE:
        return float(text in _TRUE)
    if _INFINITE.fullmatch(text):
        return -math.inf if text.startswith("-") else math.inf
    match = (_WITH_POINT if mark == "." else _WITH_COMMA).fullmatch(text)
    if match is None:
        return None
    whole = match["whole"].replace(match["gap"], "") if match["gap"] else match["whole"]
    exponent = int(match["exponent"] or 0) - 2 * bool(match["percent"])
    value = float(f"{match['sign']}{whole or 0}.{match['fraction'] or 0}e{exponent}")
    return value if math.isfinite(value) else None


def marks_that_fit(cell: Cell) -> set[Mark]:
    return {mark for mark in MARKS if as_number(cell, mark) is not None}


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<gap>[{thousands}\s'\u2019])\d{{3}}(?:(?P=gap)\d{{3}})*(?!e)"
    return re.compile(
        rf"(?P<sign>[-+]?)(?=[{decimal}]?\d)(?P<whole>{grouped}|\d*)(?:[{decimal}](?P<fraction>\d*))?"
        r"(?:e(?P<exponent>[-+]?\d{1,3}))?(?P<percent>\s?%)?"
    )


_WITH_POINT = _number_pattern(".", ",")
_WITH_COMMA = _number_pattern(",", ".")


def labels(column: pd.Series) -> pd.Series:
    names = {cell: label(cell) for cell in set(column.tolist())}
    return pd.Series([names[cell] for cell in column.tolist()], index=column.index, name=column.name, dtype=object)


def identifiers(column: pd.Series) -> pd.Series:
    """As `labels`, but any spacing is one space, and 1.0 is 1: pandas writes it so in a column that has a gap."""
    texts = {cell: " ".join(_UNPRINTED.sub("", label(cell)).split()) for cell in set(column)}
    names = {cell: whole[1] if (whole := _WHOLE.fullmatch(text)) else text for cell, text in texts.items()}
    return pd.Series([names[cell] for cell in column.tolist()], index=column.index, name=column.name, dtype=object)


def joined_ids(columns: Collection[pd.Series]) -> pd.Series:
    """One id of several parts. It is empty where any part is."""
    parts = zip(*(identifiers(each).tolist() for each in columns), strict=True)
    return pd.Series([" / ".join(each) * all(each) for each in parts], next(iter(columns)).index, object)


def are_grades(cells: Collection[Cell]) -> bool:
    """Inspect's letters. Without an I, a P or an N may as well mean something else."""
    given = {label(cell) for cell in cells if not is_missing(cell)}
    return given == {"C"} or ("I" in given and given <= _GRADES.keys())


def graded(column: pd.Series) -> pd.Series:
    """With Inspect's letters as their values, even among faulty cells, so that a refusal names one of those."""
    cells = set(column.tolist())
    if not ({"C", "I"} <= cells or are_grades(cells)):
        return column
    return column.map({cell: _GRADES.get(label(cell), cell) for cell in cells}).astype(object)


def flags(column: pd.Series, fix: str) -> pd.Series:
    """1 for yes, 0 for no, and NaN where the value is missing."""
    values: Readings = {}
    for cell in dict.fromkeys(column.tolist()):
        # 1.0 and 1,00 are a yes whatever the mark; 1,000 may be a thousand.
        found = {value for mark in MARKS if (value := as_number(cell, mark)) is not None}
        if not is_missing(cell) and found not in ({0}, {1}) and as_number(cell, ".") != 1:
            raise TableError(f"{_place_of(column, cell)} is neither yes nor no. {fix}")
        values[cell] = min(found)
    return _mapped(column, values)


def numbers(column: pd.Series, given: Mark | None, likely: Mark | None) -> pd.Series:
    """NaN where the value is missing.

    Args:
        column: The cells.
        given: The decimal mark that the user named.
        likely: The one that the rest of the file points to. It can show that a doubtful mark is a decimal
            mark, but is never enough to make it a thousands separator.
    """
    cells = list(dict.fromkeys(column.tolist()))
    marks = [given] if given else MARKS
    misfits = {mark: next((cell for cell in cells if as_number(cell, mark) is None), None) for mark in marks}
    fitting = [mark for mark in marks if misfits[mark] is None]
    if not fitting:
        raise _not_numbers(column, [cell for cell in misfits.values() if cell is not None])
    readings = {mark: {cell: as_number(cell, mark) for cell in cells} for mark in fitting}
    values = readings[fitting[0]]
    if len(fitting) > 1:
        doubtful = [cell for cell in cells if values[cell] != readings[","][cell] and not is_missing(cell)]
        values = readings[_settle(column, doubtful, likely)]
    _check_scale(column, values)
    return _mapped(column, values)


def _place_of(column: pd.Series, cell: Cell) -> str:
    return f"{at(column.index[column.tolist().index(cell)])}: {quoted(cell)} in column {quoted(column.name)}"


def _mapped(column: pd.Series, values: Readings) -> pd.Series:
    return pd.Series(list(map(values.get, column.tolist())), index=column.index, name=column.name, dtype=float)


def _settle(column: pd.Series, doubtful: Collection[Cell], likely: Mark | None) -> Mark:
    for cell in doubtful:
        if likely is None or likely not in str(cell):
            raise TableError(
                f"{_place_of(column, cell)} is {as_number(cell, '.'):g} if the decimal mark is a point, and "
                f"{as_number(cell, ','):g} if it is a comma. Say which with --decimal point or --decimal comma."
            )
    return likely or "."


def _not_numbers(column: pd.Series, misfits: list[Cell]) -> TableError:
    """`misfits` holds the first cell that each mark fails to read."""
    for cell in misfits:
        if not marks_that_fit(cell):
            return TableError(
                f"{_place_of(column, cell)} is not a number. Write a plain number, yes or no, or leave the cell empty."
            )
    places = [_place_of(column, cell) for cell in misfits]
    if len(places) == 1:
        return TableError(f"{places[0]} has another decimal mark than --decimal names. Correct one of them.")
    return TableError(f"{places[0]} has a decimal comma. {places[1]} has a decimal point. Use one mark throughout.")


def _check_scale(column: pd.Series, values: Readings) -> None:
    sized = [cell for cell, value in values.items() if value and math.isfinite(value)]
    bare = [cell for cell in sized if isinstance(cell, str) and "%" not in cell]
    if bare and any("%" in str(cell) for cell in sized):
        raise TableError(
            f"{_place_of(column, bare[0])} is among percentages, so its scale is in doubt. Give all or none a % sign."
        )
