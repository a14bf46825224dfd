"""Runs as one table: a row a sample, an arm a run, and a column a score."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from goalgraph_analysis.tabular.cells import column_key, joined_ids, label
from goalgraph_analysis.tabular.errors import ChoiceError, TableError, listed, nearest, quoted, reading
from goalgraph_analysis.tabular.layout import RESERVED
from goalgraph_analysis.tabular.logs import lm_eval
from goalgraph_analysis.tabular.logs.matching import Matching, match_items, match_with_copies
from goalgraph_analysis.tabular.logs.run import Run, Samples
from goalgraph_analysis.tabular.names import names_of_files, names_of_runs, sides_of
from goalgraph_analysis.tabular.reader import Sheet
from goalgraph_analysis.tabular.request import Request
from goalgraph_analysis.tabular.selection import rows_meeting
from goalgraph_analysis.tabular.source import Source

_OWN_IDS = ("id", "item_id", "sample_id", "doc_id", "task_id")
_ORIGINAL = "original_item"


def source_of_runs(runs: Sequence[Run], request: Request) -> Source:
    _check(runs, request)
    names = names_of_runs([run.settings for run in runs]) or names_of_files([run.paths[0] for run in runs])
    sides, arms = sides_of(request, names, [run.paths for run in runs]), dict(zip(names, runs, strict=True))
    for side in sides or ():
        if label(side) not in arms:
            raise TableError(f"There is no arm {quoted(side)}. {nearest(side, arms)}")
    arms = {arm: _picked(arms[arm], request) for arm in (map(label, sides) if sides else arms)}
    matching, cluster = _match(arms, request), request.cluster or _declared_cluster(list(arms.values()))
    parts = [_cells(arm, run.samples, matching.items[arm]) for arm, run in arms.items()]
    scores = list(dict.fromkeys(_key(name) for run in arms.values() for name in run.samples.scores))
    cells = pd.concat(parts)
    for name in ("lost", *scores):
        cells[name] = _as_cells(cells[name])
    by_copies = matching.originals is not None and cluster is None  # a field's clusters hold equal items anyway
    if matching.originals and by_copies:
        cells[_ORIGINAL] = pd.concat(matching.originals.values()).to_numpy()
    fields = [name for run in arms.values() for name in run.samples.names if name not in RESERVED]
    sheet = Sheet(cells.fillna(""), list(dict.fromkeys([*scores, *cells, *fields])), set(), [], ".")
    unit = "none" if column_key(request.unit or "") == "none" else "id"
    cautions = [
        f"{quoted(arm)}: {note}"
        for arm, run in arms.items()
        for note in (*_on_samples(run, matching.items[arm].nunique(), averaged=unit != "none"), *run.notes)
    ]
    if cluster and not request.cluster:
        cautions.append(f"Items are clustered by {quoted(cluster)}, as in the log. --cluster none undoes that.")
    stopped = cells.index[pd.concat(run.samples.rows["stopped"] != "" for run in arms.values())].tolist()
    cautions += _on_copies(matching, clustered=column_key(cluster or "") != "none")
    request = replace(request, compare=sides, unit=unit, cluster=_ORIGINAL if by_copies else cluster)
    paths = [path for run in arms.values() for path in run.paths]
    return Source(sheet, request, paths, tuple(arms), tuple(scores), cautions, matching.cautions, stopped)


def _check(runs: Sequence[Run], request: Request) -> None:
    if request.arm != "arm" or request.lost or request.sheet:
        raise TableError("A log is one arm, and says which samples failed. Leave out --arm, --lost and --sheet.")
    check_one_tool(runs)


def check_one_tool(runs: Sequence[Run]) -> None:
    for run in runs:
        if run.tool != runs[0].tool:
            raise TableError(
                f"{runs[0].paths[0]} is from {runs[0].tool} and {run.paths[0]} from {run.tool}, which number and score "
                "their items differently. Compare the logs of one tool."
            )


def _picked(run: Run, request: Request) -> Run:
    with reading(run.paths[0]):
        samples = run.samples.only(rows_meeting(run.samples.fields, run.samples.names, request.conditions))
        if run.tool == lm_eval.TOOL:
            _check_tasks_alike(samples)
    return replace(run, samples=samples)


def _check_tasks_alike(samples: Samples) -> None:
    """Subtasks of one benchmark are pooled. Tasks with different metrics are different benchmarks."""
    metrics = samples.scores.notna().groupby(samples.fields["task"], sort=False).any()
    if len(metrics.drop_duplicates()) > 1:
        raise ChoiceError(
            f"Its run has tasks with different metrics: {listed(metrics.index)}. Pick one, or several with *:",
            "--where",
            f"task={metrics.index[0]}",
        )


def _match(arms: Mapping[str, Run], request: Request) -> Matching:
    if request.unit is None:
        return match_with_copies({arm: run.samples.rows for arm, run in arms.items()})
    key = column_key(request.unit)
    if key in ("none", "id") or (key in _OWN_IDS and not any(key in run.samples.fields for run in arms.values())):
        return match_items({arm: run.samples.rows for arm, run in arms.items()}, by_id=key != "none")
    items = {}
    for arm, run in arms.items():
        rows = run.samples.rows
        fields = run.samples.fields.assign(id=rows["id"])
        parts = [key] if key in fields else request.unit_parts
        with reading(run.paths[0]):
            for name in (each for each in parts if each not in fields):
                known = ["id", *run.samples.names]
                raise TableError(f"Its samples have no field {quoted(name)}. {nearest(name, known)}")
        given = joined_ids([fields[name] for name in parts])
        items[arm] = given.mask(given.eq("") & rows["state"].ne("finished"), rows["id"] + f" of {arm}")
    return Matching(items, [])


def _on_copies(matching: Matching, *, clustered: bool) -> Iterator[str]:
    for arm, originals in (matching.originals or {}).items():
        if (different := originals.nunique()) < (ids := matching.items[arm].nunique()):
            yield f"In {quoted(arm)}, {ids:,} ids hold only {different:,} different items. " + (
                "Each counts in the mean, as in the tool's, but errors and tests take equal ones for one cluster."
                if clustered
                else "They count as independent, as asked."
            )


def _declared_cluster(runs: Sequence[Run]) -> str | None:
    return next((run.cluster for run in runs if all(run.cluster in each.samples.fields for each in runs)), None)


def _key(score: str) -> str:
    return f"{column_key(score)}_score" if column_key(score) in (*RESERVED, "") else column_key(score)


def _cells(arm: str, samples: Samples, items: pd.Series) -> pd.DataFrame:
    scores, ids = samples.scores.rename(columns=_key), samples.rows["id"]
    if not scores.columns.is_unique:
        raise TableError(f"Two scores of {quoted(arm)} differ only in case or spacing: {listed(samples.scores)}.")
    lost = samples.rows["state"].ne("finished").astype(float)
    own = pd.DataFrame({"arm": pd.Series([arm] * len(ids), ids.index, object), "id": items, "lost": lost})
    fields = samples.fields.drop(columns=[*own, *scores], errors="ignore")
    repeats = (ids.groupby(ids, sort=False).cumcount() + 1).astype(str)
    places = "sample " + ids.map(repr).astype(str) + (" (" + repeats + ")").mask(repeats == "1", "")
    return pd.concat([own, scores, fields], axis="columns").set_axis(places + f" of {arm!r}")


def _as_cells(values: pd.Series) -> pd.Series:
    """Yes and no as words, which is how a column that is all one of them is known for a rate."""
    if not set(values.dropna().unique()) <= {0, 1}:
        return values.astype(object)
    return pd.Series(np.array(["no", "yes", ""], dtype=object)[values.fillna(2).astype(int)], values.index, object)


def _on_samples(run: Run, items: int, *, averaged: bool) -> Iterator[str]:
    rows, scores = run.samples.rows, run.samples.scores
    finished = rows["state"] == "finished"
    counts = {
        "failed or were cancelled": (rows["state"] == "errored").sum(),
        "were never reached": (rows["state"] == "unreached").sum(),
        "were not scored": (finished & scores.isna().all(axis="columns")).sum(),
    }
    if missing := [f"{count:,} {what}" for what, count in counts.items() if count]:
        yield f"Of {len(rows):,} samples, {' and '.join(missing)}. They count as missing, not as wrong."
    if stopped := [f"{count:,} {what}" for what, count in rows["stopped"].value_counts().items() if what]:
        yield f"Of {len(rows):,} samples, {' and '.join(stopped)}. They count as they were scored."
    if items < len(rows) and not averaged:
        yield f"All {len(rows):,} samples count as independent, as asked, though they repeat {items:,} items."
    elif items < len(rows):
        yield f"Each item's repeats were averaged: {len(rows):,} samples make {items:,} items."
    if run.tool == lm_eval.TOOL and (tasks := run.samples.fields["task"].unique()).size > 1:
        yield f"{len(tasks):,} tasks were pooled, each sample weighing the same: {listed(tasks)}."
