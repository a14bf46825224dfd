"""What a study must know of a document beforehand: what shows that an arm is alive, and the most it can spend."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from goalgraph.session import Trace
from goalgraph.workflow.document.loops import BudgetStop, Loop, MaxIterationsStop
from goalgraph.workflow.document.nodes import AgentNode, CheckNode, Edge, GateNode, is_critic, is_person
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.document.walks import reach
from goalgraph.workflow.running.settings import TIERS, WorkflowSettings
from goalgraph.workflow.running.steps.work import PASS


def traces(mine: WorkflowSettings, other: WorkflowSettings) -> Sequence[Trace]:
    """A node that the other arm lacks, has otherwise or reaches otherwise must really have been dispatched."""
    return list(dict.fromkeys(_traces(mine, other)))


def _traces(mine: WorkflowSettings, other: WorkflowSettings) -> Iterator[Trace]:
    own, theirs = Topology(mine.read_document()), Topology(other.read_document())
    for node in own.nodes.values():
        handed = {edge.id: (edge.isolation, edge.evidence) for edge in theirs.entering(node.id)}
        rewired = any(
            (edge.isolation, edge.evidence) != handed[edge.id] for edge in own.entering(node.id) if edge.id in handed
        )
        if node != theirs.nodes.get(node.id) or rewired:
            if isinstance(node, AgentNode | CheckNode):
                yield Trace("document", f"node == '{node.id}'")
            elif isinstance(node, GateNode):
                yield Trace("document", "questions > 0")
        if isinstance(node, AgentNode) and _block(mine, node) != _block(other, node):
            yield Trace("pins", f"node == '{node.id}'")
    if mine.answers and mine.answers != other.answers:
        yield Trace("document", "questions > 0")
    if mine.calls_per_dispatch > other.calls_per_dispatch:
        yield Trace("calls_per_dispatch", f"dispatch_calls > {other.calls_per_dispatch}")


def most_calls(settings: WorkflowSettings) -> Mapping[str, int]:
    graph = Topology(settings.read_document())
    repeated = {loop.id: _repeated_by(loop, graph) for loop in graph.loops.values()}
    calls: Counter[str] = Counter()
    for node in graph.nodes.values():
        if isinstance(node, AgentNode) and not is_person(node):
            passes = math.prod(_most_passes(loop) for loop in graph.loops.values() if node.id in repeated[loop.id])
            retries = max((edge.retry.max for edge in graph.entering(node.id) if edge.retry), default=0)
            dispatches = min(passes * (1 + retries + is_critic(node)), settings.max_steps)
            calls[_block(settings, node)] += int(dispatches) * settings.calls_per_dispatch
    return calls


def _block(settings: WorkflowSettings, node: AgentNode) -> str:
    return settings.model_block(node, [*TIERS, *settings.pins.values()])


def _most_passes(loop: Loop) -> float:
    caps = [stop.n for stop in loop.stops if isinstance(stop, MaxIterationsStop)]
    budgets = [stop for stop in loop.stops if isinstance(stop, BudgetStop) and stop.measure in ("dispatches", "turns")]
    return min([*caps, *(max(1.0, stop.limit // 1 + 1) for stop in budgets)], default=math.inf)


def _repeated_by(loop: Loop, graph: Topology) -> set[str]:
    """Its members, and whatever lies beyond an edge that can be taken in every round."""

    def ends_it(edge: Edge) -> bool:
        goes_round = any(each.id in loop.back and each.when in ("always", PASS) for each in graph.leaving(edge.from_))
        return edge.when == PASS and not goes_round

    def onward(node: str) -> list[str]:
        hops = [stop.then for each in graph.loops_of(node) for stop in each.stops if stop.then and each is not loop]
        return [*hops, *(edge.to for edge in graph.leaving(node) if node not in loop.members or not ends_it(edge))]

    return reach(loop.members, onward)
