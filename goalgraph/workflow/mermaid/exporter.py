"""A document as a Mermaid flowchart, in grooph's form."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from goalgraph.workflow.document.loops import DiminishingReturnsStop, Loop, Stop
from goalgraph.workflow.document.model import Document
from goalgraph.workflow.document.nodes import Edge, Node, is_critic, is_person, is_writer
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.mermaid.labels import PERSON, PROJECTION, entities, escape
from goalgraph.workflow.views.wording import conditions, stop_text

_SHAPES = {
    "writer": ("[", "]"),
    "critic": ("{", "}"),
    "agent": ("([", "])"),
    "check": ("{{", "}}"),
    "human-gate": ("[/", "\\]"),
    "merge": ("((", "))"),
    "stop": ("(((", ")))"),
}


def to_mermaid(document: Document) -> str:
    graph = Topology(document)
    homes = {node: next((loop.id for loop in graph.loops_of(node)), None) for node in graph.nodes}
    parents = {name: parent.id if (parent := graph.parent(loop)) else None for name, loop in graph.loops.items()}

    def subgraph(loop: Loop) -> Iterator[str]:
        yield f'subgraph {_id(loop.id)}["{escape(loop.name or loop.id)} · {graph.mode(loop)} loop"]'
        inside = [_node(graph.nodes[node]) for node, home in homes.items() if home == loop.id]
        if loop.stops:
            inside.append(f'{_id(loop.id, "stops")}["{"<br>".join(["stops", *map(_stop, loop.stops)])}"]:::stop')
        inside += subgraphs(loop.id)
        yield from (f"  {line}" for line in inside)
        yield "end"

    def subgraphs(parent: str | None) -> list[str]:
        return [line for name, loop in graph.loops.items() if parents[name] == parent for line in subgraph(loop)]

    body = [
        *subgraphs(None),
        *(_node(graph.nodes[node]) for node, home in homes.items() if home is None),
        *_overlaps(graph, homes, parents),
        *_edges(graph),
    ]
    if any(loop.stops for loop in document.loops):
        body.append("classDef stop fill:none,stroke-dasharray:3 3")
    heading = [
        f"%% {PROJECTION}{escape(document.name)} ({document.id}@{document.version}).",
        "%% It holds only nodes, edges, loops and stops. Make changes in the document.",
        "flowchart LR",
    ]
    return "\n".join([*heading, *(f"  {line}" for line in body)]) + "\n"


def _id(name: str, prefix: str = "n") -> str:
    return f"{prefix}_{name.replace('-', '_')}"


def _node(node: Node) -> str:
    opening, closing = _SHAPES["writer" if is_writer(node) else "critic" if is_critic(node) else node.kind]
    label = _disarmed(escape(node.name or node.id), PERSON) + PERSON * is_person(node)
    return f'{_id(node.id)}{opening}"{label}"{closing}'


def _stop(stop: Stop) -> str:
    if not (isinstance(stop, DiminishingReturnsStop) and stop.metric):
        return escape(stop_text(stop))
    metric = escape(stop.metric).replace("→", entities("→")).replace("(threshold", f"{entities('(')}threshold")
    return escape(stop_text(replace(stop, metric="METRIC"))).replace("METRIC", metric)


def _disarmed(label: str, ending: str) -> str:
    """The label, spelt so that its own last words are not read back as this ending."""
    return label[:-1] + entities(label[-1]) if label.endswith(ending) else label


def _overlaps(graph: Topology, homes: dict[str, str | None], parents: dict[str, str | None]) -> Iterator[str]:
    for node, home in homes.items():
        enclosing = set()
        while home:
            enclosing.add(home)
            home = parents[home]
        for loop in graph.loops_of(node):
            if loop.id not in enclosing:
                yield f"%% {node} is also a member of loop {loop.id}"


def _edges(graph: Topology) -> Iterator[str]:
    listing: dict[str, dict[str, None]] = defaultdict(dict)
    for loop in graph.loops.values():
        for name in loop.back:
            listing[name][loop.id] = None
    for edge in filter(graph.joins_nodes, graph.document.edges):
        # A dotted edge is read as returning the smallest loop round it, unless a comment says otherwise.
        owners = list(listing[edge.id])
        if owners and owners != [_smallest_loop(graph, edge)]:
            yield f"%% the next edge returns loop {', '.join(owners)}"
        yield f"{_id(edge.from_)} {'-.->' if owners else '-->'}{_edge_label(edge)} {_id(edge.to)}"


def _smallest_loop(graph: Topology, edge: Edge) -> str | None:
    """Of those round both ends; None if there is a tie."""
    around = [loop for loop in graph.loops_of(edge.from_) if edge.to in loop.members][:2]
    sizes = {len(set(loop.members)) for loop in around}
    return around[0].id if around and len(sizes) == len(around) else None


def _edge_label(edge: Edge) -> str:
    label = ", ".join(_disarmed(escape(condition), ", approval") for condition in conditions(edge))
    return f'|"{label}"|' if label else ""
