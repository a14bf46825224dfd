"""Scorers, for `Study(scorers={...})`."""

from goalgraph.scorers.judge import Judge
from goalgraph.scorers.rules import choice, exact, f1, includes, number, pattern
from goalgraph.scorers.score import Score, ScorerSession

__all__ = ["Judge", "Score", "ScorerSession", "choice", "exact", "f1", "includes", "number", "pattern"]
