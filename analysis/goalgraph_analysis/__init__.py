"""Tests, intervals, tripwires and reports: tables in, results out. It knows nothing of agents."""

from goalgraph_analysis.design import Fisher, MannWhitney, Tripwire

__all__ = ["Fisher", "MannWhitney", "Tripwire"]
