"""Shares a plan's blocks out among its looks, in an order that only the seed and the items' content decide."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import lru_cache
from itertools import accumulate

from goalgraph._util.hashes import digest

Block = tuple[int, int | None]  # a replicate, and an item's index


@lru_cache(maxsize=4)
def share_out(looks: int, seed: int, blocks: tuple[Block, ...], units: tuple[Hashable, ...]) -> list[list[Block]]:
    """Each look's blocks. Those with equal `units` stay together, so there may be fewer looks than were asked for."""
    groups = defaultdict(list)
    for block, unit in zip(blocks, units, strict=True):
        groups[unit].append(block)
    drawn = [groups[unit] for unit in sorted(groups, key=lambda unit: digest([seed, "looks", unit]))]
    parts: list[list[Block]] = [[] for _ in range(looks)]
    for group, end in zip(drawn, accumulate(map(len, drawn)), strict=True):
        parts[(2 * end - len(group)) * looks // (2 * len(blocks))] += group  # by where its middle falls
    # Within a look, each item's first repeat comes before any second, so that the first blocks show many items.
    return [sorted(part, key=lambda block: block[0]) for part in parts if part]


def least_hashes(hashes: Sequence[str], groups: Sequence[int]) -> list[str]:
    """For each item, the least hash in its group, which names that however the file is sorted."""
    least = dict(sorted(zip(groups, hashes, strict=True), reverse=True))
    return [least[group] for group in groups]
