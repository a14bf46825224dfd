"""The run's handle on the writer. Nothing here imports MLflow."""

import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

from goalgraph.study.storage.store import Folder


def tracking_uri(store: Path) -> str:
    # SQLAlchemy decodes percent signs in the path, and ends it at a question mark.
    path = (store / "mlflow.db").as_posix()
    return "sqlite:///" + "".join(quote(each) if each in "%?#" else each for each in path)


class MlflowWriter:
    """The writer follows the journals until its input closes, which also happens if the run is killed."""

    def __init__(self, folder: Folder, server: str | None) -> None:
        self._log = folder.path / "mlflow.log"
        # -P keeps a user's own mlflow.py or random.py in the working folder from being imported.
        command = [sys.executable, "-P", "-m", "goalgraph.study.mlflow_view.writer"]
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [*command, str(folder.store), folder.study, folder.name],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C is for the run to handle
            )

    def catch_up(self) -> None:
        pass

    def finish(self) -> str | None:
        """Wait for the last pass. Returns what went wrong, if anything."""
        self._process.communicate()
        if self._process.returncode == 0:
            return None
        return f"MLflow is behind the journal, which is whole; the same command catches it up. See {self._log}"

    def close(self) -> None:
        """Stop a writer that was not waited for. The next run carries on from what it had written."""
        if self._process.poll() is None:
            self._process.kill()
            self._process.communicate()
