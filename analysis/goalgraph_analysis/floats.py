"""Any number as a float. A run needs this before its first call, so it loads no heavy library."""

from math import inf


def as_float(value: float) -> float:
    """A whole number too large for a float is infinite."""
    try:
        return float(value)
    except OverflowError:
        return inf if value > 0 else -inf
