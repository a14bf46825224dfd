"""Writes a run's report in a process that loads pandas and scipy while the sessions wait for their models.

They take a second, and a thread could not import them safely beside a subject that imports them too.
"""

import gc
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from threading import Event, Thread

from goalgraph.store.folder import Folder
from goalgraph.store.records import SessionRecord
from goalgraph_analysis.report.content import Report

# A shorter run has no wait to hide the loading in. For a longer or larger one, it is not worth the memory.
_SHORTEST_RUN, _LONGEST_RUN, _MAX_SESSIONS = 1.0, 120.0, 2_000
_BUSY = 0.75  # of a core
_COMMAND = (sys.executable, "-P", "-m", "goalgraph.results.report_process")


class ReportWriter:
    """It writes in this process if the other is not there, or fails, so that any error is raised here."""

    def __init__(self, sessions: int) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._has_ended = Event()
        self._waiter = Thread(target=self._load_while_idle, daemon=True)
        if sessions <= _MAX_SESSIONS and "goalgraph.results.report" not in sys.modules:
            self._waiter.start()

    def write(self, folder: Folder, records: Sequence[SessionRecord]) -> Report:
        self._stop_waiting()
        if self._process is not None:
            answer, _ = self._process.communicate(pickle.dumps(("write_report", folder, records)))
            if self._process.returncode == 0:
                report: Report = pickle.loads(answer)
                return report
        from goalgraph.results.report import write_report

        return write_report(folder, records)

    def close(self) -> None:
        self._stop_waiting()
        self._kill()

    def _load_while_idle(self) -> None:
        """A run that keeps its core busy would be slowed by the loading."""
        for _ in range(round(_LONGEST_RUN / _SHORTEST_RUN)):
            used = time.process_time()
            if self._has_ended.wait(_SHORTEST_RUN):
                return
            if self._process is None and time.process_time() - used < _BUSY * _SHORTEST_RUN:
                self._start()
        self._kill()

    def _start(self) -> None:
        with suppress(OSError):
            self._process = subprocess.Popen(
                _COMMAND,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                process_group=0,
            )

    def _kill(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with process:
                process.kill()

    def _stop_waiting(self) -> None:
        self._has_ended.set()
        if self._waiter.is_alive():
            self._waiter.join()


def build_apart(folder: Folder) -> Report | None:
    """What `build_report` gives, made in another process, which gives way to the pages. None if that fails."""
    with suppress(OSError, subprocess.CalledProcessError):
        asked = pickle.dumps(("build_report", folder))
        report: Report = pickle.loads(
            subprocess.run(("nice", *_COMMAND), input=asked, capture_output=True, check=True).stdout
        )
        return report
    return None


if __name__ == "__main__":
    gc.disable()
    import scipy.stats  # noqa: F401 - the analysis would load it only once the run has ended

    from goalgraph.results import report as reporting

    function, *arguments = pickle.load(sys.stdin.buffer)
    pickle.dump(getattr(reporting, function)(*arguments), sys.stdout.buffer)
    sys.stdout.flush()
    os._exit(0)  # unloading those libraries takes time that the run would wait for
