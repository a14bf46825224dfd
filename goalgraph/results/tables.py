"""The two tables: a row a session, and a row a turn. Each row repeats its settings, so exports concatenate."""

import csv
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple, TextIO

from goalgraph._util.values import show
from goalgraph.plan.plan import Plan
from goalgraph.results.arm_columns import arm_columns
from goalgraph.results.shown_settings import has_judge, is_of_agent
from goalgraph.runtime.arguments import RESERVED_COLUMNS
from goalgraph.runtime.session import Assignment
from goalgraph.session import Json
from goalgraph.store.folder import Folder
from goalgraph.store.items import StoredItems
from goalgraph.store.records import SessionRecord, column_names, entries_of

_FINDINGS = ("copy_key", "tripped")
_OF_ITEMS = {"id": "item_id", "cluster": "cluster"}


class Rows(NamedTuple):
    """A table whose `rows` are made one at a time, and can be gone through once."""

    columns: list[str]
    rows: Iterator[Json]


class _Labeller(NamedTuple):
    columns: list[str]
    row: Callable[[SessionRecord, Json], Json]


class Tables:
    """`tripped` names the tripwires that tripped on each arm, and `copies` gives each copy's key.

    `is_judged` says that some session asked the judge, whose settings are then columns even if none was set.
    `ranges` are the known ends of tested outcomes, without which `analyze` could not repeat their tests.
    """

    def __init__(
        self,
        plan: Plan,
        items: StoredItems,
        tripped: Mapping[str, str] | None = None,
        copies: Mapping[Assignment, str] | None = None,
        *,
        exploratory: bool = False,
        is_judged: bool = False,
        ranges: Mapping[str, tuple[float, float]] | None = None,
    ) -> None:
        self._plan = plan
        self.items = items
        self._is_judged = is_judged or has_judge(plan)
        self.exploratory = exploratory or plan.kind != "registered"
        self._ranges = {"ranges": json.dumps(ranges)} if ranges else {}
        self._tripped = tripped or {}
        self._copies = copies or {}
        self._unit, self._item_units = plan.design().unit, plan.item_units()
        self._fingerprint = plan.fingerprint[:12]
        self._simulated = {arm: plan.is_simulated(arm) for arm in (*plan.stages, *plan.arms)}

    def sessions(self, records: Sequence[SessionRecord]) -> Rows:
        labelled = self._labeller(records, lambda record: tuple(_session_row(record)))

        def rows() -> Iterator[Json]:
            for record in records:
                row = labelled.row(record, _session_row(record))
                if fallbacks := sorted({name for role, name, _ in record.fell_back if role == "actor"}):
                    planned = self._plan.settings_of(record.assignment.arm)["actor.model"]
                    self._name_models(
                        row, [planned] * any(role == "actor" for role, _ in record.answered_by) + fallbacks
                    )
                yield row

        return Rows(labelled.columns, rows())

    def turns(self, folder: Folder, records: Sequence[SessionRecord]) -> Rows:
        """Each session's are read from its journal as they are needed."""
        played = [record for record in records if record.rows]
        labelled = self._labeller(played or records, lambda record: (*_state(record), *(record.columns or ["turn"])))

        def rows() -> Iterator[Json]:
            for record in played:
                own = (entry["row"] for entry in entries_of(folder, record) if entry["kind"] == "row")
                for row in (labelled.row(record, _state(record) | each) for each in islice(own, len(record.rows))):
                    if row.get("fallback"):
                        self._name_models(row, [row["fallback"]])
                    yield row

        return Rows(labelled.columns, rows())

    def _labeller(
        self, records: Sequence[SessionRecord], names_of: Callable[[SessionRecord], tuple[str, ...]]
    ) -> _Labeller:
        """A setting that shares its name with something recorded steps aside, so that neither is lost."""
        shapes = {(record.assignment.arm, names_of(record)): record for record in records}
        source = self._plan.item_source or {}
        ours = {*_FINDINGS, *self._ranges, *(column for part, column in _OF_ITEMS.items() if source.get(part))}
        taken = {*(name for _, names in shapes for name in names), *RESERVED_COLUMNS, *ours}
        settings = arm_columns(self._plan, taken, is_judged=self._is_judged)

        def label(record: SessionRecord, row: Json) -> Json:
            own = {f"own.{name}" if name in ours else name: value for name, value in row.items()}
            item = self.items.columns(record.assignment.item_index)
            return self.identity(record) | item | settings[record.assignment.arm] | own

        return _Labeller(column_names(label(each, dict.fromkeys(names)) for (_, names), each in shapes.items()), label)

    def _name_models(self, row: Json, models: list[str]) -> None:
        """Where a fall-back acted, a row names it, not the model that was planned."""
        factors = self._plan.cells.get(row["arm"], {})
        for column, part in (("provider", 0), ("model", 2)):
            aside = f"config.{column}"
            if aside not in row or column in factors:  # or else the subject has recorded one of its own
                row[aside if aside in row else column] = "; ".join(each.partition("/")[part] for each in models)

    def identity(self, record: SessionRecord) -> Json:
        assignment = record.assignment
        index = assignment.item_index
        units = {"chain": f"r{assignment.replicate}", "item": f"i{index if index is None else self._item_units[index]}"}
        return {
            "session_id": assignment.session_id,
            "arm": assignment.arm,
            "replicate": assignment.replicate,
            **({} if assignment.item_index is None else {"item_index": assignment.item_index}),
            "unit_id": units.get(self._unit, assignment.session_id),
            "copy_key": self._copies.get(assignment),
            **({"run_label": assignment.arm} if is_of_agent(self._plan) else {}),
            "fingerprint": self._fingerprint,
            "simulated": self._simulated[assignment.arm],
            "exploratory": self.exploratory,
            "tripped": self._tripped.get(assignment.arm),
            **self._ranges,
        }


def _session_row(record: SessionRecord) -> Json:
    answers = (*record.answered_by, *record.fell_back)
    models = sorted({name for role, *_, model in answers for name in record.names_of(role, model)})
    return _state(record) | record.results() | record.label_columns() | {"answered_by": "; ".join(models)}


def _state(record: SessionRecord) -> Json:
    reason = record.losses[-1] if record.lost else None
    of_looks = {"look": record.look, "spared": record.spared} if record.look else {}
    return {**of_looks, "finished": record.finished, "lost": record.lost, "lost_reason": reason}


def write_csv(table: Rows, file: TextIO) -> None:
    writer = csv.writer(file)
    if table.columns:
        writer.writerow(map(_cell, table.columns))
    writer.writerows([_cell(row.get(name)) for name in table.columns] for row in table.rows)


def _cell(value: Any) -> Any:
    if isinstance(value, dict | list):
        return show(value)
    # A spreadsheet would run this text as a formula; behind an apostrophe it stays text.
    if isinstance(value, str) and (value.startswith(("\t", "\r")) or value.lstrip().startswith(tuple("=+-@"))):
        return f"'{value}"
    return value
