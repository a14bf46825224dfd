"""Tests, intervals, tripwires and reports: tables in, results out. It knows nothing of agents."""

from goalgraph_analysis.design import Tripwire
from goalgraph_analysis.hypotheses import (
    Equivalence,
    Fisher,
    Hypothesis,
    Interaction,
    MannWhitney,
    McNemar,
    SignFlip,
    hypothesis_from_json,
)

__all__ = [
    "Equivalence",
    "Fisher",
    "Hypothesis",
    "Interaction",
    "MannWhitney",
    "McNemar",
    "SignFlip",
    "Tripwire",
    "hypothesis_from_json",
]
