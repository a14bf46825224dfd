"""The process that copies journals into MLflow. No result waits for it, and only it imports MLflow.

`python -m goalgraph.results.mlflow_writer STORE SERVER STUDY NAME` follows a run until its input closes.
"""

import gc
import os
import sqlite3
import subprocess
import sys
import traceback
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread
from urllib.parse import quote

from filelock import FileLock

from goalgraph._util.environment import redact, stop_calls_home
from goalgraph._util.files import write_whole
from goalgraph.store.folder import Folder, studies_in

_SECONDS_BEFORE_START = 8  # loading MLflow takes a core from a short run, which has no use for a live view
_SECONDS_BETWEEN_PASSES = 0.5
_SECONDS_BEFORE_RESTART = 30


def tracking_uri(store: Path) -> str:
    # SQLAlchemy decodes percent signs in the path, and ends it at a question mark.
    path = (store / "mlflow.db").as_posix()
    return "sqlite:///" + "".join(quote(each) if each in "%?#" else each for each in path)


@contextmanager
def following(folder: Folder, server: str | None) -> Iterator[None]:
    """The writer follows the journals meanwhile. Afterwards, even if the run is killed, it finishes by itself."""
    writer = _start(folder, server)
    try:
        yield
    finally:
        assert writer.stdin is not None
        writer.stdin.close()
        Thread(target=writer.wait, daemon=True).start()


def catch_up(folder: Folder, server: str | None) -> str | None:
    """Wait until MLflow has all of a registration. Returns what went wrong, if anything."""
    writer = _start(folder, server)
    writer.communicate()
    return (failure_of(folder) or "its writer was killed") if writer.returncode else None


def failure_of(folder: Folder) -> str | None:
    """Why the last writer failed, unless one has succeeded since."""
    try:
        return folder.mlflow_log.read_text(encoding="utf-8").partition("\n")[0]
    except FileNotFoundError:
        return None


def _command(folder: Folder, server: str | None) -> list[str]:
    # -P keeps a user's own mlflow.py or random.py in the working folder from being imported.
    writer = [sys.executable, "-P", "-m", "goalgraph.results.mlflow_writer"]
    return [*writer, str(folder.store), server or "", folder.study, folder.name]


def _start(folder: Folder, server: str | None) -> subprocess.Popen[bytes]:
    """In a session of its own, since Ctrl-C is for the run to handle; and holding no pipe that a caller waits on."""
    quiet = subprocess.DEVNULL
    return subprocess.Popen(
        _command(folder, server), stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0
    )


def _work(folder: Folder, server: str) -> int:
    """A writer that fails before its run has ended starts again, since MLflow would hold on to a deleted database."""
    run_ended = Event()

    def wait_for_end() -> None:
        os.read(sys.stdin.fileno(), 1)  # unbuffered, or an exit would hang on the buffer's lock
        run_ended.set()

    Thread(target=wait_for_end, daemon=True).start()
    was_following = not run_ended.wait(_SECONDS_BEFORE_START)
    _leave_if_gone(folder)
    try:
        with FileLock(folder.path / "mlflow.lock"):  # an earlier run's writer may still be at work
            _follow(folder, server, run_ended)
            folder.mlflow_log.unlink(missing_ok=True)
        return 0
    except Exception as error:
        write_whole(folder.mlflow_log, redact(f"{' '.join(str(error).split())[:500]}\n\n{traceback.format_exc()}"))
    if was_following:
        run_ended.wait(_SECONDS_BEFORE_RESTART)
        os.execv(sys.executable, _command(folder, server))
    return 1


def _follow(folder: Folder, server: str, run_ended: Event) -> None:
    _prepare_process()
    if not server:
        with _turn_to_write(folder):
            _prepare_database(folder.store)
    from goalgraph.results.mlflow_view import View

    if not server:
        _skip_disk_flushes()
        with _turn_to_write(folder):
            _create_database(folder.store)
    with _turn_to_write(folder):
        view = View(folder, server or tracking_uri(folder.store))
    while not run_ended.wait(_SECONDS_BETWEEN_PASSES):
        with _turn_to_write(folder):
            view.sync_live()
    with _turn_to_write(folder):
        view.sync_all()


def _turn_to_write(folder: Folder) -> FileLock:
    """Runs of different studies may share a store, and SQLite wants one writer at a time."""
    _leave_if_gone(folder)
    return FileLock(folder.store / "mlflow.lock")


def _leave_if_gone(folder: Folder) -> None:
    """A store that was moved or deleted after its run must not be made again."""
    if not folder.registration.exists():
        os._exit(1)


def _prepare_process() -> None:
    stop_calls_home()
    if hasattr(os, "nice"):
        os.nice(19)  # the sessions come first
    gc.set_threshold(50_000, 20, 100)  # MLflow's import and its ORM make objects far faster than garbage
    # Its own retries could make a run twice, and would wait minutes for a server that is down.
    os.environ["MLFLOW_HTTP_REQUEST_MAX_RETRIES"] = "0"
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "20")


def _prepare_database(store: Path) -> None:
    """Refuse one that is locked, for which MLflow would wait minutes. Point a moved or copied one at its new place."""
    if not (path := store / "mlflow.db").exists():
        return
    try:
        with closing(sqlite3.connect(path, timeout=3)) as database, database:
            database.execute("BEGIN IMMEDIATE")
            if database.execute("SELECT count(*) FROM sqlite_master WHERE name = 'runs'").fetchone()[0]:
                for study in studies_in(store):
                    _relocate(database, study, (store / "artifacts" / study).as_uri())
    except sqlite3.DatabaseError as error:
        advice = "Close whatever holds it, or delete it: it is rebuilt from the journals."
        raise RuntimeError(f"{path}: {error}. {advice}") from None


def _create_database(store: Path) -> None:
    """Aside, since MLflow cannot finish a schema that a kill or a copy has caught half made."""
    from mlflow import MlflowClient

    if not (store / "mlflow.db").exists():
        with TemporaryDirectory() as scratch:
            MlflowClient(tracking_uri(Path(scratch)), tracking_uri(Path(scratch))).search_experiments()
            write_whole(store / "mlflow.db", Path(scratch, "mlflow.db").read_bytes())


def _relocate(database: sqlite3.Connection, study: str, here: str) -> None:
    """MLflow keeps absolute paths to artifacts, and has no call that changes them."""
    query = "SELECT experiment_id, artifact_location FROM experiments WHERE name = ? AND artifact_location != ?"
    for experiment_id, there in database.execute(query, (study, here)).fetchall():
        if there.startswith("file:") and there.split("/")[-2:] == here.split("/")[-2:]:
            names = {"id": experiment_id, "here": here, "there": there}
            database.execute("UPDATE experiments SET artifact_location = :here WHERE experiment_id = :id", names)
            moved = "artifact_uri = replace(artifact_uri, :there, :here)"
            database.execute(f"UPDATE runs SET {moved} WHERE experiment_id = :id", names)


def _skip_disk_flushes() -> None:
    """The journal is the record, so the view need not outlast a power cut. WAL would not work on a shared folder."""
    from sqlalchemy import event
    from sqlalchemy.pool import Pool

    event.listen(Pool, "connect", lambda connection, _: connection.execute("PRAGMA synchronous = OFF"))


if __name__ == "__main__":
    os._exit(_work(Folder(Path(sys.argv[1]), *sys.argv[3:5]), sys.argv[2]))  # unloading MLflow takes a second
