"""What one cell says, in the spellings that people and spreadsheets use."""

import math
import re
import unicodedata
from types import MappingProxyType
from typing import Literal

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


def label(cell: Cell) -> str:
    """A name as it was meant: without padding, or the apostrophe that keeps a spreadsheet from running it."""
    return unicodedata.normalize("NFC", _GUARD.sub("", _INVISIBLE.sub("", str(cell)))).strip()


def column_key(cell: Cell) -> str:
    """The same for `Near dup rate` as for `near_dup_rate`, and for `Lost?` as for `lost`."""
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", "_", label(cell).casefold().rstrip("?:* "))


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
