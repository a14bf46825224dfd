"""How a table is refused."""

import difflib
from collections.abc import Iterable

ARM_OPTION = "--arm COLUMN names the column that holds the arms."
_MAX_LISTED = 12
_LONGEST_SHOWN = 60


class TableError(ValueError):
    """The table cannot be analysed as asked. The message names the place, the cause and the fix."""


def quoted(value: object) -> str:
    """Short, and with control characters spelled out so that a cell cannot steer a terminal."""
    text = str(value)
    return repr(text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…")


def listed(values: Iterable[object]) -> str:
    every = list(values)
    more = f" and {len(every) - _MAX_LISTED:,} more" if len(every) > _MAX_LISTED else ""
    return ", ".join(map(quoted, every[:_MAX_LISTED])) + more


def nearest(wrong: str, names: Iterable[str]) -> str:
    """A sentence that points from a mistyped name to the closest one, or lists them."""
    by_case = {name.casefold(): name for name in names if name}
    if close := difflib.get_close_matches(wrong.casefold(), by_case, n=1, cutoff=0.65):
        return f"Did you mean {quoted(by_case[close[0]])}?"
    return f"Found: {listed(by_case.values())}." if by_case else "There are none."
