"""Runs one of a document's commands: for a limited time, with bounded output and without our keys. No sandbox."""

import time
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from goalgraph._util.environment import redact
from goalgraph._util.programs import plain_environment, run_program

_KEPT_AT_EACH_END = 8_000
_NOT_STARTED = (126, 127)


@dataclass(frozen=True)
class Ran:
    """`status` is None when the time ran out. `output` is both streams."""

    status: int | None
    output: str

    @property
    def started(self) -> bool:
        return self.status not in _NOT_STARTED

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
    status = run_program(["/bin/sh", "-c", command], folder, environment, should_end=is_over, stdout=output.add)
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
