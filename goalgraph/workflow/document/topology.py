"""Facts about a document's graph. They hold for any document in shape, even one whose references dangle."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Literal, TypeVar

from goalgraph.workflow.document.loops import Loop
from goalgraph.workflow.document.model import Document, Group
from goalgraph.workflow.document.nodes import CheckNode, Edge, Node
from goalgraph.workflow.document.walks import cycles_in, reach

_Part = TypeVar("_Part", bound=Node | Edge | Loop | Group)


class Topology:
    """Every mapping and list is in document order, and a repeated id means its first holder."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.nodes: dict[str, Node] = _by_id(document.nodes)
        self.edges = _by_id(document.edges)
        self.loops = _by_id(document.loops)
        self.groups = _by_id(document.groups)
        self.back_edges = frozenset(edge for loop in document.loops for edge in loop.back)
        self._leaving: dict[str, list[Edge]] = defaultdict(list)
        self._entering: dict[str, list[Edge]] = defaultdict(list)
        for edge in document.edges:
            self._leaving[edge.from_].append(edge)
            self._entering[edge.to].append(edge)

    def leaving(self, node: str) -> list[Edge]:
        return self._leaving.get(node, [])

    def entering(self, node: str) -> list[Edge]:
        return self._entering.get(node, [])

    @cached_property
    def entries(self) -> list[str]:
        """The nodes with no way in, where the work starts."""
        ways_in = {edge.to for edge in self.document.edges if edge.id not in self.back_edges}
        ways_in.update(node for loop in self.document.loops for node in continuations(loop))
        return [node for node in self.nodes if node not in ways_in]

    def mode(self, loop: Loop) -> Literal["grind", "judgment"]:
        sources = (self.nodes.get(self.edges[edge].from_) for edge in loop.back if edge in self.edges)
        return loop.mode or ("grind" if all(isinstance(source, CheckNode) for source in sources) else "judgment")

    def loops_of(self, node: str) -> list[Loop]:
        """The loops that list a node, smallest first, and earliest first among equals."""
        return [loop for loop, members in self._by_size if node in members]

    def parent(self, loop: Loop) -> Loop | None:
        """The smallest loop whose members strictly include this one's."""
        own = set(loop.members)
        return next((other for other, members in self._by_size if own < members), None)

    def within(self, group: Group) -> set[str]:
        """The ids that a group holds, at any depth."""
        return reach(group.members, lambda member: self.groups[member].members if member in self.groups else ())

    def covered(self, scopes: Iterable[str]) -> list[Edge]:
        """The edges under any of these policy scopes: a node's touch it, and a loop's end at a member."""
        named = set(scopes)
        members = {node for loop in self.loops.values() if f"loop:{loop.id}" in named for node in loop.members}
        return [
            edge
            for edge in self.document.edges
            if edge.to in members or named & {"graph", f"edge:{edge.id}", f"node:{edge.from_}", f"node:{edge.to}"}
        ]

    def cycles(self, edges: Iterable[Edge]) -> list[list[str]]:
        """Each largest set of nodes that work can go round by these edges."""
        return cycles_in(list(self.nodes), [(edge.from_, edge.to) for edge in edges if self.joins_nodes(edge)])

    def joins_nodes(self, edge: Edge) -> bool:
        return edge.from_ in self.nodes and edge.to in self.nodes

    @cached_property
    def _by_size(self) -> list[tuple[Loop, set[str]]]:
        return sorted(((loop, set(loop.members)) for loop in self.loops.values()), key=lambda pair: len(pair[1]))


def continuations(loop: Loop) -> list[str]:
    """The nodes outside a loop at which its stops carry on."""
    members = set(loop.members)
    return [stop.then for stop in loop.stops if stop.then and stop.then not in members]


def _by_id(parts: Iterable[_Part]) -> dict[str, _Part]:
    first: dict[str, _Part] = {}
    for part in parts:
        first.setdefault(part.id, part)
    return first
