"""The work that has reached a node and is waiting there, and which of it may start."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from goalgraph.workflow.document.nodes import Edge, StopNode
from goalgraph.workflow.engine.jobs import PASS, Conversation
from goalgraph.workflow.engine.routes import Routes


@dataclass(frozen=True)
class Arrival:
    """
    Attributes:
        via: The id of its edge, or of the loop whose stop sent it; empty at an entry node.
        round_of: The loop whose next round it would start. It is held until that loop's stops have been checked.
        conversation: That of the last agent that the work came through.
        retries: How often its node has been run again after breaking.
        repaired: Its node has reported invalid evidence once.
    """

    to: str
    via: str = ""
    edge: Edge | None = None
    round_of: str | None = None
    conversation: Conversation = ()
    approved: bool = False
    retries: int = 0
    repaired: bool = False

    @property
    def source(self) -> str | None:
        return self.edge.from_ if self.edge else None

    def fits(self, routes: Routes) -> bool:
        """Whether the way that it came is still there, in an amended document."""
        if self.edge is None:
            return self.to in routes.graph.nodes and (not self.round_of or self.round_of in routes.members)
        edge = routes.graph.edges.get(self.edge.id)
        is_held_alike = not self.round_of or routes.round_of(self.edge) == self.round_of
        return edge is not None and (edge.from_, edge.to) == (self.source, self.to) and is_held_alike

    def in_graph(self, old: Routes, new: Routes) -> "Arrival":
        """An approval was for the step as it then was."""
        is_same = old.graph.nodes[self.to] == new.graph.nodes[self.to]
        return replace(self, edge=self.edge and new.graph.edges[self.edge.id], approved=self.approved and is_same)

    def passes_out_of(self, members: Collection[str]) -> bool:
        return self.edge is not None and self.edge.when == PASS and self.source in members and self.to not in members


@dataclass(frozen=True)
class Turn:
    """A node that is about to run. `round` is that of its innermost loop."""

    node: str
    arrivals: list[Arrival]
    round: int | None


class Frontier:
    def __init__(self, routes: Routes) -> None:
        self._routes = routes
        self.arrivals = [Arrival(node) for node in routes.graph.entries]

    def reroute(self, routes: Routes) -> None:
        self.arrivals = [each.in_graph(self._routes, routes) for each in self.arrivals]
        self._routes = routes

    def add(self, arrival: Arrival) -> None:
        """Work that comes the same way again, while the first still waits, takes its place."""
        self.take(lambda each: (each.to, each.via) == (arrival.to, arrival.via))
        self.arrivals.append(arrival)

    def take(self, wanted: Callable[[Arrival], bool]) -> list[Arrival]:
        taken = list(filter(wanted, self.arrivals))
        self.arrivals = [each for each in self.arrivals if not wanted(each)]
        return taken

    def at(self, node: str) -> list[Arrival]:
        return [each for each in self.arrivals if each.to == node and each.round_of is None]

    def sent_back(self, loop: str) -> list[Arrival]:
        return [each for each in self.arrivals if each.round_of == loop]

    def is_busy(self, loop: str) -> bool:
        """Whether more of its members may yet run in this pass."""
        members = self._routes.members[loop]
        feeding = self._routes.upstream(members, members)
        return any(
            each.to in feeding and (each.round_of is None or not members <= self._routes.members[each.round_of])
            for each in self.arrivals
        )

    def ready(self, in_a_pass: Collection[str]) -> list[str]:
        """The nodes that wait for nothing, in document order."""
        reached = {each.to for each in self.arrivals if each.round_of is None}
        nodes = (node for node in self._routes.graph.nodes if node in reached)
        return [node for node in nodes if not self._awaits_stops(node, in_a_pass) and not self._awaits_others(node)]

    def _awaits_stops(self, node: str, in_a_pass: Collection[str]) -> bool:
        """Work leaves a loop as passed only when the whole pass has ended."""
        loops = (self._routes.members[loop] for loop in in_a_pass)
        return any(
            node not in self._routes.upstream(members, members)
            and any(each.passes_out_of(members) for each in self.at(node))
            for members in loops
        )

    def _awaits_others(self, node: str) -> bool:
        """A join waits while work can still come by a way that it has not come yet. A halt waits for nothing."""
        routes, kind = self._routes, self._routes.graph.nodes[node]
        if isinstance(kind, StopNode) and kind.outcome == "halt":
            return False
        come = {each.via for each in self.at(node)}
        feeding = routes.upstream((link.source for link in routes.forward_into(node) if link.name not in come), [node])
        return any(self._stands_at(each, node) in feeding for each in self.arrivals if each.to != node or each.round_of)

    def _stands_at(self, arrival: Arrival, join: str) -> str | None:
        """A branch that rejected the work will not reach a join of its loop in this round, so the join sits it out."""
        if arrival.round_of is None or join not in self._routes.members[arrival.round_of]:
            return arrival.to
        return arrival.source if arrival.edge and arrival.edge.when not in ("always", PASS) else None
