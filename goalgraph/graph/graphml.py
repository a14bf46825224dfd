"""The aim graph as GraphML. docs/storage.md lists the attributes."""

import io

import networkx as nx

from goalgraph.graph.aim_graph import AimGraph

GRAPH_FORMAT = 1


def to_graphml(graph: AimGraph) -> str:
    network = graph.network.copy()
    network.graph["goalgraph_format"] = GRAPH_FORMAT
    buffer = io.BytesIO()
    nx.write_graphml_xml(network, buffer)
    return buffer.getvalue().decode()
