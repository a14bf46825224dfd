"""A registration's copy of its items, so that its results can name them without the study file."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from goalgraph._util.files import write_whole
from goalgraph._util.hashes import digest
from goalgraph._util.templates import field_of
from goalgraph._util.values import flatten, in_brief, show
from goalgraph.items import ids_of
from goalgraph.plan.plan import Plan
from goalgraph.session import Json
from goalgraph.store.folder import Folder

FIRST_FORMAT = 2  # of a registration that has the copy
_MAX_FIELDS = 100  # as columns


class StoredItems:
    """`values` is empty where the plan has no items, or the store has no true copy of them."""

    def __init__(self, folder: Folder, plan: Plan) -> None:
        self._path, self._plan = _path_in(folder), plan

    @cached_property
    def values(self) -> list[Any]:
        with suppress(OSError, ValueError, RecursionError), self._path.open("rb") as file:
            values = [json.loads(line) for line in file if line.strip()]
            if digest(values) == self._plan.items_sha256:
                return values
        return []

    @cached_property
    def ids(self) -> list[str] | None:
        return ids_of(self.values, self._plan.item_source) or None

    @cached_property
    def _fields(self) -> list[str]:
        names = (name for each in self.values for name, value in _flat(each).items() if _is_scalar(value))
        return list(islice(dict.fromkeys(names), _MAX_FIELDS))

    @cached_property
    def _clusters(self) -> dict[int, Any]:
        """Each as its first item spells it."""
        field, found = (self._plan.item_source or {})["cluster"], dict[int, Any]()
        for item, number in zip(self.values, self._plan.item_clusters or (), strict=False):
            found.setdefault(number, _as_cell(field_of(item, field)))
        return found

    def labels(self, index: int | None) -> Json:
        """An item's `item_id` and `cluster`, where it has them. The plan alone can number its cluster."""
        labels: Json = {"item_id": self.ids[index]} if self.ids and index is not None else {}
        if index is not None and (numbers := self._plan.item_clusters):
            labels["cluster"] = self._clusters.get(numbers[index], numbers[index])
        return labels

    def columns(self, index: int | None) -> Json:
        """Its labels, and each field that is text, a number or a boolean."""
        flat = _flat(self.values[index]) if self.values and index is not None else {}
        return self.labels(index) | {name: _as_cell(flat.get(name)) for name in self._fields if index is not None}

    def distinct_columns(self) -> list[str]:
        """For a table with little room: without the fields that `item_id` and `cluster` repeat."""
        source = self._plan.item_source or {}
        repeated = {f"item.{source.get('id') or 'id'}" if self.ids else "", f"item.{source.get('cluster')}"}
        return [name for name in self.columns(0) if name not in repeated]

    def faults(self, registration_format: int) -> list[str]:
        if self._plan.item_count is None or self.values:
            return []
        if self._path.exists():
            return [f"{self._path.name} does not hold the items that the plan froze"]
        return [f"{self._path.name} was removed"] * (registration_format >= FIRST_FORMAT)


def keep_items(folder: Folder, plan: Plan, values: Sequence[Any] | None) -> None:
    """Write the copy of the plan's items, unless the store has a true one."""
    if values is None:
        _path_in(folder).unlink(missing_ok=True)
    elif not StoredItems(folder, plan).values:
        lines = (json.dumps(each, ensure_ascii=False) + "\n" for each in values)
        write_whole(_path_in(folder), "".join(lines), durable=True)


def _path_in(folder: Folder) -> Path:
    return folder.path / "items.jsonl"


def _flat(item: Any) -> Json:
    return flatten(item, "item.") if isinstance(item, dict) else {"item": item}


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str | int | float)


def _as_cell(value: Any) -> Any:
    return in_brief(value if value is None or _is_scalar(value) else show(value))
