"""What is wrong with a document, in grooph's terms."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from goalgraph.errors import BadInputError

# Controls, line separators, overrides of the writing direction, lone surrogates and what XML forbids.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_SHOWN = 20
Findings = Iterator[tuple[str, Sequence[str]]]  # a message, and the ids of the objects involved
_NAMED = 8


@dataclass(frozen=True)
class Issue:
    code: str
    severity: Literal["error", "warning"]
    message: str
    at: tuple[str, ...]

    def __str__(self) -> str:
        where = f"  [at: {', '.join(self.at)}]" if self.at else ""
        return printable(f"{self.severity}  {self.code}  {self.message}{where}")


class DocumentError(BadInputError):
    """A document cannot be used, for the reasons in `issues`."""

    def __init__(self, issues: Sequence[Issue], name: str = "The document") -> None:
        super().__init__(issues, name)
        self.issues = tuple(issues)
        self.name = name

    def __str__(self) -> str:
        more = [f"and {len(self.issues) - _SHOWN:,} more"] if len(self.issues) > _SHOWN else []
        return "\n  ".join([f"{printable(self.name)} is not a valid workflow:", *map(str, self.issues[:_SHOWN]), *more])


def schema_issue(pointer: str, message: str, holder: str | None = None) -> Issue:
    return Issue("E_SCHEMA", "error", f"{pointer or '/'}: {message}", () if holder is None else (holder,))


def printable(text: str) -> str:
    """The text on one line, with an escape in place of whatever a terminal would obey or XML would refuse."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def quoted(names: Iterable[str]) -> str:
    """Some names for a message. The issue's `at` has them all."""
    every = list(names)
    more = f" and {len(every) - _NAMED:,} more" if len(every) > _NAMED else ""
    return ", ".join(f'"{name}"' for name in every[:_NAMED]) + more
