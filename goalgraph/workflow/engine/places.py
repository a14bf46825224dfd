"""Where a run's files meet a disk and a shell. The journal says what they are, and a disk is made to match it."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Lock
from typing import Protocol

from goalgraph._util.environment import redact
from goalgraph._util.programs import plain_environment, run_program
from goalgraph.session import Json, Session
from goalgraph.workflow.engine.files import Changes, Files, changes_between, scan, write

_KEPT_AT_EACH_END = 8_000
_NOT_PERMITTED, _NOT_FOUND = 126, 127  # as a shell reports them


@dataclass(frozen=True)
class Ran:
    """`status` is None when the time ran out. `output` is both streams."""

    status: int | None
    output: str

    @property
    def started(self) -> bool:
        return self.status not in (_NOT_PERMITTED, _NOT_FOUND)

    @property
    def broken(self) -> bool:
        return self.status is None or not self.started

    def __str__(self) -> str:
        ending = "Stopped at its time limit." if self.status is None else f"Exit status {self.status}."
        return f"{self.output}\n{ending}".lstrip()


def run_command(command: str, folder: Path, seconds: float, interrupted: Event | None = None) -> Ran:
    """`interrupted` brings Ctrl-C to a command that another thread is waiting for."""
    output, deadline = _Output(), time.monotonic() + seconds

    def is_over() -> bool:
        if interrupted and interrupted.is_set():
            raise KeyboardInterrupt
        return time.monotonic() > deadline

    environment = plain_environment(["HOME", "TMPDIR"])
    try:
        status = run_program(["/bin/sh", "-c", command], folder, environment, should_end=is_over, stdout=output.add)
    except PermissionError as error:  # as in a rehearsal, which must play on to its end to give a ceiling
        return Ran(_NOT_PERMITTED, str(error))
    # The folder's own name would make two sessions' prompts differ by chance.
    return Ran(status, redact(output.text()).replace(f"{folder.resolve()}/", "").strip())


class _Output:
    """The start and the end of a stream, however long it is."""

    def __init__(self) -> None:
        self._kept = b""
        self._dropped = 0

    def add(self, chunk: bytes) -> None:
        whole = self._kept + chunk
        excess = max(0, len(whole) - 2 * _KEPT_AT_EACH_END)
        self._kept = whole[:_KEPT_AT_EACH_END] + whole[_KEPT_AT_EACH_END + excess :]
        self._dropped += excess

    def text(self) -> str:
        gap = f"\n[{self._dropped:,} bytes left out]\n".encode() if self._dropped else b""
        return (self._kept[:_KEPT_AT_EACH_END] + gap + self._kept[_KEPT_AT_EACH_END:]).decode(errors="replace")


class Place(Protocol):
    def open(self, session: Session) -> Files:
        """The files that the run starts with."""

    def save(self, session: Session, files: Files) -> None:
        """Show the files to a person, as they now are."""

    def look(self, session: Session, files: Files) -> Files:
        """The files, with whatever a person has done to them."""

    def run(self, session: Session, files: Files, command: str, seconds: float) -> tuple[Ran, Files]:
        """Run a command on these files, and return them as it left them."""


class Scratch:
    """A study's session. Each command gets a new folder, so it finds the same after a resume or on another worker."""

    def __init__(self, files: Files) -> None:
        self._files = dict(sorted(files.items()))

    def open(self, session: Session) -> Files:
        return self._files

    def save(self, session: Session, files: Files) -> None:
        """Nobody is looking."""

    def look(self, session: Session, files: Files) -> Files:
        return files

    def run(self, session: Session, files: Files, command: str, seconds: float) -> tuple[Ran, Files]:
        def in_new_folder() -> Json:
            with TemporaryDirectory(prefix="goalgraph-", ignore_cleanup_errors=True) as name:
                for path, text in files.items():
                    write(Path(name), path, text)
                return _ran_as_json(run_command(command, Path(name), seconds), files, scan(Path(name)))

        return _ran_from_json(session.step("command", in_new_folder), files)


class Kept:
    """A folder that outlives the run. A text that the journal does not know is moved to `aside`, never overwritten."""

    def __init__(self, root: Path, aside: Path, tell: Callable[[str], None], interrupted: Event) -> None:
        self._interrupted = interrupted
        self._root = root
        self._aside = aside
        self._tell = tell
        self._known: set[tuple[str, str | None]] = set()
        self._one_command = Lock()

    def open(self, session: Session) -> Files:
        return self.look(session, {})

    def save(self, session: Session, files: Files) -> None:
        self._known.update(files.items())
        session.step("save", lambda: self._match(files))

    def look(self, session: Session, files: Files) -> Files:
        found = _changed(files, session.step("look", lambda: asdict(changes_between(files, scan(self._root)))))
        self._known.update(found.items())
        return found

    def run(self, session: Session, files: Files, command: str, seconds: float) -> tuple[Ran, Files]:
        def in_turn() -> Json:
            with self._one_command:
                if self._interrupted.is_set():
                    raise KeyboardInterrupt
                self._match(files)
                ran, left = run_command(command, self._root, seconds, self._interrupted), scan(self._root)
                self._known.update(left.items())
            return _ran_as_json(ran, files, left)

        self._known.update(files.items())
        ran, left = _ran_from_json(session.step("command", in_turn), files)
        self._known.update(left.items())
        return ran, left

    def _match(self, files: Files) -> None:
        """Doing this twice is as good as once, so a kill before its journal line does no harm."""
        found = scan(self._root)
        changes = changes_between(found, files)
        rewritten = [path for path, text in changes.written.items() if text is not None and path in found]
        for path in (*rewritten, *(path for path in changes.removed if found[path] is not None)):
            if (path, found[path]) not in self._known:
                self._set_aside(path)
            elif path not in files:
                (self._root / path).unlink()
        for path, text in changes.written.items():
            if text is not None and (self._root / path).is_dir():
                self._set_aside(path)
            write(self._root, path, text)

    def _set_aside(self, path: str) -> None:
        target = next(each for number in count(1) if not (each := self._aside / str(number) / path).exists())
        target.parent.mkdir(parents=True, exist_ok=True)
        (self._root / path).rename(target)
        self._tell(f"{path} was changed outside the run's record. That version is now {target}.")


def _ran_as_json(ran: Ran, before: Files, after: Files) -> Json:
    return asdict(ran) | asdict(changes_between(before, after))


def _ran_from_json(entry: Json, before: Files) -> tuple[Ran, Files]:
    return Ran(entry["status"], entry["output"]), _changed(before, entry)


def _changed(files: Files, entry: Json) -> Files:
    return Changes(entry["written"], tuple(entry["removed"])).applied_to(files)
