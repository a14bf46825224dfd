"""The two tables: a row a session, and a row a turn. Each row repeats its settings, so exports concatenate."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TextIO

from goalgraph.session import Json
from goalgraph.study.plan import Plan
from goalgraph.study.storage.records import RESERVED_COLUMNS, SessionRecord, read_records
from goalgraph.study.storage.registration import read_registration
from goalgraph.study.storage.store import Folder
from goalgraph.study.tripwires.dead_arms import dead_arm_warning
from goalgraph.study.values import in_brief, show

_COLUMN_OF = {"task": "run_type", "actor.temperature": "temperature"}


class Tables:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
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
        taken = {*column_names(row for _, row in rows), *RESERVED_COLUMNS}
        settings = {
            arm: {f"config.{name}" if name in taken else name: value for name, value in columns.items()}
            for arm, columns in self._settings.items()
        }
        return [self._identity(record) | settings[record.assignment.arm] | row for record, row in rows]

    def _identity(self, record: SessionRecord) -> Json:
        assignment = record.assignment
        units = {"chain": f"r{assignment.replicate}", "item": f"i{assignment.item_index}"}
        return {
            "session_id": assignment.session_id,
            "arm": assignment.arm,
            "replicate": assignment.replicate,
            **({} if assignment.item_index is None else {"item_index": assignment.item_index}),
            "unit_id": units.get(self._plan.unit, assignment.session_id),
            "run_label": assignment.arm,
            "fingerprint": self._fingerprint,
            "simulated": self._simulated[assignment.arm],
            "exploratory": self._plan.kind != "registered",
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


@dataclass(frozen=True)
class Export:
    """`turn_columns` head an empty table of turns. `warning` is for a run whose tripwires have tripped."""

    sessions: list[Json]
    turns: list[Json]
    turn_columns: list[str]
    warning: str | None


def read_export(folder: Folder) -> Export:
    plan = read_registration(folder).plan
    records, tables = read_records(folder, plan), Tables(plan)
    due = sum(record.is_due(plan) for record in records)
    unfinished = f"'{folder.study}' ({folder.name}) is unfinished: {due} of {len(records)} sessions are still to play."
    return Export(
        sessions=tables.session_rows(records),
        turns=tables.turn_rows(records),
        turn_columns=tables.first_turn_columns(records),
        warning=dead_arm_warning(plan, records) or (unfinished if due else None),
    )
