"""A study's items, from a file, a DataFrame or an iterable."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

from goalgraph._util.hashes import digest
from goalgraph.errors import BadInputError
from goalgraph.session import Json, plain


@dataclass(frozen=True)
class Items:
    """A data set.

    Args:
        source: Mappings.
        id: The field that names each item.
        cluster: The field that items share when they are not independent, such as a passage or a customer.
        sample: How many to draw with the study's seed, in whole clusters.
    """

    source: Any
    _: KW_ONLY
    id: str | None = None
    cluster: str | None = None
    sample: int | None = None


@dataclass(frozen=True)
class ItemSet:
    """The items that a study plays.

    Attributes:
        hashes: The start of each one's hash, by which equal items are known.
        clusters: A number for each one's cluster.
        source: What the plan holds of where they came from. A plain list has none.
    """

    values: list[Any]
    hashes: list[str]
    clusters: list[int] | None = None
    source: Json | None = None


def read_items(items: Any, home: Path, seed: int) -> ItemSet:
    """A relative path starts from `home`."""
    try:
        values = plain(list(items.source) if isinstance(items, Items) else items)
    except TypeError as error:
        raise BadInputError(f"Study: items are hashed into the plan, and {error}.") from None
    hashes = [digest(item)[:16] for item in values]
    if not isinstance(items, Items):
        return ItemSet(values, hashes)
    numbers: dict[Any, int] = {}
    clusters = [numbers.setdefault(item[items.cluster], len(numbers)) for item in values] if items.cluster else None
    return ItemSet(values, hashes, clusters, {"id": items.id, "cluster": items.cluster})
