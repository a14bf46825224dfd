"""A study's report as it stands now. Building one reads every journal, so it is kept until a file changes."""

from threading import Lock

from goalgraph.store.folder import Folder
from goalgraph.web.templating import embedded
from goalgraph_analysis.report.content import Report

_MOST_KEPT = 8


class Reports:
    def __init__(self) -> None:
        self._kept: dict[Folder, tuple[int, Report, list[str]]] = {}
        self._lock = Lock()  # matplotlib's style is shared by all threads

    def with_plots(self, folder: Folder) -> tuple[Report, list[str]]:
        """There is a plot for each hypothesis."""
        # pandas and matplotlib would slow the server's start.
        from goalgraph.results.report import build_report
        from goalgraph_analysis.report import plots

        with self._lock:
            stamp, kept = _stamp(folder), self._kept.pop(folder, None)
            if kept is None or kept[0] != stamp:
                report = build_report(folder)
                analysis = report.analysis
                drawn = [
                    plots.hypothesis_plot(each, analysis.design.unit, analysis.dead_arms)
                    for each in analysis.hypotheses
                ]
                kept = stamp, report, [embedded(svg.encode()) for svg in drawn]
            self._kept = dict([*self._kept.items(), (folder, kept)][-_MOST_KEPT:])
            return kept[1], kept[2]

    def page(self, folder: Folder) -> str:
        """Rendered anew, since a stored report.html may be stale or someone else's."""
        from goalgraph_analysis.report.page import render_page

        report, _ = self.with_plots(folder)
        with self._lock:
            return render_page(report)


def _stamp(folder: Folder) -> int:
    files = sorted([*folder.path.glob("*.json*"), *folder.sessions.glob("*.jsonl")])
    stats = {path.name: path.stat() for path in files if path.suffix != ".draft"}
    return hash(tuple((name, stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()))
