"""The agent library: a file for each preset."""

from pathlib import Path
from threading import Lock

from goalgraph.web.chats.log import Log
from goalgraph.web.chats.storage.files import find, new_id, read_record, read_records, write_record
from goalgraph.web.chats.storage.records import StoredPreset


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
