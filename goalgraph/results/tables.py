"""The two tables: a row a session, and a row a turn. Each row repeats its settings, so exports concatenate."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO

from goalgraph._util.values import in_brief, show
from goalgraph.plan.plan import Plan
from goalgraph.runtime.arguments import RESERVED_COLUMNS
from goalgraph.runtime.session import Assignment
from goalgraph.session import Json
from goalgraph.store.records import SessionRecord

_COLUMN_OF = {"task": "run_type", "actor.temperature": "temperature"}
_FINDINGS = ("copy_key", "tripped")


class Tables:
    """`tripped` names the tripwires that tripped on each arm, and `copies` gives each copy's key."""

    def __init__(
        self,
        plan: Plan,
        tripped: Mapping[str, str] | None = None,
        copies: Mapping[Assignment, str] | None = None,
        *,
        exploratory: bool = False,
    ) -> None:
        self._plan = plan
        self._exploratory = exploratory or plan.kind != "registered"
        self._tripped = tripped or {}
        self._copies = copies or {}
        self._unit, self._item_units = plan.design().unit, plan.item_units()
        self._fingerprint = plan.fingerprint[:12]
        self._settings = {arm: setting_columns(plan.settings_of(arm)) for arm in (*plan.stages, *plan.arms)}
        self._simulated = {arm: plan.is_simulated(arm) for arm in self._settings}

    def session_rows(self, records: Sequence[SessionRecord]) -> list[Json]:
        rows = self._label([(record, _state(record) | record.results() | _answering(record)) for record in records])
        for record, row in zip(records, rows, strict=True):
            if fallbacks := sorted({name for role, name, _ in record.fell_back if role == "actor"}):
                planned = self._plan.settings_of(record.assignment.arm)["actor.model"]
                _name_models(row, [planned] * any(role == "actor" for role, _ in record.answered_by) + fallbacks)
        return rows

    def turn_rows(self, records: Sequence[SessionRecord]) -> list[Json]:
        rows = self._label([(record, _state(record) | row) for record in records for row in record.rows])
        for row in (row for row in rows if row.get("fallback")):
            _name_models(row, [row["fallback"]])
        return rows

    def first_turn_columns(self, records: Sequence[SessionRecord]) -> list[str]:
        """Those that a turn row has whatever the subject records."""
        one_an_arm = {record.assignment.arm: record for record in records}.values()
        return column_names(self._label([(record, _state(record) | {"turn": None}) for record in one_an_arm]))

    def _label(self, rows: list[tuple[SessionRecord, Json]]) -> list[Json]:
        # A setting that shares its name with something recorded steps aside, so that neither is lost.
        rows = [(record, {f"own.{k}" if k in _FINDINGS else k: v for k, v in row.items()}) for record, row in rows]
        taken = {*column_names(row for _, row in rows), *RESERVED_COLUMNS, *_FINDINGS}
        settings = {
            arm: {f"config.{name}" if name in taken else name: value for name, value in columns.items()}
            for arm, columns in self._settings.items()
        }
        return [self._identity(record) | settings[record.assignment.arm] | row for record, row in rows]

    def _identity(self, record: SessionRecord) -> Json:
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
            "run_label": assignment.arm,
            "fingerprint": self._fingerprint,
            "simulated": self._simulated[assignment.arm],
            "exploratory": self._exploratory,
            "tripped": self._tripped.get(assignment.arm),
        }


def setting_columns(settings: Json) -> Json:
    provider, _, model = settings["actor.model"].partition("/")
    others = {_COLUMN_OF.get(name, name): in_brief(value) for name, value in settings.items() if name != "actor.model"}
    return {"provider": provider, "model": model, "temperature": None} | others


def _answering(record: SessionRecord) -> Json:
    models = sorted({each[-1] for each in (*record.answered_by, *record.fell_back)})
    return {"answered_by": "; ".join(models)}


def _name_models(row: Json, models: list[str]) -> None:
    """Where a fall-back acted, a row names it, not the model that was planned."""
    for column, parts in (("provider", 0), ("model", 2)):
        if f"config.{column}" not in row:  # or else the subject has recorded one of its own
            row[column] = "; ".join(each.partition("/")[parts] for each in models)


def _state(record: SessionRecord) -> Json:
    reason = record.losses[-1] if record.lost else None
    return {"finished": record.finished, "lost": record.lost, "lost_reason": reason}


def column_names(rows: Iterable[Json]) -> list[str]:
    names: Json = {}
    for row in rows:
        names.update(row)
    return list(names)


def write_csv(rows: Sequence[Json], file: TextIO, columns: Sequence[str] = ()) -> None:
    """`columns` make the header when there are no rows to take it from."""
    names = column_names(rows) or columns
    writer = csv.writer(file)
    if names:
        writer.writerow(map(_cell, names))
    writer.writerows([_cell(row.get(name)) for name in names] for row in rows)


def _cell(value: Any) -> Any:
    if isinstance(value, dict | list):
        return show(value)
    # A spreadsheet would run this text as a formula; behind an apostrophe it stays text.
    if isinstance(value, str) and (value.startswith(("\t", "\r")) or value.lstrip().startswith(tuple("=+-@"))):
        return f"'{value}"
    return value
