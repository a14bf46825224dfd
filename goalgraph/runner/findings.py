"""A line of what `goalgraph verify` says."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """One check, or one fact that a reviewer must be told. `summary` says what was done, or why it could not be."""

    name: str
    summary: str
    faults: Sequence[str] = ()
    was_made: bool = True

    @property
    def passed(self) -> bool:
        return self.was_made and not self.faults
