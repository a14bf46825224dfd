"""The export of a study with planned looks, whose arms may have stopped at different ones."""

from collections.abc import Collection

import pandas as pd

from goalgraph_analysis.tabular.cells import flags, labels, numbers

LOOKS_CAUTION = (
    "The study had planned looks, and the p values and intervals here do not allow for them. Cite the study's own "
    "report. Sessions that it spared were left out, and arms are compared only over the looks that all were played to."
)


def played_rows(cells: pd.DataFrame, arms: pd.Series, compared: Collection[str]) -> pd.Series:
    """Those that were not spared and, in the `compared` arms, are of a look that each of them reached."""
    played = flags(cells["spared"], "Export the study again.") != 1
    looks, plans = numbers(cells["look"], None, None).where(played & arms.isin(compared)), labels(cells["fingerprint"])
    last = looks.groupby([plans, arms]).transform("max").groupby(plans).transform("min")
    return played & ~(looks > last)
