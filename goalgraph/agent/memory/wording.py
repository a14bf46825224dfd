"""Asking a model for short texts and numbers, and making what it writes fit to keep."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from goalgraph.session import Json

_LONGEST_TEXT = 300


@cache
def templates_in(folder: Path) -> Environment:
    return Environment(loader=FileSystemLoader(folder), undefined=StrictUndefined, trim_blocks=True, auto_reload=False)


def object_of(properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def phrase(longest: int) -> Json:
    """It may not open with a full stop, or a small model copies the dots of the example in its prompt."""
    return {"type": "string", "pattern": rf'^[^ .,:;"\\\n][^"\\\n]{{0,{longest - 1}}}$'}


def whole_number(allowed: range) -> Json:
    return {"type": "integer", "enum": list(allowed)}


def number_in(value: object, allowed: range) -> int | None:
    """A model that is not held to `whole_number` may write 3 as "3" or 3.0."""
    written = str(value).strip().removesuffix(".0")
    return next((number for number in allowed if str(number) == written), None)


def one_line(value: object, longest: int = _LONGEST_TEXT) -> str:
    """Model text that is fit to be a node of a graph, or a line of a prompt."""
    text = value if isinstance(value, str) else ""
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())[:longest]
