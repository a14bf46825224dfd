"""An item's fields, and templates that name them in braces."""

import json
import re
from ast import literal_eval
from collections.abc import Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from functools import lru_cache
from string import ascii_uppercase
from typing import Any, NamedTuple

from goalgraph._util.values import show
from goalgraph.errors import hint

_NAME = re.compile(r"[^\W\d]\w*(\.\w+)*")
_LOOSE_NAME = re.compile(r"[\w .-]+")
_FORMATTED = re.compile(r"(\w+)(\[.*\]|![rsa]|:\S+)")
# A command has two letters or more, so that a \n typed in a shell is none.
_AFTER_COMMAND = re.compile(r"\\[A-Za-z]{2,}\*?(\[[^\]]*\])?\Z")
_LONGEST_COMMAND = 40
_OF_CHOICES = re.compile(r"choices|options|endings|candidates|alternatives", re.IGNORECASE)
_ELEMENT = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|-?\d[\d.]*+"""
_LIST = rf"\[\s*+(?:(?:{_ELEMENT})[\s,]*+)++\]"


class Field(NamedTuple):
    name: str
    value: Any


class _Slot(NamedTuple):
    """What stands in a pair of braces. Unless `is_certain`, it is text where the item has no such field."""

    name: str
    is_certain: bool


def field_of(item: Any, name: str) -> Any:
    """A dotted name reaches into nested fields and lists. `item` is the whole of an item that has no fields.

    Raises ValueError, with the near match, if there is none of that name.
    """
    for value in _found(item, name):
        return value
    raise ValueError(f"there is no field '{name}'. {hint(name, _names(item, name.count('.')))}")


def _found(item: Any, name: str) -> Iterator[Any]:
    if name == "item" and item is not None and not isinstance(item, Mapping):
        yield item
    yield from _within(item, name.removeprefix("item.") if isinstance(item, list) else name)


def _within(value: Any, name: str) -> Iterator[Any]:
    """The longest key first, so that one which holds a dot wins. A name in lower case finds a header's capitals."""
    fields = {str(place): each for place, each in enumerate(value)} if isinstance(value, list) else value
    if not isinstance(fields, Mapping):
        return
    if name in fields:
        yield fields[name]
    for dot in reversed([place for place, each in enumerate(name) if each == "."]):
        if name[:dot] in fields:
            yield from _within(fields[name[:dot]], name[dot + 1 :])
    if len(alike := [key for key in fields if str(key).lower() == name]) == 1:
        yield fields[alike[0]]


def _names(item: Any, depth: int) -> list[str]:
    if not isinstance(item, Mapping):
        return [] if item is None else ["item"]
    nested = {key: value for key, value in item.items() if depth and isinstance(value, Mapping)}
    return [*item, *(f"{key}.{name}" for key, value in nested.items() for name in _names(value, depth - 1))]


def fill(template: str, item: Any) -> str:
    """Each `{field}` is replaced once, so an item's text is never read as a template. Raises ValueError."""
    return joined(parts_of(template, item))


def joined(parts: list[str | Field]) -> str:
    return "".join(part if isinstance(part, str) else as_text(part.value, part.name) for part in parts)


def parts_of(template: str, item: Any) -> list[str | Field]:
    """The template's own text, and the fields that it names, in order."""
    return [part if isinstance(part, str) else _filled(part, item) for part in _parsed(template)]


def _filled(slot: _Slot, item: Any) -> str | Field:
    for value in _found(item, slot.name):
        return Field(slot.name, value)
    names, as_written = _names(item, slot.name.count(".")), f"{{{slot.name}}}"
    escape = f"To keep it as text, write {{{as_written}}}."
    if (formatted := _FORMATTED.fullmatch(slot.name)) and formatted[1] in names:
        raise ValueError(f"{as_written} takes no format or index. Write {{{formatted[1]}}}, or NAME.0. {escape}")
    if slot.is_certain or (_LOOSE_NAME.fullmatch(slot.name) and get_close_matches(slot.name, names, 1, 0.8)):
        raise ValueError(f"there is no field '{slot.name}'. {hint(slot.name, names)} {escape}")
    return as_written


@lru_cache(maxsize=256)
def _parsed(template: str) -> tuple[str | _Slot, ...]:
    """Doubled braces are single ones, as for `str.format`. Those of JSON and of LaTeX's commands stay as they are."""
    closing = _pairs(template)
    braces = (found.start() for found in re.finditer(r"[{}]", template))
    parts: list[str | _Slot] = []
    dropped: set[int] = set()
    done, argument_ends = 0, set[int]()
    for start in braces:
        if start in dropped:
            parts.append(template[done:start])
            done = start + 1
        elif (end := closing.get(start)) is None:
            continue
        elif closing.get(start + 1) == end - 1:
            dropped |= {start + 1, end - 1}
        elif start - 1 in argument_ends or _AFTER_COMMAND.search(template, max(0, start - _LONGEST_COMMAND), start):
            argument_ends.add(end)  # or \boxed{answer} would give the answer away
        elif template.find("{", start + 1, end) < 0:
            name = template[start + 1 : end]
            is_certain = bool(_NAME.fullmatch(name)) and not template.endswith(("$", "^", "_"), 0, start)
            parts += [template[done:start], _Slot(name, is_certain)]
            done = end + 1
    return (*parts, template[done:])


def _pairs(template: str) -> dict[int, int]:
    """Where each brace that is closed closes."""
    pairs, opened = {}, []
    for found in re.finditer(r"[{}]", template):
        if found[0] == "{":
            opened.append(found.start())
        elif opened:
            pairs[opened.pop()] = found.start()
    return pairs


def as_text(value: Any, name: str = "") -> str:
    """A field as a prompt shows it: choices lettered, other lists a line each, and the rest as JSON has it."""
    if value is None:
        return ""
    if is_chat(value):
        lines = [(each["role"], _words_of(each.get("content"))) for each in value]
        return lines[0][1] if len(lines) == 1 else "\n\n".join(f"{role}: {words}" for role, words in lines)
    if _OF_CHOICES.search(name) and (choices := labelled(value)):
        return "\n".join(f"{label}) {text}" for label, text in choices.items())
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return "\n".join(value)
    return show(value)


def is_chat(value: Any) -> bool:
    is_list = isinstance(value, list) and bool(value)
    return is_list and all(isinstance(each, Mapping) and {"role", "content"} <= each.keys() for each in value)


def _words_of(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(show(part["text"]) for part in content if isinstance(part, Mapping) and "text" in part)
    return as_text(content)


def fields_of_choices(item: Any) -> dict[str, dict[str, str]]:
    """Each of an item's fields that holds choices, by its dotted name."""
    found: dict[str, dict[str, str]] = {}
    for name, value in item.items() if isinstance(item, Mapping) else ():
        if not _OF_CHOICES.search(name):
            found |= {f"{name}.{inner}": each for inner, each in fields_of_choices(value).items()}
        elif choices := labelled(value):
            found[name] = choices
    return found


def labelled(choices: Any) -> dict[str, str]:
    """The text of each choice, by the label that a prompt gives it. Empty if these are no choices."""
    choices = _unprinted(choices) if isinstance(choices, str) else choices
    match choices:
        case {"label": list(labels), "text": list(texts)} if len(labels) == len(texts):
            return {show(label): show(text) for label, text in zip(labels, texts, strict=True)}
        case dict() if all(len(label) == 1 for label in choices):
            return {label: show(text) for label, text in sorted(choices.items()) if text is not None}
        case list() if all(isinstance(each, dict) and {"label", "text"} <= each.keys() for each in choices):
            return {show(each["label"]): show(each["text"]) for each in choices}
        case list() if len(choices) <= len(ascii_uppercase):
            given = dict(zip(ascii_uppercase, map(show, choices), strict=False))
            own = {label: re.match(rf"\(?{label}[).:]\s*", text) for label, text in given.items()}
            is_lettered = all(own.values())
            return {label: given[label][found.end() if found and is_lettered else 0 :] for label, found in own.items()}
    return {}


def _unprinted(cell: str) -> Any:
    """The list, or ARC's two lists, that JSON, Python or NumPy printed into a CSV cell. NumPy prints no commas."""
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    with suppress(ValueError, SyntaxError):
        if re.fullmatch(_LIST, cell.strip()):
            return [literal_eval(each) for each in re.findall(_ELEMENT, cell)]
    lists = re.findall(rf"'(label|text)': (?:array\()?({_LIST})", cell) if cell.startswith("{") else []
    return {name: _unprinted(each) for name, each in lists}
