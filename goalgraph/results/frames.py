"""A study's results as DataFrames."""

from __future__ import annotations

import json
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from math import nan
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from goalgraph._util.process import process_restored
from goalgraph._util.values import show
from goalgraph.session import Json

if TYPE_CHECKING:
    import pandas as pd

    from goalgraph.store.folder import Folder
    from goalgraph_analysis.report.content import Report

_FIRST_COLUMNS = ("hypothesis", "metric", "verdict", "effect", "ci_low", "ci_high", "p", "p_adjusted")
_OF_MEANS = ("arm", "outcome", "n", "mean", "ci_low", "ci_high")
_OF_MAIN_EFFECTS = ("outcome", "factor", "level", "against", "effect", "ci_low", "ci_high")
_OF_REPEATS = (
    "outcome",
    "arm",
    "k",
    *(f"{name}{end}" for name in ("pass_at_k", "pass_hat_k") for end in ("", "_ci_low", "_ci_high")),
)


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
        means: A row for each arm and outcome: `n`, `mean`, and the 95% interval from `ci_low` to `ci_high`.
        main_effects: With factors, a row for each outcome and level: its `effect` against the factor's first level.
        repeats: With repeated items, a row for each yes-or-no outcome, arm and `k`: `pass_at_k` and `pass_hat_k`.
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
    means: pd.DataFrame
    main_effects: pd.DataFrame
    repeats: pd.DataFrame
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
        Its status, and its verdicts, its means and the tables of `goalgraph export` as DataFrames.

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
    from goalgraph_analysis.report.as_json import report_as_json

    export = read_export(folder)
    if export.warning:
        warnings.warn(export.warning, stacklevel=3)
    sessions, turns = (
        _saveable(frame_of(list(each.rows)).reindex(columns=each.columns))
        for each in (export.tables.sessions(export.records), export.tables.turns(folder, export.records))
    )
    content = build_report(folder, export.records, export.analysis)
    figures = report_as_json(content)
    return Results(
        sessions=sessions,
        turns=turns,
        name=folder.name,
        status=export.analysis.status,
        hypotheses=_figures(_hypotheses(content, figures["hypotheses"]), _FIRST_COLUMNS),
        report=folder.report,
        study=folder.study,
        means=_figures(_means(content), _OF_MEANS),
        main_effects=_figures(figures["main_effects"], _OF_MAIN_EFFECTS),
        repeats=_figures(figures["repeats"], _OF_REPEATS),
        _content=content,
    )


def _hypotheses(report: Report, rows: list[Json]) -> list[Json]:
    from goalgraph_analysis.report.wording import claim_made

    return [row | {"hypothesis": claim_made(each)} for each, row in zip(report.analysis.hypotheses, rows, strict=True)]


def _means(report: Report) -> list[Json]:
    rows = []
    for outcome, by_arm in report.analysis.outcomes.items():
        for arm, sample in by_arm.items():
            row = {"arm": arm, "outcome": outcome, "n": len(sample.values), "mean": sample.mean}
            row |= {"ci": list(sample.ci) if sample.ci and sample.ci.bounded else None}
            row |= {"sessions": sample.sessions, "missing": sample.missing, "dead": arm in report.analysis.dead_arms}
            levels = report.analysis.design.cells.get(arm, {}).items()
            rows.append(row | {f"factor.{name}" if name in row else name: level for name, level in levels})
    return rows


def _figures(rows: list[Json], first: Sequence[str]) -> pd.DataFrame:
    """Each interval is also two columns of numbers."""
    ends = [
        {
            f"{name}_{end}": bound
            for name, interval in row.items()
            if name == "ci" or name.endswith("_k_ci")
            for end, bound in zip(("low", "high"), interval or (nan, nan), strict=True)
        }
        for row in rows
    ]
    frame = frame_of([row | own for row, own in zip(rows, ends, strict=True)])
    return _saveable(frame.reindex(columns=list(dict.fromkeys([*first, *frame.columns]))))


def _saveable(frame: pd.DataFrame) -> pd.DataFrame:
    """A column that Parquet cannot hold, such as one of both words and numbers, becomes text, as it is in a CSV."""
    for name in [name for name, kind in frame.dtypes.items() if kind == "object"]:
        if not _fits_parquet(frame[[name]]):
            frame[name] = frame[name].map(lambda each: _whole(show(each)), na_action="ignore")
    return frame


def _fits_parquet(frame: pd.DataFrame) -> bool:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        pq.read_schema(pa.BufferReader(frame.to_parquet()))
    except (pa.ArrowException, OSError, OverflowError, TypeError, ValueError):
        return False
    return True


def _whole(text: str) -> str:
    """Without half of a surrogate pair, which a reply that is cut off in an emoji can end with."""
    return text.encode(errors="replace").decode()


def frame_of(rows: list[dict[str, Any]]) -> pd.DataFrame:
    import pandas as pd

    try:
        return pd.DataFrame(rows)
    except OverflowError:  # a whole number that no float can hold
        return pd.DataFrame(rows, dtype=object)
    except UnicodeEncodeError:
        return frame_of(json.loads(_whole(json.dumps(rows, ensure_ascii=False))))
