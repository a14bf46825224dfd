"""Two kinds of bad input that a caller may want to tell from the rest."""

from goalgraph.errors import BadInputError


class NotFoundError(BadInputError):
    """An id names nothing."""


class BusyError(BadInputError):
    """The chat cannot change while a turn is being generated."""
