"""What lies behind a preference: its wins and ties, and the two things that most often sway a judge."""

import pandas as pd

from goalgraph_analysis.columns import flipped_column, length_column
from goalgraph_analysis.hypotheses import Hypothesis
from goalgraph_analysis.results import Tally


def tally_of(hypothesis: Hypothesis, sessions: pd.DataFrame) -> Tally | None:
    """None while no pair has been compared."""
    name = hypothesis.metric
    if flipped_column(name) not in sessions:
        return None
    rated = sessions[sessions["finished"] & sessions[flipped_column(name)].notna()]
    own, other = (rated[rated["arm"].isin(arms)] for arms in hypothesis.sides.values())
    if own.empty or other.empty:
        return None
    wins, ties, losses = (int((own[name] == share).sum()) for share in (1, 0.5, 0))
    lengths = (float(own[length_column(name)].mean()), float(other[length_column(name)].mean()))
    return Tally(wins, ties, losses, int(own[flipped_column(name)].sum()), lengths)
