"""Which of a table's columns plays which part: the arm, the item, its cluster, an outcome."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import NamedTuple

import pandas as pd

from goalgraph_analysis.columns import OF_A_JUDGE
from goalgraph_analysis.tabular.cells import as_number, column_key, is_missing, marks_that_fit
from goalgraph_analysis.tabular.errors import ARM_OPTION, ChoiceError, TableError, nearest, quoted
from goalgraph_analysis.tabular.reader import Sheet
from goalgraph_analysis.tabular.request import Request
from goalgraph_analysis.tabular.selection import SCORING_COLUMNS

_BOOKKEEPING = ("session_id", "fingerprint", "simulated", "finished", "turn", "unit_id", "copy_key", "lost")
_OF_LOOKS = ("look", "spared")
_NO_OUTCOMES = frozenset({"arm", "replicate", "item_index", "session_id", "unit_id", "turn", "tokens_estimated"})
RESERVED = frozenset({*_BOOKKEEPING, *_NO_OUTCOMES, *SCORING_COLUMNS, "id", "tripped"})
_NOUNS = ("item", "question", "task", "problem", "prompt", "example", "instance", "case", "test_case", "doc", "query")
_ENDINGS = ("id", "uid", "index", "idx", "no", "no.", "nr", "nr.", "num", "number", "#", "key", "name", "text")
# `sample` and `sample_index` are absent: they usually number the repeats of an item.
ITEM_COLUMNS = frozenset(
    {"id", "qid", "q_id", "item", "question", "problem", "task", "prompt", "sample_id", "sampleid"}
    | set(map("".join, product(_NOUNS, ("", "_", ".", " "), _ENDINGS)))
)
# Where no column has one of those names, any of these may be the item's id: `ticket_id`, `uuid`, `puzzle`.
_OTHER_ID = re.compile(
    r"(.+[_. ])?(id|uid|uuid|guid|hash)|idx|index|key"
    r"|(doc|document|example|instance|case|test_case|query|input|scenario|puzzle|sample)(_?(id|idx|index|no|num|number))?"
)
_REPEATS = "run|trial|epoch|seed|rep|repeat|repetition|replicate|replication|attempt|rollout"
REPEAT_NUMBER = re.compile(rf"({_REPEATS})([_. ]?(id|idx|index|no\.?|nr\.?|num|number|#))?")
# Ids of a repeat or a batch, of what ran or scored it, and of its answer
REPEAT_COLUMN = re.compile(rf"({_REPEATS}|fold|shard|batch)([_. ]\w+)?")
_NO_ITEM = re.compile(
    r"(.+_)?(arm|model|agent|condition|variant|config|experiment|eval|job|worker|git|commit|session|unit|turn|step|round"
    r"|answer|choice|option|label|class|gold|target|pred|prediction|response|output|token)[_. ]\w+"
)
CONTENT_COLUMNS = ("question", "input", "problem", "target", "gold", "gold_answer", "reference", "expected", "doc_hash")
# As often a kind of item, or a second factor, as the item itself.
_VAGUE = ("task", "prompt", "task_name", "prompt_name")
# These may as well ask "was there one?"
_MAYBE_FLAGS = ("question", "problem", "task", "prompt")
_SPARSE = 0.5


@dataclass(frozen=True)
class Layout:
    """
    Attributes:
        named: The user said what the unit is, or that there is none.
        exported: GoalGraph wrote the table, so `finished`, `simulated` and `fingerprint` mean what they do there.
        turns: A row is a turn, and `session_id` tells whose.
        tripwires: The column `tripped` names those that tripped on a row's arm.
        looks: The study had planned looks, and so the columns `look` and `spared`.
        parts: The columns that together make `unit`, if it is not one of the table's.
    """

    arm: str
    lost: str | None
    unit: str | None
    cluster: str | None
    named: bool
    exported: bool
    turns: bool
    tripwires: bool
    looks: bool
    parts: tuple[str, ...] = ()

    @property
    def planned(self) -> bool:
        """The units are those of the study that was exported."""
        return self.exported and self.unit == "unit_id" and not self.named

    def is_outcome(self, name: str) -> bool:
        parts = (
            self.arm,
            self.lost,
            self.unit,
            self.cluster,
            *_BOOKKEEPING * self.exported,
            *["tripped"] * self.tripwires,
            *_OF_LOOKS * self.looks,
            *self.parts,
        )
        return name not in _NO_OUTCOMES and name not in parts


def names_an_item(name: str) -> bool:
    return name in ITEM_COLUMNS or _is_other_id(name)


def _is_other_id(name: str) -> bool:
    taken = name in ITEM_COLUMNS or name in RESERVED or REPEAT_COLUMN.fullmatch(name) or _NO_ITEM.fullmatch(name)
    return bool(_OTHER_ID.fullmatch(name)) and not taken


class Needed:
    """The columns that are kept whatever they hold."""

    def __init__(self, request: Request) -> None:
        fixed = (
            *_BOOKKEEPING,
            *_OF_LOOKS,
            "tripped",
            "ranges",
            "replicate",
            "cluster",
            "item_id",
            *SCORING_COLUMNS,
            *CONTENT_COLUMNS,
        )
        of_judges = (named(column_key(each)) for each in request.tested for named in OF_A_JUDGE)
        self._names = {*fixed, "model", *request.columns, *of_judges}

    def __contains__(self, name: object) -> bool:
        return name in self._names or names_an_item(str(name))


def summarised_columns(request: Request, names: Sequence[str]) -> Sequence[str]:
    """None when a test is named. In an export, the settings come first and are no outcomes."""
    if request.tested:
        return ()
    last_label = next((name for name in ("turn", "lost_reason") if name in names), None)
    return names[names.index(last_label) + 1 :] if last_label and _is_export(names) else names


def may_repeat(request: Request, names: Sequence[str]) -> bool:
    """Whether any column might be needed to tell which rows are repeats of an item."""
    has_sign = any(names_an_item(name) or REPEAT_NUMBER.fullmatch(name) for name in names)
    return (has_sign or bool(request.tested)) and request.unit is None and not _is_export(names)


def layout_of(request: Request, sheet: Sheet) -> Layout:
    names = sheet.names
    turns = "session_id" in names and "turn" in names
    lost, unit = column_key(request.lost or "lost"), column_key(request.unit or "unit_id")
    cluster = column_key(request.cluster or _exported_cluster(sheet))
    parts = tuple(request.unit_parts) if unit not in names and len(request.unit_parts) > 1 else ()
    grouping = [name for name in (*(parts or [request.unit]), request.cluster) if name and column_key(name) != "none"]
    for name in (request.arm, request.lost, *grouping, *request.tested):
        if name is not None and column_key(name) not in names:
            advice = " A session's outcomes are in the export without --turns." * (turns and _is_export(names))
            advice = f" {ARM_OPTION}" if name == request.arm else advice
            raise TableError(f"There is no column {quoted(name)}. {nearest(name, names)}{advice}")
    if "" in parts:
        raise TableError("--item takes a column, or several with a comma between each two.")
    arm = column_key(request.arm)
    for name in request.tested:
        if column_key(name) in (arm, lost):
            raise TableError(f"Column {quoted(name)} says which rows are compared, so it cannot also be tested.")
    return Layout(
        arm=arm,
        lost=lost if lost in names else None,
        unit=",".join(parts) or (unit if unit in names else None),
        cluster=None if cluster == "none" else cluster,
        named=request.unit is not None,
        exported=_is_export(names),
        turns=turns,
        tripwires=_is_export(names) and _names_tripwires(sheet),
        looks=_is_export(names) and set(_OF_LOOKS) <= set(names),
        parts=parts,
    )


def _exported_cluster(sheet: Sheet) -> str:
    has_column = _is_export(sheet.names) and "item_id" in sheet.names and "cluster" in sheet.names
    return "cluster" if has_column and (sheet.cells["cluster"] != "").any() else "none"


def _names_tripwires(sheet: Sheet) -> bool:
    """In an export without that column, a study's own number or yes-or-no outcome may be called `tripped`."""
    if "tripped" not in sheet.names:
        return False
    given = [cell for cell in set(sheet.cells["tripped"].tolist()) if not is_missing(cell)]
    return not given or not all(map(marks_that_fit, given)) or ("exploratory", "tripped") in pairwise(sheet.names)


def _is_export(names: Sequence[str]) -> bool:
    return "session_id" in names and "fingerprint" in names


class _Candidate(NamedTuple):
    """`within` and `across` number the rows that go together, in one arm and in any."""

    name: str
    within: list[int]
    across: list[int]
    repeats: bool
    shared: bool


def find_item_column(ids: Mapping[str, pd.Series], arms: pd.Series, *, tested: bool) -> str | None:
    """The one of `ids` that repeats within an arm or, if there is a test to pair, is shared between arms.

    Raises:
        TableError: Two of them group the rows differently.
    """
    candidates = [_candidate(name, column, arms) for name, column in ids.items() if _tells_items_apart(column, arms)]
    found = [each for each in candidates if each.repeats or (each.shared and tested)]
    telling = _without_row_numbers([each for each in found if each.name in ITEM_COLUMNS])
    others = [each for each in found if each.name not in ITEM_COLUMNS]
    if all(each.name == "id" and not each.repeats for each in candidates if each.name in ITEM_COLUMNS):
        telling += _likely_items(others, arms, tested)
    if not telling:
        return None
    best = max(telling, key=lambda each: each.shared)
    for other in telling:
        if other.within != best.within or (tested and other.shared and other.across != best.across):
            raise TableError(
                f"Columns {quoted(best.name)} and {quoted(other.name)} could each name the item, but they group the "
                "rows differently. Say which does with --item COLUMN, or with --item COLUMN,COLUMN if it takes both. "
                "Give --item none if every row is independent."
            )
    return best.name


def _likely_items(others: list[_Candidate], arms: pd.Series, tested: bool) -> list[_Candidate]:
    """An id of another name that has more rows than it has values may as well be a category, so the user is asked."""
    repeating = [each for each in others if each.repeats]
    fine = [each for each in repeating if ((max(each.within) + 1) / arms.nunique()) ** 2 >= len(arms) / arms.nunique()]
    if repeating and not fine and tested:
        raise ChoiceError(
            f"Column {quoted(repeating[0].name)} repeats, so rows may not be independent. If they are, add "
            "--item none. If it names the item:",
            "--item",
            repeating[0].name,
        )
    # These may only number the rows, and a false pairing makes false findings.
    return fine or [each for each in others if not each.repeats and each.name not in ("idx", "index", "key")][:1]


def _tells_items_apart(column: pd.Series, arms: pd.Series) -> bool:
    """A column with one value an arm, such as the arm's own prompt, does not."""
    if column.name in _MAYBE_FLAGS and all(is_missing(cell) or as_number(cell, ".") in (0, 1) for cell in set(column)):
        return False
    blank = blanks(column)
    if blank.mean() >= _SPARSE and blank[~arms.duplicated()].any():  # notes, not merged cells
        return False
    return bool((column.mask(blank).groupby(arms).nunique() > 1).any())


def blanks(column: pd.Series) -> pd.Series:
    return column.isin([cell for cell in set(column.tolist()) if is_missing(cell)])


def _candidate(name: str, column: pd.Series, arms: pd.Series) -> _Candidate:
    given = ~blanks(column)
    ids = column.where(given, column.index.to_series())  # rows with no id have nothing in common
    within, across = (ids.groupby(keys, sort=False).ngroup() for keys in ([arms, ids], [ids]))
    merged = given.mean() <= _SPARSE  # a spreadsheet keeps only the first of its merged cells
    return _Candidate(
        name, within.tolist(), across.tolist(), merged or not within.is_unique, across.max() < within.max()
    )


def _without_row_numbers(telling: list[_Candidate]) -> list[_Candidate]:
    """Beside a column that plainly names the item, one that never repeats may only number each arm's rows."""
    if any(each.repeats and each.name not in _VAGUE for each in telling):
        return [each for each in telling if each.repeats]
    if any(each.name != "id" and not each.repeats for each in telling):
        return [each for each in telling if each.name != "id"]
    return telling
