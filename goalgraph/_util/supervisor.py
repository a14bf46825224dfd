"""Runs one program, and ends all its descendants when it ends or when our input does, however our parent dies.

It is run as a script, for every command, so it imports little. Our input brings the program's arguments and
environment. The descriptor in our own argument takes `status N`, or `errno N` if the program could not be started.
"""

import marshal
import os
import select
import signal
import sys

_PR_SET_CHILD_SUBREAPER = 36
_SECONDS_BETWEEN_LOOKS = 1


def supervise(report: int) -> None:
    parent = os.getppid()
    argv, environment = marshal.load(sys.stdin.buffer)
    os.set_inheritable(report, False)
    if sys.platform == "linux":  # so that a daemon becomes our child, not init's
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signals, sent = os.pipe()
    os.set_blocking(sent, False)
    signal.set_wakeup_fd(sent, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    if (program := os.fork()) == 0:
        _become(argv, environment, report)
    try:
        status = _wait(program, parent, signals)
    finally:
        _end_all(program)
    if status is not None:
        os.write(report, f"status {status}\n".encode())


def _become(argv: list[str], environment: dict[str, str], report: int) -> None:
    try:
        os.setsid()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # which Python ignores
            signal.signal(number, signal.SIG_DFL)
        os.execvpe(argv[0], argv, environment)
    except OSError as error:
        os.write(report, f"errno {error.errno}\n".encode())
    finally:
        os._exit(127)


def _wait(program: int, parent: int, signals: int) -> int | None:
    """Its exit status; None if it is to be ended. A fork of our parent can keep our input open after its death."""
    while os.getppid() == parent:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == program:
                return os.waitstatus_to_exitcode(ended[1])
        ready = select.select([0, signals], [], [], _SECONDS_BETWEEN_LOOKS)[0]
        if 0 in ready or (ready and set(os.read(signals, 4096)) != {signal.SIGCHLD}):
            break
    return None


def _end_all(program: int) -> None:
    """Each child that dies leaves its own children to us."""
    _kill(-program)
    try:
        os.waitpid(-1, os.WNOHANG)  # most programs leave none, and then there is no need to search
        while killed := [child for child in _children() if _kill(child)]:
            for child in killed:
                os.waitpid(child, 0)
    except ChildProcessError:
        pass


def _kill(target: int) -> bool:
    try:
        os.kill(target, signal.SIGKILL)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def _children() -> list[int]:
    children = []
    for name in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ()):  # noqa: PTH208
        try:
            with open(f"/proc/{name}/stat", "rb") as file:  # noqa: PTH123
                if int(file.read().rpartition(b")")[2].split()[1]) == os.getpid():
                    children.append(int(name))
        except (OSError, IndexError):  # it has just ended
            continue
    return children


if __name__ == "__main__":
    supervise(int(sys.argv[1]))
