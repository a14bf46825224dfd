"""The tripwires that an export says had tripped."""

import pandas as pd

from goalgraph_analysis.results import Check
from goalgraph_analysis.tabular.cells import is_missing, label

_EXPECTS = "what the study's own report says; an export gives only the name"


def tripped_checks(column: pd.Series, arms: pd.Series) -> list[Check]:
    """One row is enough, since arms of the same name are pooled. How many sessions were checked is not exported."""
    cells = dict.fromkeys(zip(arms.tolist(), column.tolist(), strict=True))
    found = ((name, arm) for arm, cell in cells if not is_missing(cell) for name in label(cell).split("; "))
    return [Check(name, arm, _EXPECTS, sessions=0, held=0, state="tripped") for name, arm in dict.fromkeys(found)]
