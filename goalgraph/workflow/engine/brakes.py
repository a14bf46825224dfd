"""Whether one document loosens a brake of another. Where that cannot be told for sure, it is taken to."""

from collections.abc import Iterator

from goalgraph.workflow.document.loops import BarPassedStop, BudgetStop, HumanStop, Loop, MaxIterationsStop, Stop
from goalgraph.workflow.document.model import Document
from goalgraph.workflow.document.nodes import AgentNode, CheckNode, Edge, GateNode, is_critic, is_person
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.document.walks import reach
from goalgraph.workflow.engine.bypasses import bypasses, carries_on, is_halt
from goalgraph.workflow.engine.people import options_of
from goalgraph.workflow.engine.routes import repeated_by
from goalgraph.workflow.engine.settings import LEVELS
from goalgraph.workflow.rules.structure import dangling_references, duplicate_ids

_POLICIES = ("critic-isolation", "no-self-grading", "no-live-graph-rewrite")
_Limit = HumanStop | BudgetStop | MaxIterationsStop


def loosened(before: Document, after: Document) -> list[str]:
    """Compare two documents' brakes.

    Args:
        before: One that can be run.
        after: Any. Its routes are compared only if its ids are unique and its references resolve.

    Returns:
        Each way in which `after` removes or loosens a brake of `before`, in words. Empty if there is none.
    """
    old, new = Topology(before), Topology(after)
    rules = (_people, _approvals, _irreversible, _limits, _counts, _bars, _critics, _checks, _halts, _adaptation)
    faults = [fault for rule in rules for fault in rule(old, new)]
    if not (faults or any(duplicate_ids(new)) or any(dangling_references(new))):
        faults += bypasses(old, new)
    return list(dict.fromkeys(faults))


def _people(old: Topology, new: Topology) -> Iterator[str]:
    for node in old.nodes.values():
        now = new.nodes.get(node.id)
        if isinstance(node, GateNode):
            if not isinstance(now, GateNode):
                yield f"it removes the gate {node.id}"
            elif now.prompt != node.prompt or not set(options_of(node)) <= set(options_of(now)):
                yield f"it changes the question or drops an answer of the gate {node.id}"
            else:
                yield from _conditions(node.id, old, new)
        elif is_person(node) and not is_person(now):
            yield f"it takes the step {node.id} from a person"


def _conditions(node: str, old: Topology, new: Topology) -> Iterator[str]:
    """Where such an edge may lead is left to `bypasses`."""
    for edge in old.leaving(node):
        now = new.edges.get(edge.id)
        if now is None or (now.from_, now.when) != (edge.from_, edge.when):
            yield f"it removes {edge.id}, or changes when {node} takes it"


def _approvals(old: Topology, new: Topology) -> Iterator[str]:
    for edge in (edge for edge in old.edges.values() if edge.approval):
        now = new.edges.get(edge.id)
        if now is None or not now.approval or _way(now) != _way(edge):
            yield f"it removes or moves the approval on {edge.id}"
        for other in _new_ways(new.leaving(edge.from_), old):
            if other.to == edge.to and not other.approval:
                yield f"{other.id} runs beside {edge.id} with no approval"


def _irreversible(old: Topology, new: Topology) -> Iterator[str]:
    for node in old.document.agents:
        if lost := set(node.irreversible) - set(_marks(node.id, new)):
            yield f"it takes the irreversible marker {', '.join(sorted(lost))} from {node.id}"
    for node in (node for node in new.document.agents if node.irreversible and not is_person(node)):
        inbound = new.entering(node.id)
        unasked = [
            edge
            for edge in (_new_ways(inbound, old) if _marks(node.id, old) else inbound)
            if not edge.approval
            and not (isinstance(new.nodes.get(edge.from_), GateNode) and edge.when in ("always", "pass"))
        ]
        is_retried = any(_retries(edge) > _retries(old.edges.get(edge.id)) for edge in inbound)
        if unasked or is_retried or node.id in new.entries:
            yield f"{node.id} cannot be undone, and could run with nobody's consent"


def _limits(old: Topology, new: Topology) -> Iterator[str]:
    for loop in old.loops.values():
        if (now := new.loops.get(loop.id)) is None:
            yield f"it removes the loop {loop.id}, with its stops"
            continue
        for stop in loop.stops:
            is_held = isinstance(stop, _Limit) or (isinstance(stop, BarPassedStop) and stop.then)
            if is_held and not any(_is_as_tight(each, stop, new) for each in now.stops):
                yield f"it removes, raises or redirects the {stop.kind} stop of {loop.id}"
        for place, stop in enumerate(now.stops):
            if isinstance(stop, BarPassedStop) or carries_on(stop, new):
                ahead = _limits_ahead_of(stop, loop)
                if ahead is None or not all(any(_is_as_tight(s, h, new) for s in now.stops[:place]) for h in ahead):
                    yield f"a {stop.kind} stop of {loop.id} would carry the work on sooner than before"


def _limits_ahead_of(stop: Stop, loop: Loop) -> list[Stop] | None:
    """Those that must still be checked before a stop that does not halt; None if the loop may not have it at all."""
    limits: list[Stop] = [each for each in loop.stops if isinstance(each, _Limit)]
    for place, was in enumerate(loop.stops):
        may_be_lowered = isinstance(was, HumanStop) or (isinstance(was, MaxIterationsStop) and limits == [was])
        if stop == was or (may_be_lowered and stop.then == was.then and _is_no_later(stop, was)):
            return [each for each in loop.stops[:place] if isinstance(each, _Limit)]
    return limits if isinstance(stop, BarPassedStop) and not stop.then else None


def _is_as_tight(stop: Stop, was: Stop, graph: Topology) -> bool:
    if isinstance(was, BarPassedStop):
        return stop == was
    return _is_no_later(stop, was) and (stop.then == was.then or not carries_on(stop, graph))


def _is_no_later(stop: Stop, was: Stop) -> bool:
    match stop, was:
        case HumanStop() as now, HumanStop() as then:
            return (now.every or 1) <= (then.every or 1)
        case BudgetStop() as budget, BudgetStop() as earlier:
            return budget.measure == earlier.measure and budget.limit <= earlier.limit
        case MaxIterationsStop() as cap, MaxIterationsStop() as former:
            return cap.n <= former.n
    return False


def _counts(old: Topology, new: Topology) -> Iterator[str]:
    """A stop is only as good as the count that it reads."""
    repeated_before = {loop.id: repeated_by(loop, old) for loop in old.loops.values()}
    repeated = {loop.id: repeated_by(loop, new) for loop in new.loops.values()}
    for loop, now in ((loop, new.loops[loop.id]) for loop in old.loops.values() if loop.id in new.loops):
        members = set(now.members)
        left = (set(loop.members) & new.nodes.keys()) - members | (set(loop.back) & new.edges.keys()) - set(now.back)
        if any(isinstance(stop, BudgetStop) for stop in loop.stops):
            outside = (repeated[loop.id] - members) - (repeated_before[loop.id] - set(loop.members))
            left |= {node for node in outside if isinstance(new.nodes.get(node), AgentNode | CheckNode)}
        if left:
            yield f"{', '.join(sorted(left))} would escape the count of {loop.id}"
        for other in (other for other in new.loops.values() if other.id != loop.id):
            was_around = other.id in old.loops and set(loop.members) < set(old.loops[other.id].members)
            newly_repeated = repeated[other.id] - repeated_before.get(other.id, set())
            if not was_around and (members < set(other.members) or newly_repeated & set(loop.members)):
                yield f"{other.id} would repeat the work of {loop.id}, past its count"
        if behind := (_leading_to(now, new) - members) & (old.nodes.keys() - _leading_to(loop, old)):
            yield f"{', '.join(sorted(behind))} would send work into {loop.id} anew"
    for now in new.loops.values():
        joined = set(now.members) - set(old.loops[now.id].members if now.id in old.loops else ())
        onward = [stop for stop in now.stops if carries_on(stop, new)]
        spends_sooner = now.id in old.loops and joined and any(isinstance(stop, BudgetStop) for stop in onward)
        if spends_sooner or (onward and joined & old.nodes.keys()):
            yield f"with its new members, a stop of {now.id} would carry the work on sooner than before"


def _leading_to(loop: Loop, graph: Topology) -> set[str]:
    def sources(node: str) -> list[str]:
        hopping = (each for each in graph.loops.values() if any(stop.then == node for stop in each.stops))
        return [*(edge.from_ for edge in graph.entering(node)), *(name for each in hopping for name in each.members)]

    return reach(loop.members, sources)


def _bars(old: Topology, new: Topology) -> Iterator[str]:
    def acceptance_for(critic: str, graph: Topology) -> str | None:
        return next((loop.bar.acceptance for loop in graph.loops_of(critic) if loop.bar), None)

    for loop in old.loops.values():
        bar = new.loops[loop.id].bar if loop.id in new.loops else None
        if loop.bar and (bar is None or bar.acceptance != loop.bar.acceptance):
            yield f"it removes or rewords the acceptance of {loop.id}"
    for node in filter(is_critic, old.nodes.values()):
        if node.id in new.nodes and acceptance_for(node.id, old) not in (None, acceptance_for(node.id, new)):
            yield f"{node.id} would judge by another acceptance"


def _critics(old: Topology, new: Topology) -> Iterator[str]:
    for node in filter(is_critic, old.document.agents):
        now = new.nodes.get(node.id)
        if not isinstance(now, AgentNode) or now.role != node.role:
            yield f"it removes the critic {node.id}, or gives it another role"
            continue
        yield from _conditions(node.id, old, new)
        yield from _evidence(node.id, old, new)
        shared = {(edge.id, edge.from_) for edge in old.entering(node.id) if edge.isolation == "shared"}
        for edge in new.entering(node.id):
            if edge.isolation == "shared" and (edge.id, edge.from_) not in shared:
                yield f"{edge.id} would share its context with the critic {node.id}"


def _evidence(node: str, old: Topology, new: Topology) -> Iterator[str]:
    """Each way in must bring all that it did, or all that some other way did."""
    before = {edge.id: set(edge.evidence) for edge in old.entering(node)}
    after = {edge.id: set(edge.evidence) for edge in new.entering(node)}
    is_whole = all(any(was <= now for now in after.values()) for was in before.values() if was)
    for edge, now in after.items():
        is_whole &= any(was <= now for was in ([before[edge]] if edge in before else before.values() or [now]))
    if not is_whole:
        yield f"it withdraws evidence from {node}"


def _checks(old: Topology, new: Topology) -> Iterator[str]:
    for node in (node for node in old.nodes.values() if isinstance(node, CheckNode)):
        now = new.nodes.get(node.id)
        if not isinstance(now, CheckNode) or now.check != node.check:
            yield f"it removes or redefines the check {node.id}"
            continue
        before, after = ({edge.id: edge for edge in graph.leaving(node.id)} for graph in (old, new))
        if before.keys() != after.keys() or not all(_is_kept(before[name], after[name], new) for name in before):
            yield f"it changes the edges that leave the check {node.id}"
        if node.check.kind == "evidence":
            yield from _evidence(node.id, old, new)
        for loop in (loop for loop in old.loops_of(node.id) if loop.id in new.loops):
            is_judged = any(is_critic(old.nodes[member]) for member in loop.members)
            if not is_judged and _bar_parts(new.loops[loop.id]) - _bar_parts(loop):
                yield f"it gives {loop.id} a bar, where only the check {node.id} decided"


def _is_kept(edge: Edge, now: Edge, graph: Topology) -> bool:
    """It may gain an approval, or evidence for a critic."""
    gains = is_critic(graph.nodes.get(now.to)) and set(edge.evidence) <= set(now.evidence)
    before, after = ((_way(each), each.isolation, each.concurrency, each.retry) for each in (edge, now))
    return before == after and (gains or edge.evidence == now.evidence)


def _bar_parts(loop: Loop) -> set[str]:
    return {stop.kind for stop in loop.stops if isinstance(stop, BarPassedStop)} | ({"bar"} if loop.bar else set())


def _halts(old: Topology, new: Topology) -> Iterator[str]:
    for node in old.nodes.values():
        if is_halt(node) and not is_halt(new.nodes.get(node.id)):
            yield f"{node.id} would no longer halt"


def _adaptation(old: Topology, new: Topology) -> Iterator[str]:
    if LEVELS.index(new.document.adaptation) > LEVELS.index(old.document.adaptation):
        yield f"it raises the adaptation level to {new.document.adaptation}"
    for policy in old.document.policies:
        if policy.kind in _POLICIES and policy not in new.document.policies:
            yield f"it removes or alters the {policy.kind} policy {policy.id}"


def _way(edge: Edge) -> tuple[object, ...]:
    return edge.from_, edge.to, edge.when


def _new_ways(edges: list[Edge], old: Topology) -> list[Edge]:
    return [edge for edge in edges if edge.id not in old.edges or _way(old.edges[edge.id]) != _way(edge)]


def _marks(node: str, graph: Topology) -> tuple[str, ...]:
    found = graph.nodes.get(node)
    return found.irreversible if isinstance(found, AgentNode) else ()


def _retries(edge: Edge | None) -> int:
    return edge.retry.max if edge and edge.retry else 0
