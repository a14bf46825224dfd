"""Every way that work can move through a document, by edges and by stops' `then`, and how often it can go round."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from goalgraph.workflow.document.loops import BudgetStop, Loop, MaxIterationsStop
from goalgraph.workflow.document.model import Document
from goalgraph.workflow.document.nodes import AgentNode, CheckNode, Edge, Node, is_critic, is_played_by_model
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.document.walks import reach
from goalgraph.workflow.engine.jobs import PASS


@dataclass(frozen=True)
class Link:
    """`name` is an edge's id, or a loop's for its hop. `round_of` is the loop whose next round it starts, if any."""

    name: str
    source: str
    target: str
    round_of: str | None


class Routes:
    """For a document whose references all resolve."""

    def __init__(self, document: Document) -> None:
        self.graph = Topology(document)
        self.members = {loop.id: frozenset(loop.members) for loop in document.loops}
        self.loops = sorted(document.loops, key=lambda loop: len(self.members[loop.id]))
        self._back = {edge: loop.id for loop in document.loops for edge in loop.back}
        self._into: dict[str, list[Link]] = defaultdict(list)
        self._upstream: dict[tuple[frozenset[str], frozenset[str]], set[str]] = {}
        for edge in document.edges:
            self._into[edge.to].append(Link(edge.id, edge.from_, edge.to, self.round_of(edge)))
        self.hops = {(loop.id, then): round_of for loop in document.loops for then, round_of in self._hops_of(loop)}
        for (loop_id, then), round_of in self.hops.items():
            self._into[then] += [Link(loop_id, member, then, round_of) for member in sorted(self.members[loop_id])]

    def round_of(self, edge: Edge) -> str | None:
        return self._back.get(edge.id)

    def into(self, node: str) -> list[Link]:
        return self._into[node]

    def forward_into(self, node: str) -> list[Link]:
        return [link for link in self._into[node] if link.round_of is None]

    def in_sequence(self, node: str, other: str) -> bool:
        """Whether one lies on the way to the other, so that they are not parallel branches."""
        return other in self.upstream([node], []) or node in self.upstream([other], [])

    def upstream(self, nodes: Iterable[str], around: Iterable[str]) -> set[str]:
        """Where work can still come from to these nodes, before any loop that holds all of `around` goes round."""
        held = frozenset(around)
        return self._feeding(frozenset(nodes), frozenset(loop for loop, own in self.members.items() if held <= own))

    def at_once(self, wave: list[str]) -> int | None:
        """The tightest cap that these nodes, run together, would break."""
        broken = [cap for nodes, cap in self._caps() if len(nodes.intersection(wave)) > cap]
        return min(broken, default=None)

    def _feeding(self, nodes: frozenset[str], waiting: frozenset[str]) -> set[str]:
        if (nodes, waiting) not in self._upstream:
            self._upstream[nodes, waiting] = reach(
                nodes, lambda each: (link.source for link in self._into[each] if link.round_of not in waiting)
            )
        return self._upstream[nodes, waiting]

    def _hops_of(self, loop: Loop) -> Iterator[tuple[str, str | None]]:
        """A hop that sends work back is a round of the loop around it, or nothing would count it."""
        own, targets = self.members[loop.id], [stop.then for stop in loop.stops if stop.then]
        if not targets:
            return
        behind = reach(own, lambda node: (e.from_ for e in self.graph.entering(node) if not self.round_of(e)))
        around = [each.id for each in self.loops if own < self.members[each.id]]
        for then in targets:
            yield then, next((each for each in around if then in behind and then in self.members[each]), None)

    def _caps(self) -> list[tuple[frozenset[str], int]]:
        graph = self.graph

        def fan_out(node: str) -> frozenset[str]:
            return frozenset(edge.to for edge in graph.leaving(node))

        caps = [(fan_out(edge.from_), edge.concurrency.max) for edge in graph.edges.values() if edge.concurrency]
        for policy in graph.document.policies:
            if policy.kind == "concurrency-cap":
                kind, _, name = policy.scope.partition(":")
                scopes = {"graph": frozenset(graph.nodes), "loop": self.members.get(name, frozenset())}
                source = graph.edges[name].from_ if kind == "edge" else name
                caps.append((scopes.get(kind, fan_out(source)), int(policy.params["max"])))
        return caps


def most_passes(loop: Loop, routes: Routes) -> float:
    """Infinite unless a cap, or a budget that every round draws on, sets a number. A model may be free of charge."""
    caps = [stop.n for stop in loop.stops if isinstance(stop, MaxIterationsStop)]
    budgets = [stop for stop in loop.stops if isinstance(stop, BudgetStop) and stop.measure not in ("usd", "minutes")]
    sure = {measure for measure in {stop.measure for stop in budgets} if _always_spends(loop, measure, routes)}
    drawn_on = [stop.limit + 1 for stop in budgets if stop.measure in sure]
    return min([*caps, *drawn_on], default=math.inf)


def brakes_itself(loop: Loop, routes: Routes) -> bool:
    """Whether a stop is sure to fire with nobody's help."""
    timed = any(isinstance(stop, BudgetStop) and stop.measure == "minutes" for stop in loop.stops)
    return timed or most_passes(loop, routes) < math.inf


def repeated_by(loop: Loop, graph: Topology) -> set[str]:
    """Its members, and whatever lies beyond an edge that can be taken in every round."""
    around = [each for each in graph.loops.values() if set(loop.members) <= set(each.members)]
    held = {edge for each in around for edge in each.back}
    feeding = reach(loop.members, lambda node: (edge.from_ for edge in graph.entering(node) if edge.id not in held))

    def ends_it(edge: Edge) -> bool:
        goes_round = any(each.id in loop.back and each.when in ("always", PASS) for each in graph.leaving(edge.from_))
        return edge.when == PASS and not goes_round and edge.to not in feeding

    def onward(node: str) -> list[str]:
        hops = [stop.then for each in graph.loops_of(node) for stop in each.stops if stop.then and each is not loop]
        return [*hops, *(edge.to for edge in graph.leaving(node) if node not in loop.members or not ends_it(edge))]

    return reach(loop.members, onward)


def _always_spends(loop: Loop, measure: str, routes: Routes) -> bool:
    """Whether there is no way round the loop by nodes that cost it nothing."""
    members = routes.members[loop.id]
    # Another loop's budget, once spent, can send the work past that loop's members.
    skippable = {
        member
        for other in routes.loops
        if not members <= routes.members[other.id] and any(isinstance(s, BudgetStop) and s.then for s in other.stops)
        for member in other.members
    }
    spending = {member for member in members - skippable if _spends(routes.graph.nodes[member], measure)}
    back = (link for member in members for link in routes.into(member) if link.round_of == loop.id)
    free_sources = cache(lambda node: {each.source for each in routes.into(node)} - spending)
    free_way_to = cache(lambda node: reach([node], free_sources))
    return not any(link.source not in spending and link.target in free_way_to(link.source) for link in back)


def _spends(node: Node, measure: str) -> bool:
    if measure == "dispatches":
        return isinstance(node, AgentNode | CheckNode)
    # A critic whose evidence is missing calls no model.
    return is_played_by_model(node) and not is_critic(node)
