"""The writer process: `python -m goalgraph.study.mlflow_view.writer STORE STUDY NAME SERVER`."""

import gc
import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from threading import Event, Thread

from filelock import FileLock

from goalgraph.quiet import stop_calls_home
from goalgraph.study.mlflow_view.process import tracking_uri
from goalgraph.study.storage.store import Folder

_SECONDS_BETWEEN_PASSES = 0.5


def follow(folder: Folder, server: str) -> None:
    _prepare_process()
    # Runs of different studies may share a store, and SQLite wants one writer at a time.
    lock = FileLock(folder.store / "mlflow.lock")
    if not server:
        with lock:
            _check_database(folder.store / "mlflow.db")
    from goalgraph.study.mlflow_view.sync import View

    if not server:
        _skip_disk_flushes()
    run_ended = Event()

    def wait_for_end() -> None:
        # Unbuffered, or an exit while this thread waits would hang on the buffer's lock.
        os.read(sys.stdin.fileno(), 1)
        run_ended.set()

    Thread(target=wait_for_end, daemon=True).start()
    with lock:
        view = View(folder, server or tracking_uri(folder.store))
    while not run_ended.wait(_SECONDS_BETWEEN_PASSES):
        with lock:
            view.sync_sessions(ended_only=True)
    with lock:
        view.sync_sessions(ended_only=False)
        view.sync_results()


def _prepare_process() -> None:
    stop_calls_home()
    if hasattr(os, "nice"):
        os.nice(10)  # the sessions come first
    gc.set_threshold(50_000, 20, 100)  # MLflow's import and its ORM make objects far faster than garbage
    # Its own retries could make a run twice, and would wait minutes for a server that is down.
    os.environ["MLFLOW_HTTP_REQUEST_MAX_RETRIES"] = "0"
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "20")


def _check_database(path: Path) -> None:
    """MLflow would wait minutes for one that is locked."""
    try:
        with closing(sqlite3.connect(path, timeout=3)) as database:
            database.execute("BEGIN IMMEDIATE")
    except sqlite3.DatabaseError as error:
        sys.exit(f"{path}: {error}. Close whatever holds it, or delete it: it is rebuilt from the journals.")


def _skip_disk_flushes() -> None:
    """The journal is the record, so the view need not outlast a power cut. WAL would not work on a shared folder."""
    from sqlalchemy import event
    from sqlalchemy.pool import Pool

    event.listen(Pool, "connect", lambda connection, _: connection.execute("PRAGMA synchronous = OFF"))


if __name__ == "__main__":
    follow(Folder(Path(sys.argv[1]), sys.argv[2], sys.argv[3]), sys.argv[4])
    os._exit(0)  # all is written, and unloading MLflow takes a second that the run would wait for
