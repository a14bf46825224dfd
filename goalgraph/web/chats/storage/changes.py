"""The difference between two JSON values. Storing that, not the state, keeps a long chat's file linear in its turns."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from functools import reduce
from operator import getitem
from typing import Any

from goalgraph.session import Json

# [path, value] sets. [path] removes a key, or the rest of a list.
Change = list[Any]


def changes_between(old: Json, new: Json) -> list[Change]:
    return list(_changes(old, new, []))


def apply_changes(state: Json, changes: Iterable[Change]) -> None:
    for path, *value in changes:
        if not path:
            state.clear()
            state.update(deepcopy(value[0]))
            continue
        parent, last = reduce(getitem, path[:-1], state), path[-1]
        if isinstance(parent, list):
            parent[last : last + 1 if value else None] = deepcopy(value)
        elif value:
            parent[last] = deepcopy(value[0])
        else:
            del parent[last]


def _changes(old: Any, new: Any, path: list[str | int]) -> Iterator[Change]:
    if old is new:
        return
    if isinstance(old, dict) and isinstance(new, dict) and _keeps_order(old, new):
        yield from ([[*path, key]] for key in old if key not in new)
        for key, value in new.items():
            yield from _changes(old[key], value, [*path, key]) if key in old else [[[*path, key], value]]
    elif isinstance(old, list) and isinstance(new, list):
        for index, value in enumerate(new):
            yield from _changes(old[index], value, [*path, index]) if index < len(old) else [[[*path, index], value]]
        if len(old) > len(new):
            yield [[*path, len(new)]]
    elif old != new or type(old) is not type(new) or isinstance(old, dict):
        yield [path, new]


def _keeps_order(old: Json, new: Json) -> bool:
    """A graph's order decides which dead end is the oldest, so keys may only go, or come at the end."""
    kept = [key for key in old if key in new]
    return list(new)[: len(kept)] == kept
