"""pass@k and pass^k: how often some, or all, of k repeats of an item succeed."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from goalgraph_analysis.design import Design
from goalgraph_analysis.results import PassRate, Repeats
from goalgraph_analysis.stats.rates import wilson_interval
from goalgraph_analysis.stats.totals import effective_size
from goalgraph_analysis.units import Floats, Labels, Metric


def pass_rates(design: Design, sessions: pd.DataFrame, metrics: Mapping[str, Metric]) -> Repeats:
    """For each yes-or-no outcome, from k = 1 to the number of repeats. Empty unless items were repeated.

    The estimates are the unbiased ones of Chen et al. (arXiv:2107.03374) and Yao et al. (arXiv:2406.12045).

    Args:
        design: Its arms, its alpha, and whether items are clustered.
        sessions: As given to `analyse`.
        metrics: The outcomes read from them.

    Returns:
        Each outcome's rates for each arm, in order of k.
    """
    binary = {name: metric for name, metric in metrics.items() if metric.yes_or_no}
    if design.chained or not binary or "item_index" not in sessions or sessions["item_index"].nunique() < 2:
        return {}
    items = pd.factorize(sessions["item_index"], use_na_sentinel=False)[0]
    clusters = np.arange(items.max() + 1)
    if design.clustered:
        clusters[items] = pd.factorize(sessions["cluster"], use_na_sentinel=False)[0]
    own = {arm: items[(sessions["arm"] == arm).to_numpy(dtype=bool)] for arm in design.arms}
    # The median, so that a few items that happen to be equal do not make a study one of repeats.
    repeats = {arm: int(np.median(np.unique(each, return_counts=True)[1])) for arm, each in own.items() if len(each)}
    most = max(repeats.values(), default=0)
    return {
        name: {arm: _of_arm(own[arm], metric.by_arm[arm].values, clusters, most, design.alpha) for arm in own}
        for name, metric in binary.items()
        if most > 1
    }


def _of_arm(items: Labels, values: Floats, clusters: Labels, most: int, alpha: float) -> list[PassRate]:
    assigned, given = np.unique(items), ~np.isnan(values)
    tries = np.bincount(items[given], minlength=len(clusters))[assigned]
    wins = np.bincount(items[given], values[given], minlength=len(clusters))[assigned]
    all_fail, all_pass, rates = np.ones(len(assigned)), np.ones(len(assigned)), []
    for k in range(1, most + 1):
        # C(c, k) / C(n, k) is the chance of drawing k successes without replacement, one draw at a time.
        left = np.maximum(tries - k + 1, 1)
        all_fail *= np.maximum(tries - wins - k + 1, 0) / left
        all_pass *= np.maximum(wins - k + 1, 0) / left
        kept = tries >= k
        count, missing = int(kept.sum()), int((~kept).sum())
        if not count:
            rates.append(PassRate(k, None, None, None, None, 0, missing))
            continue
        size = effective_size(clusters[assigned[kept]])
        some, every = float((1 - all_fail[kept]).mean()), float(all_pass[kept].mean())
        # A mean of shares varies no more than one of yeses and noes. Student's interval fails near 0 and 1.
        some_ci, every_ci = (wilson_interval(rate * size, size, 1 - alpha) for rate in (some, every))
        rates.append(PassRate(k, some, some_ci, every, every_ci, count, missing))
    return rates
