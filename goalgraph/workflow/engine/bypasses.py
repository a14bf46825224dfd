"""The part of `brakes` that looks for new routes around a brake which is itself left as it was.

A *guard* is a gate, person's step, approval, critic, check or halt of the earlier document. A guard that the later one
adds is no substitute, so work is taken to pass through it freely. A run is amended midway, so routes are compared from
every result of every node, and not only from the start.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from goalgraph.workflow.document.loops import BarPassedStop, Loop, Stop
from goalgraph.workflow.document.nodes import AgentNode, CheckNode, Edge, GateNode, Node, StopNode, is_critic, is_person
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.document.walks import reach
from goalgraph.workflow.engine.agents import verdicts_of
from goalgraph.workflow.engine.evidence import Access
from goalgraph.workflow.engine.jobs import DONE, FAIL, INVALID, PASS, Result
from goalgraph.workflow.engine.people import Answer, edges_taken, gate_result, options_of

# What work can come to besides nodes and approvals. Each has a space, so it is no id.
_SUCCESS = "a success"
_STOP_OF = "a stop that carries on from "


class _Place(NamedTuple):
    """Where work sets out from: a node with its result, an approved edge, a loop with a `then`, or the start."""

    id: str = ""
    result: str = ""


def bypasses(old: Topology, new: Topology) -> Iterator[str]:
    """For a `new` that still has every guard of `old`."""
    guards = {node.id for node in old.nodes.values() if _is_guard(node)}
    guards |= {edge.id for edge in old.edges.values() if edge.approval}
    halts = {node.id for node in old.nodes.values() if is_halt(node)}
    hops = {_Place(loop.id, stop.then) for loop in old.loops.values() for stop in loop.stops if stop.then}
    before, after = _Ways(old, guards, hops), _Ways(new, guards, hops)
    zones = [before.free_from(place) for place in before.places() if place.id in guards or place.id not in old.nodes]
    for place in dict.fromkeys([*before.places(), *after.places()]):
        if not (before.has(place) and after.has(place)):
            continue
        was, now = before.free_from(place), after.free_from(place)
        source = f"{place.id} ({place.result})" if place.result else place.id or "the start"
        if lost := (was - now) & guards:
            yield f"work from {source} would no longer come to {', '.join(sorted(lost))}"
        gained = {each for each in now - was if each in old.nodes or each in guards or " " in each}
        gained -= halts
        if opened := gained and gained - _open_to(place, before, zones):
            yield f"work from {source} could come to {', '.join(sorted(opened))} by a way around a brake"
        is_judged = place.id in guards or place.id in old.loops
        if is_judged and not before.last_writers(was) and (writers := after.last_writers(now)):
            yield f"{', '.join(writers)} could change the files after {place.id} has judged them"
    if before.links_from({"", *old.nodes}) != after.links_from({"", *new.nodes}):
        for guard, nodes in sorted((*before.races(), *after.races()), key=lambda race: race[0]):
            if before.links_from(nodes) != after.links_from(nodes):
                yield f"it reroutes branches of which one passes {guard} and another can succeed without it"


def is_halt(node: Node | None) -> bool:
    return isinstance(node, StopNode) and node.outcome == "halt"


def carries_on(stop: Stop, graph: Topology) -> bool:
    return stop.then is not None and not is_halt(graph.nodes.get(stop.then))


def _is_guard(node: Node) -> bool:
    return isinstance(node, GateNode | CheckNode) or is_critic(node) or is_person(node) or is_halt(node)


def _open_to(place: _Place, before: "_Ways", zones: list[set[str]]) -> set[str]:
    """What needs no guard that work here has not passed already, and lies behind none that it was to meet next."""
    if place.id not in before.graph.nodes:
        return set()
    own = [zone for zone in zones if place.id in zone]
    earned = before.free_from(_Place()) | (set.intersection(*own) if own else set())
    ahead = (before.free_from(place) | {place.id}) & before.guards
    behind = before.ahead_of(each for guard in ahead for each in before.following(guard))
    return {each for each in earned - behind if not (ahead and " " in each)}


class _Ways:
    """One document's routes. A stop's `then` that is among `hops` must be earned, so it is a place of its own."""

    def __init__(self, graph: Topology, guards: set[str], hops: set[_Place]) -> None:
        self.graph = graph
        self.guards = guards
        self._hops = hops
        self._next = {
            node: {each for result in self._results(node) for each in self._steps(_Place(node, result))}
            for node in graph.nodes.keys() - guards
        }
        self._quiet: set[str] = set()
        while found := {node for node in self._next.keys() - self._quiet if self._can_end_quietly(node)}:
            self._quiet |= found

    def places(self) -> list[_Place]:
        results = (_Place(node, result) for node in self.graph.nodes for result in self._results(node))
        approvals = (_Place(edge) for edge in self.graph.edges if edge in self.guards)
        return [_Place(), *results, *approvals, *filter(self.has, sorted(self._hops))]

    def has(self, place: _Place) -> bool:
        if loop := self.graph.loops.get(place.id):
            return any(stop.then == place.result for stop in loop.stops)
        return not place.id or place.id in self.guards or place.id in self.graph.nodes

    def targets(self, place: _Place) -> list[str]:
        """The nodes and approvals that all get the work at once."""
        if place.id in self.graph.nodes:
            return [edge.id if edge.id in self.guards else edge.to for edge in self._taken(place)[0]]
        if place.id in self.graph.edges:
            return [self.graph.edges[place.id].to]
        return [place.result] if place.id else self.graph.entries

    def free_from(self, place: _Place) -> set[str]:
        """All that work can come to from here without passing a guard, and the guards that it comes to."""
        found = reach(self._steps(place), lambda each: self._next.get(each, ()))
        succeeds = self._ends_quietly(place) or any(map(self._is_success, found))
        return found | {_SUCCESS} if succeeds else found

    def last_writers(self, zone: set[str]) -> list[str]:
        """The agents among these whose changes can go on to a success, or to a person, with no critic or check."""

        def goes_unchecked(name: str) -> bool:
            onward = {each for result in self._results(name) for each in self.free_from(_Place(name, result))}
            nodes = map(self.graph.nodes.get, onward & self.guards)
            return _SUCCESS in onward or not all(isinstance(n, CheckNode) or is_critic(n) or is_halt(n) for n in nodes)

        agents = (node for node in self.graph.document.agents if node.id in zone - self.guards)
        return [node.id for node in agents if Access(node, self.graph).writes and goes_unchecked(node.id)]

    def following(self, name: str, *, back: bool = False) -> list[str]:
        """What comes straight after a node or an approval, on any result."""
        if name in self.graph.edges:
            return [self.graph.edges[name].to] if back or name not in self.graph.back_edges else []
        edges = (edge for edge in self.graph.leaving(name) if back or edge.id not in self.graph.back_edges)
        hops = (stop.then for loop in self.graph.loops_of(name) for stop in loop.stops if stop.then)
        return [*(edge.id if edge.id in self.guards else edge.to for edge in edges), *hops]

    def ahead_of(self, starts: Iterable[str]) -> set[str]:
        return reach(starts, self.following)

    def links_from(self, nodes: set[str]) -> set[tuple[object, ...]]:
        edges = (edge for node in nodes for edge in self.graph.leaving(node))
        starts: set[tuple[object, ...]] = {(entry,) for entry in self.graph.entries if "" in nodes}
        return starts | {(edge.from_, edge.to, edge.when, edge.id in self.graph.back_edges) for edge in edges}

    def races(self) -> Iterator[tuple[str, set[str]]]:
        """Each guard on a branch that a parallel one can succeed without, so that even a delay could skip it.

        With it come the nodes from the fork to where the branches are sure to join.
        """
        forks = dict.fromkeys((place.id, frozenset(self.targets(place))) for place in self.places())
        for fork, branch, branches in ((at, one, every) for at, every in forks if len(every) > 1 for one in every):
            if any(map(self._is_success, onward := self._reach([branch], set()))):
                needed = {each for each in onward if not any(map(self._is_success, self._reach([branch], {each})))}
                for guard in self._reach(branches - {branch}, needed) & self.guards:
                    joined = needed & self.ahead_of([guard])
                    yield guard, {fork} | self._reach(branches, joined, back=False)

    def _reach(self, starts: Iterable[str], closed: set[str], *, back: bool = True) -> set[str]:
        return reach(set(starts) - closed, lambda each: set(self.following(each, back=back)) - closed)

    def _steps(self, place: _Place) -> set[str]:
        """Its targets, and what a loop's stops may then do with the work."""
        steps = set(self.targets(place))
        for loop in self.graph.loops_of(place.id):
            own = [stop for stop in loop.stops if _Place(loop.id, stop.then or "") in self._hops or not stop.then]
            steps |= {stop.then for stop in loop.stops if stop.then and stop not in own}
            if any(self._may_fire(stop, loop, place) for stop in own):
                steps.add(_STOP_OF + loop.id)
        return steps

    def _may_fire(self, stop: Stop, loop: Loop, place: _Place) -> bool:
        """Whether this result can end a pass so that the stop carries the work on."""
        edges, verdict = self._taken(place)
        goes_round = any(edge.id in loop.back for edge in edges)
        if not isinstance(stop, BarPassedStop):
            return goes_round and carries_on(stop, self.graph)
        leaves = carries_on(stop, self.graph) and not any(edge.to in loop.members for edge in edges)
        return verdict in (PASS, DONE) and (goes_round or leaves)

    def _results(self, name: str) -> list[str]:
        match node := self.graph.nodes[name]:
            case GateNode():
                return list(options_of(node))
            case AgentNode():
                return verdicts_of(node, self.graph) or [DONE] + [FAIL] * (not is_person(node))
        return [] if isinstance(node, StopNode) else [PASS, FAIL]

    def _taken(self, place: _Place) -> tuple[list[Edge], str]:
        """The edges that a result takes, and its verdict."""
        node, result = self.graph.nodes[place.id], Result(place.result)
        if isinstance(node, GateNode):
            if place.result not in options_of(node):
                return [], FAIL
            result = gate_result(node, Answer(place.result), self.graph)
        edges = edges_taken(place.id, result, self.graph)
        if result.verdict == INVALID and is_critic(node) and all(edge.when == "always" for edge in edges):
            return self._taken(_Place(place.id, FAIL))
        return edges, result.verdict

    def _can_end_quietly(self, node: str) -> bool:
        return any(self._ends_quietly(_Place(node, result)) for result in self._results(node))

    def _ends_quietly(self, place: _Place) -> bool:
        """Whether every branch can run out of edges with no failure and no guard, which is a success too."""
        if targets := self.targets(place):
            return self._quiet.issuperset(targets)
        return place.id in self.graph.nodes and self._taken(place)[1] in (PASS, DONE)

    def _is_success(self, name: str) -> bool:
        node = self.graph.nodes.get(name)
        return isinstance(node, StopNode) and not is_halt(node)
