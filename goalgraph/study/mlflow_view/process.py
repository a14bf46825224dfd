"""The run's handle on the writer. Nothing here imports MLflow."""

import subprocess
import sys
from pathlib import Path
from threading import Event, Lock, Thread
from urllib.parse import quote

from goalgraph.study.storage.store import Folder

_SECONDS_BEFORE_RESTART = 30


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
        self._command = [sys.executable, "-P", "-m", "goalgraph.study.mlflow_view.writer"]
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
