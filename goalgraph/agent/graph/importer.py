"""Makes an aim graph of a file's nodes and edges, filling in what older versions and other editors leave out."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import networkx as nx

from goalgraph.agent.graph.confidence import ADVANCES, LABELS, SIMILAR_WEIGHT, Attributes, first_confidence
from goalgraph.agent.graph.names import DEAD_END, START, proper_name, quoted, unused
from goalgraph.agent.graph.pool import identity, pool_edges, settle
from goalgraph.errors import BadInputError

_EDITORS_ID = re.compile(r"[a-z]?\d+(::n\d+)*")
_NAMESPACED_START = re.compile(r"(.+)(::|/)start")
_NAMESPACE = re.compile(r"(.+?)(::|/)")
_DEAD_END_MARKS = (DEAD_END, " (NoGo)")
_BARE_OPINION = first_confidence("judge", None)


@dataclass(frozen=True)
class FileEdge:
    source: str
    target: str
    attributes: Attributes
    directed: bool


def interpret(about: Attributes, nodes: dict[str, Attributes], edges: list[FileEdge], *, marked: bool) -> nx.DiGraph:
    """`marked`: the file carries our format's version."""
    network = nx.DiGraph()
    network.graph.update(about)
    network.add_nodes_from((node, _typed(data, _NODE_TYPES, f"node {quoted(node)}")) for node, data in nodes.items())
    parallel: dict[tuple[str, str], list[Attributes]] = defaultdict(list)
    for edge in edges:
        data = _complete_edge(edge, marked=marked)
        parallel[edge.source, edge.target].append(data)
        if not edge.directed:
            parallel[edge.target, edge.source].append(data)
    network.add_edges_from((*ends, pool_edges(parts)) for ends, parts in parallel.items())
    written = {node: _written_name(node, data) for node, data in network.nodes(data=True)}
    bare = (name for node, name in written.items() if "full_text" not in network.nodes[node])
    namespaces = {match[1] for name in bare if (match := _NAMESPACED_START.fullmatch(name))}
    for node, name in written.items():
        _complete_node(network, node, name, namespaces)
    _number_twins(network)
    settle([network])
    return _rename(network)


def as_boolean(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "1", "1.0", "false", "0", "0.0"):
        raise ValueError
    return word in ("true", "1", "1.0")


def _number(value: object) -> float:
    number = float(str(value))
    if not 0 <= number < 1e15:
        raise ValueError
    return number


def _count(value: object) -> int:
    if not _number(value).is_integer():
        raise ValueError
    return int(_number(value))


def _one_of(*words: str) -> Callable[[object], str]:
    by_lower_case = {word.lower(): word for word in words}
    return lambda value: by_lower_case[str(value).strip().lower()]


def _verdict(value: object) -> str:
    """A status may be given in the judge's words."""
    word = str(value).strip().lower()
    return {"achieved": "Go", "abandon": "NoGo"}.get(word) or _one_of(*ADVANCES, "NoGo")(word)


Types = tuple[tuple[Callable[[object], object], tuple[str, ...]], ...]

_NODE_TYPES: Types = (
    (str, ("kind", "full_text", "reason", "lasting_reason", "proof_move", "namespace", "origin")),
    (as_boolean, ("verified", "overruled", "unconfirmed")),
    (_count, ("turn", "twin")),
    (_verdict, ("status",)),
    (_one_of("evidence", "judge"), ("lasting_source",)),
    (_one_of("structural", "run"), ("scope",)),
)
_EDGE_TYPES: Types = (
    (_one_of(*LABELS), ("label",)),
    (_one_of("evidence", "judge"), ("verdict_source",)),
    (_number, ("weight", "similarity", "turns_spent")),
    (_count, ("visits", "contested", "run_contested", "outranked_visits")),
)


def _typed(data: Attributes, types: Types, owner: str) -> Attributes:
    """Editors change types, and write an empty string or NaN where a value is absent."""
    for convert, names in types:
        for name in data.keys() & names:
            value = data.pop(name)
            blank = value == "" and name not in ("full_text", "reason", "lasting_reason")
            if blank or (isinstance(value, float) and math.isnan(value)):
                continue
            try:
                data[name] = convert(value)
            except (KeyError, ValueError):
                raise BadInputError(f"{owner} has {quoted(value)} as its {name}, which cannot be one.") from None
    return data


def _complete_edge(edge: FileEdge, *, marked: bool) -> Attributes:
    owner = f"the edge from {quoted(edge.source)} to {quoted(edge.target)}"
    data = edge.attributes
    for alias, name in (("Edge Label", "label"), ("Label", "label"), ("Weight", "weight")):  # Gephi's names
        if alias in data and not data.get(name):
            data[name] = data.pop(alias)
    data = _typed(data, _EDGE_TYPES, owner)
    if "label" not in data:
        raise BadInputError(f"{owner} has no label. Give it one of: {', '.join(LABELS)}.")
    if not edge.directed and data["label"] != "Similar":
        raise BadInputError(f"{owner} has no direction. Save the graph as a directed one.")
    weight = data.setdefault("weight", SIMILAR_WEIGHT if data["label"] == "Similar" else _BARE_OPINION)
    if weight > 1 and marked and "visits" in data:
        raise BadInputError(f"{owner} has the weight {weight:g}, but a confidence is between 0 and 1.")
    if weight > 1 or (weight == 1 and not data.keys() & {"visits", "verdict_source"}):
        # In older files a weight is the turns that an aim took, which says nothing of how sure the verdict is.
        data.update(turns_spent=weight, weight=1.0 if data.get("verdict_source") == "evidence" else _BARE_OPINION)
    return {"verdict_source": "judge", "contested": 0} | data | {"visits": max(1, data.get("visits", 1))}


def _written_name(node: str, data: Attributes) -> str:
    """An editor that numbers the nodes moves each one's name into an attribute."""
    names = ("label", "Label", "name", "id") if _EDITORS_ID.fullmatch(node) else ("label", "Label")
    if node == START or node.endswith(DEAD_END):
        return node
    return next((str(data[name]) for name in names if data.get(name)), node)


def _complete_node(network: nx.DiGraph, node: str, name: str, namespaces: set[str]) -> None:
    data = network.nodes[node]
    if data.get("full_text") == "" and (name or data.get("kind") == "start") and "status" not in data:
        del data["full_text"]
    if "full_text" not in data and (match := _NAMESPACE.match(name)) and match[1] in namespaces:
        data["namespace"], name = match[1], name[match.end() :]
    if data.get("kind") == "start" or (name == START and ("full_text" not in data or node == START)):
        data["kind"] = "start"
        for absent in ("full_text", "status"):
            data.pop(absent, None)
        return
    mark = next((mark for mark in _DEAD_END_MARKS if name.endswith(mark)), "")
    arrivals = [edge for edge in network.pred[node].values() if edge["label"] != "Similar"]
    labels = {edge["label"] for edge in arrivals}
    if status := "NoGo" if mark else next((label for label in LABELS if label in labels), None):
        data.setdefault("status", status)
    data.setdefault("verified", any(edge["verdict_source"] == "evidence" for edge in arrivals))
    data.update({"kind": "aim", "full_text": name.removesuffix(mark), "reason": "", "overruled": False} | data)


def _number_twins(network: nx.DiGraph) -> None:
    """A drawn graph may have one aim in several places. `twin` keeps them apart in a merge."""
    seen: Counter[object] = Counter()
    for _, data in sorted(network.nodes(data=True), key=lambda item: item[0] != START):
        seen[each := identity(data)] += 1
        if seen[each] > 1:
            data["twin"] = seen[each]


def _rename(network: nx.DiGraph) -> nx.DiGraph:
    """Give the nodes that an editor numbered their names back."""
    taken, names = set(network), {}
    for node, data in network.nodes(data=True):
        if _EDITORS_ID.fullmatch(node) and (name := proper_name(data)) != node:
            names[node] = unused(name if "twin" not in data else f"{name} ({data['twin']})", taken)
            taken.add(names[node])
    return nx.relabel_nodes(network, names) if names else network
