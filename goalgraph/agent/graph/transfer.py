"""Prepares one run's graph for another run to start from."""

import networkx as nx

from goalgraph.agent.graph.aim_graph import AimGraph
from goalgraph.agent.graph.confidence import FIRMEST_OPINION, Attributes, Edge, first_confidence
from goalgraph.agent.graph.names import START, aim_key, proper_name
from goalgraph.agent.graph.pool import pool, settle


def as_donor(graph: AimGraph, *, trusted: bool) -> AimGraph:
    """A copy to start a run from, with one `start` and one node for each verdict on an aim, named as `record` would.

    Unless `trusted`, what the donor had checked counts as opinion, which any verdict of the new run overturns.
    """
    network = graph.network.copy()
    _undo_run_scoped(network)
    for _, data in network.nodes(data=True):  # the agent knows an aim by its text alone
        data.pop("namespace", None)
        data.pop("twin", None)
    network = pool([network])  # before any doubt is cast, so that the donor's evidence settles its own conflicts
    network = nx.relabel_nodes(network, {node: proper_name(data) for node, data in network.nodes(data=True)})
    if START not in network:
        _add_start(network)
    for node, data in network.nodes(data=True):
        if node != START:
            data["origin"] = "inherited"
            if not trusted:
                data.update(verified=False, unconfirmed=True)
    if not trusted:
        for _, _, data in network.edges(data=True):
            _demote(data)
    return AimGraph(network)


def _undo_run_scoped(network: nx.DiGraph) -> None:
    freed = set()
    for node, data in list(network.nodes(data=True)):
        if data.get("status") == "NoGo" and data.get("scope") == "run":
            freed.add(aim_key(data["full_text"]))
            if "lasting_source" in data:
                _restore_lasting(network, node)
            else:
                network.remove_node(node)
    for _, _, data in network.edges(data=True):
        if dents := data.pop("run_contested", 0):
            data.update(vars(Edge.of(data).cleared(dents)))
    for _, data in network.nodes(data=True):
        if data["kind"] != "start" and data.get("status") != "NoGo" and aim_key(data["full_text"]) in freed:
            data["overruled"] = False
    settle([network])  # a lasting refutation may still stand against an aim that was just freed


def _restore_lasting(network: nx.DiGraph, node: str) -> None:
    data = network.nodes[node]
    checked = data.pop("lasting_source") == "evidence"
    data.update(scope="structural", reason=data.pop("lasting_reason", ""), verified=checked)
    if not checked:
        for edge in network.pred[node].values():
            _demote(edge)


def _demote(edge: Attributes) -> None:
    edge.update(verdict_source="judge", weight=min(edge["weight"], FIRMEST_OPINION))
    edge.pop("outranked_visits", None)


def _add_start(network: nx.DiGraph) -> None:
    """Join `start`, by the weakest of opinions, to the aims that nothing else leads to."""
    verdicts = nx.subgraph_view(network, filter_edge=lambda a, b: network[a][b]["label"] != "Similar")
    groups = nx.condensation(verdicts)  # a graph may begin with a loop
    firsts = sorted(min(groups.nodes[group]["members"]) for group, arrivals in groups.in_degree if not arrivals)
    network.add_node(START, kind="start")
    for node in firsts:
        if network.nodes[node].setdefault("status", "Progress") != "NoGo":
            network.add_edge(START, node, **vars(Edge("Progress", first_confidence("judge", None), "judge")))
