"""A model's short texts and numbers: asking for them, making them fit to keep, and checking them against the source."""

import re
from collections.abc import Set
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from goalgraph.session import Json

_MAX_TEXT_CHARS = 300
_STEM = 5  # so that "peppers" supports "pepper"
_WORD = re.compile(r"[^\W_]+")
_FUNCTION_WORDS = "a an the of in on to and is"
# A number, or a capitalised word that opens no sentence.
_NAME = re.compile(r"(?<=[^\W_] |, )[A-Z][^\W_]+|\b\d+\b")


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


def one_line(value: object, longest: int = _MAX_TEXT_CHARS) -> str:
    """Model text that is fit to be a node of a graph, or a line of a prompt."""
    text = value if isinstance(value, str) else ""
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())[:longest]


def stems(text: str) -> set[str]:
    return {word if word.isdigit() else word.removesuffix("s")[:_STEM] for word in _WORD.findall(text.casefold())}


def is_supported(entity: str, seen: Set[str]) -> bool:
    """Whether it names only things that were observed. This compares words, not meanings."""
    return stems(entity) - stems(_FUNCTION_WORDS) <= seen


def unsupported_names(prose: str, seen: Set[str]) -> list[str]:
    return [name for name in dict.fromkeys(_NAME.findall(prose)) if not is_supported(name, seen)]
