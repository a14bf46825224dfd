"""Whether a run is under way, and why the last one stopped. No result depends on it, so it is not sealed or bundled."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from filelock import FileLock, Timeout

from goalgraph._util.environment import redact
from goalgraph._util.files import write_whole
from goalgraph.store.folder import Folder

INTERRUPTED, KILLED = "Interrupted.", "Interrupted: its process ended without warning."
# Trying the run's own lock could make a run that is starting refuse to. For this one it waits.
_LIFE_SIGN = "run.alive"
_STOP = "run.stop"  # empty from a run's start until it has a reason to stop; gone if it played all that it could
_SECONDS_FOR_OTHER_READERS = 0.03


@dataclass(frozen=True)
class LastRun:
    """One that has a `stop_reason` and `is_alive` still awaits its calls in flight, or writes its report."""

    is_alive: bool = False
    stop_reason: str = ""

    @property
    def was_interrupted(self) -> bool:
        return self.stop_reason.startswith((INTERRUPTED, KILLED))


@contextmanager
def running(folder: Folder) -> Iterator[None]:
    """The operating system frees the lock however the run dies."""
    with FileLock(folder.path / _LIFE_SIGN, thread_local=False):
        note_stop(folder, "")
        try:
            yield
        except (Exception, KeyboardInterrupt) as error:
            note_stop(folder, INTERRUPTED if isinstance(error, KeyboardInterrupt) else str(error))
            raise
        if not _stop_reason(folder):
            (folder.path / _STOP).unlink(missing_ok=True)


def note_stop(folder: Folder, reason: str) -> None:
    with suppress(OSError):  # a full disk may be the reason
        write_whole(folder.path / _STOP, redact(reason))


def last_run(folder: Folder) -> LastRun:
    if (reason := _stop_reason(folder)) is None:
        return LastRun()
    if _is_alive(folder):
        return LastRun(True, reason)
    reason = _stop_reason(folder)  # it may have ended meanwhile
    return LastRun() if reason is None else LastRun(False, reason or KILLED)


def _stop_reason(folder: Folder) -> str | None:
    with suppress(OSError):
        return (folder.path / _STOP).read_text(encoding="utf-8", errors="replace")
    return None


def _is_alive(folder: Folder) -> bool:
    try:
        with FileLock(folder.path / _LIFE_SIGN).acquire(_SECONDS_FOR_OTHER_READERS, poll_interval=0.01):
            return False
    except OSError as error:  # such as a store that can only be read
        return isinstance(error, Timeout)
