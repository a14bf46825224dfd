"""What a rule yields."""

from collections.abc import Iterable, Iterator, Sequence

Findings = Iterator[tuple[str, Sequence[str]]]  # a message, and the ids of the objects involved

_NAMED = 8


def quoted(names: Iterable[str]) -> str:
    """Some names for a message. The issue's `at` has them all."""
    every = list(names)
    more = f" and {len(every) - _NAMED:,} more" if len(every) > _NAMED else ""
    return ", ".join(f'"{name}"' for name in every[:_NAMED]) + more
