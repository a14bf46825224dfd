"""Seals: the hash of each authoritative file as each run left it. Later seals never replace earlier ones."""

import hashlib
import json
import re
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from goalgraph._util.hashes import digest
from goalgraph.runtime.journal import JournalWriter, has_data, read_lines
from goalgraph.session import Json
from goalgraph.store.folder import Folder

# The first release put these on record, though a kill or macOS had caused them.
_NO_CHANGE = re.compile(r"(amendment-\d+\.json|sessions/\._.*) was added")
_JOURNAL_NAME = re.compile(r"[\w-]+-r\d+(-i\d+)?\.jsonl")


class Mark(NamedTuple):
    """The hash of a file's first `size` bytes."""

    size: int
    sha256: str


@dataclass(frozen=True)
class Audit:
    """`changes` are what was edited, added or removed outside a run. `damage` is what can no longer be read."""

    changes: list[str]
    damage: list[str]


def seal(folder: Folder, paths: Iterable[Path] | None = None) -> None:
    """Hash `paths`, or else every authoritative file, where it has changed since it was last sealed."""
    sealed, changed = _latest(folder), {}
    for path in paths or _authoritative(folder):
        name, mark = _name(folder, path), _mark(_whole_lines(path))
        # A damaged journal keeps its old seal, so that a copy can restore it.
        if sealed.get(name) != mark and not (name in sealed and path.parent == folder.sessions and _damaged(path)):
            changed[name] = mark
    if changed:
        with closing(JournalWriter(folder.seals)) as seals:
            seals.start(files=changed)


def seal_plan(folder: Folder) -> None:
    """Whatever froze or amended the plan may have been killed before it could seal it."""
    sealed = _latest(folder)
    plans = [*([] if folder.runs.exists() else [folder.registration]), *_amendments(folder)]
    plans = [path for path in plans if path not in _planted_amendments(folder)]
    if unsealed := [path for path in plans if _name(folder, path) not in sealed]:
        seal(folder, unsealed)


def has_broken_seal(folder: Folder, path: Path) -> bool:
    """Whether a run has reported on something that this file no longer holds."""
    return _is_broken(path, _history(folder).get(_name(folder, path), []))


def has_unsealed_run(folder: Folder) -> bool:
    """Whether a run has started and not sealed its journals: it is running, or was killed."""
    sealed_size = _latest(folder).get(_name(folder, folder.runs), Mark(0, "")).size
    return folder.runs.exists() and len(_whole_lines(folder.runs)) > sealed_size


def seal_digest(folder: Folder) -> str:
    """One hash of the plan and all the data, to publish."""
    return digest([entry["files"] for entry in read_log(folder.seals)])


def read_log(path: Path) -> list[Json]:
    """The entries of one of a registration's logs. Each stands alone, so a damaged one hides no other."""
    return list(filter(None, read_lines(path)))


def audit(folder: Folder) -> Audit:
    """A later run records what it found, and playing a deleted session again does not mend its seal."""
    changes, damage = [], [_damaged(folder.seals)]
    if folder.runs.exists() and not folder.seals.exists():
        changes.append(f"{folder.seals.name} was removed")
    for name, marks in _history(folder).items():
        path = folder.path / name
        if not path.is_file():
            changes.append(f"{name} was removed")
        elif _is_broken(path, marks):
            damage.append(_damaged(path))
            changes += [] if damage[-1] else [f"{name} was edited or replaced"]
    found = (fault for run in read_log(folder.runs) for fault in run.get("found_added", ()))
    changes += [fault for fault in found if not _NO_CHANGE.fullmatch(fault)]
    return Audit(list(dict.fromkeys([*changes, *added_outside_a_run(folder)])), list(filter(None, damage)))


def added_outside_a_run(folder: Folder) -> list[str]:
    """Each journal, or end of one, that no seal covers. After a killed run, these cannot be told from its own."""
    if has_unsealed_run(folder) or _damaged(folder.seals):
        return []
    sealed = _latest(folder)
    return [f"{path.name} does not follow from this store" for path in _planted_amendments(folder)] + [
        f"{name} was added" if name not in sealed else f"{name} has had lines added"
        for path in _journals(folder)
        if (name := _name(folder, path)) not in sealed
        or (len(_whole_lines(path)) > sealed[name].size and not _damaged(path))
    ]


def _planted_amendments(folder: Folder) -> list[Path]:
    """Having no seal is no fault, since a kill may come first. Being out of place is, and so is denying the data."""
    sealed, planted = _latest(folder), []
    for path in (path for path in _amendments(folder) if path.name not in sealed):
        amendments = json.loads(path.read_bytes())["amendments"]
        admits_data = any(each["calls"] or each["sessions_finished"] for each in amendments)
        if path != folder.amendment(len(amendments)) or (not admits_data and any(map(has_data, _journals(folder)))):
            planted.append(path)
    return planted


def _is_broken(path: Path, marks: list[Mark]) -> bool:
    data = _whole_lines(path)
    return any(_mark(data[: mark.size]) != mark for mark in marks)


def _damaged(path: Path) -> str | None:
    lines = read_lines(path) if path.suffix == ".jsonl" else []
    return f"line {lines.index(None) + 1} of {path.name} is damaged" if None in lines else None


def _history(folder: Folder) -> dict[str, list[Mark]]:
    marks: dict[str, list[Mark]] = {}
    for entry in read_log(folder.seals):
        for name, mark in entry["files"].items():
            if not name.startswith("sessions/._"):
                marks.setdefault(name, []).append(Mark(*mark))
    return marks


def _latest(folder: Folder) -> dict[str, Mark]:
    return {name: marks[-1] for name, marks in _history(folder).items()}


def _authoritative(folder: Folder) -> list[Path]:
    return [folder.registration, *_amendments(folder), *folder.path.glob(folder.runs.name), *_journals(folder)]


def _amendments(folder: Folder) -> list[Path]:
    return sorted(folder.path.glob("amendment-*.json"))


def _journals(folder: Folder) -> list[Path]:
    """Nothing else there is ever read, such as the twins that macOS and cloud drives leave."""
    return sorted(path for path in folder.sessions.glob("*.jsonl") if _JOURNAL_NAME.fullmatch(path.name))


def _whole_lines(path: Path) -> bytes:
    """With the line ends that we wrote, which git may have changed since."""
    data = path.read_bytes().replace(b"\r\n", b"\n")
    return data[: data.rfind(b"\n") + 1]


def _name(folder: Folder, path: Path) -> str:
    return path.relative_to(folder.path).as_posix()


def _mark(data: bytes) -> Mark:
    return Mark(len(data), hashlib.sha256(data).hexdigest())


def noted(folder: Folder, name: str) -> Any:
    """The latest value under this name, or None."""
    return next((entry[name] for entry in reversed(read_log(folder.notes)) if name in entry), None)


def note(folder: Folder, name: str, value: Any) -> None:
    if value != noted(folder, name):
        with closing(JournalWriter(folder.notes)) as notes:
            notes.start(**{name: value})
        seal(folder, [folder.notes])
