"""A registration's log of its batches. Each entry is on disk before the step that relies on it is taken."""

import os
import time
from contextlib import closing
from dataclasses import asdict, dataclass

from goalgraph.runtime.journal import JournalWriter, read_journal
from goalgraph.store.folder import Folder


@dataclass
class Batch:
    """
    Attributes:
        name: Ours, which begins the custom id of each request.
        arm, role: Those of one of its calls, whose settings say how its provider is reached.
        after: The id of the account's newest batch before this one, if it had any.
        sent: When the call that creates it began. Until then it cannot exist.
        id: The provider's, once that is known.
    """

    name: str
    model: str
    arm: str
    role: str
    endpoint: str
    size: int
    sessions: list[str]
    after: str | None
    sent: float | None = None
    id: str | None = None


class BatchLog:
    """
    Attributes:
        open: By name, the batches whose calls may not all be settled. None of their sessions may be played.
        longest: The tokens in the longest reply so far, by `ARM/ROLE`.
    """

    def __init__(self, folder: Folder) -> None:
        self._path = folder.batches
        self.open: dict[str, Batch] = {}
        self.longest: dict[str, int] = {}
        for entry in read_journal(self._path):
            match entry["kind"]:
                case "start":
                    self.open[entry["name"]] = Batch(**{name: entry[name] for name in Batch.__dataclass_fields__})
                case "sending":
                    self.open[entry["name"]].sent = entry["time"]
                case "created":
                    self.open[entry["name"]].id = entry["id"]
                case "closed":
                    del self.open[entry["name"]]
                    self.longest |= entry["longest"]

    @property
    def sessions(self) -> set[str]:
        """Those that wait for a batch."""
        return {session_id for batch in self.open.values() for session_id in batch.sessions}

    def start(self, batch: Batch) -> None:
        with closing(JournalWriter(self._path)) as log:
            log.start(**asdict(batch))
        self.open[batch.name] = batch
        if os.name == "posix":  # the file's name must outlast a power cut too
            folder = os.open(self._path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def sending(self, batch: Batch) -> None:
        self._write("sending", batch)
        batch.sent = time.time()

    def created(self, batch: Batch, batch_id: str) -> None:
        self._write("created", batch, id=batch_id)
        batch.id = batch_id

    def close(self, batch: Batch) -> None:
        self._write("closed", batch, longest=self.longest)
        del self.open[batch.name]

    def _write(self, kind: str, batch: Batch, **fields: object) -> None:
        with closing(JournalWriter(self._path)) as log:
            log.write(kind, name=batch.name, **fields)
