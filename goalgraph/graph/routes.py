"""Finds the next step on a known route towards a goal."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import networkx as nx

from goalgraph.graph.aim_graph import AimGraph
from goalgraph.session import Match

Nearest = Callable[[str, Sequence[str], int], list[Match]]


@dataclass(frozen=True)
class Route:
    """`similarity` is between the goal and the aim where the route ends."""

    next_aim: str
    similarity: float
    hops: int


def find_route(graph: AimGraph, origin: str, goal: str, nearest: Nearest) -> Route | None:
    """The cheapest way from `origin` to the live aim most like `goal`, if there is a way."""
    node_of = {graph.aim_at(node): node for node in graph.live_nodes()}
    live = set(node_of.values())
    if origin not in graph.network or not any(node in live for node in graph.network[origin] if node != origin):
        return None  # and no embedding is needed to say so
    [best] = nearest(goal, list(node_of), 1)

    def cost(source: str, target: str, _: object) -> float | None:
        return graph.edge(source, target).cost if target in live else None

    try:
        path = nx.shortest_path(graph.network, origin, node_of[best.text], weight=cost)
    except nx.NetworkXNoPath:
        return None
    return Route(graph.aim_at(path[1]), best.similarity, len(path) - 1) if len(path) > 1 else None
