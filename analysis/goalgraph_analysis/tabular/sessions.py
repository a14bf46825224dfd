"""Each row's arm, session and unit, whether it counts, and whether two arms are paired by their ids."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from goalgraph_analysis.tabular.cells import column_key, flags, identifiers, joined_ids, label, labels
from goalgraph_analysis.tabular.errors import TableError, at, listed, nearest, quoted, where
from goalgraph_analysis.tabular.layout import (
    CONTENT_COLUMNS,
    ITEM_COLUMNS,
    Layout,
    blanks,
    find_item_column,
    names_an_item,
)
from goalgraph_analysis.tabular.repeats import (
    check_no_grid,
    check_repeats,
    repeat_numbers,
    repeated_column,
    set_of_ids,
    unknown_item,
)

MAX_ARMS = 100


def choose_arms(arms: pd.Series, compare: tuple[str, ...] | None, layout: Layout) -> tuple[str, ...]:
    _check_filled(arms)
    present = tuple(dict.fromkeys(arms.tolist()))
    chosen = tuple(map(label, compare)) if compare else present
    if len(chosen) > MAX_ARMS:
        raise TableError(f"There are {len(chosen):,} arms, and the limit is {MAX_ARMS}. Name two with --compare A B.")
    for arm in chosen:
        if arm not in present:
            raise TableError(f"There is no arm {quoted(arm)}. {nearest(arm, present)}")
    spellings = {_loosely(arm): arm for arm in chosen}
    for arm in present:
        if arm not in chosen and _loosely(arm) in spellings and not layout.exported:
            raise TableError(
                f"{at(arms.eq(arm).idxmax())}: arm {quoted(arm)} differs from {quoted(spellings[_loosely(arm)])} "
                "only in how it is typed. Spell them alike if they are one arm, or rename one."
            )
    return chosen


def _loosely(arm: str) -> str:
    """Without what a slip of the hand changes: case, width, spacing and a closing stop."""
    return " ".join(unicodedata.normalize("NFKC", arm).casefold().rstrip(".,;\0").split())


def with_item_column(
    cells: pd.DataFrame, arms: pd.Series, layout: Layout, tested: Collection[str], will_test: bool
) -> Layout:
    """The column that names the item is the unit, unless the user, an export or a repeated `unit_id` gives one."""
    if layout.named or layout.planned:
        return layout
    sessions = _sessions(cells, [arms, *_plans(cells, layout)], layout)
    first = ~sessions.duplicated()
    if layout.unit and not _check_filled(identifiers(cells[layout.unit]))[first].is_unique:
        return layout
    free = [name for name in cells if name not in {layout.arm, layout.lost, *map(column_key, tested)}]
    if layout.turns:  # a column that changes within a session is about its turns
        free = [name for name in free if labels(cells[name]).groupby(sessions).nunique().max() == 1]
    cells, arms = cells.loc[first, free], arms[first]
    names = [name for name in free if names_an_item(name) and name != layout.cluster]
    parts = _item_columns(cells, arms, names, will_test)
    layout = replace(layout, unit=",".join(parts) or layout.unit, parts=parts if len(parts) > 1 else ())
    if parts:
        check_repeats(with_unit(cells, layout), arms, ",".join(parts))
    elif will_test and not (layout.cluster or layout.exported):
        check_no_grid(cells, arms)
    return layout


def _item_columns(cells: pd.DataFrame, arms: pd.Series, names: list[str], will_test: bool) -> tuple[str, ...]:
    """By a name in `names` or else, where trials are numbered, by which column they repeat."""
    for name in names:
        if within := set_of_ids(cells, arms, name):
            return within, name
    numbers = repeat_numbers(cells, arms)
    repeated = repeated_column(cells, arms, numbers) if numbers else None
    ids = {name: identifiers(cells[name]) for name in names}
    named = find_item_column(ids, arms, tested=will_test and repeated not in ids)
    if repeated and (named is None or _numbered([arms, ids[named]]).is_unique):
        return (repeated,)
    if numbers and named is None and will_test:
        raise unknown_item(numbers)
    return (named,) if named else ()


def with_unit(cells: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """With a column for an id that is made of several."""
    if not layout.parts:
        return cells
    return cells.assign(**{",".join(layout.parts): joined_ids([cells[name] for name in layout.parts])})


def identify_rows(cells: pd.DataFrame, arms: pd.Series, layout: Layout) -> pd.DataFrame:
    """For each line: `arm`, a number for its `session` and its `unit`, and whether that is `lost` or `finished`.

    A unit has the same number in every arm that has its id.
    """
    plans = _plans(cells, layout)
    sessions = _sessions(cells, [arms, *plans], layout)
    rows = pd.DataFrame({"arm": arms, "session": sessions, "lost": False, "stopped": False})
    if layout.lost:
        rows["lost"] = flags(cells[layout.lost], "Write yes or no there, or name another column with --lost.") == 1
    if layout.exported and "finished" in cells:
        rows["stopped"] = flags(cells["finished"], "Export the study again.") == 0
    rows["unit"] = _units(cells, rows, plans, layout)
    by_session = rows.groupby("session")
    if (split := by_session["unit"].transform("first") != rows["unit"]).any():
        raise TableError(
            f"{at(split.idxmax())}: {quoted(layout.unit)} changes within a session. A unit holds whole sessions."
        )
    state = by_session[["lost", "stopped"]].transform("any")
    rows = rows[["arm", "session", "unit"]].assign(lost=state["lost"], finished=~state.any(axis="columns"))
    return rows.assign(cluster=_clusters(cells[layout.cluster], rows)) if layout.cluster else rows


def _clusters(column: pd.Series, rows: pd.DataFrame) -> pd.Series:
    """An item's rows in every arm are of one cluster. A sample that was never reached does not say which."""
    given = identifiers(column)
    own = given.mask(given == "").groupby(rows["unit"]).transform("first")
    if (split := (given != "") & (given != own)).any():
        raise TableError(
            f"{at(split.idxmax())} has {quoted(given[split].iloc[0])} in column {quoted(column.name)}, where another "
            f"row of its item has {quoted(own[split].iloc[0])}. A cluster holds whole items. Name another."
        )
    _check_filled(own.fillna("")[rows["finished"]])
    return _numbered([own.fillna(""), rows["unit"].where(own.isna(), -1)])


def _plans(cells: pd.DataFrame, layout: Layout) -> list[pd.Series]:
    """Exports of different plans use the same ids."""
    return [labels(cells["fingerprint"])] if layout.exported else []


def are_chains(units: pd.Series) -> bool:
    """An export's chains are r0, r1 and so on."""
    return all(re.fullmatch(r"r\d+", label(cell)) for cell in set(units))


def count_units(rows: pd.DataFrame) -> int:
    return int(rows.groupby("arm")["unit"].nunique().sum())


def _units(cells: pd.DataFrame, rows: pd.DataFrame, plans: list[pd.Series], layout: Layout) -> pd.Series:
    if layout.unit is None:
        return rows["session"]
    ids = identifiers(cells[layout.unit])
    if layout.unit == "session_id":
        return _numbered([rows["arm"], *plans, _check_filled(ids)])
    if layout.planned and "item_index" in cells:
        return _units_of_export(cells, rows, _check_filled(ids), plans[0])
    if layout.planned and "replicate" in cells and ids.equals(identifiers(cells["session_id"])):
        return _numbered([*plans, labels(cells["replicate"])])  # with no items, a block is a replicate
    if layout.unit == "unit_id":
        return _numbered([*plans, _check_filled(ids)])
    if layout.named:  # such as a question, which is the same one whichever plan met it
        return _numbered([_check_filled(ids)])
    blank = blanks(ids)
    if (counted := blank & ~rows["lost"]).any():
        raise TableError(
            f"{at(counted.idxmax())} has no id in column {quoted(layout.unit)}, which names the item. Fill it in, as "
            "merged cells must be too, or give --item none if every row is independent."
        )
    return _numbered([ids, rows["session"].where(blank, -1)])


def _units_of_export(cells: pd.DataFrame, rows: pd.DataFrame, ids: pd.Series, plans: pd.Series) -> pd.Series:
    """A chain, r0, is its plan's own. An item, i0, is taken to be the same in every plan, lest it count twice."""
    items = identifiers(cells["item_index"])
    by_session = ~ids.str.fullmatch(r"[ri]\d+") & ~blanks(items)
    # A plan that repeats its items and still counts sessions has fixed items. Its arms are paired block by block.
    fixed = (
        rows["session"].groupby([rows["arm"], plans, items]).transform("nunique").gt(1).groupby(plans).transform("any")
    )
    blocks = labels(cells["replicate"]) + "/" + items if "replicate" in cells else ids
    ids = ids.mask(by_session, blocks.where(fixed, "i" + items))
    return _numbered([ids, plans.mask(ids.str.fullmatch(r"i\d+"), "")])


def _sessions(cells: pd.DataFrame, scope: list[pd.Series], layout: Layout) -> pd.Series:
    each_row = pd.Series(np.arange(len(cells)), index=cells.index)
    if "session_id" not in cells:
        return each_row
    ids = labels(cells["session_id"])
    sessions = _numbered([*scope, _check_filled(ids) if layout.turns else ids])
    if layout.exported:
        keys = _numbered([sessions, _check_filled(labels(cells["turn"]))]) if layout.turns else sessions
        _check_once(keys, ids, "Delete the copy, or give another run of the same plan other session ids.")
    elif not layout.turns and not layout.named and "unit_id" not in cells:
        _check_once(sessions[ids != ""], ids, "Delete the copy, or average a session's rows with --item session_id.")
    return sessions if layout.turns else each_row


def _numbered(keys: list[pd.Series]) -> pd.Series:
    return keys[0].groupby(keys, sort=False).ngroup()


def _check_once(keys: pd.Series, ids: pd.Series, fix: str) -> None:
    if (again := keys.duplicated()).any():
        line = again.idxmax()
        raise TableError(
            f"{at(line)} repeats session {quoted(ids[line])} of {where(keys.eq(keys[line]).idxmax())}, "
            f"which would count twice. {fix}"
        )


def _check_filled(names: pd.Series) -> pd.Series:
    if (empty := names == "").any():
        raise TableError(
            f"{at(empty.idxmax())} has nothing in column {quoted(names.name)}. "
            "Fill it in, as merged cells must be too, or delete the line."
        )
    return names


class Pairing(NamedTuple):
    paired: bool = False
    cautions: tuple[str, ...] = ()


def pair_arms(
    rows: pd.DataFrame, cells: pd.DataFrame, layout: Layout, tested: Iterable[pd.Series], in_part: bool
) -> Pairing:
    """`tested` holds each tested outcome by session. Only `in_part` are arms paired where that leaves rows out."""
    arms = [own.drop_duplicates("unit") for _, own in rows.groupby("arm")]
    shared = set.intersection(*(set(each["unit"]) for each in arms))
    if not shared:
        return Pairing(False, tuple(_on_unshared(rows, cells, layout)))
    if layout.planned and not in_part and not _has_items(cells):
        return Pairing()
    column, total = quoted(_block_column(cells) if layout.planned else layout.unit), rows["unit"].nunique()
    caution = f"The arms share their values of {column}, so they were paired by it."
    # A plan gives its arms the same items, so there a row that is absent is a session that went missing.
    if len(shared) < total and not (layout.planned and cells["fingerprint"].nunique() == 1):
        if in_part:
            return Pairing(True, (on_overlap(rows, cells, layout), *_on_content(rows, cells, layout)))
        caution = (
            f"The arms share only {len(shared):,} of {total:,} values of {column}, so they were not paired, and every "
            "row counts. If they were meant to meet the same items, add the absent rows with no value."
        )
        return Pairing(False, (caution,))
    if layout.unit == "id" and not layout.named and any(_numbered_in_order(arms[0], arms[1], each) for each in tested):
        caution = (
            "Each arm's rows are sorted by a tested column, so 'id' may only number them, and the arms were not "
            "paired. If it names the item, add --item id."
        )
        return Pairing(False, (caution,))
    return Pairing(True, (caution, *_on_content(rows, cells, layout)))


def _on_unshared(rows: pd.DataFrame, cells: pd.DataFrame, layout: Layout) -> Iterator[str]:
    """Ids that were meant to pair the arms may only be written differently."""
    guessed = [] if layout.named else [name for name in cells if name in ITEM_COLUMNS]
    for name in [] if layout.exported else [layout.unit] if layout.unit else guessed:
        ids = identifiers(cells[name])
        if ids.nunique() == len(_numbered([rows["arm"], ids]).unique()) > rows["arm"].nunique():
            examples = " against ".join(map(quoted, ids[~rows["arm"].duplicated()].head(2)))
            yield (
                f"The arms have no value of {quoted(name)} in common ({examples}), so they were not paired. "
                "If they met the same items, write the ids alike."
            )


def on_overlap(rows: pd.DataFrame, cells: pd.DataFrame, layout: Layout) -> str:
    """Which items only some arms met. Empty if there are none."""
    is_shared = rows.groupby("unit")["arm"].transform("nunique") == rows["arm"].nunique()
    if is_shared.all() or layout.unit is None:
        return ""
    own = rows[~is_shared].drop_duplicates(["arm", "unit"]).groupby("arm", sort=False)
    parts = [f"{quoted(arm)} has {len(each):,} more ({listed(cells[layout.unit][each.index], 3)})" for arm, each in own]
    return (
        f"The arms did not meet the same items. They share {rows['unit'][is_shared].nunique():,}, and "
        f"{', and '.join(parts)}. Only shared items are compared, and each arm's own figures are over all of its own."
    )


def _on_content(rows: pd.DataFrame, cells: pd.DataFrame, layout: Layout) -> Iterator[str]:
    for name in (each for each in CONTENT_COLUMNS if each in cells and not layout.exported):
        texts = identifiers(cells[name])
        firsts = texts.mask(texts == "").groupby([rows["unit"], rows["arm"]]).min()
        if count := int((firsts.groupby(level=0).nunique() > 1).sum()):
            yield (
                f"Column {quoted(name)} differs between the arms for {count:,} values of {quoted(layout.unit)}, so "
                "they may not have met the same items."
            )


def _block_column(cells: pd.DataFrame) -> str:
    return "item_index" if _has_items(cells) else "replicate"


def _has_items(cells: pd.DataFrame) -> bool:
    """As in a study, neither chains nor the replicates of a lone item are paired."""
    return "item_index" in cells and cells["item_index"].nunique() > 1 and not are_chains(cells["unit_id"])


def _numbered_in_order(first: pd.DataFrame, second: pd.DataFrame, values: pd.Series) -> bool:
    """Rows that were sorted and then numbered make pairs far more alike than chance, and so false findings."""
    if len(values) > len(first) + len(second) or first["unit"].tolist() != second["unit"].tolist():
        return False
    arms = [own["session"].map(values).dropna() for own in (first, second)]
    return all(each.is_monotonic_increasing for each in arms) or all(each.is_monotonic_decreasing for each in arms)
