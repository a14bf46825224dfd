"""Runs a command until our input closes, which it does however the process that holds it dies."""

import os
import subprocess
import sys
from threading import Thread


def run_tethered(command: list[str]) -> int:
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL)

    def kill_when_let_go() -> None:
        os.read(sys.stdin.fileno(), 1)
        process.kill()

    Thread(target=kill_when_let_go, daemon=True).start()
    return process.wait()


if __name__ == "__main__":
    sys.exit(run_tethered(sys.argv[1:]))
