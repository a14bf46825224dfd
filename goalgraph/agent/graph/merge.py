"""Brings several runs' graphs together."""

import json
from collections.abc import Callable, Mapping, Sequence

import networkx as nx

from goalgraph.agent.graph.aim_graph import AimGraph
from goalgraph.agent.graph.confidence import SIMILAR_WEIGHT, Attributes, Edge
from goalgraph.agent.graph.names import START, proper_name
from goalgraph.agent.graph.pool import identity, pool
from goalgraph.errors import RunError

SimilarPairs = Callable[[Sequence[str], float, int], list[tuple[int, int, float]]]

SIMILAR_ABOVE = 0.8
# A looping agent writes thousands of aims that are all alike, and linking every pair would take millions of edges.
_MAX_LINKS = 8
_KEEP_APART = ("namespace", "twin")


def merge(graphs: Mapping[str, AimGraph]) -> AimGraph:
    """One graph with the evidence of all, in whatever order they come. The keys are recorded as its sources."""
    network = pool([graph.network.copy() for graph in graphs.values()])
    names = {source for name, graph in graphs.items() for source in sources(graph) or [name]}
    network.graph["sources"] = json.dumps(sorted(names), ensure_ascii=False)
    return AimGraph(network)


def sources(graph: AimGraph) -> list[str]:
    """The graphs that were merged into this one, through however many merges."""
    recorded = str(graph.network.graph.get("sources", ""))
    try:
        names = json.loads(recorded)
    except (ValueError, RecursionError):  # some other program's attribute
        return []
    return [str(name) for name in names] if isinstance(names, list) else []


def namespaced(graph: AimGraph, name: str) -> AimGraph:
    """A copy whose aims are `name::aim`, and so stay apart in a merge. `start` is left for all to share."""
    names = {node: f"{name}::{node}" for node in graph.network if node != START}
    network = nx.relabel_nodes(graph.network, names)
    for node in names.values():
        data = network.nodes[node]
        data["namespace"] = f"{name}::{data['namespace']}" if "namespace" in data else name
    return AimGraph(network)


def one_node_an_aim(graph: AimGraph) -> AimGraph:
    """The graph without what keeps equal aims apart: the namespaces of an earlier merge, and a drawing's twins."""
    if not any(data.keys() & _KEEP_APART for _, data in graph.network.nodes(data=True)):
        return graph
    network = graph.network.copy()
    for _, data in network.nodes(data=True):
        for name in _KEEP_APART:
            data.pop(name, None)
    network = pool([network])
    if network.has_edge(START, START):  # it led to a namespace's own start
        network.remove_edge(START, START)
    return AimGraph(nx.relabel_nodes(network, {node: proper_name(data) for node, data in network.nodes(data=True)}))


def link_similar(graph: AimGraph, similar_pairs: SimilarPairs, above: float = SIMILAR_ABOVE) -> AimGraph:
    """A copy in which aims that mean nearly the same are joined both ways, wherever no verdict joins them."""
    network = graph.network.copy()
    nodes = sorted(node for node, kind in network.nodes(data="kind") if kind != "start")
    aims = [_aim_and_twin(network.nodes[node]) for node in nodes]
    link = vars(Edge("Similar", SIMILAR_WEIGHT, "judge"))
    try:
        pairs = similar_pairs([graph.aim_at(node) for node in nodes], above, _MAX_LINKS)
    except RunError as error:
        raise RunError(f"Nothing was merged. Without links between similar aims, no model is needed. {error}") from None
    for one, other, similarity in pairs:
        if aims[one] != aims[other]:  # an aim needs no link to its own dead end
            for source, target in ((nodes[one], nodes[other]), (nodes[other], nodes[one])):
                if not network.has_edge(source, target):
                    network.add_edge(source, target, **link, similarity=similarity)
    return AimGraph(network)


def _aim_and_twin(data: Attributes) -> object:
    aim, _, twin = identity(data)
    return aim, twin
