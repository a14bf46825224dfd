"""Gives a session back what its journal holds, for as long as it asks the same things in the same order."""

import json
import math
import sys
from collections.abc import Iterator, Set
from contextlib import suppress
from threading import Lock

from goalgraph._util.environment import redact
from goalgraph._util.paths import without_own_folders
from goalgraph.runtime.journal import BY_REQUEST, attachments_in
from goalgraph.runtime.matching import Matching
from goalgraph.runtime.message_files import by_hash
from goalgraph.session import Json, plain

_INPUTS = ("call", "step", "nearest")


class DivergedError(Exception):
    """The code no longer does what the journal says that it did."""

    def __init__(self, what: str, version: str) -> None:
        super().__init__(f"{what}. GoalGraph {version} wrote that journal")


class Replay:
    """In each branch, inputs (calls, steps and similarity searches) are numbered from 0 as they happened.

    Once the session goes by request, `matching` gives them instead.
    """

    def __init__(self, entries: list[Json], columns_read: Set[str]) -> None:
        self._columns_read = columns_read
        self._entries = entries
        self._causes: set[str] = set()
        self._switching = Lock()
        self.matching: Matching | None = None
        self._version = next((each["version"] for each in reversed(entries) if each["kind"] == "start"), "")
        self._unused = pending_in(entries) | {place_of(each): each for each in entries if each["kind"] in _INPUTS}
        self._rows = [each["row"] for each in entries if each["kind"] == "row"]
        self._outcomes = next((each["outcomes"] for each in entries if each["kind"] == "end"), None)
        self.attachments = attachments_in(entries)
        self.has_ended = self._outcomes is not None
        for entry in () if self.has_ended else _failed_last_steps(entries):
            del self._unused[place_of(entry)]  # so that it is run again
        self._count = len(self._unused)
        if any(each["kind"] == BY_REQUEST for each in entries):
            self.matching, self._unused = Matching(entries, has_ended=self.has_ended), {}
            if not self.has_ended:
                self._rows, self.attachments = [], {}

    def go_by_request(self, cause: str) -> bool:
        """Whether this cause is new to the attempt."""
        with self._switching:
            if self.matching is None:
                self.matching, self._unused = Matching(self._unused.values(), has_ended=self.has_ended), {}
            is_new = cause not in self._causes
            self._causes.add(cause)
            return is_new

    def abandoned(self) -> list[int]:
        """The journal's calls, numbered from 1, that the session has had no use for."""
        unused = set(map(id, self.matching.unused_calls())) if self.matching else ()
        calls = (each for each in self._entries if each["kind"] == "call")
        return [number for number, each in enumerate(calls, 1) if id(each) in unused] if unused else []

    def has_call(self, branch: str, ordinal: int, role: str) -> bool:
        return bool((entry := self._unused.get((branch, ordinal))) and entry["asked"].get("role") == role)

    def past_the_end(self, kind: str) -> DivergedError:
        which = "that its journal lacks" if self.matching else "after the point where it ended"
        return DivergedError(f"it now makes a {kind} {which}", self._version)

    def input(self, branch: str, ordinal: int, kind: str, asked: Json) -> Json | None:
        """The journalled entry, or None once the session has gone past its journal or reached a pending call."""
        entry = self._unused.pop((branch, ordinal), None)
        if entry is None:
            if self.has_ended:
                raise self.past_the_end(kind)
            if not branch and self._unused:
                raise DivergedError("it no longer plays its branches as it did", self._version)
            return None
        its_kind, answered = ("call", None) if entry["kind"] == "pending" else (entry["kind"], entry)
        which = f"{its_kind} number {ordinal + 1}" + (f" in the branch {branch}" if branch else "")
        if its_kind != kind:
            raise DivergedError(f"its {which} is now a {kind}", self._version)
        was = entry["asked"]
        if was == asked:
            return answered
        was = by_hash(was) if "messages" in was else was  # earlier journals have their files inline
        if changed := [name for name in was | asked if was.get(name) != asked.get(name)]:
            raise DivergedError(f"its {which} now has other {changed[0]}", self._version)
        return answered

    def has_row(self, row: Json) -> bool:
        """Whether this turn is journalled. The journal's row stands, so a timing that differs does no harm."""
        if row["turn"] > len(self._rows):
            return False
        self._compare(self._rows[row["turn"] - 1], row, f"in turn {row['turn']}")
        return True

    def check_end(self, outcomes: Json) -> None:
        if self._unused:
            used = self._count - len(self._unused)
            raise DivergedError(f"it now ends after {used} of its {self._count} calls and steps", self._version)
        if self._outcomes is not None:
            if any(not each.get("abandoned") for each in (self.matching.unused_calls() if self.matching else ())):
                raise DivergedError("it now ends without making all of its calls", self._version)
            self._compare(self._outcomes, outcomes, "as its outcome")

    def _compare(self, old: Json, new: Json, where: str) -> None:
        """Sessions that were scored in two ways must not meet in one test."""
        for name in sorted(self._columns_read):
            was_stored_as_null = old.get(name) is None and new.get(name) in (math.inf, -math.inf)
            if name in old and old[name] != new.get(name) and not was_stored_as_null:
                raise DivergedError(f"it gave {name}={old[name]!r} {where}, and now {new.get(name)!r}", self._version)


def place_of(entry: Json) -> tuple[str, int]:
    return entry.get("branch", ""), entry["ordinal"]


def pending_in(entries: list[Json]) -> dict[tuple[str, int], Json]:
    """The calls that went into a batch, and that neither a reply nor a failure has settled."""
    pending = {}
    for entry in entries:
        if entry["kind"] == "pending":
            pending[place_of(entry)] = entry
        elif pending and entry["kind"] in ("call", "failure"):
            pending.pop(place_of(entry), None)
    return pending


def _failed_last_steps(entries: list[Json]) -> Iterator[Json]:
    """The steps whose exceptions the subject did not get past: the last input, or the last of each open branch."""
    inputs = [(index, entry.get("branch", "")) for index, entry in enumerate(entries) if entry["kind"] in _INPUTS]
    for branch, last in {branch: index for index, branch in inputs}.items():
        if "error" not in entries[last] or not all(_are_beside(branch, each) for at, each in inputs if at > last):
            continue
        later, error = entries[last + 1 :], entries[last]["error"]
        crashed = any(entry["kind"] == "crash" and error["type"] in entry["error"] for entry in later)
        caught = any(entry["kind"] == "caught" and entry.get("branch", "") == branch for entry in later)
        if crashed or not (caught or any(entry["kind"] in ("row", "failure", "lost") for entry in later)):
            yield entries[last]


def _are_beside(branch: str, other: str) -> bool:
    """Whether they come of one branching, so that neither can have seen what the other did."""
    for own, theirs in zip(branch.split("/"), other.split("/"), strict=False):
        if own != theirs:
            return own.partition(":")[0] == theirs.partition(":")[0]
    return False


def describe_error(error: Exception) -> Json:
    """With those of its attributes that JSON can hold, such as `returncode` or `errno`."""
    attributes = {}
    for name in (name for name in dir(error) if not name.startswith("_")):
        with suppress(Exception):  # a property may raise anything
            attributes[name] = json.loads(_unrevealing(json.dumps(plain(getattr(error, name)))))
    kind, message = type(error), _unrevealing(str(error))
    return {"module": kind.__module__, "type": kind.__name__, "message": message, "attributes": attributes}


def _unrevealing(text: str) -> str:
    return without_own_folders(redact(text))


def recreate_error(described: Json) -> Exception:
    """An exception that the same `except` clause catches, with the same message and attributes."""
    original = getattr(sys.modules.get(described["module"]), described["type"], None)
    base = original if isinstance(original, type) and issubclass(original, Exception) else Exception
    members = {**described["attributes"], "__init__": Exception.__init__, "__str__": lambda self: described["message"]}
    members["args"] = tuple(members.get("args", [described["message"]]))
    error: Exception = type(described["type"], (base,), members)(described["message"])
    return error


def as_journalled(error: Exception, described: Json) -> Exception:
    """If a key or a path was taken out of its message, the subject must see now what it will see on replay."""
    if str(error) == described["message"]:
        return error
    again = recreate_error(described)
    vars(again).update({name: value for name, value in vars(error).items() if name not in described["attributes"]})
    return again.with_traceback(error.__traceback__)
