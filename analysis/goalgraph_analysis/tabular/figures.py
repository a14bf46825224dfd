"""Each arm's mean with its standard error, as evaluation tools give them."""

from math import isfinite, sqrt
from typing import NamedTuple

import numpy as np
import pandas as pd

from goalgraph_analysis.report.content import Table
from goalgraph_analysis.report.wording import confidence, number
from goalgraph_analysis.results import Analysis, Sample

StandardErrors = dict[str, dict[str, float | None]]  # by outcome, then by arm


class Figures(NamedTuple):
    standard_errors: StandardErrors
    table: Table


def figures_of(analysis: Analysis, sessions: pd.DataFrame) -> Figures:
    errors: StandardErrors = {name: {} for name in analysis.outcomes}
    rows = []
    for name, by_arm in analysis.outcomes.items():
        for arm, sample in by_arm.items():
            values, clusters = pd.Series(sample.values, dtype=float), None
            if analysis.design.has_clusters:
                items = sessions[sessions["arm"] == arm].dropna(subset=name).groupby("item_index")
                values, clusters = items[name].mean().astype(float), items["cluster"].first()
            errors[name][arm] = error = _standard_error(values, clusters)
            rows.append([name, arm, *_cells(sample, error)])
    counted = "items" if analysis.design.unit == "item" else "n"
    header = ["score", "arm", "mean", "std. error", f"{confidence(analysis)} interval", counted, "missing"]
    return Figures(errors, Table(header, rows))


def _standard_error(values: pd.Series, clusters: pd.Series | None) -> float | None:
    """With clusters, that of Miller (arXiv:2411.00640), times G / (G - 1) in the variance. None for a lone value."""
    with np.errstate(all="ignore"):
        deviations = values - values.mean()
        totals = (deviations if clusters is None else deviations.groupby(clusters).sum()).to_numpy()
        if len(totals) < 2 or not np.isfinite(values).all():
            return None
        error = sqrt((totals**2).sum() * len(totals) / (len(totals) - 1)) / len(values)
    return error if isfinite(error) else None


def _cells(sample: Sample, error: float | None) -> list[str]:
    interval = f"{number(sample.ci.low)} to {number(sample.ci.high)}" if sample.ci else "-"
    figures = ["-" if each is None else f"{each:.4g}" for each in (sample.mean, error)]
    return [
        *figures,
        interval,
        f"{len(sample.values):,}",
        f"{sample.assigned - sample.sessions:,} of {sample.assigned:,}",
    ]
