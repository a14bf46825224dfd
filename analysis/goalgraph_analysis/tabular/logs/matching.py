"""Which samples of different runs are of the same item. An id may be only a place in a shuffled data set."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from goalgraph_analysis.tabular.errors import listed, quoted
from goalgraph_analysis.tabular.logs.run import UNKNOWN

Content = tuple[int, int]  # digests of the question and the target
_FORCE = "--item id pairs by id all the same."


class Matching(NamedTuple):
    """
    Attributes:
        items: For each arm, each row's item: by its id, unless that would mislead.
        originals: Where a question is listed several times, the same with one name for all of its copies.
    """

    items: dict[str, pd.Series]
    cautions: list[str]
    originals: dict[str, pd.Series] | None = None


def match_with_copies(arms: Mapping[str, pd.DataFrame]) -> Matching:
    """A question's second copy in one run is paired with its second in another, whatever their ids."""
    merged = {arm: _with_copies_as_one(rows) for arm, rows in arms.items()}
    found = match_items(merged, by_id=False)
    if all(merged[arm] is rows for arm, rows in arms.items()):
        return found
    items = {}
    for arm, rows in arms.items():
        ids = rows["id"].str.zfill(20).rank(method="dense")
        copy = ids.groupby(merged[arm]["id"]).rank(method="dense").astype(int)
        items[arm] = found.items[arm] + (" (copy " + copy.astype(str) + ")").mask(copy == 1, "")
    return Matching(items, found.cautions, found.items)


def _with_copies_as_one(rows: pd.DataFrame) -> pd.DataFrame:
    """Under the least of their ids."""
    told = rows[rows["whole"] != UNKNOWN].drop_duplicates("id")
    equal = told[told["whole"].duplicated(keep=False)].sort_values("id", key=lambda ids: ids.str.zfill(20))
    least = dict(zip(equal["id"], equal.groupby("whole")["id"].transform("first"), strict=True))
    return rows.assign(id=rows["id"].map(least).fillna(rows["id"])) if least else rows


def match_items(arms: Mapping[str, pd.DataFrame], by_id: bool) -> Matching:
    """
    Args:
        arms: Each run's rows, with `id`, `question` and `target`.
        by_id: Equal ids are one item, whatever they hold.
    """
    if len(arms) == 1:
        return Matching({arm: rows["id"] for arm, rows in arms.items()}, [])
    known: dict[str, Content] = {}
    found = Matching({}, [])
    for arm, rows in arms.items():
        told = rows[rows["question"] != UNKNOWN]
        own: dict[str, Content] = dict(zip(told["id"], zip(told["question"], told["target"], strict=True), strict=True))
        renamed, cautions = _match(arm, own, known, set(rows["id"]), by_id)
        found.items[arm] = rows["id"].map(renamed).fillna(rows["id"]) if renamed else rows["id"]
        found.cautions.extend(f"In {quoted(arm)}, {each}" for each in cautions)
        known = {renamed.get(item, item): content for item, content in own.items()} | known
    return found


def _match(
    arm: str, own: dict[str, Content], known: dict[str, Content], ids: set[str], by_id: bool
) -> tuple[dict[str, str], list[str]]:
    """New names for those of an arm's ids that need one, and why."""
    differing = [item for item in own if known.get(item, own[item]) != own[item]]
    if by_id:
        return {}, [f"{_differ(differing, own, known)}. They were paired by id, as asked."] if differing else []
    moved = _moved(own, known)
    if differing and not moved and _are_reworded(own, known):
        return {}, ["every question is worded differently. The ids and targets agree, so samples were paired by id."]
    apart = [item for item in differing if item not in moved]
    # Once ids are known to have shifted, one whose question is not in the log could be any item.
    unsure = (ids - own.keys() if moved else set()) | (ids & set(moved.values())) - moved.keys()
    cautions = [f"{len(moved):,} questions have other ids, so they were paired by their text and target."] * bool(moved)
    if apart:
        cautions.append(f"{_differ(apart, own, known)}. They are other items, and were not paired. {_FORCE}")
    return {item: f"{item} of {arm}" for item in (*apart, *unsure)} | moved, cautions


def _moved(own: dict[str, Content], known: dict[str, Content]) -> dict[str, str]:
    """The earlier id of each item that has another here, if its text and target leave no doubt."""
    here, before = Counter(own.values()), Counter(known.values())
    earlier = {content: item for item, content in known.items() if here[content] == before[content] == 1}
    return {item: earlier[content] for item, content in own.items() if earlier.get(content, item) != item}


def _are_reworded(own: dict[str, Content], known: dict[str, Content]) -> bool:
    pairs = [(own[item], known[item]) for item in own if item in known]
    return len({new[1] for new, _ in pairs}) > 1 and all(new[0] != old[0] and new[1] == old[1] for new, old in pairs)


def _differ(items: list[str], own: dict[str, Content], known: dict[str, Content]) -> str:
    parts = [name for place, name in enumerate(("question", "target")) if _any_differ(items, own, known, place)]
    count = "1 id has" if len(items) == 1 else f"{len(items):,} ids have"
    return f"{count} a different {' or '.join(parts)} than in an earlier file: {listed(items)}"


def _any_differ(items: list[str], own: dict[str, Content], known: dict[str, Content], place: int) -> bool:
    return any(own[item][place] != known[item][place] for item in items)
