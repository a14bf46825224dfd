"""Rules about ids, references, leads and groups."""

from collections import Counter, defaultdict, deque
from collections.abc import Container, Iterator

from goalgraph.workflow.document.issues import Findings, quoted
from goalgraph.workflow.document.loops import Loop
from goalgraph.workflow.document.nodes import AgentNode, is_person
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.document.walks import reach


def duplicate_ids(graph: Topology) -> Findings:
    for name, count in Counter(graph.document.ids()).items():
        if count > 1:
            yield f'{count} objects have the id "{name}"; give each its own', [name]


def dangling_references(graph: Topology) -> Findings:
    known: dict[str, Container[str]] = {
        "node": graph.nodes,
        "edge": graph.edges,
        "loop": graph.loops,
        "node or group": graph.nodes.keys() | graph.groups.keys(),
    }
    for referrer, field, kind, target in _references(graph):
        if target not in known[kind]:
            yield f'"{referrer}" names "{target}" in {field}, but no {kind} has that id', [referrer]


def _references(graph: Topology) -> Iterator[tuple[str, str, str, str]]:
    for edge in graph.document.edges:
        yield edge.id, "from", "node", edge.from_
        yield edge.id, "to", "node", edge.to
    for loop in graph.document.loops:
        yield from ((loop.id, "members", "node", member) for member in loop.members)
        yield from ((loop.id, "back", "edge", edge) for edge in loop.back)
        if loop.bar and loop.bar.answer_key_from:
            yield loop.id, "answerKeyFrom", "node", loop.bar.answer_key_from
        yield from ((loop.id, "then", "node", stop.then) for stop in loop.stops if stop.then)
    for group in graph.document.groups:
        yield from ((group.id, "members", "node or group", member) for member in group.members)
    for policy in graph.document.policies:
        kind, _, target = policy.scope.partition(":")
        if target:
            yield policy.id, "scope", kind, target


def back_edges(graph: Topology) -> Findings:
    for loop in graph.document.loops:
        if loop.back:
            yield from _stray_back_edges(graph, loop)
        else:
            yield f'loop "{loop.id}" has no back edge; list in back the edge that returns its work', [loop.id]


def _stray_back_edges(graph: Topology, loop: Loop) -> Findings:
    members = set(loop.members)
    onward = {node: {edge.to for edge in graph.leaving(node)} & members for node in members}
    reached: dict[str, set[str]] = {}
    for edge in (graph.edges[name] for name in loop.back if name in graph.edges):
        subject, at = f'back edge "{edge.id}" of loop "{loop.id}"', [loop.id, edge.id]
        if outside := [end for end in dict.fromkeys((edge.from_, edge.to)) if end not in members]:
            yield f"{subject} leaves it; add {quoted(outside)} to its members, or name another edge", at
            continue
        if edge.to not in reached:
            reached[edge.to] = reach([edge.to], onward.__getitem__)
        if edge.from_ not in reached[edge.to]:
            yield f'{subject} closes no cycle: no path among its members leads from "{edge.to}" to "{edge.from_}"', at


def group_rings(graph: Topology) -> Findings:
    """A ring is the shortest way round through one membership; listing every way round could take for ever."""
    place = {name: index for index, name in enumerate(graph.groups)}
    inner = {name: list(dict.fromkeys(filter(place.__contains__, g.members))) for name, g in graph.groups.items()}
    paths = {name: _shortest_paths(name, inner) for name in inner}
    rings: dict[frozenset[str], list[str]] = {}
    for name, members in inner.items():
        for ring in (paths[member][name] for member in members if name in paths[member]):
            first = ring.index(min(ring, key=place.__getitem__))
            rings.setdefault(frozenset(ring), ring[first:] + ring[:first])
    for ring in sorted(rings.values(), key=lambda ring: place[ring[0]]):
        through = f" through {quoted(ring[1:])}" if ring[1:] else ""
        yield f'group "{ring[0]}" holds itself{through}; groups must form a tree', ring


def _shortest_paths(start: str, successors: dict[str, list[str]]) -> dict[str, list[str]]:
    paths, queue = {start: [start]}, deque([start])
    while queue:
        here = queue.popleft()
        for there in successors[here]:
            if there not in paths:
                paths[there] = [*paths[here], there]
                queue.append(there)
    return paths


def second_lead(graph: Topology) -> Findings:
    if len(leads := [lead.id for lead in _leads(graph)]) > 1:
        yield f"{quoted(leads)} are all leads, and a graph has one at most; give the others another role", leads


def person_lead(graph: Topology) -> Findings:
    for lead in filter(is_person, _leads(graph)):
        yield f'lead "{lead.id}" is a person, but the lead is the run itself; give the person another role', [lead.id]


def _leads(graph: Topology) -> list[AgentNode]:
    return [node for node in graph.document.agents if node.role == "lead"]


def group_overlap(graph: Topology) -> Findings:
    holders: dict[str, dict[str, None]] = defaultdict(dict)
    for group in graph.document.groups:
        for member in group.members:
            if member != group.id:
                holders[member][group.id] = None
    within = {name: graph.within(group) for name, group in graph.groups.items()}
    for member, groups in holders.items():
        apart = [name for name in groups if not any(other in within[name] for other in groups if other != name)]
        if len(apart) > 1:
            yield f'"{member}" is in groups {quoted(apart)}, none inside another; keep it in one', [member, *apart]
