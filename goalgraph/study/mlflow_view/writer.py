"""The writer process: `python -m goalgraph.study.mlflow_view.writer STORE STUDY NAME`."""

import os
import sys
from pathlib import Path
from threading import Event, Thread

from filelock import FileLock

from goalgraph.quiet import stop_calls_home
from goalgraph.study.storage.store import Folder

_SECONDS_BETWEEN_PASSES = 2


def follow(folder: Folder) -> None:
    stop_calls_home()
    from goalgraph.study.mlflow_view.sync import View

    run_ended = Event()

    def wait_for_end() -> None:
        # Unbuffered, or an exit while this thread waits would hang on the buffer's lock.
        os.read(sys.stdin.fileno(), 1)
        run_ended.set()

    Thread(target=wait_for_end, daemon=True).start()
    # Runs of different studies may share a store, and SQLite wants one writer at a time.
    lock = FileLock(folder.store / "mlflow.lock")
    with lock:
        view = View(folder)
    while not run_ended.wait(_SECONDS_BETWEEN_PASSES):
        with lock:
            view.sync_sessions(ended_only=True)
    with lock:
        view.sync_sessions(ended_only=False)
        view.sync_results()


if __name__ == "__main__":
    follow(Folder(Path(sys.argv[1]), sys.argv[2], sys.argv[3]))
