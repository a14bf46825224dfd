"""Seals: the hash of each authoritative file as each run left it. Later seals never replace earlier ones."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from goalgraph._util.hashes import digest
from goalgraph.runtime.journal import JournalWriter, has_data, read_bytes, read_lines
from goalgraph.session import Json
from goalgraph.store.folder import Folder

# The first release put these on record, though a kill or macOS had caused them.
_NO_CHANGE = re.compile(r"(amendment-\d+\.json|sessions/\._.*) was added")
_SESSIONS, _BLOCKS = "sessions/", "blocks/"


class Mark(NamedTuple):
    """The hash of a file's first `size` bytes."""

    size: int
    sha256: str


@dataclass(frozen=True)
class Audit:
    """`changes` are what was edited, added or removed outside a run. `damage` is what can no longer be read.

    `digest` is one hash of the plan and all the data, to publish.
    """

    changes: list[str]
    damage: list[str]
    digest: str


class Seals:
    """A registration's seals, as they stand. Files go by their path from its folder.

    `known` has the marks of files that have just been read, so that they are not read again.
    """

    def __init__(self, folder: Folder, known: Mapping[str, Mark] | None = None) -> None:
        self._folder = folder
        self._known = known or {}
        lines = read_lines(folder.seals)
        self._damage = _damage_in(lines, folder.seals)
        self._entries = [entry["files"] for entry in lines if entry]
        self._marks: dict[str, list[Mark]] = {}
        for files in self._entries:
            for name, mark in files.items():
                if not name.startswith("sessions/._"):
                    self._marks.setdefault(name, []).append(Mark(*mark))

    @property
    def has_unsealed_run(self) -> bool:
        """Whether a run has started and not sealed its journals: it is running, or was killed."""
        runs = self._folder.runs
        return runs.exists() and self._now(runs.name).size > self._sealed(runs.name).size

    def seal_run(self) -> None:
        if self.has_unsealed_run:
            logs = [path.name for path in (self._folder.runs, self._folder.batches) if path.exists()]
            self.seal([self._folder.registration.name, *self._amendments(), *logs, *self._journals()])

    def seal(self, names: Iterable[str]) -> None:
        """Hash those files, where they have changed since they were last sealed."""
        folder, changed = self._folder, {}
        for name in names:
            # A damaged journal keeps its old seal, so that a copy can restore it.
            mark, is_sealed_journal = self._now(name), name in self._marks and name.startswith((_SESSIONS, _BLOCKS))
            if mark != self._sealed(name) and not (is_sealed_journal and self._damaged(name)):
                changed[name] = mark
        if changed:
            with closing(JournalWriter(folder.seals)) as seals:
                seals.start(files=changed)

    def seal_plan(self) -> None:
        """Whatever froze or amended the plan may have been killed before it could seal it."""
        plans = [*[self._folder.registration.name] * (not self._folder.runs.exists()), *self._amendments()]
        self.seal(name for name in plans if name not in self._marks and not self._is_planted(name))

    def is_broken(self, name: str) -> bool:
        """Whether a run has reported on something that this file no longer holds."""
        now = self._now(name)
        earlier = [mark for mark in self._marks.get(name, ()) if mark != now]
        data = _whole_lines(read_bytes(self._folder.path / name)) if earlier else b""
        return any(mark_of(data[: mark.size]) != mark for mark in earlier)

    def audit(self) -> Audit:
        """A later run records what it found, and playing a deleted session again does not mend its seal."""
        folder = self._folder
        changes, damage = [], [self._damage]
        if folder.runs.exists() and not folder.seals.exists():
            changes.append(f"{folder.seals.name} was removed")
        for name in self._marks:
            if name not in self._known and not (folder.path / name).is_file():
                changes.append(f"{name} was removed")
            elif self.is_broken(name):
                damage.append(self._damaged(name))
                changes += [] if damage[-1] else [f"{name} was edited or replaced"]
        found = (fault for run in read_log(folder.runs) for fault in run.get("found_added", ()))
        changes += [fault for fault in found if not _NO_CHANGE.fullmatch(fault)]
        changes, faults = list(dict.fromkeys([*changes, *self.added_outside_a_run()])), list(filter(None, damage))
        # What the seals no longer cover must not show the hash that was published.
        is_sealed = not (changes or faults or self.has_unsealed_run)
        return Audit(changes, faults, digest(self._entries if is_sealed else [self._entries, "broken"]))

    def added_outside_a_run(self) -> list[str]:
        """Each journal, or end of one, that no seal covers. After a killed run, these cannot be told from its own."""
        if self.has_unsealed_run or self._damage:
            return []
        planted = [name for name in self._amendments() if name not in self._marks and self._is_planted(name)]
        return [f"{name} does not follow from this store" for name in planted] + [
            f"{name} was added" if name not in self._marks else f"{name} has had lines added"
            for name in (*self._journals(), *[self._folder.labels.name] * self._folder.labels.exists())
            if name not in self._marks or (self._now(name).size > self._sealed(name).size and not self._damaged(name))
        ]

    def _is_planted(self, name: str) -> bool:
        """A kill may leave it unsealed, but not out of place, nor denying that there are data."""
        if name == self._folder.registration.name:
            return False
        amendments = json.loads((self._folder.path / name).read_bytes())["amendments"]
        admits_data = any(each["calls"] or each["sessions_finished"] for each in amendments)
        denies_data = not admits_data and any(has_data(self._folder.path / each) for each in self._journals())
        return name != self._folder.amendment(len(amendments)).name or denies_data

    def _now(self, name: str) -> Mark:
        return self._known.get(name) or mark_of(read_bytes(self._folder.path / name))

    def _sealed(self, name: str) -> Mark:
        return self._marks[name][-1] if name in self._marks else Mark(0, "")

    def _damaged(self, name: str) -> str | None:
        path = self._folder.path / name
        return _damage_in(read_lines(path), path) if path.suffix == ".jsonl" else None

    def _amendments(self) -> list[str]:
        return sorted(path.name for path in self._folder.path.glob("amendment-*.json"))

    def _journals(self) -> list[str]:
        of_blocks = [_BLOCKS + name for name in self._folder.block_names()]
        return [*map(journal_name, sorted(self._folder.session_ids())), *of_blocks]


def journal_name(session_id: str) -> str:
    return f"{_SESSIONS}{session_id}.jsonl"


def mark_of(data: bytes) -> Mark:
    whole = _whole_lines(data)
    return Mark(len(whole), hashlib.sha256(whole).hexdigest())


def _whole_lines(data: bytes) -> bytes:
    """With the line ends that we wrote, which git may have changed since."""
    return data[: data.rfind(b"\n") + 1].replace(b"\r\n", b"\n")


def _damage_in(lines: list[Json | None], path: Path) -> str | None:
    return f"line {lines.index(None) + 1} of {path.name} is damaged" if None in lines else None


def read_log(path: Path) -> list[Json]:
    """The entries of one of a registration's logs. Each stands alone, so a damaged one hides no other."""
    return list(filter(None, read_lines(path)))


def noted(folder: Folder, name: str) -> Any:
    """The latest value under this name, or None."""
    return next((entry[name] for entry in reversed(read_log(folder.notes)) if name in entry), None)


def note(folder: Folder, name: str, value: Any) -> None:
    if value != noted(folder, name):
        with closing(JournalWriter(folder.notes)) as notes:
            notes.start(**{name: value})
        Seals(folder).seal([folder.notes.name])
