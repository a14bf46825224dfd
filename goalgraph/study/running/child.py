"""Sets up a worker process that the run started itself."""

import os
import signal
import time
from threading import Thread


def behave_as_child() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the run to handle
    os.dup2(2, 1)  # a subject's prints must not land in the run's JSON
    Thread(target=_exit_when_orphaned, args=(os.getppid(),), daemon=True).start()


def dask_setup(worker: object) -> None:
    """Dask calls this in each worker that preloads this module."""
    behave_as_child()


def _exit_when_orphaned(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
