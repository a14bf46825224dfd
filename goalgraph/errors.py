"""The failures that reach a user as a message instead of a traceback."""

import difflib
from collections.abc import Iterable


class BadInputError(Exception):
    """The user's input is wrong, and nothing was spent on it. Exit status 2."""


class RunError(Exception):
    """A run cannot go on. What it journalled is kept, so it can resume. Exit status 1."""


class LimitReached(BaseException):
    """A session has met one of its `limits`. It is no Exception, so that an agent's own retries let it pass."""


def hint(wrong: str, valid: Iterable[str]) -> str:
    """A sentence that points from a mistyped name to the nearest valid one, or lists them all."""
    names = sorted(set(valid))
    by_lower_case = {name.lower(): name for name in names}
    close = difflib.get_close_matches(wrong.lower(), by_lower_case, n=1, cutoff=0.65)
    if close:
        return f"Did you mean '{by_lower_case[close[0]]}'?"
    return f"Choose from: {', '.join(names)}." if names else "There are none."
