"""Runs a program so that none of its processes outlives it, or us. No sandbox."""

import marshal
import os
import selectors
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

Sink = Callable[[bytes], object]
_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_INHERITED = ("PATH", "USER", "LANG", "LC_ALL", "LC_CTYPE", "TZ")
_SECONDS_BETWEEN_LOOKS = 0.05
_SECONDS_TO_END = 5


def plain_environment(also: Iterable[str]) -> dict[str, str]:
    """Of our variables, only a few harmless ones and those in `also`. Our Python comes first on its PATH."""
    inherited = {name: os.environ[name] for name in (*_INHERITED, *also) if name in os.environ}
    return inherited | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), inherited.get("PATH", os.defpath)]),
        # Python takes a file that is rewritten within a second, at the same size, for unchanged.
        "PYTHONDONTWRITEBYTECODE": "1",
        "NO_COLOR": "1",
    }


class NotStartedError(OSError):
    """The program is missing, or cannot be executed."""


def run_program(
    argv: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    *,
    should_end: Callable[[], object],
    stdout: Sink,
    stderr: Sink | None = None,
) -> int | None:
    """Its exit status, or None if it was ended: by `should_end`, which is asked often, or through its supervisor.

    Without `stderr`, both streams go to `stdout`.
    """
    report, (reading, writing) = bytearray(), os.pipe()
    with os.fdopen(reading, "rb", buffering=0) as reports:
        try:
            process = subprocess.Popen(
                [sys.executable, "-I", "-S", str(_SUPERVISOR), str(writing)],
                cwd=folder,
                env=plain_environment(["LD_LIBRARY_PATH"]),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE if stderr else subprocess.STDOUT,
                pass_fds=[writing],
                start_new_session=True,  # Ctrl-C is ours to pass on
            )
        finally:
            os.close(writing)
        with process, selectors.DefaultSelector() as streams:
            assert process.stdin
            try:
                for stream, sink in ((process.stdout, stdout), (process.stderr, stderr), (reports, report.extend)):
                    if stream:
                        streams.register(stream, selectors.EVENT_READ, sink)
                process.stdin.write(marshal.dumps((list(argv), dict(environment))))
                process.stdin.flush()
                _read(streams, until=lambda: reading not in streams.get_map() or should_end())
            finally:
                with suppress(BrokenPipeError), process.stdin:
                    process.stdin.write(b"\n")  # a fork of ours may hold the pipe open
            deadline = time.monotonic() + _SECONDS_TO_END  # what could not be killed may hold a pipe for ever
            _read(streams, until=lambda: time.monotonic() > deadline)
            process.kill()
    return _status_in(report.split(), argv[0])


def _read(streams: selectors.BaseSelector, until: Callable[[], object]) -> None:
    while streams.get_map() and not until():
        for key, _ in streams.select(_SECONDS_BETWEEN_LOOKS):
            if chunk := os.read(key.fd, 65_536):
                key.data(chunk)
            else:
                streams.unregister(key.fileobj)


def _status_in(report: list[bytearray], program: str) -> int | None:
    if report and report[0] == b"errno":
        raise NotStartedError(int(report[1]), os.strerror(int(report[1])), program)
    return int(report[1]) if report else None
