"""How much a hypothesis's effect varied from unit to unit in a pilot (Miller, arXiv:2411.00640)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from goalgraph_analysis.hypotheses import Difference, Hypothesis, MannWhitney

_SURE = 0.8


@dataclass(frozen=True)
class PilotVariance:
    """Of one unit's difference or, where items have clusters, one cluster's.

    Attributes:
        between: What no number of repeats removes. With a single repeat, it is the whole.
        within: What one repeat adds to that. None if no item was repeated.
        count: How many units or clusters it rests on, with `df` degrees of freedom.
        units: How many units those hold.
        pairing: The variance over what it would be unpaired, if it is paired.
    """

    between: float
    within: float | None
    count: int
    df: int
    units: int
    pairing: float | None = None

    @property
    def allowance(self) -> float:
        """Small pilots mislead, so plan for this many times their variance: its upper 80% limit (Browne, 1995)."""
        return self.df / float(special.chdtri(self.df, _SURE))

    def at(self, repeats: float) -> float:
        return self.between + (self.within or 0) / repeats


def pilot_variance(hypothesis: Hypothesis, sessions: pd.DataFrame, *, paired: bool, k: int) -> PilotVariance | None:
    """Find the variance of the hypothesis's effect. The pilot's own effect is taken out, and is not kept.

    Args:
        hypothesis: Its arms are weighted as its test weights them.
        sessions: A row for each that gave a finite `value`, with its `arm`, its `unit` and, if any, its `cluster`.
        paired: Whether the arms are compared within each unit.
        k: For pass@k and pass^k, which count each item's first k repeats.

    Returns:
        None with fewer than two units, or two clusters.
    """
    groups = sessions[sessions["arm"].isin(hypothesis.arms)].groupby(["unit", "arm"])["value"]
    means, variances, counts = (
        groups.agg(name).unstack().reindex(columns=list(hypothesis.arms)) for name in ("mean", "var", "count")
    )
    if isinstance(hypothesis, Difference) and hypothesis.repeats != "mean":
        best = np.max if hypothesis.repeats == "any" else np.min
        passed = groups.agg(lambda own: best(own[:k].to_numpy()) if len(own) >= k else np.nan)
        means, variances = passed.unstack().reindex(columns=means.columns), variances * np.nan
    means = means.dropna() if paired else means
    if (fewest := int(means.count().min())) < 2:
        return None
    if isinstance(hypothesis, MannWhitney):
        # Two arms' mean ranks differ by the probability of superiority less a half, as a share of all the ranks.
        means, variances = means.stack().rank(pct=True).unstack()[means.columns], variances * np.nan
    squares = np.square(hypothesis.weights)
    unpaired = float(means.var().to_numpy() @ squares)
    if not paired:
        return PilotVariance(unpaired, None, fewest, int((means.count() - 1).sum()), fewest)
    differences = means @ np.array(hypothesis.weights)
    clusters = sessions.groupby("unit")["cluster" if "cluster" in sessions else "unit"].first()[means.index]
    totals = (differences - differences.mean()).groupby(clusters).sum()
    if len(totals) < 2:
        return None
    size = len(differences) / len(totals)
    # Rounding must not pass for spread.
    whole = float(totals.var()) / size**2 if totals.abs().max() > 1e-9 * means.abs().max(axis=None) else 0.0
    found = (len(totals), len(totals) - 1, len(means), float(differences.var()) / unpaired if unpaired else None)
    by_arm = variances.loc[means.index].mean().to_numpy() * squares / size
    if np.isnan(by_arm).any():
        return PilotVariance(whole, None, *found)
    noise = float(by_arm @ (1 / counts.loc[means.index]).mean().to_numpy())
    return PilotVariance(max(0.0, whole - noise), float(by_arm.sum()), *found)
