"""Where a study stands: the command line's status, and what its run is doing."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from threading import Lock
from typing import get_args

from goalgraph.results.report_process import build_apart
from goalgraph.session import Json
from goalgraph.store.folder import Folder
from goalgraph.store.last_run import LastRun, last_run
from goalgraph.web.studies.catalogue import StoredStudy, studies_of
from goalgraph.web.studies.progress import Progress, State, progress_of
from goalgraph.web.studies.stamps import Stamp, stamp_of
from goalgraph_analysis.report.content import Report
from goalgraph_analysis.report.wording import counted
from goalgraph_analysis.results import Status as AnalysisStatus

_MAX_REPORTS = 8
# The analysis of a larger study takes seconds, for which a thread would slow every other page.
_MAX_SESSIONS_IN_A_THREAD = 1_000
_CARRY_ON = "The same goalgraph run command carries on from here."


@dataclass(frozen=True)
class Status:
    """
    Attributes:
        word: complete, incomplete or invalid, as a run prints; or running, interrupted or not started.
        notes: Why, and what to do.
        stamp: It changes whenever the results may.
        reported: The hypotheses in its stored results, if those are of the data as they stand.
    """

    word: str
    notes: list[str]
    progress: Progress
    stamp: int
    reported: list[Json]


class Statuses:
    """Keeps each study's progress, and the latest few reports, until its files change."""

    def __init__(self) -> None:
        self._progress: dict[Folder, tuple[int, Progress]] = {}
        self._reports: dict[Folder, tuple[int, Report]] = {}
        self._locks: dict[Folder, Lock] = {}

    def of(self, study: StoredStudy) -> Status:
        folder = study.folder
        run, stamp = last_run(folder), stamp_of(folder)
        results = _stored_results(study)
        is_current = bool(results) and _is_current(study, stamp)
        if (kept := self._progress.get(folder)) is None or kept[0] != stamp.hash:
            known = _as_reported(study, results, stamp) if is_current else None
            kept = self._progress[folder] = stamp.hash, known or progress_of(study, stamp.sizes)
        progress, analysed = kept[1], self._reports.get(folder)
        if results and _analysed(results) != sum(progress.by_arm[arm]["finished"] for arm in study.plan.arms):
            results = {}
        if analysed and analysed[0] == stamp.hash:
            status: str = analysed[1].analysis.status
        else:
            status = results.get("status", "complete") if progress.has_ended else "incomplete"
            status = "invalid" if results.get("status") == "invalid" else status
        word = _word(status, run, progress, folder)
        reported = results["hypotheses"] if results and is_current else []
        return Status(word, list(_notes(word, run, progress, study)), progress, stamp.hash, reported)

    def report(self, study: StoredStudy) -> Report:
        """Made anew, since a stored one may be stale or someone else's."""
        folder = study.folder
        with self._locks.setdefault(folder, Lock()):
            stamp, kept = stamp_of(folder), self._reports.get(folder)
            if kept is None or kept[0] != stamp.hash:
                kept = stamp.hash, _built(folder, len(stamp.sizes))
            others = [each for each in self._reports.items() if each[0] != folder]
            self._reports = dict([*others, (folder, kept)][-_MAX_REPORTS:])
            return kept[1]


def load_what_results_need(store: Path) -> None:
    """Where a study is large. Loaded later, pandas would hold up whichever of its pages was being read by then."""
    if any(len(each.folder.session_ids()) > _MAX_SESSIONS_IN_A_THREAD for each in studies_of(store)):
        import_module("goalgraph_analysis.report.figures")


def _built(folder: Folder, files: int) -> Report:
    if files > _MAX_SESSIONS_IN_A_THREAD and (report := build_apart(folder)):
        return report
    from goalgraph.results.report import build_report  # pandas and scipy would slow the server's start

    return build_report(folder)


def _stored_results(study: StoredStudy) -> Json:
    """Empty unless they are whole, and of this plan. A list cannot analyse every study."""
    with suppress(AttributeError, OSError, KeyError, TypeError, ValueError):
        results: Json = json.loads(study.folder.results.read_bytes())
        is_whole = results["status"] in get_args(AnalysisStatus) and "hypotheses" in results and _analysed(results) >= 0
        if is_whole and results["fingerprint"] == study.registration.fingerprint:
            return results
    return {}


def _analysed(results: Json) -> int:
    return sum(arm["analysed"] for arm in results["arms"].values())


def _is_current(study: StoredStudy, stamp: Stamp) -> bool:
    """Whether nothing was written after its stored results. Anyone may have written a bundle's."""
    return not study.is_in_a_bundle and study.folder.results.stat().st_mtime_ns > stamp.last_write


def _as_reported(study: StoredStudy, results: Json, stamp: Stamp) -> Progress | None:
    """Where the results count every journal as finished, none need be opened."""
    journals = sum(name.startswith(f"{study.folder.sessions.name}/") for name in stamp.sizes)
    if study.plan.stages or results["status"] != "complete" or journals != _analysed(results):
        return None
    flows = results["arms"].items()
    counts = {arm: +Counter[State]({"finished": own["analysed"], "spared": own.get("spared", 0)}) for arm, own in flows}
    return Progress(counts, 0)


def _word(status: str, run: LastRun, progress: Progress, folder: Folder) -> str:
    if run.was_interrupted and (run.is_alive or status == "incomplete"):
        return "interrupted"
    if run.is_alive:
        return "running"
    has_begun = run.stop_reason or folder.runs.exists() or progress.counts.keys() - {"waiting"}
    return status if has_begun else "not started"


def _notes(word: str, run: LastRun, progress: Progress, study: StoredStudy) -> Iterator[str]:
    if run.stop_reason and word != "complete":
        yield run.stop_reason
        if run.is_alive:
            yield "It is stopping, once the calls in flight are answered."
    if damaged := progress.counts["damaged"]:
        yield f"The journal of {counted(damaged, 'session')} cannot be read."
    if progress.counts["spared"] and progress.has_ended:
        yield f"It stopped at a planned look, which spared {counted(progress.counts['spared'], 'session')}."
    if run.is_alive:
        return
    if progress.retries:
        lost, attempts = counted(progress.retries, "lost session"), study.plan.attempts
        yield f"The same goalgraph run command will try {lost} again, up to {attempts} times in all."
    elif word in ("incomplete", "interrupted") and not progress.has_ended and "The same command" not in run.stop_reason:
        yield _CARRY_ON
    elif word == "not started":
        yield "The plan is frozen. goalgraph run plays it."
