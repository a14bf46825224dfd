"""The columns that go with a judged outcome."""


def label_column(outcome: str) -> str:
    return f"{outcome}_label"


def drawn_column(outcome: str) -> str:
    """Whether the session was drawn to be labelled."""
    return f"{outcome}_drawn"


def flipped_column(preference: str) -> str:
    """Whether the order of the two answers changed the judge's mind."""
    return f"{preference}_flipped"


def length_column(preference: str) -> str:
    return f"{preference}_characters"


OF_A_JUDGE = (label_column, drawn_column, flipped_column, length_column)
