"""Gives a session back its journal by what it asks, for a subject that does not repeat itself or calls concurrently."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from threading import Lock
from typing import NamedTuple

from goalgraph._util.hashes import digest
from goalgraph.runtime.journal import BY_REQUEST
from goalgraph.session import Json


class Slot(NamedTuple):
    """A call's identity. Equal requests are told apart by `occurrence`, so that each has a reply of its own."""

    request: str
    occurrence: int | None


class Matching:
    """What `entries` hold and this attempt has not yet used.

    A step is reused only after the same calls as it first came after, and never where it may have written files.
    """

    def __init__(self, entries: Iterable[Json], *, has_ended: bool) -> None:
        self._has_ended = has_ended
        self._lock = Lock()
        self._calls: defaultdict[Slot, list[Json]] = defaultdict(list)
        self._others: defaultdict[str, list[Json]] = defaultdict(list)
        self._occurrences: Counter[str] = Counter()
        self._history = 0
        causes = set()
        for entry in entries:
            if entry["kind"] == "call":
                self._calls[Slot(digest(entry["asked"]), entry.get("occurrence"))].append(entry)
            elif entry["kind"] in ("step", "nearest") and (has_ended or "error" not in entry):
                self._others[_key(entry.get("branch", ""), entry["kind"], entry["asked"])].append(entry)
            elif entry["kind"] == BY_REQUEST:
                causes.add(entry["cause"])
                if entry["cause"] == "lose":  # what those steps set up has failed
                    self._others.clear()
        if not causes.isdisjoint({"folder", "run"}):
            self._others.clear()

    @property
    def history(self) -> str:
        """Of the calls so far, in any order."""
        return f"{self._history:x}"

    def slot_for(self, asked: Json) -> Slot:
        request = digest(asked)
        with self._lock:
            if self._calls.get(in_order := Slot(request, None)):  # from before the session went by request
                return in_order
            self._occurrences[request] += 1
            self._history = (self._history + int(request[:12], 16)) % 2**48
            return Slot(request, self._occurrences[request] - 1)

    def has_call(self, slot: Slot) -> bool:
        return bool(self._calls.get(slot))

    def call(self, slot: Slot) -> Json | None:
        with self._lock:
            return self._calls[slot].pop(0) if self._calls.get(slot) else None

    def other(self, branch: str, kind: str, asked: Json) -> Json | None:
        """A step, or a search. In a session that has ended, timing alone can change what came before it."""
        with self._lock:
            entries = self._others.get(_key(branch, kind, asked), [])
            fitting = [at for at, each in enumerate(entries) if each.get("after", "0") == self.history]
            return entries.pop(fitting[0] if fitting else 0) if fitting or (entries and self._has_ended) else None

    def unused_calls(self) -> list[Json]:
        return [entry for entries in self._calls.values() for entry in entries]


def _key(branch: str, kind: str, asked: Json) -> str:
    return digest([branch, kind, asked])
