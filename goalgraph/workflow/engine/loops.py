"""Counts each loop's passes, checks its stops, and then sends the work round again, onward, or nowhere."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from goalgraph._util.hashes import digest
from goalgraph.workflow.document.loops import (
    BarPassedStop,
    BudgetStop,
    DiminishingReturnsStop,
    EvidenceInvalidStop,
    HumanStop,
    Loop,
    MaxIterationsStop,
    Stop,
)
from goalgraph.workflow.document.nodes import AgentNode, CheckNode, MergeNode, Node, is_critic
from goalgraph.workflow.document.topology import Topology
from goalgraph.workflow.engine.checks import higher_is_better
from goalgraph.workflow.engine.files import Files
from goalgraph.workflow.engine.frontier import Arrival, Frontier
from goalgraph.workflow.engine.jobs import DONE, FAIL, INVALID, PASS, Result, Spent
from goalgraph.workflow.engine.notes import Notes
from goalgraph.workflow.engine.people import CONTINUE, HALT, Answer, Question, stop_question
from goalgraph.workflow.engine.routes import Routes


def metric_check(loop: Loop, stop: DiminishingReturnsStop, graph: Topology) -> CheckNode | None:
    """The member that the stop's `metric` names, by id or name, or else the loop's only metric check."""
    members = (graph.nodes[member] for member in dict.fromkeys(loop.members))
    checks = [node for node in members if isinstance(node, CheckNode) and node.check.kind == "metric"]
    if stop.metric is not None:
        checks = [node for node in checks if stop.metric.casefold() in (node.id, node.name.casefold())]
    return checks[0] if len(checks) == 1 else None


@dataclass
class _Pass:
    """Each member's last result in it; an approval that was refused is here under its edge's id."""

    results: dict[str, Result] = field(default_factory=dict)
    had_invalid_evidence: bool = False
    work: str = ""


class Rounds:
    def __init__(self, loop: Loop, graph: Topology) -> None:
        self.loop = loop
        self.spent = Spent()
        self._graph = graph
        self._ended: list[_Pass] = []
        self._current = _Pass()

    @property
    def passes(self) -> int:
        """How many have ended, which is also the number of the round under way."""
        return len(self._ended)

    @property
    def in_a_pass(self) -> bool:
        return bool(self._current.results)

    def redraw(self, graph: Topology) -> None:
        """Its count and its spending stand."""
        self.loop, self._graph = graph.loops[self.loop.id], graph

    def add(self, member: str, result: Result) -> None:
        self._current.results[member] = result
        self._current.had_invalid_evidence |= result.verdict == INVALID

    def end_pass(self, files: Files) -> None:
        """What critics and checks write is comment on the work, and no progress in it."""
        makers = {name: each for name, each in self._current.results.items() if _makes(self._graph.nodes.get(name))}
        passes = [*self._ended, self._current]
        made = {
            path: files.get(path)
            for each in passes
            for name, result in each.results.items()
            if _makes(self._graph.nodes.get(name))
            for path in result.changes.written
        }
        self._current.work = digest(made or {name: each.report for name, each in makers.items()})
        self._ended, self._current = passes, _Pass()

    def drop_pass(self) -> None:
        """A stop of a loop around this one has cut it short."""
        self._current = _Pass()

    def spent_budget(self, dispatches_begun: int) -> BudgetStop | None:
        """The budget that forbids one more dispatch, if any does."""
        spent = self.spent + Spent(dispatches=dispatches_begun)
        return next((stop for stop in self.loop.stops if isinstance(stop, BudgetStop) and _is_spent(stop, spent)), None)

    def is_due(self, stop: Stop) -> bool:
        """At the end of a pass. For a human stop, whether it is time to ask."""
        match stop:
            case HumanStop():
                return self.passes % (stop.every or 1) == 0
            case BudgetStop():
                return _is_spent(stop, self.spent)
            case BarPassedStop():
                results = self._ended[-1].results.items()
                verdicts = {each.verdict for name, each in results if self._judges(name, each)}
                return verdicts == {PASS}
            case DiminishingReturnsStop():
                return self._fruitless_passes(stop) >= stop.rounds
            case EvidenceInvalidStop():
                return sum(each.had_invalid_evidence for each in self._ended) >= stop.rounds
            case MaxIterationsStop():
                return self.passes >= stop.n

    def _judges(self, name: str, result: Result) -> bool:
        """A clean merge is no sign that the bar is met, though a conflict is one that it is not."""
        return result.verdict != (PASS if isinstance(self._graph.nodes.get(name), MergeNode) else DONE)

    def _fruitless_passes(self, stop: DiminishingReturnsStop) -> int:
        """How many of the latest, in a row, gained nothing on those before. The first only sets the mark."""
        node = metric_check(self.loop, stop, self._graph)
        fruitless, best, seen = 0, None, set()
        for each in self._ended:
            if node is None:
                gained = each.work not in seen
                seen.add(each.work)
            else:
                reading = each.results[node.id].value if node.id in each.results else None
                score = None if reading is None else reading if higher_is_better(node.check) else -reading
                gained = score is not None and (best is None or score - best > (stop.threshold or 0))
                best = max((value for value in (best, score) if value is not None), default=None)
            fruitless = 0 if gained else fruitless + 1
        return fruitless


def _makes(node: Node | None) -> bool:
    return isinstance(node, AgentNode) and not is_critic(node)


def _is_spent(stop: BudgetStop, spent: Spent) -> bool:
    amount: float = getattr(spent, stop.measure)
    return amount + 1 > stop.limit if stop.measure == "dispatches" else amount >= stop.limit


class Loops:
    """`fired` is the kind of the last stop that fired, and `halted` says why the run must end, once it must."""

    def __init__(self, routes: Routes, frontier: Frontier, notes: Notes, ask: Callable[[Question], Answer]) -> None:
        self._routes = routes
        self._frontier = frontier
        self._notes = notes
        self._ask = ask
        self._rounds = {loop.id: Rounds(loop, routes.graph) for loop in routes.loops}
        self._passes: Counter[str] = Counter()
        self.fired = ""
        self.halted = ""

    @property
    def outermost_passes(self) -> int:
        outermost = [each for each in self._rounds.values() if self._routes.graph.parent(each.loop) is None]
        return sum(self._passes[each.loop.id] + each.in_a_pass for each in outermost)

    @property
    def most_passes(self) -> int:
        return max(self._passes.values(), default=0)

    def reroute(self, routes: Routes) -> None:
        self._routes = routes
        self._rounds = {loop.id: self._rounds.get(loop.id) or Rounds(loop, routes.graph) for loop in routes.loops}
        for rounds in self._rounds.values():
            rounds.redraw(routes.graph)

    def around(self, node: str) -> list[Rounds]:
        """Innermost first."""
        return [each for loop, each in self._rounds.items() if node in self._routes.members[loop]]

    def in_a_pass(self) -> list[str]:
        return [loop for loop, each in self._rounds.items() if each.in_a_pass or self._frontier.sent_back(loop)]

    def end_a_pass(self, files: Files, *, stuck: bool) -> bool:
        """End one that has nothing left to run. When no node can start, end one that holds work to send back."""
        loops = sorted(self.in_a_pass(), key=lambda loop: stuck and not self._frontier.sent_back(loop))
        loop = next((loop for loop in loops if stuck or not self._frontier.is_busy(loop)), None)
        if loop is not None:
            self._end_pass(self._rounds[loop], files)
        return loop is not None

    def within_budgets(self, wave: list[str]) -> Iterator[str]:
        """Those of these dispatches that every budget around them has room for."""
        begun: Counter[str] = Counter()
        for node in wave:
            if not any(each.spent_budget(begun[each.loop.id]) for each in self.around(node)):
                begun.update(each.loop.id for each in self.around(node))
                yield node

    def stop_at_budget(self, node: str, files: Files) -> None:
        """Cut a pass short, since a budget has no room for this node."""
        spent = ((each, each.spent_budget(0)) for each in reversed(self.around(node)))
        rounds, stop = next((each, stop) for each, stop in spent if stop)
        number = rounds.passes
        if rounds.in_a_pass:
            self._count(rounds, files)
        self._fire(rounds.loop, stop, number)

    def _end_pass(self, rounds: Rounds, files: Files) -> None:
        loop, number = rounds.loop, rounds.passes
        self._count(rounds, files)
        sent_back = self._frontier.sent_back(loop.id)
        # Work that leaves by its own edges needs no limit, so a pass on the last round allowed still counts.
        stops = [stop for stop in loop.stops if sent_back or isinstance(stop, BarPassedStop | HumanStop)]
        for stop in filter(rounds.is_due, stops):
            option = self._ask(stop_question(loop, stop, rounds.passes)).option if isinstance(stop, HumanStop) else ""
            if option != CONTINUE:
                self._fire(loop, replace(stop, then=None) if option == HALT else stop, number)
                return
        passed = rounds.is_due(BarPassedStop(kind="bar-passed"))
        text = "round again" if sent_back else "the work leaves the loop"
        self._notes.add(f"loop:{loop.id}", outcome=PASS if passed else FAIL, round=number, text=text)
        if sent_back:
            self._go_round(loop, sent_back)
        elif not self._frontier.arrivals and any(isinstance(stop, BarPassedStop) and stop.then for stop in stops):
            self.halted = f"the work ended short of the bar of {loop.id}"

    def _count(self, rounds: Rounds, files: Files) -> None:
        rounds.end_pass(files)
        self._passes[rounds.loop.id] += 1

    def _go_round(self, loop: Loop, sent_back: list[Arrival]) -> None:
        """One member's pass lapses when another sends the work back, since it was a verdict on what will change."""
        members, senders = self._routes.members[loop.id], {each.source for each in sent_back}
        self._frontier.take(lambda each: each.passes_out_of(members) and each.source not in senders)
        self._frontier.take(lambda each: each in sent_back or (each.to in members and self._stays(each, loop)))
        for arrival in sent_back:
            self._frontier.add(replace(arrival, round_of=None))
        self._forget_inner_loops(loop)

    def _stays(self, arrival: Arrival, loop: Loop) -> bool:
        """Whether it moves within this loop's pass, and not in from outside or round a loop that is not inside."""
        members = self._routes.members[loop.id]
        return (
            arrival.source in members if arrival.round_of is None else self._routes.members[arrival.round_of] < members
        )

    def _forget_inner_loops(self, loop: Loop) -> None:
        for inner, rounds in self._rounds.items():
            if self._routes.members[inner] < self._routes.members[loop.id]:
                self._rounds[inner] = Rounds(rounds.loop, self._routes.graph)

    def _fire(self, loop: Loop, stop: Stop, number: int) -> None:
        members, passed = self._routes.members[loop.id], isinstance(stop, BarPassedStop)
        self.fired = stop.kind
        outcome = PASS if passed else FAIL if stop.then else HALT
        onward = f"continues at {stop.then}" if stop.then else None
        self._notes.add(f"loop:{loop.id}", outcome=outcome, round=number, stop=stop.kind, text=onward)
        inside = [other for other, own in self._routes.members.items() if other == loop.id or own < members]
        self._frontier.take(lambda each: each.round_of in inside if each.round_of else each.to in members)
        for inner in inside:
            self._rounds[inner].drop_pass()
        if stop.then or not passed:
            self._frontier.take(lambda each: each.passes_out_of(members))
        if stop.then:
            self._frontier.add(Arrival(stop.then, loop.id, round_of=self._routes.hops[loop.id, stop.then]))
        elif not passed:
            self.halted = f"the {stop.kind} stop of {loop.id} fired"
