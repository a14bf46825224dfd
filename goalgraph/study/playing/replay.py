"""Gives a session back what its journal holds, for as long as it asks the same things in the same order."""

import json
import sys
from collections.abc import Set
from contextlib import suppress

from goalgraph.models.keys import redact
from goalgraph.session import Json
from goalgraph.study.storage.journal import attachments_in
from goalgraph.study.values import plain

_INPUTS = ("call", "step", "nearest")


class DivergedError(Exception):
    """The code no longer does what the journal says that it did."""

    def __init__(self, what: str, version: str) -> None:
        super().__init__(f"{what}. GoalGraph {version} wrote that journal")


class Replay:
    """Inputs (calls, steps and similarity searches) are numbered from 0 in the order that they happened."""

    def __init__(self, entries: list[Json], columns_read: Set[str]) -> None:
        self._columns_read = columns_read
        self._version = next((each["version"] for each in reversed(entries) if each["kind"] == "start"), "")
        self._inputs = {each["ordinal"]: each for each in entries if each["kind"] in _INPUTS}
        self._rows = [each["row"] for each in entries if each["kind"] == "row"]
        self._outcomes = next((each["outcomes"] for each in entries if each["kind"] == "end"), None)
        self.attachments = attachments_in(entries)
        if self._outcomes is None and _ended_at_a_failed_step(entries):
            del self._inputs[len(self._inputs) - 1]  # so that it is run again

    def input(self, ordinal: int, kind: str, asked: Json) -> Json | None:
        """The journalled entry, or None once the session has gone past its journal."""
        entry = self._inputs.get(ordinal)
        if entry is None:
            if self._outcomes is not None:
                raise DivergedError(f"it now makes a {kind} after the point where it ended", self._version)
            return None
        if entry["kind"] != kind:
            raise DivergedError(f"its {entry['kind']} number {ordinal + 1} is now a {kind}", self._version)
        if changed := [name for name in entry["asked"] | asked if entry["asked"].get(name) != asked.get(name)]:
            raise DivergedError(f"its {kind} number {ordinal + 1} now has other {changed[0]}", self._version)
        return entry

    def has_row(self, row: Json) -> bool:
        """Whether this turn is journalled. The journal's row stands, so a timing that differs does no harm."""
        if row["turn"] > len(self._rows):
            return False
        self._compare(self._rows[row["turn"] - 1], row, f"in turn {row['turn']}")
        return True

    def check_end(self, inputs: int, outcomes: Json) -> None:
        if inputs < len(self._inputs):
            raise DivergedError(f"it now ends after {inputs} of its {len(self._inputs)} calls and steps", self._version)
        if self._outcomes is not None:
            self._compare(self._outcomes, outcomes, "as its outcome")

    def _compare(self, old: Json, new: Json, where: str) -> None:
        """Sessions that were scored in two ways must not meet in one test."""
        for name in sorted(self._columns_read):
            if name in old and old[name] != new.get(name):
                raise DivergedError(f"it gave {name}={old[name]!r} {where}, and now {new.get(name)!r}", self._version)


def _ended_at_a_failed_step(entries: list[Json]) -> bool:
    """Whether the last input is a step whose exception the subject did not get past."""
    last = max((index for index, entry in enumerate(entries) if entry["kind"] in _INPUTS), default=None)
    if last is None or "error" not in entries[last]:
        return False
    later, error = entries[last + 1 :], entries[last]["error"]
    crashed = any(entry["kind"] == "crash" and error["type"] in entry["error"] for entry in later)
    return crashed or not any(entry["kind"] in ("row", "failure", "lost") for entry in later)


def describe_error(error: Exception) -> Json:
    """With those of its attributes that JSON can hold, such as `returncode` or `errno`."""
    attributes = {}
    for name in (name for name in dir(error) if not name.startswith("_")):
        with suppress(Exception):  # a property may raise anything
            attributes[name] = json.loads(redact(json.dumps(plain(getattr(error, name)))))
    kind = type(error)
    return {"module": kind.__module__, "type": kind.__name__, "message": redact(str(error)), "attributes": attributes}


def recreate_error(described: Json) -> Exception:
    """An exception that the same `except` clause catches, with the same message and attributes."""
    original = getattr(sys.modules.get(described["module"]), described["type"], None)
    base = original if isinstance(original, type) and issubclass(original, Exception) else Exception
    members = {**described["attributes"], "__init__": Exception.__init__, "__str__": lambda self: described["message"]}
    members["args"] = tuple(members.get("args", [described["message"]]))
    error: Exception = type(described["type"], (base,), members)(described["message"])
    return error
