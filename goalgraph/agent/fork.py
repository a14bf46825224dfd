"""The `gate` fork: follow a known route, or take a new aim."""

from goalgraph.agent.settings import AgentSettings
from goalgraph.agent.verdict import Review
from goalgraph.graph.confidence import Verdict
from goalgraph.graph.routes import Route


def passes_gate(route: Route, trust: float, settings: AgentSettings) -> bool:
    return route.similarity * trust >= settings.route_min_score


def next_trust(trust: float, review: Review, verdict: Verdict | None, settings: AgentSettings) -> float:
    """Trust in the graph, after a turn under an aim that came from it."""
    if verdict in ("Go", "Progress"):
        return min(1.0, trust / settings.trust_decay)
    if verdict == "NoGo" or review.is_bad:
        return max(settings.trust_floor, trust * settings.trust_decay)
    return trust
