"""Makes one node of an aim's nodes, and one edge of the edges that then coincide. Order never matters."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

import networkx as nx

from goalgraph.agent.graph.confidence import LABELS, Attributes, dent
from goalgraph.agent.graph.names import START, aim_key, unused

Aim = tuple[str, str]  # namespace, key
Identity = tuple[Aim, str, int]  # and its side (start, live or dead), and which of a file's twins it is

_COUNTS = ("visits", "contested", "run_contested", "turns_spent")


def pool(networks: Sequence[nx.DiGraph]) -> nx.DiGraph:
    """The networks as one. It alters their attributes, so give it copies."""
    settle(networks)
    identities = [{node: identity(data) for node, data in each.nodes(data=True)} for each in networks]
    nodes: dict[Identity, list[tuple[str, Attributes]]] = defaultdict(list)
    edges: dict[tuple[Identity, Identity], list[Attributes]] = defaultdict(list)
    for network, of in zip(networks, identities, strict=True):
        for node, data in network.nodes(data=True):
            nodes[of[node]].append((node, data))
        for source, target, data in network.edges(data=True):
            if of[source] != of[target] or data["label"] != "Similar":
                edges[of[source], of[target]].append(data)
    names = _names(nodes)
    pooled = nx.DiGraph()
    pooled.graph.update(_union(sorted((each.graph for each in networks), key=_tie_break)))
    pooled.add_nodes_from((names[each], _pool_nodes([data for _, data in parts])) for each, parts in nodes.items())
    pooled.add_edges_from((names[a], names[b], pool_edges(parts)) for (a, b), parts in edges.items())
    return pooled


def identity(data: Attributes) -> Identity:
    side = "start" if data["kind"] == "start" else "dead" if data.get("status") == "NoGo" else "live"
    return (data.get("namespace", ""), aim_key(data.get("full_text", ""))), side, data.get("twin", 1)


def settle(networks: Iterable[nx.DiGraph]) -> None:
    """Where an aim stands as both advanced and refuted, evidence beats opinion; between equals, the refutation."""
    claims: dict[Aim, list[tuple[nx.DiGraph, str, Attributes]]] = defaultdict(list)
    for network in networks:
        for node, data in network.nodes(data=True):
            if "status" in data and not data["overruled"]:
                claims[identity(data)[0]].append((network, node, data))
    for rivals in claims.values():
        checked, refuted, lasting = max(_force(data) for _, _, data in rivals)
        for network, node, data in rivals:
            if (data["status"] == "NoGo") != refuted:
                data["overruled"] = True
                for edge in network.pred[node].values():
                    dent(edge, "evidence" if checked else "judge", for_one_run=not lasting)


def pool_edges(parts: list[Attributes]) -> Attributes:
    """Visits add up. Confidence is their mean, in which opinion has no say once there is evidence."""
    if len(parts) == 1:
        return parts[0]
    parts = sorted(parts, key=lambda data: (_edge_class(data), -LABELS.index(data["label"]), _tie_break(data)))
    pooled = _union(parts)
    if pooled["label"] == "Similar":
        return pooled
    verdicts = [data for data in parts if data["label"] != "Similar"]
    pooled |= {name: sum(data.get(name, 0) for data in verdicts) for name in _COUNTS if name in pooled}
    voters = [data for data in verdicts if _edge_class(data) == _edge_class(pooled)]
    votes = [max(1, data["visits"] - data.get("outranked_visits", 0)) for data in voters]
    pooled["weight"] = math.fsum(data["weight"] * n for data, n in zip(voters, votes, strict=True)) / sum(votes)
    if outranked := pooled["visits"] - sum(votes):  # so that merging in stages gives the same mean
        pooled["outranked_visits"] = outranked
    return pooled


def _pool_nodes(parts: list[Attributes]) -> Attributes:
    if len(parts) == 1 or parts[0]["kind"] == "start":
        return _union(sorted(parts, key=_tie_break))
    parts = sorted(parts, key=_node_rank)
    pooled, best = _union(parts), parts[-1]
    for name in ("origin", "unconfirmed", "scope", "lasting_reason", "lasting_source"):
        if name not in best:  # these describe one verdict, so they cannot be borrowed from another
            pooled.pop(name, None)
    standing = [data for data in parts if "status" in data and not data["overruled"]]
    if "status" in pooled:
        pooled["overruled"] = not standing
    if pooled.get("scope") == "run" and (lasting := [each for data in standing if (each := _lasting(data))]):
        checked, pooled["lasting_reason"] = max(lasting)
        pooled["lasting_source"] = "evidence" if checked else "judge"
    return pooled


def _names(nodes: dict[Identity, list[tuple[str, Attributes]]]) -> dict[Identity, str]:
    """Two files may use one id for different aims."""
    names: dict[Identity, str] = {}
    taken = {START}
    for each in sorted(nodes):
        is_start = each == (("", ""), "start", 1)
        names[each] = START if is_start else unused(min(node for node, _ in nodes[each]), taken)
        taken.add(names[each])
    return names


def _force(data: Attributes) -> tuple[bool, bool, bool]:
    return data["verified"], data["status"] == "NoGo", data.get("scope") != "run"


def _lasting(data: Attributes) -> tuple[bool, str] | None:
    if data.get("scope") != "run":
        return data["verified"], data["reason"]
    return (data["lasting_source"] == "evidence", data.get("lasting_reason", "")) if "lasting_source" in data else None


def _node_rank(data: Attributes) -> tuple[object, ...]:
    return (
        data["verified"],
        "status" in data,
        not data["overruled"],
        data.get("scope") != "run",
        not data.get("unconfirmed"),
        data.get("status") == "Go",
        len(data["reason"]),
        _tie_break(data),
    )


def _edge_class(data: Attributes) -> tuple[bool, bool]:
    return data["label"] != "Similar", data["verdict_source"] == "evidence"


def _tie_break(data: Attributes) -> str:
    return repr(sorted(data.items()))


def _union(parts: list[Attributes]) -> Attributes:
    """The last part has the last word."""
    return {name: value for data in parts for name, value in data.items()}
