"""Copies one registration into MLflow. Every write can be repeated without leaving a duplicate."""

import json
import posixpath
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from goalgraph._util.hashes import digest
from goalgraph._util.values import in_brief, show
from goalgraph.plan.settings import shared_settings
from goalgraph.results.arm_columns import factor_values
from goalgraph.results.export import read_export
from goalgraph.results.shown_settings import has_judge, shown, shown_arms
from goalgraph.results.tables import Rows, Tables, write_csv
from goalgraph.results.transcript import format_transcript
from goalgraph.runtime.journal import artifacts_in, before_damage, last_kind, read_lines, strict_json
from goalgraph.runtime.session import Assignment
from goalgraph.session import Json
from goalgraph.store.folder import Folder
from goalgraph.store.items import StoredItems
from goalgraph.store.records import SessionRecord, update_records
from goalgraph.store.registration import read_registration

MAX_CHILD_RUNS = 500  # each costs MLflow some 40 ms and four files
_SESSIONS_A_PART = 1_000
_REGISTRATION, _SYNCED, _LAYOUT = "goalgraph.registration", "goalgraph.copied", "goalgraph.layout"
_SESSION, _ARM, _NOTE = "goalgraph.session_id", "goalgraph.arm", "mlflow.note.content"
_SUPERSEDED = "goalgraph.superseded"
_LONGEST_PARAM = 6000
# MLflow splits a larger batch, and sends the tags with its first part.
_MAX_METRICS_WITH_TAGS, _MAX_PARAMS_WITH_TAGS = 800, 100
TURN_TABLE = "turns.json"
_LARGEST = sys.float_info.max  # which is what MLflow stores for infinity


class View:
    """An experiment for the study, a parent run for the registration, and a child run for each session.

    A large study has a child run for each arm instead, which holds its sessions' tables and files in parts.
    """

    def __init__(self, folder: Folder, tracking_uri: str) -> None:
        self._uri = tracking_uri
        self._is_local = tracking_uri.startswith("sqlite:")
        self._folder = folder
        self._registration = read_registration(folder)
        self._plan = self._registration.plan
        self._items = StoredItems(folder, self._plan)
        self._is_judged, self._factors = has_judge(self._plan), factor_values(self._plan)
        self._frozen = self._registration.registered_at.timestamp()
        assignments = self._plan.assignments()
        self._is_large = len(assignments) > MAX_CHILD_RUNS
        self._playing = [] if self._is_large else assignments
        self._client = MlflowClient(tracking_uri, tracking_uri)
        self._experiment_id = self._open_experiment()
        self._tags = {
            _REGISTRATION: f"{self._registration.registered_at:%Y%m%dT%H%M%S.%f}",
            "fingerprint": self._registration.fingerprint,
            _LAYOUT: "3",
            "simulated": show(self._plan.simulated),
        }
        self._users_tags: dict[str | None, Json] = {}
        runs = {_child_name(run): run for run in self._current_runs()}
        self._runs = {name: run.info for name, run in runs.items()}
        self._synced = {name: stamp for run in runs.values() for name, stamp in self._stamps_of(run)}
        self._parent_id = self._open_parent()

    def sync_live(self) -> None:
        """Copy each session that has ended since the last pass. A large study waits until its run has."""
        tables = Tables(self._plan, self._items)
        for assignment in [each for each in self._playing if self._folder.journal(each.session_id).exists()]:
            path = self._folder.journal(assignment.session_id)
            if assignment.session_id in self._synced:
                self._playing.remove(assignment)
            elif last_kind(path) in ("end", "score"):
                records = [
                    SessionRecord(assignment, tested=self._plan.columns_read(), has_limits=self._plan.has_limits)
                ]
                update_records(self._folder, self._plan, records)
                if records[0].finished:  # or else a scorer is still to come
                    self._sync_session(records[0], tables)
            elif assignment.session_id not in self._runs and (entries := before_damage(read_lines(path))):
                self._open_session(assignment, entries)  # so that the UI shows it running

    def sync_all(self) -> None:
        """The rows are the export's, with what the tripwires found, so they cannot pass for more than they are."""
        export = read_export(self._folder)
        if read_registration(self._folder).fingerprint != self._registration.fingerprint:
            return  # it was amended meanwhile, and the next writer starts anew
        if self._is_large:
            for arm in (*self._plan.stages, *self._plan.arms):
                own = [record for record in export.records if record.assignment.arm == arm]
                for number, first in enumerate(range(0, len(own), _SESSIONS_A_PART), 1):
                    self._sync_part(arm, number, own[first : first + _SESSIONS_A_PART], export.tables)
        else:
            for record in (record for record in export.records if record.started):
                self._sync_session(record, export.tables)
        self._log(self._parent_id, tags={"exploratory": show(export.tables.exploratory)})
        self._sync_results()

    def _sync_results(self) -> None:
        if not self._folder.results.exists():
            self._client.set_terminated(self._parent_id, "KILLED")
            return
        results = json.loads(self._folder.results.read_bytes())
        tags = {"status": results["status"]}
        figures: Json = {}
        for number, each in enumerate(results["hypotheses"], 1):
            key = f"H{number}.{each['metric']}"
            tags[key] = f"{each['verdict'] or 'no verdict'} ({each['test']}: {', '.join(each['samples'])})"
            figures |= {f"{key}.{name}": each[name] for name in ("effect", "p", "p_adjusted")}
        self._log(self._parent_id, metrics=metrics_of(figures, self._frozen), tags=tags)
        for path in (self._folder.results, self._folder.report, self._folder.record):
            self._client.log_artifact(self._parent_id, str(path))
        states = {"complete": "FINISHED", "invalid": "FAILED", "incomplete": "KILLED"}
        self._client.set_terminated(self._parent_id, states[results["status"]])
        for arm in self._runs.keys() & self._plan.arms.keys() if self._is_large else ():
            means = {f"mean.{name}": by_arm.get(arm) for name, by_arm in results["means"].items()}
            metrics = [] if results["status"] == "incomplete" else metrics_of(means, self._frozen)
            self._log(self._runs[arm].run_id, metrics=metrics)
            self._client.set_terminated(self._runs[arm].run_id, states[results["status"]])

    def _open_experiment(self) -> str:
        name = self._plan.study
        experiment = self._client.get_experiment_by_name(name)
        if experiment is None:
            location = (self._folder.store / "artifacts" / name).as_uri() if self._is_local else None
            # The tag opens MLflow's UI on runs and metrics, instead of on traces.
            tags = {"mlflow.experimentKind": "custom_model_development"}
            return str(self._client.create_experiment(name, location, tags))
        if experiment.lifecycle_stage == "deleted":
            self._client.restore_experiment(experiment.experiment_id)
        return str(experiment.experiment_id)

    def _current_runs(self) -> Iterator[Any]:
        """MLflow never changes a param, so the runs of another layout, or of a plan since amended, are made anew."""
        seen = set()
        for run in list(self._search_runs()):
            if self._tags.items() <= run.data.tags.items() and _child_name(run) not in seen:
                seen.add(_child_name(run))
                yield run
            else:
                self._retire(run)

    def _retire(self, run: Any) -> None:
        """What a user has noted on it goes to the run that replaces it. A parent's note is its plan's own prose."""
        name, tags = _child_name(run), run.data.tags
        keeps_note = name is not None or tags["fingerprint"] == self._registration.fingerprint
        ours = re.compile(r"goalgraph\.|mlflow\.|H\d+\.|(fingerprint|simulated|exploratory|status)$")
        self._users_tags[name] = {
            key: tags[key] for key in tags if not ours.match(key) or (key == _NOTE and keeps_note)
        }
        self._client.delete_run(run.info.run_id)

    def _stamps_of(self, run: Any) -> Iterator[tuple[str, str]]:
        """Of its session or of each of its parts, while the artifacts are still there.

        A session's copy is whole when its status is the one that its tag foretold.
        """
        tags = run.data.tags
        if self._is_local and not self._artifacts_of(run.info).list_artifacts():
            return
        stamp, _, state = tags.get(_SYNCED, "").partition(" ")
        if _SESSION in tags and state == run.info.status:
            yield tags[_SESSION], stamp
        yield from ((f"{tags[_ARM]} {name}", tags[name]) for name in tags if name.startswith(f"{_SYNCED}."))

    def _artifacts_of(self, info: Any) -> Any:
        return get_artifact_repository(info.artifact_uri, self._uri)

    def _search_runs(self) -> Iterator[Any]:
        query, token = f"tags.`{_REGISTRATION}` = '{self._tags[_REGISTRATION]}'", None
        while True:
            page = self._client.search_runs([self._experiment_id], query, page_token=token)
            yield from page
            if not (token := page.token):
                return

    def _open_parent(self) -> str:
        plan = self._plan
        tags = {_NOTE: plan.preregistration[:5000]}
        run_id = self._open_run(None, self._folder.name, self._frozen, tags).run_id
        params = {"arms": ", ".join(plan.arms), "replicates": plan.replicates, "seed": plan.seed}
        self._log(run_id, params=shared_settings(shown_arms(plan)) | params)
        self._client.log_artifact(run_id, str(self._folder.registration))
        return str(run_id)

    def _open_run(self, session_id: str | None, name: str, started: float, tags: Mapping[str, str]) -> Any:
        if session_id not in self._runs:
            label = f"{name} (simulated)" if self._plan.simulated else name
            tags = {**self._tags, **tags, **self._users_tags.get(session_id, {})}
            run = self._client.create_run(self._experiment_id, milliseconds(started), tags, label)
            self._runs[session_id] = run.info
        return self._runs[session_id]

    def _open_session(self, assignment: Assignment, entries: list[Json]) -> Any:
        listed = json.dumps([{"path": TURN_TABLE, "type": "table"}])
        tags = {
            _SESSION: assignment.session_id,
            "mlflow.parentRunId": self._parent_id,
            "mlflow.loggedArtifacts": listed,
        }
        return self._open_run(assignment.session_id, assignment.session_id, entries[0]["time"], tags)

    def _sync_session(self, record: SessionRecord, tables: Tables) -> None:
        assignment, stamp = record.assignment, _stamp([record], tables)
        if stamp == self._synced.get(assignment.session_id):
            return
        lines = read_lines(self._folder.journal(assignment.session_id))
        superseded = sum(entry["kind"] in ("earlier_row", "earlier_attachment") for entry in before_damage(lines))
        if (record.damaged_line or superseded) and assignment.session_id in self._runs:
            self._take_back(assignment.session_id, None if record.damaged_line else str(superseded))
        entries = before_damage(lines) or [{"kind": "start", "time": self._frozen}]
        run = self._open_session(assignment, entries)
        place = {"arm": assignment.arm, "replicate": assignment.replicate, "item_index": assignment.item_index}
        of_item = {
            name: value for name, value in self._items.columns(assignment.item_index).items() if value is not None
        }
        params = of_item | self._params_of(assignment.arm, [record])
        params |= {name: value for name, value in place.items() if value is not None}
        self._log_artifacts(run, tables.turns(self._folder, [record]), lines)
        state = "FINISHED" if record.finished else "FAILED" if record.lost else "KILLED"
        metrics = session_metrics(record, entries)
        if len(metrics) > _MAX_METRICS_WITH_TAGS or len(params) > _MAX_PARAMS_WITH_TAGS:
            self._log(run.run_id, params=params, metrics=metrics)
            params, metrics = {}, []
        # The tag and the status come last, so that a writer killed midway leaves the session to be copied again.
        tags = {"exploratory": show(tables.exploratory), _SYNCED: f"{stamp} {state}"}
        tags |= {_SUPERSEDED: str(superseded)} if superseded else {}
        self._log(run.run_id, params=params, metrics=metrics, tags=tags)
        self._client.set_terminated(run.run_id, state, milliseconds(entries[-1]["time"]))
        self._synced[assignment.session_id] = stamp

    def _take_back(self, session_id: str, superseded: str | None) -> None:
        """MLflow cannot delete a metric, so a run that may hold what no longer stands is made anew."""
        run = self._client.get_run(self._runs[session_id].run_id)
        is_bare = not (run.data.params or run.data.metrics)
        if superseded is None or not (is_bare or run.data.tags.get(_SUPERSEDED) == superseded):
            self._retire(run)
            del self._runs[session_id]

    def _log_artifacts(self, run: Any, turns: Rows, lines: list[Json | None]) -> None:
        columns, rows = turns
        # The layout of MLflow's log_table, which would append to the table on a second copy.
        table = {"columns": columns, "data": [[row.get(name) for name in columns] for row in rows]}
        with TemporaryDirectory() as scratch:
            for name, data in ({TURN_TABLE: strict_json(table).encode()} | _files_of(lines)).items():
                Path(scratch, name).write_bytes(data)
            self._artifacts_of(run).log_artifacts(scratch)

    def _sync_part(self, arm: str, number: int, records: list[SessionRecord], tables: Tables) -> None:
        tag, stamp = f"{_SYNCED}.{number}", _stamp(records, tables)
        started = [record.assignment.session_id for record in records if record.started]
        if not started or stamp == self._synced.get(f"{arm} {tag}"):
            return
        run = self._open_run(arm, arm, self._frozen, {_ARM: arm, "mlflow.parentRunId": self._parent_id})
        with TemporaryDirectory() as scratch:
            for name, table in (("sessions", tables.sessions(records)), ("turns", tables.turns(self._folder, records))):
                path = Path(scratch, f"{name}-{number:04}.csv")
                with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
                    write_csv(table, file)
            with ZipFile(Path(scratch, f"files-{number:04}.zip"), "w", ZIP_DEFLATED) as archive:
                for session_id in started:
                    for name, data in _files_of(read_lines(self._folder.journal(session_id))).items():
                        archive.writestr(f"{session_id}/{name}", data)
            self._artifacts_of(run).log_artifacts(scratch)
        tags = {"exploratory": show(tables.exploratory), tag: stamp}
        self._log(run.run_id, params=self._params_of(arm, records) | {"arm": arm}, tags=tags)
        self._client.set_terminated(run.run_id)

    def _params_of(self, arm: str, records: list[SessionRecord]) -> Json:
        """Its settings and its levels. A factor that has a setting's name is `factor.NAME`."""
        is_judged = self._is_judged or any("judge" in record.roles_asked for record in records)
        settings = shown(self._plan.settings_of(arm), is_judged=is_judged)
        levels = {name: by_arm[arm] for name, by_arm in self._factors.items() if arm in by_arm}
        return settings | {
            f"factor.{name}" if name in settings else name: level
            for name, level in levels.items()
            if name not in settings or in_brief(settings[name]) != level
        }

    def _log(
        self, run_id: str, params: Json | None = None, metrics: list[Any] | None = None, tags: Json | None = None
    ) -> None:
        by_key = {key_of(name): show(in_brief(value))[:_LONGEST_PARAM] for name, value in (params or {}).items()}
        self._client.log_batch(
            run_id,
            metrics=metrics or [],
            params=[Param(key, value) for key, value in by_key.items()],
            tags=[RunTag(key_of(name), value) for name, value in (tags or {}).items()],
        )


def _child_name(run: Any) -> str | None:
    """Its session or its arm. The parent has neither."""
    name: str | None = run.data.tags.get(_SESSION) or run.data.tags.get(_ARM)
    return name


def _stamp(records: list[SessionRecord], tables: Tables) -> str:
    """It changes with their journals, their scores, and with what their rows say of them."""
    return digest([(record.mark, tables.identity(record), *record.scores().items()) for record in records])[:16]


def _files_of(lines: list[Json | None]) -> dict[str, bytes]:
    """A session's transcript, and whatever its subject attached."""
    files = {"transcript.txt": format_transcript(lines).encode(errors="backslashreplace")}
    for name, content in artifacts_in(before_damage(lines)).items():
        files[f"attached-{name}" if name.lower() in (TURN_TABLE, *files) else name] = content
    return files


def session_metrics(record: SessionRecord, entries: list[Json]) -> list[Any]:
    """Stamped with the journal's times, because MLflow drops a point that it has exactly."""
    metrics = []
    for entry in reversed(entries):  # or MLflow rewrites each metric's latest value for every step
        if entry["kind"] == "row":
            row = {f"turn.{name}": value for name, value in entry["row"].items() if name != "turn"}
            metrics += metrics_of(row, entry["time"], step=entry["row"]["turn"])
        elif entry["kind"] == "end":
            metrics += metrics_of(record.results(), entry["time"])
    return metrics


def metrics_of(values: Json, time: float, step: int = 0) -> list[Any]:
    numbers = {key_of(name): value for name, value in values.items() if isinstance(value, int | float)}
    return [
        Metric(key, float(max(-_LARGEST, min(value, _LARGEST))), milliseconds(time), step)
        for key, value in numbers.items()
    ]


def key_of(name: str) -> str:
    """MLflow refuses other characters, and names that could be read as other paths.

    A name that has to change ends in a hash of itself, so that no two become one.
    """
    is_own_path = posixpath.normpath(name) == name and not name.startswith(("..", "/")) and name != "."
    if is_own_path and re.fullmatch(r"[\w ./:-]{1,250}", name):
        return name
    readable = re.sub(r"[^\w .:-]|^\.+", "_", name)[:241]
    return f"{readable}-{digest(name)[:8]}"


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
