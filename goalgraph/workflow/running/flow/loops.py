"""Ends each loop's passes: checks its stops, and then sends the work round again, onward, or nowhere."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

from goalgraph.workflow.document.loops import BarPassedStop, HumanStop, Loop, Stop
from goalgraph.workflow.running.flow.frontier import Arrival, Frontier
from goalgraph.workflow.running.flow.rounds import Rounds
from goalgraph.workflow.running.flow.routes import Routes
from goalgraph.workflow.running.folder.files import Files
from goalgraph.workflow.running.notes import Notes
from goalgraph.workflow.running.steps.people import CONTINUE, HALT, Answer, Question, stop_question
from goalgraph.workflow.running.steps.work import FAIL, PASS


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
