"""An observation memory's fact graph, for the explorer: entities as nodes, and facts as labelled edges."""

import math
from collections import Counter

import networkx as nx

from goalgraph.agent.graph.names import printable
from goalgraph.agent.graph.pictures import layout
from goalgraph.agent.graph.pictures.layout import Point
from goalgraph.agent.graph.pictures.marks import AMBER
from goalgraph.agent.memory.facts.history import FactView, facts_at, to_network
from goalgraph.agent.memory.facts.store import entity_key
from goalgraph.session import Json

_LOOKS: dict[str, Json] = {
    "known": {"colour": "#8b94a7", "width": 1.5, "dashes": []},
    "recalled this turn": {"colour": "#2f6fde", "width": 3, "dashes": []},
    "not in its source": {"colour": AMBER, "width": 1.5, "dashes": [5, 3]},
    "replaced": {"colour": "#e8641b", "width": 1.5, "dashes": [1.5, 3]},
}
_BOW = 26  # between facts that join the same two entities


def fact_picture(so_far: list[Json], rows: list[Json]) -> Json:
    """The facts after the rows `so_far`, each entity where it stands after all the `rows`."""
    facts = facts_at(so_far)
    recalled = "\n".join(so_far[-1].get("recalled") or ()) if so_far else ""
    network, places = to_network(facts), _places(to_network(facts_at(rows)))
    number = {entity: index for index, entity in enumerate(network)}
    joined: Counter[frozenset[str]] = Counter()
    edges = []
    for fact in facts:
        source, target = entity_key(fact.subject), entity_key(fact.object)
        bends = _bends(places[source], places[target], joined[frozenset((source, target))])
        joined[frozenset((source, target))] += 1
        edges.append({"from": number[source], "to": number[target], "bends": bends, **_edge(fact, recalled)})
    across, down = zip(*places.values() or [(0, 0)], strict=True)
    picture = {
        "outline": False,
        "bounds": [min(across), min(down), max(across), max(down)],
        "nodes": [_node(network, entity, places[entity]) for entity in network],
        "edges": edges,
        "edgeCount": len(edges),
    }
    return {"whole": picture, "route": None, "legend": [{"text": text, **look} for text, look in _LOOKS.items()]}


def _places(facts: nx.MultiDiGraph) -> dict[str, Point]:
    """The best-connected entity leads, and the others follow by their distance from it, whichever way a fact runs."""
    network = nx.Graph()
    network.add_edges_from(facts.edges(), label="fact")
    nx.set_node_attributes(network, "entity", "kind")
    entities = sorted(network, key=lambda entity: -network.degree[entity])
    return layout.layered(layout.spanning_forest(network.to_directed(), entities))


def _node(network: nx.MultiDiGraph, entity: str, at: Point) -> Json:
    degree, name = network.degree[entity], network.nodes[entity]["label"]
    radius = min(11, 3 + 1.6 * math.sqrt(degree))
    return {"id": entity, "text": printable(name), "at": at, "radius": radius, "facts": {"Facts": degree}}


def _edge(fact: FactView, recalled: str) -> Json:
    states = {
        "replaced": fact.replaced_by,
        "recalled this turn": fact.text in recalled,
        "not in its source": fact.unsupported,
    }
    holding = [state for state, holds in states.items() if holds] or ["known"]
    facts = {
        "Fact": fact.text,
        "State": ", ".join(holding),
        "Since turn": str(fact.since_turn),
        "Replaced by": fact.replaced_by,
    }
    return {
        "text": printable(fact.relation),
        "facts": {name: printable(value) for name, value in facts.items() if value},
        **_LOOKS[holding[0]],
        **{"captioned": True, "arrow": True, "opacity": 1},
    }


def _bends(source: Point, target: Point, earlier: int) -> list[Point]:
    (x1, y1), (x2, y2), bow = source, target, _BOW * earlier
    if source == target:
        return [(x1 - 24, y1 - 40 - bow), (x1 + 24, y1 - 40 - bow)]
    if x1 == x2:
        return [(x1 + 70 + bow, y1), (x2 + 70 + bow, y2)]
    return [(x1 + (x2 - x1) * 0.3, y1 + (y2 - y1) * 0.6 - bow), (x1 + (x2 - x1) * 0.6, y2 - bow)]
