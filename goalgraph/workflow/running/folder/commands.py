"""Runs one of a document's commands: for a limited time, with bounded output and without our keys. No sandbox."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Thread
from typing import IO

from goalgraph._util.environment import redact

_INHERITED = ("PATH", "HOME", "USER", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR")
_KEPT_AT_EACH_END = 8_000
_NOT_STARTED = (126, 127)
# The first job waits on a pipe that only we hold, so the group ends even if we are killed.
_GUARDED = 'exec 3<&0 </dev/null; (read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec /bin/sh -c "$1" 3<&-'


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
    process = subprocess.Popen(
        ["/bin/sh", "-c", _GUARDED, "sh", command],
        cwd=folder,
        env=_environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        bufsize=0,
        start_new_session=True,
    )
    assert process.stdin and process.stdout
    output = _Output()
    reader = Thread(target=output.read, args=(process.stdout,), daemon=True)
    reader.start()
    try:
        status = _wait(process, seconds, interrupted or Event())
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.stdin.close()
        process.wait()
    reader.join(5)  # a process that left the group may hold the pipe for ever
    # The folder's own name would make two sessions' prompts differ by chance.
    return Ran(status, redact(output.text()).replace(f"{folder.resolve()}/", "").strip())


def _wait(process: subprocess.Popen[bytes], seconds: float, interrupted: Event) -> int | None:
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        if interrupted.is_set():
            raise KeyboardInterrupt
        with suppress(subprocess.TimeoutExpired):
            return process.wait(min(left, 0.1))
    return None


def _environment() -> dict[str, str]:
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    return inherited | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), inherited.get("PATH", os.defpath)]),
        # Python takes a file that is rewritten within a second, at the same size, for unchanged.
        "PYTHONDONTWRITEBYTECODE": "1",
        "NO_COLOR": "1",
    }


class _Output:
    """The start and the end of a stream, however long it is."""

    def __init__(self) -> None:
        self._kept = b""
        self._dropped = 0

    def read(self, stream: IO[bytes]) -> None:
        with stream:
            while chunk := stream.read(65_536):
                whole = self._kept + chunk
                excess = max(0, len(whole) - 2 * _KEPT_AT_EACH_END)
                self._kept = whole[:_KEPT_AT_EACH_END] + whole[_KEPT_AT_EACH_END + excess :]
                self._dropped += excess

    def text(self) -> str:
        gap = f"\n[{self._dropped:,} bytes left out]\n".encode() if self._dropped else b""
        return (self._kept[:_KEPT_AT_EACH_END] + gap + self._kept[_KEPT_AT_EACH_END:]).decode(errors="replace")
