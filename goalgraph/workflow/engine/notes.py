"""Run notes, in grooph's shape. Replay writes them again, so they need no record of their own."""

import json
from collections.abc import Callable
from datetime import UTC, datetime

from goalgraph.session import Json

_KEYS = ("started", "ended", "outcome", "verdict", "round", "stop", "evidence", "cost", "gaps", "text")


class Notes:
    def __init__(self, run: str, on_note: Callable[[Json], None] = lambda note: None) -> None:
        self._run = run
        self._on_note = on_note
        self._notes: list[Json] = []

    def add(self, at: str, **fields: object) -> None:
        """A field that is None or empty is left out."""
        given = {key: fields[key] for key in sorted(fields, key=_KEYS.index) if fields[key] not in (None, "", ())}
        self._notes.append({"id": f"note-{len(self._notes) + 1}", "run": self._run, "at": at, **given})
        self._on_note(self._notes[-1])

    def text(self) -> str:
        return "".join(map(as_line, self._notes))


def as_line(note: Json) -> str:
    return f"{json.dumps(note)}\n"


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
