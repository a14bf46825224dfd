"""The {{key}} placeholders in a document's text."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from goalgraph.errors import BadInputError, hint
from goalgraph.workflow.document.canonical import canonical_json
from goalgraph.workflow.document.files import MAX_BYTES, from_json
from goalgraph.workflow.document.issues import printable
from goalgraph.workflow.document.leaves import SLOT_KEY, SPACE
from goalgraph.workflow.document.model import Document

PARTS = ("nodes", "edges", "loops", "policies", "groups")
_NEVER_FILLED = ("template", "notes", "layout")
_SLOT = re.compile(rf"\{{\{{[{SPACE}]*({SLOT_KEY})[{SPACE}]*\}}\}}")


def unfilled_slots(document: Document) -> dict[str, list[str]]:
    """Each slot's key, by first appearance, with the ids of the objects that hold it."""
    data = document.json
    top = {key: value for key, value in data.items() if key not in PARTS + _NEVER_FILLED}
    holders: dict[str, dict[str, None]] = defaultdict(dict)
    for part in (top, *(part for key in PARTS for part in data.get(key, ()))):
        for key in _keys_in(part):
            holders[key][part["id"]] = None
    return {key: list(names) for key, names in holders.items()}


def fill(document: Document, values: Mapping[str, str]) -> Document:
    """One pass, so a value that looks like a slot stays as it is. So does a slot with no value."""
    declared = [slot.key for slot in document.template.slots] if document.template else []
    known = {*declared, *unfilled_slots(document)}
    for key in values:
        if key not in known:
            raise BadInputError(printable(f"{document.id} has no slot '{key}'. {hint(key, known)}"))
    data = canonical_json(document)
    filled = {key: value for key, value in data.items() if key not in _NEVER_FILLED}
    if sum(len(values.get(key, "")) for key in _keys_in(filled)) > MAX_BYTES:
        raise BadInputError(f"Once filled, {document.id} would pass {MAX_BYTES:,} bytes. Give it shorter values.")
    return from_json(data | _filled(filled, values), f"{document.id}, once filled,")


def _keys_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield from _SLOT.findall(value)
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _keys_in(item)


def _filled(value: Any, values: Mapping[str, str]) -> Any:
    if isinstance(value, str):
        return _SLOT.sub(lambda slot: values.get(slot[1], slot[0]), value)
    if isinstance(value, dict):
        return {key: _filled(item, values) for key, item in value.items()}
    return [_filled(item, values) for item in value] if isinstance(value, list) else value
