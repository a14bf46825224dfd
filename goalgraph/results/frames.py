"""A study's results as DataFrames."""

from __future__ import annotations

import json
import warnings
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from goalgraph._util.process import process_restored

if TYPE_CHECKING:
    import pandas as pd

    from goalgraph.store.folder import Folder
    from goalgraph_analysis.report.content import Report

_FIRST_COLUMNS = ("hypothesis", "metric", "verdict", "effect", "ci_low", "ci_high", "p", "p_adjusted")


@dataclass(frozen=True, repr=False)
class Results:
    """It prints as the command's summary, and a notebook shows it as the verdict table with its plots.

    Attributes:
        sessions: A row for every assigned session, as `export` gives them.
        turns: A row for every turn.
        name: The registration that they are from.
        status: `complete`, `incomplete` or `invalid`.
        hypotheses: A row for each, with its `verdict`, `effect`, `ci_low`, `ci_high`, `p`, `p_adjusted` and the other
            keys of `--json`. An incomplete study has no verdicts.
        report: The path of the report that the last run wrote.
        study: The name by which `load` and the commands find it.
    """

    sessions: pd.DataFrame
    turns: pd.DataFrame
    name: str
    status: str
    hypotheses: pd.DataFrame
    report: Path
    study: str
    _content: Report

    def __repr__(self) -> str:
        from goalgraph_analysis.report.terminal import format_summary

        return format_summary(self._content)

    def _repr_html_(self) -> str:
        from goalgraph_analysis.report.page import render_verdicts

        here = Path.cwd().resolve()  # a notebook may be shared, so it is spared the user's home folder
        path = self.report.relative_to(here) if self.report.is_relative_to(here) else self.report
        return render_verdicts(self._content, str(path))


def load(
    study: str | PathLike[str],
    *,
    store: str | PathLike[str] | None = None,
    name: str | None = None,
    pilot: bool = False,
) -> Results:
    """Read a study's results. It warns if a tripwire has tripped, or the run is unfinished.

    Args:
        study: Its name, or the path of its file.
        store: The results folder, if it is not the study's usual one.
        name: Which registration. By default, the latest on real models.
        pilot: Read the latest pilot instead.

    Returns:
        Its status, and its verdicts and the tables of `goalgraph export` as DataFrames.

    Raises:
        BadInputError: The store has no such run.
        RunError: Its files are damaged, or in a newer format.
    """
    # Imported here, since every study file imports this module.
    from goalgraph.store.lookup import find_folder

    with process_restored():
        folder = find_folder(fspath(study), {} if store is None else {"store": fspath(store)}, name=name, pilot=pilot)
    return results_in(folder)


def results_in(folder: Folder) -> Results:
    """A warning names the line that called this function's caller."""
    from goalgraph.results.export import read_export
    from goalgraph.results.report import build_report

    export = read_export(folder)
    if export.warning:
        warnings.warn(export.warning, stacklevel=3)
    sessions, turns = (
        frame_of(list(each.rows)).reindex(columns=each.columns)
        for each in (export.tables.sessions(export.records), export.tables.turns(folder, export.records))
    )
    content = build_report(folder, export.records, export.analysis)
    status, hypotheses = export.analysis.status, _hypotheses(content)
    return Results(sessions, turns, folder.name, status, hypotheses, folder.report, folder.study, content)


def _hypotheses(report: Report) -> pd.DataFrame:
    from goalgraph_analysis.report.as_json import report_as_json
    from goalgraph_analysis.report.wording import claim_made

    rows = [
        row | {"hypothesis": claim_made(result)} | dict(zip(("ci_low", "ci_high"), row["ci"] or (), strict=False))
        for result, row in zip(report.analysis.hypotheses, report_as_json(report)["hypotheses"], strict=True)
    ]
    frame = frame_of(rows)
    return frame.reindex(columns=list(dict.fromkeys([*_FIRST_COLUMNS, *frame.columns])))


def frame_of(rows: list[dict[str, Any]]) -> pd.DataFrame:
    import pandas as pd

    try:
        return pd.DataFrame(rows)
    except OverflowError:  # a whole number that no float can hold
        return pd.DataFrame(rows, dtype=object)
    except UnicodeEncodeError:  # half of a surrogate pair, which a reply that is cut off in an emoji can end with
        return pd.DataFrame(json.loads(json.dumps(rows, ensure_ascii=False).encode(errors="replace")))
