"""What a study must know of a document beforehand: what shows that an arm is alive, and the most it can spend."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from goalgraph.session import Trace
from goalgraph.workflow.document.loops import BudgetStop, Loop
from goalgraph.workflow.document.nodes import AgentNode, CheckNode, Edge, GateNode, is_critic, is_played_by_model
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.document.walks import reach
from goalgraph.workflow.running.flow.brakes import most_passes
from goalgraph.workflow.running.flow.routes import Routes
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
                yield Trace("workflow", f"node == '{node.id}'")
            elif isinstance(node, GateNode):
                yield Trace("workflow", "questions > 0")
        if isinstance(node, AgentNode) and _block(mine, node) != _block(other, node):
            yield Trace("pins", f"node == '{node.id}'")
    yield from _tighter_stops(Routes(own.document), Routes(theirs.document))
    differing = (at for at, answer in mine.answers.items() if answer != other.answers.get(at))
    yield from (Trace(f"answers.{at}", "questions > 0") for at in differing if at in other.answers)
    if mine.calls_per_dispatch > other.calls_per_dispatch:
        yield Trace("calls_per_dispatch", f"dispatch_calls > {other.calls_per_dispatch}")


def _tighter_stops(own: Routes, theirs: Routes) -> Iterator[Trace]:
    """Arms that differ only in how far their one loop may go are alike unless the nearer limit was reached."""
    same_graph = (own.graph.nodes, own.graph.edges) == (theirs.graph.nodes, theirs.graph.edges)
    one_loop = len(own.loops) == len(theirs.loops) == 1
    if same_graph and one_loop and most_passes(own.loops[0], own) < most_passes(theirs.loops[0], theirs):
        yield Trace("workflow", "stop == 'max-iterations' or stop == 'budget'")


def most_calls(settings: WorkflowSettings) -> Mapping[str, int]:
    routes = Routes(settings.read_document())
    graph, limits = routes.graph, {loop.id: most_passes(loop, routes) for loop in routes.loops}
    repeated = {loop.id: _repeated_by(loop, graph) for loop in graph.loops.values()}
    calls: Counter[str] = Counter()
    for node in graph.nodes.values():
        if is_played_by_model(node):
            passes = math.prod(limit for loop, limit in limits.items() if node.id in repeated[loop])
            retries = max((edge.retry.max for edge in graph.entering(node.id) if edge.retry), default=0)
            dispatches = min(passes * (1 + retries + is_critic(node)), settings.max_steps, *_budgets(node, graph))
            calls[_block(settings, node)] += int(dispatches) * settings.calls_per_dispatch
    return calls


def _block(settings: WorkflowSettings, node: AgentNode) -> str:
    return settings.model_block(node, [*TIERS, *settings.pins.values()])


def _budgets(node: AgentNode, graph: Topology) -> list[float]:
    """Those on dispatches that never start afresh."""
    stops = (stop for loop in graph.loops_of(node.id) if graph.parent(loop) is None for stop in loop.stops)
    return [stop.limit for stop in stops if isinstance(stop, BudgetStop) and stop.measure == "dispatches"]


def _repeated_by(loop: Loop, graph: Topology) -> set[str]:
    """Its members, and whatever lies beyond an edge that can be taken in every round."""

    def ends_it(edge: Edge) -> bool:
        goes_round = any(each.id in loop.back and each.when in ("always", PASS) for each in graph.leaving(edge.from_))
        return edge.when == PASS and not goes_round

    def onward(node: str) -> list[str]:
        hops = [stop.then for each in graph.loops_of(node) for stop in each.stops if stop.then and each is not loop]
        return [*hops, *(edge.to for edge in graph.leaving(node) if node not in loop.members or not ends_it(edge))]

    return reach(loop.members, onward)
