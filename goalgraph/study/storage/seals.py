"""Seals: the hash of each authoritative file as each run left it. Later seals never replace earlier ones."""

import hashlib
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from goalgraph.seeds import digest
from goalgraph.study.storage.journal import JournalWriter, read_journal
from goalgraph.study.storage.store import Folder


class Mark(NamedTuple):
    """The hash of a file's first `size` bytes."""

    size: int
    sha256: str


def seal(folder: Folder, paths: Iterable[Path] | None = None) -> None:
    """Hash `paths`, or else every authoritative file, where it has changed since it was last sealed."""
    sealed = _latest(folder)
    now = {_name(folder, path): _mark(_whole_lines(path)) for path in paths or _authoritative(folder)}
    if changed := {name: mark for name, mark in now.items() if sealed.get(name) != mark}:
        with closing(JournalWriter(folder.seals)) as seals:
            seals.start(files=changed)


def has_unsealed_run(folder: Folder) -> bool:
    """Whether a run has started and not sealed its journals: it is running, or was killed."""
    sealed_size = _latest(folder).get(_name(folder, folder.runs), Mark(0, "")).size
    return folder.runs.exists() and folder.runs.stat().st_size > sealed_size


def seal_digest(folder: Folder) -> str:
    """One hash of the plan and all the data, to publish."""
    return digest([entry["files"] for entry in read_journal(folder.seals)])


def tampering_with(folder: Folder) -> list[str]:
    """All that was edited, added or removed outside a run. A later run records what it found, and hides nothing."""
    found_by_runs = [fault for run in read_journal(folder.runs) for fault in run["found_added"]]
    return list(dict.fromkeys([*_broken_seals(folder), *found_by_runs, *added_outside_a_run(folder)]))


def _broken_seals(folder: Folder) -> list[str]:
    """Each file that no longer starts with what was sealed. Playing a deleted session again does not mend it."""
    marks: dict[str, list[Mark]] = {}
    for entry in read_journal(folder.seals):
        for name, mark in entry["files"].items():
            marks.setdefault(name, []).append(Mark(*mark))
    faults = []
    for name, history in marks.items():
        path = folder.path / name
        data = path.read_bytes() if path.is_file() else None
        if data is None:
            faults.append(f"{name} was removed")
        elif any(_mark(data[: mark.size]) != mark for mark in history):
            faults.append(f"{name} was edited or replaced")
    return faults


def added_outside_a_run(folder: Folder) -> list[str]:
    """Each file, or end of one, that no seal covers. After a killed run, these cannot be told from its own."""
    if has_unsealed_run(folder):
        return []
    sealed = _latest(folder)
    sizes = {_name(folder, path): len(_whole_lines(path)) for path in _authoritative(folder)}
    return [
        f"{name} was added" if name not in sealed else f"{name} has had lines added"
        for name, size in sizes.items()
        if name not in sealed or size > sealed[name].size
    ]


def _latest(folder: Folder) -> dict[str, Mark]:
    return {name: Mark(*mark) for entry in read_journal(folder.seals) for name, mark in entry["files"].items()}


def _authoritative(folder: Folder) -> list[Path]:
    patterns = ("registration.json", "amendment-*.json", "runs.jsonl", "sessions/*.jsonl")
    return [path for pattern in patterns for path in sorted(folder.path.glob(pattern))]


def _whole_lines(path: Path) -> bytes:
    data = path.read_bytes()
    return data[: data.rfind(b"\n") + 1]


def _name(folder: Folder, path: Path) -> str:
    return path.relative_to(folder.path).as_posix()


def _mark(data: bytes) -> Mark:
    return Mark(len(data), hashlib.sha256(data).hexdigest())
