"""Asking a model for short texts, and making what it writes fit to keep."""

from goalgraph.session import Json

_LONGEST_TEXT = 300


def object_of(properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def phrase(longest: int) -> Json:
    """It may not open with a full stop, or a small model copies the dots of the example in its prompt."""
    return {"type": "string", "pattern": rf'^[^ .,:;"\\\n][^"\\\n]{{0,{longest - 1}}}$'}


def one_line(value: object, longest: int = _LONGEST_TEXT) -> str:
    """Model text that is fit to be a node of a graph, or a line of a prompt."""
    text = value if isinstance(value, str) else ""
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())[:longest]
