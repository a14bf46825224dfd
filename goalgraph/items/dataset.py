"""`Items`: a data set, checked, sampled and hashed."""

import sys
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import date, time
from decimal import Decimal
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any
from uuid import UUID

from goalgraph._util.hashes import digest
from goalgraph._util.paths import here_or_bundled
from goalgraph._util.templates import field_of
from goalgraph._util.values import show
from goalgraph.errors import BadInputError
from goalgraph.items.files import MAX_ITEMS, Row, check_limit, check_names, rows_in
from goalgraph.session import Json, plain

_HASH_LENGTH = 16


@dataclass(frozen=True, eq=False)
class Items:
    """A data set, for `Study(items=)`. What it holds is hashed into the plan.

    Args:
        source: The path of a JSON Lines, JSON, CSV, TSV or Parquet file, from the study file's folder; a DataFrame; or
            an iterable of mappings.
        id: The field that names each item. No two may have the same. Items that differ only in it are one unit.
        cluster: The field that items share when they are not independent, such as a passage or a customer.
        sample: How many to draw with the study's seed. Clusters are drawn whole, until there are at least that many.
    """

    source: Any
    _: KW_ONLY
    id: str | None = None
    cluster: str | None = None
    sample: int | None = None

    def __post_init__(self) -> None:
        for name, field in (("id", self.id), ("cluster", self.cluster)):
            if field is not None and not (isinstance(field, str) and field):
                raise BadInputError(f"Items: {name} must be the name of a field.")
        if self.sample is not None and not (type(self.sample) is int and self.sample > 0):
            raise BadInputError("Items: sample must be a number of items, 1 or more.")
        if isinstance(self.source, Mapping | set | bytes) or not isinstance(self.source, Iterable | PathLike):
            raise BadInputError(
                f"Items takes a path, a DataFrame or a list of dicts, not a {type(self.source).__name__}. "
                "If it holds several splits, pick one."
            )
        if isinstance(self.source, Iterator):  # which could be read only once
            object.__setattr__(self, "source", list(islice(self.source, MAX_ITEMS + 1)))


@dataclass(frozen=True)
class ItemSet:
    """The items that a study plays.

    Attributes:
        hashes: The start of each one's hash, by which equal items are known.
        clusters: A number for each one's cluster.
        source: What the plan holds of the data set: its `id` and `cluster` fields, how many items were `read`, the
            `sample` that was asked for and, with one, the `sha256` of them all. A plain list has none.
    """

    values: list[Any]
    hashes: list[str]
    clusters: list[int] | None = None
    source: Json | None = None


def read_items(items: Any, home: Path, seed: int) -> ItemSet:
    """A relative path starts from `home`."""
    if not isinstance(items, Items):
        try:
            values = plain(items)
        except TypeError as error:
            raise BadInputError(f"Study: items are hashed into the plan, and {error}.") from None
        return ItemSet(values, [digest(item)[:_HASH_LENGTH] for item in values])
    name = f"Items({str(items.source)!r})" if isinstance(items.source, str | PathLike) else "Items"
    try:
        return _item_set(items, _read(items, home), seed)
    except ValueError as error:
        raise BadInputError(f"{name}: {error}") from None
    except RecursionError:
        raise BadInputError(f"{name}: an item is nested too deeply to read.") from None


def _read(items: Items, home: Path) -> list[Row]:
    if isinstance(items.source, str | PathLike):
        if "://" in str(items.source):
            raise ValueError("nothing is downloaded. Save the file beside the study, and give its path.")
        path = here_or_bundled(home / Path(items.source).expanduser())
        rows = rows_in(path, list(filter(None, [items.id, items.cluster])))
    else:
        rows = (Row(f"the item at index {index}", each) for index, each in enumerate(_mappings(items.source)))
    read = list(islice(rows, MAX_ITEMS + 1))
    check_limit(len(read), MAX_ITEMS, "items")
    if not read:
        raise ValueError("it holds no items.")
    return [Row(row.place, _plain_fields(row)) for row in read]


def _mappings(source: Any) -> Iterable[Any]:
    check_limit(len(source) if hasattr(source, "__len__") else 0, MAX_ITEMS, "items")
    if "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame):
        kept = [name for name in source.index.names if name is not None and name not in source.columns]
        frame = source.reset_index(kept) if kept else source
        check_names(list(map(str, frame.columns)), "it")
        source = frame.astype(object).where(frame.notna(), None).to_dict("records")
    elif hasattr(source, "to_dicts"):  # Polars, whose frames iterate over their columns
        source = source.to_dicts()
    rows: Iterable[Any] = source
    return rows


def _plain_fields(row: Row) -> Json:
    if not isinstance(row.fields, Mapping):
        raise ValueError(f'{row.place} is a {type(row.fields).__name__}, not an object such as {{"question": ...}}.')
    fields = {}
    for name, value in row.fields.items():
        try:
            fields[str(name)] = value if type(value) is str else plain(_with_dates_as_text(value))
        except TypeError as error:
            raise ValueError(f"{row.place}, field {name!r}: {error}. Keep an image or a file as its path.") from None
    return fields


def _with_dates_as_text(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _with_dates_as_text(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_with_dates_as_text, value))
    if isinstance(value, date | time):
        return value.isoformat()
    return str(value) if isinstance(value, Decimal | UUID) else value


def _item_set(items: Items, rows: list[Row], seed: int) -> ItemSet:
    if items.id:
        _refuse_repeats(rows, _labels(rows, items.id, "id"))
    clusters = list(map(_loosely, _labels(rows, items.cluster, "cluster"))) if items.cluster else None
    source = {"id": items.id, "cluster": items.cluster, "read": len(rows), "sample": items.sample}
    chosen: Sequence[int] = range(len(rows))
    if items.sample is not None:
        keys = _keys(rows)
        chosen, source = _drawn(keys, clusters, items.sample, seed), source | {"sha256": digest(sorted(keys))}
    values = [rows[index].fields for index in chosen]
    numbers: dict[str, int] = {}
    return ItemSet(
        values,
        [digest(_content(each, items))[:_HASH_LENGTH] for each in values],
        [numbers.setdefault(clusters[index], len(numbers)) for index in chosen] if clusters else None,
        source,
    )


def label_of(value: Any) -> str:
    """An id or a cluster as text, so that 7, 7.0 and "7" are one."""
    return show(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _loosely(cluster: str) -> str:
    """Without what a slip of the hand changes. Two clusters taken for one lose power; one taken for two misleads."""
    return " ".join(unicodedata.normalize("NFKC", cluster).casefold().rstrip(".").split())


def _labels(rows: list[Row], field: str, part: str) -> list[str]:
    labels = []
    for place, fields in rows:
        try:
            value = field_of(fields, field)
        except ValueError as error:
            raise ValueError(f"{place} has no {part}: {error}") from None
        if value is None or not label_of(value):
            raise ValueError(f"{place} has no {part}: its '{field}' is empty. Fill it in, as merged cells must be too.")
        if part == "id" and isinstance(value, list | dict):
            raise ValueError(f"{place}: its '{field}' is no id, which is text or a number.")
        labels.append(label_of(value))
    return labels


def _refuse_repeats(rows: list[Row], ids: list[str]) -> None:
    first: dict[str, Row] = {}
    for row, each in zip(rows, ids, strict=True):
        earlier = first.setdefault(" ".join(unicodedata.normalize("NFC", each).split()), row)  # as it looks
        if earlier is not row:
            raise ValueError(
                f"{row.place} repeats the id {each[:80]!r} of {earlier.place}. Delete the copy, or give it its own "
                "id. If the field groups items, it is their cluster."
            )


def _keys(rows: list[Row]) -> list[str]:
    """For each row, one that no other has, and that does not depend on their order."""
    seen: Counter[str] = Counter()
    keys = []
    for row in rows:
        seen[content := digest(row.fields)] += 1
        keys.append(f"{content} {seen[content]}")
    return keys


def _drawn(keys: list[str], clusters: list[str] | None, size: int, seed: int) -> list[int]:
    """In the order drawn, so that sorting the file changes nothing, and a larger sample begins with a smaller."""
    if size > len(keys):
        raise ValueError(f"sample is {size:,}, but it has only {len(keys):,} items.")
    groups: dict[str, list[int]] = {}
    for index in sorted(range(len(keys)), key=keys.__getitem__):
        groups.setdefault((clusters or keys)[index], []).append(index)
    chosen: list[int] = []
    for name in sorted(groups, key=lambda name: digest([seed, "sample", name])):
        if len(chosen) >= size:
            break
        chosen += groups[name]
    return chosen


def _content(item: Json, items: Items) -> Json:
    """Without its id, unless that is all that it says, as when the subject looks the task up by it."""
    rest = _without(item, items.id)
    return rest if any(each != {} for each in _without(rest, items.cluster).values()) else item


def _without(fields: Json, name: str | None) -> Json:
    if name is None or name in fields:
        return {key: value for key, value in fields.items() if key != name}
    return {
        key: _without(value, name[len(key) + 1 :]) if isinstance(value, dict) and name.startswith(f"{key}.") else value
        for key, value in fields.items()
        if key.lower() != name
    }


def ids_of(values: Sequence[Any], source: Json | None) -> list[str] | None:
    """From the field that `Items` was given, or else from one named `id`, if every item has its own."""
    if field := (source or {}).get("id"):
        return [label_of(field_of(each, field)) for each in values]
    ids = [label_of(each["id"]) for each in values if isinstance(each, dict) and isinstance(each.get("id"), str | int)]
    return ids if values and len(set(ids)) == len(values) else None
