"""Finds the next step on a known route towards a goal."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import networkx as nx

from goalgraph.agent.graph.aim_graph import AimGraph
from goalgraph.agent.graph.confidence import Attributes, cost
from goalgraph.session import Match

Nearest = Callable[[str, Sequence[str], int], list[Match]]

# The best match may be out of reach while a paraphrase of it, which scores about the same, is not.
_MAX_TARGETS = 3
_AS_GOOD_WITHIN = 0.03


@dataclass(frozen=True)
class Route:
    """`similarity` is between the goal and the aim where the route ends, `hops` edges away. The HTTP API serves it."""

    next_aim: str
    similarity: float
    hops: int


def find_route(graph: AimGraph, origin: str, goal: str, nearest: Nearest) -> Route | None:
    """The cheapest way from `origin` to the live aim most like `goal`, if there is a way."""
    if not any(node != origin and graph.is_live(node) for node in graph.network.succ.get(origin, ())):
        return None  # and no embedding is needed to say so
    matches = nearest(goal, graph.live_aims(), _MAX_TARGETS)
    for match in matches:
        if match.similarity < matches[0].similarity - _AS_GOOD_WITHIN:
            break
        if path := _cheapest_path(graph, origin, graph.nodes_of(match.text)):
            step = _first_step(graph, path)
            return None if step is None else Route(graph.aim_at(step), match.similarity, len(path) - 1)
    return None


def hops_between(graph: AimGraph, origin: str, target: str) -> int | None:
    """The fewest edges between two nodes, whichever way they point."""
    try:
        return int(nx.shortest_path_length(graph.network.to_undirected(as_view=True), origin, target))
    except (nx.NetworkXNoPath, nx.NodeNotFound):
        return None


def _cheapest_path(graph: AimGraph, origin: str, targets: list[str]) -> list[str]:
    def edge_cost(source: str, target: str, data: Attributes) -> float | None:
        passable = graph.is_live(target) and (source == origin or graph.is_live(source))
        return cost(data["label"], data["weight"]) if passable else None

    found = []
    for target in filter(graph.is_live, targets):
        try:
            found.append(nx.bidirectional_dijkstra(graph.network, origin, target, weight=edge_cost))
        except nx.NetworkXNoPath:
            continue
    return list(min(found)[1]) if found else []


def _first_step(graph: AimGraph, path: list[str]) -> str | None:
    """A Similar link leads to where the agent already stands, in other words: that is nothing to aim for."""
    return next((target for source, target in pairwise(path) if graph.edge(source, target).label != "Similar"), None)
