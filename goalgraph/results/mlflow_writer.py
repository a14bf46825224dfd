"""The process that copies journals into MLflow, and a run's handle on it. Only that process imports MLflow."""

import gc
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from threading import Event, Lock, Thread
from urllib.parse import quote

from filelock import FileLock

from goalgraph._util.environment import stop_calls_home
from goalgraph.store.folder import Folder

_SECONDS_BEFORE_RESTART = 30
_SECONDS_BETWEEN_PASSES = 0.5


def tracking_uri(store: Path) -> str:
    # SQLAlchemy decodes percent signs in the path, and ends it at a question mark.
    path = (store / "mlflow.db").as_posix()
    return "sqlite:///" + "".join(quote(each) if each in "%?#" else each for each in path)


class MlflowWriter:
    """The writer follows the journals until its input closes, which also happens if the run is killed.

    One that fails is replaced by a new process, since MLflow would hold on to a database that has been deleted.
    """

    def __init__(self, folder: Folder, server: str | None) -> None:
        self._log = folder.path / "mlflow.log"
        # -P keeps a user's own mlflow.py or random.py in the working folder from being imported.
        self._command = [sys.executable, "-P", "-m", "goalgraph.results.mlflow_writer"]
        self._command += [str(folder.store), folder.study, folder.name, server or ""]
        self._ending = Event()
        self._restarting = Lock()
        self._process = self._start()
        Thread(target=self._keep_alive, daemon=True).start()

    def finish(self) -> str | None:
        """Wait for the last pass. Returns what went wrong, if anything."""
        self._stop_restarting()
        self._process.communicate()
        if self._process.returncode != 0:
            self._process = self._start()
            self._process.communicate()
        if self._process.returncode == 0:
            return None
        return f"MLflow is behind the journal, which is whole; the same command catches it up. See {self._log}"

    def close(self) -> None:
        """Stop a writer that was not waited for. The next run carries on from what it had written."""
        self._stop_restarting()
        if self._process.poll() is None:
            self._process.kill()
            self._process.communicate()

    def _start(self) -> subprocess.Popen[bytes]:
        with self._log.open("wb") as log:
            # In a session of its own, since Ctrl-C is for the run to handle.
            return subprocess.Popen(
                self._command, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True
            )

    def _keep_alive(self) -> None:
        while not self._ending.wait(_SECONDS_BEFORE_RESTART):
            with self._restarting:
                if not self._ending.is_set() and self._process.poll() is not None:
                    self._process.communicate()
                    self._process = self._start()

    def _stop_restarting(self) -> None:
        with self._restarting:
            self._ending.set()


def follow(folder: Folder, server: str) -> None:
    _prepare_process()
    # Runs of different studies may share a store, and SQLite wants one writer at a time.
    lock = FileLock(folder.store / "mlflow.lock")
    if not server:
        with lock:
            _check_database(folder.store / "mlflow.db")
    from goalgraph.results.mlflow_view import View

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
