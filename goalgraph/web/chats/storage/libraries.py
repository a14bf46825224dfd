"""The two libraries: a file for each preset, and each graph as GraphML beside a record of its name and size."""

import time
from functools import cached_property
from pathlib import Path
from threading import Lock

from goalgraph._util.files import shipped_folder
from goalgraph.agent.graph.aim_graph import AimGraph
from goalgraph.agent.graph.graphml import MAX_BYTES, from_graphml, read_graph, to_graphml
from goalgraph.agent.graph.merge import sources
from goalgraph.agent.records.state import GraphState
from goalgraph.errors import BadInputError, RunError
from goalgraph.web.chats.log import Log
from goalgraph.web.chats.storage.files import (
    find,
    new_id,
    read_record,
    read_records,
    unreadable_records,
    writable,
    write_durably,
    write_record,
)
from goalgraph.web.chats.storage.records import Record, StoredPreset


class Presets:
    def __init__(self, folder: Path, log: Log) -> None:
        self._folder = folder
        self._log = log
        self._lock = Lock()

    def all(self) -> dict[str, StoredPreset]:
        """By id, in the order of their names."""
        found = read_records(self._folder, StoredPreset, self._log.note)
        return dict(sorted(found.items(), key=lambda each: (each[1].agent_name.casefold(), each[0])))

    def read(self, preset_id: str) -> StoredPreset:
        return read_record(self._path(preset_id), StoredPreset)

    def add(self, preset: StoredPreset) -> str:
        preset_id = new_id()
        write_record(self._folder / f"{preset_id}.json", preset)
        return preset_id

    def replace(self, preset_id: str, preset: StoredPreset) -> None:
        with self._lock:
            write_record(self._path(preset_id), preset)

    def delete(self, preset_id: str) -> None:
        with self._lock:
            self._path(preset_id).unlink()

    def _path(self, preset_id: str) -> Path:
        return find(self._folder, preset_id, ".json", "agent preset")


class SavedGraph(Record):
    graph_id: str
    name: str
    nodes: int
    edges: int
    sources: list[str]
    saved: float
    example: bool = False


class SavedGraphs:
    def __init__(self, folder: Path, log: Log) -> None:
        self._folder = folder
        self._log = log
        shipped = sorted((shipped_folder("examples") / "graphs").glob("*.graphml"))
        self._example_files = {f"example-{path.stem}": path for path in shipped}

    def all(self) -> list[SavedGraph]:
        """The newest first, then the examples."""
        found = read_records(self._folder, SavedGraph, self._log.note).values()
        return [*sorted(found, key=lambda each: -each.saved), *self._examples.values()]

    def unreadable(self) -> dict[str, str]:
        """By id, why each graph that `all` leaves out cannot be read."""
        return unreadable_records(self._folder, SavedGraph)

    def named(self, graph_id: str) -> tuple[str, AimGraph]:
        is_example = graph_id in self._example_files
        saved = self._examples[graph_id] if is_example else read_record(self._record(graph_id), SavedGraph)
        return saved.name, self.read(graph_id)

    def read(self, graph_id: str) -> AimGraph:
        path = self._example_files.get(graph_id) or self._record(graph_id).with_suffix(".graphml")
        try:
            return read_graph(path)
        except BadInputError as error:  # the store's fault, not the request's
            raise RunError(f"{error} Restore it from a copy, or delete it.") from None

    def add(self, name: str, graph: AimGraph) -> SavedGraph:
        content = to_graphml(graph).encode()
        if len(content) > MAX_BYTES:
            raise BadInputError(f"That graph is over {MAX_BYTES // 1_000_000} MB, too large to read again.")
        saved = _describe(new_id(), name, graph, time.time())
        write_durably(self._folder / f"{saved.graph_id}.graphml", content)
        write_record(self._folder / f"{saved.graph_id}.json", saved)  # last, so that a listed graph is whole
        return saved

    def add_file(self, content: bytes, file_name: str, name: str | None) -> SavedGraph:
        """`file_name` is only ever shown."""
        shown = " ".join(file_name.split())[-120:]
        fields = GraphState.of(from_graphml(content, shown or "that was uploaded")).model_dump()
        graph = GraphState.model_validate(writable(fields)).restored()
        return self.add(name or shown.rsplit(".", 1)[0] or "Uploaded graph", graph)

    def delete(self, graph_id: str) -> None:
        if graph_id in self._example_files:
            raise BadInputError("That graph is an example that comes with GoalGraph, and cannot be deleted.")
        record = self._record(graph_id)
        record.unlink(missing_ok=True)
        record.with_suffix(".graphml").unlink(missing_ok=True)

    @cached_property
    def _examples(self) -> dict[str, SavedGraph]:
        return {
            graph_id: _describe(graph_id, path.stem.replace("_", " ").capitalize(), read_graph(path), 0, example=True)
            for graph_id, path in self._example_files.items()
        }

    def _record(self, graph_id: str) -> Path:
        return find(self._folder, graph_id, ".json", "saved graph")


def _describe(graph_id: str, name: str, graph: AimGraph, saved: float, *, example: bool = False) -> SavedGraph:
    nodes, edges = len(graph.network), graph.network.number_of_edges()
    return SavedGraph(
        graph_id=graph_id,
        name=name,
        nodes=nodes,
        edges=edges,
        sources=writable(sources(graph)),
        saved=saved,
        example=example,
    )
