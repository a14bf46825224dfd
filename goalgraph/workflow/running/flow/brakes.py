"""What can be known of a loop's brakes before it runs."""

import math
from functools import cache

from goalgraph.workflow.document.loops import BudgetStop, Loop, MaxIterationsStop
from goalgraph.workflow.document.nodes import AgentNode, CheckNode, Node, is_critic, is_played_by_model
from goalgraph.workflow.document.walks import reach
from goalgraph.workflow.running.flow.routes import Routes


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
