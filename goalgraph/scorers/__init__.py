"""Scorers, for `Study(scorers={...})`."""

from goalgraph.scorers.score import Score

__all__ = ["Score"]
