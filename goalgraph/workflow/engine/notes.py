"""What a run tells of itself: notes in grooph's shape, the path taken, and its copy of the document.

Replay tells it all again, so none of it needs a record of its own.
"""

import json
from collections.abc import Callable
from datetime import UTC, datetime

from goalgraph.session import Json
from goalgraph.workflow.document.canonical import canonical_text
from goalgraph.workflow.document.model import Document

NOTES, PATH, COPY = "notes.jsonl", "path.txt", "graph.grooph.json"
_KEYS = "started ended outcome verdict round stop evidence cost gaps proposal amendment text".split()  # noqa: SIM905


class Notes:
    """`on_note` hears each note, `on_way` each id that is added to `path`, and `on_copy` each text of the copy."""

    def __init__(
        self,
        run: str,
        on_note: Callable[[Json], None] = lambda note: None,
        on_way: Callable[[str], object] = lambda way: None,
        on_copy: Callable[[str], None] = lambda text: None,
    ) -> None:
        self._run = run
        self._on_note = on_note
        self._on_way = on_way
        self._on_copy = on_copy
        self.notes: list[Json] = []
        self.path: list[str] = []

    def add(self, at: str, **fields: object) -> None:
        """A field that is None or empty is left out. The first note brings the opening one, and gives it its time."""
        if not self.notes:
            self._append("graph", {"started": fields.get("started"), "outcome": "started"})
        self._append(at, fields)

    def went(self, way: str) -> None:
        """Work has gone along this edge, or by the `then` of a stop of this loop."""
        self.path.append(way)
        self._on_way(way)

    def follows(self, document: Document) -> None:
        self._on_copy(canonical_text(document))

    def text(self) -> str:
        return "".join(map(as_line, self.notes))

    def _append(self, at: str, fields: Json) -> None:
        given = {key: fields[key] for key in sorted(fields, key=_KEYS.index) if fields[key] not in (None, "", ())}
        self.notes.append({"id": f"n-{len(self.notes) + 1:04}", "run": self._run, "at": at, **given})
        self._on_note(self.notes[-1])


def as_line(note: Json) -> str:
    return f"{json.dumps(note)}\n"


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
