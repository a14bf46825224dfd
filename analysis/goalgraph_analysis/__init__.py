"""Tests, intervals, tripwires and reports: tables in, results out. It knows nothing of agents.

Only the names here are public. `goalgraph analyze` applies the rest to anyone's table.
"""

from goalgraph_analysis.design import Tripwire
from goalgraph_analysis.hypotheses import (
    Difference,
    Equivalence,
    Fisher,
    Interaction,
    MannWhitney,
    McNemar,
    NonInferior,
    SignFlip,
)

__all__ = [
    "Difference",
    "Equivalence",
    "Fisher",
    "Interaction",
    "MannWhitney",
    "McNemar",
    "NonInferior",
    "SignFlip",
    "Tripwire",
]
