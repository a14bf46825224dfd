"""How a table is refused."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

ARM_OPTION = "--arm COLUMN names the column that holds the arms."
_MAX_LISTED = 12
_LONGEST_SHOWN = 60


class TableError(ValueError):
    """The table cannot be analysed as asked. The message names the place, the cause and the fix."""

    file: Path | None = None


class ChoiceError(TableError):
    """The user must pick. The message ends by leading to a command, which is theirs with `options` added."""

    def __init__(self, message: str, *options: str) -> None:
        super().__init__(message)
        self.options = options


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Says which file a refusal is about."""
    try:
        try:
            yield
        except OSError as error:
            raise TableError(f"It cannot be read: {error.strerror or error}.") from None
    except TableError as error:
        error.file = error.file or path
        raise


def check_limit(count: int, limit: int, what: str, fix: str) -> None:
    if count > limit:
        raise TableError(f"It has over {limit:,} {what}, which is the limit. {fix}")


def where(row: object) -> str:
    """Rows are indexed by line, or else by the words that lead a person to them."""
    return row if isinstance(row, str) else f"line {row}"


def at(row: object) -> str:
    """`where`, to begin a sentence."""
    return where(row)[0].upper() + where(row)[1:]


def quoted(value: object) -> str:
    """Short, and with control characters spelled out so that a cell cannot steer a terminal."""
    text = str(value)
    return repr(text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…")


def listed(values: Iterable[object], most: int = _MAX_LISTED) -> str:
    every = list(values)
    more = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(map(quoted, every[:most])) + more


def nearest(wrong: str, names: Iterable[str]) -> str:
    """A sentence that points from a mistyped name to the closest one, or lists them."""
    by_case = {name.casefold(): name for name in names if name}
    if close := difflib.get_close_matches(wrong.casefold(), by_case, n=1, cutoff=0.65):
        return f"Did you mean {quoted(by_case[close[0]])}?"
    return f"Found: {listed(by_case.values())}." if by_case else "There are none."
