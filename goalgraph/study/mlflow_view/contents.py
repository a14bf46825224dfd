"""A session's metrics and files, in the forms that MLflow takes."""

import re
import sys
from typing import Any

from mlflow.entities import Metric

from goalgraph.session import Json
from goalgraph.study.output.tables import column_names
from goalgraph.study.output.transcript import format_transcript
from goalgraph.study.storage.journal import artifacts_in, strict_json
from goalgraph.study.storage.records import SessionRecord

TURN_TABLE = "turns.json"
_LARGEST = sys.float_info.max  # which is what MLflow stores for infinity


def session_files(rows: list[Json], entries: list[Json]) -> dict[str, bytes]:
    """Its table of turns, its transcript, and whatever the subject attached."""
    columns = column_names(rows)
    # The layout of MLflow's log_table, which would append to the table on a second copy.
    table = {"columns": columns, "data": [[row.get(name) for name in columns] for row in rows]}
    files = {
        TURN_TABLE: strict_json(table).encode(),
        "transcript.txt": format_transcript(entries).encode(errors="backslashreplace"),
    }
    for name, content in artifacts_in(entries).items():
        files[f"attached-{name}" if name.lower() in files else name] = content
    return files


def session_metrics(record: SessionRecord, entries: list[Json]) -> list[Any]:
    """Stamped with the journal's times, because MLflow drops a point that it has exactly."""
    metrics = []
    for entry in reversed(entries):  # or MLflow rewrites each metric's latest value for every step
        if entry["kind"] == "row":
            row = {name: value for name, value in entry["row"].items() if name != "turn"}
            metrics += metrics_of(row, entry["time"], step=entry["row"]["turn"])
        elif entry["kind"] == "end":
            metrics += metrics_of({f"outcome.{name}": value for name, value in record.results().items()}, entry["time"])
    return metrics


def metrics_of(values: Json, time: float, step: int = 0) -> list[Any]:
    numbers = {key_of(name): value for name, value in values.items() if isinstance(value, int | float)}
    return [
        Metric(key, float(max(-_LARGEST, min(value, _LARGEST))), milliseconds(time), step)
        for key, value in numbers.items()
    ]


def key_of(name: str) -> str:
    """MLflow refuses other characters, and names that could be read as paths."""
    return re.sub(r"[^\w .-]|^\.+", "_", name)[:250] or "_"


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
