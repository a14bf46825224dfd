"""Picks what goes next: it starts the entry nodes, follows edges, has stops checked, and stops for people."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from goalgraph.errors import LimitReached
from goalgraph.session import Session
from goalgraph.workflow.document.model import Document
from goalgraph.workflow.document.nodes import AgentNode, Edge, GateNode, MergeNode, StopNode, is_critic, is_person
from goalgraph.workflow.engine.dispatcher import Dispatcher
from goalgraph.workflow.engine.files import Files
from goalgraph.workflow.engine.frontier import Arrival, Frontier, Turn
from goalgraph.workflow.engine.jobs import DONE, FAIL, INVALID, PASS, Result, Spent
from goalgraph.workflow.engine.loops import Loops
from goalgraph.workflow.engine.notes import NOTES, Notes
from goalgraph.workflow.engine.people import (
    APPROVE,
    CONTINUE,
    HALT,
    People,
    approval_question,
    edges_taken,
    lead_question,
)
from goalgraph.workflow.engine.places import Place
from goalgraph.workflow.engine.routes import Routes
from goalgraph.workflow.engine.settings import WorkflowSettings, lead_of
from goalgraph.workflow.views.outline import outline
from goalgraph.workflow.views.picture import picture


@dataclass(frozen=True)
class Outcomes:
    """docs/workflow-studies.md describes each."""

    success: bool
    ending: str
    stop: str
    rounds: int
    dispatches: int
    questions: int
    amendments: int
    proposals: int


class _Ending(NamedTuple):
    success: bool
    reason: str


def run_workflow(
    session: Session, settings: WorkflowSettings, place: Place, people: People, notes: Notes
) -> tuple[Outcomes, Files]:
    """Play a document that `preflight` has accepted, and return how it ended and the files that it left."""
    document = settings.first_copy()
    session.attach("design.svg", picture(document))
    session.attach("design.txt", outline(document))
    routes = Routes(document)
    notes.follows(document)
    dispatcher = Dispatcher(session, settings, routes, place, people, notes)
    try:
        outcomes = _Scheduler(routes, dispatcher, notes, settings).run()
    except (LimitReached, BaseExceptionGroup) as error:
        if isinstance(error, LimitReached) or error.split(LimitReached)[1] is None:
            notes.add("graph", outcome="ending")
            notes.add("graph", outcome="halt", text="it met one of its limits")
            session.attach(NOTES, notes.text())
        raise
    session.attach(NOTES, notes.text())
    return outcomes, dispatcher.files


class _Scheduler:
    def __init__(self, routes: Routes, dispatcher: Dispatcher, notes: Notes, settings: WorkflowSettings) -> None:
        self._routes = routes
        self._nodes = routes.graph.nodes
        self._dispatcher = dispatcher
        self._notes = notes
        self._frontier = Frontier(routes)
        self._loops = Loops(routes, self._frontier, notes, dispatcher.ask)
        self._steps_left = self._max_steps = settings.max_steps
        self._hears_lead = settings.adaptation != "ignored"
        self._dead_ends: dict[str, str] = {}

    def run(self) -> Outcomes:
        while (ending := self._advance()) is None:
            pass
        success, reason = ending
        undone = tuple(dict.fromkeys(f"not run: {each.to}" for each in self._frontier.arrivals if not each.round_of))
        self._notes.add("graph", outcome="ending")
        cost = {"measure": "dispatches", "amount": self._dispatcher.dispatches}
        self._notes.add("graph", outcome=PASS if success else "halt", cost=cost, gaps=undone, text=reason)
        loops, done = self._loops, self._dispatcher
        counts = done.dispatches, done.questions, done.decisions["amendment"], done.decisions["proposal"]
        return Outcomes(success, reason, loops.fired, loops.outermost_passes, *counts)

    def _advance(self) -> _Ending | None:
        """Do the next thing, or say how the run has ended."""
        frontier, loops = self._frontier, self._loops
        if loops.halted or loops.most_passes > self._max_steps:
            return _Ending(False, loops.halted or f"it used up max_steps={self._max_steps}")
        if loops.end_a_pass(self._dispatcher.files, stuck=False):
            return None
        if not frontier.arrivals:
            return _Ending(not self._dead_ends, "; ".join(self._dead_ends.values()) or "no edge was left to take")
        ready = frontier.ready(loops.in_a_pass())
        if not ready and loops.end_a_pass(self._dispatcher.files, stuck=True):
            return None
        return self._start(ready or [frontier.arrivals[0].to])

    def _start(self, ready: list[str]) -> _Ending | None:
        """Approvals and gates come first, so that no other branch ends in success while one stands unasked."""
        waiting = (each for node in ready for each in self._frontier.at(node))
        if unapproved := [each for each in waiting if each.edge and each.edge.approval and not each.approved]:
            self._seek_approval(unapproved[0])
            return None
        nodes = [self._nodes[node] for node in ready]
        stops = sorted((node for node in nodes if isinstance(node, StopNode)), key=lambda node: node.outcome != "halt")
        gates = [node.id for node in nodes if isinstance(node, GateNode | MergeNode)]
        if stops and (stops[0].outcome == "halt" or not gates):
            return self._reach(stops[0])
        if not self._steps_left:
            return _Ending(False, f"it used up max_steps={self._max_steps}")
        wave = gates[:1] or list(self._loops.within_budgets(ready))[: self._steps_left]
        if wave:
            self._run([node for node in wave if is_person(self._nodes[node])][:1] or wave)
        else:
            self._loops.stop_at_budget(ready[0], self._dispatcher.files)
        return None

    def _reach(self, stop: StopNode) -> _Ending:
        self._note_ways(self._frontier.take(lambda each: each.to == stop.id))
        success, failures = stop.outcome == "success", "; ".join(self._dead_ends.values())
        return _Ending(success, f"it reached {stop.id}" + f", though {failures}" * bool(success and failures))

    def _seek_approval(self, arrival: Arrival) -> None:
        assert arrival.edge is not None
        edge = arrival.edge
        self._notes.add(f"edge:{edge.id}", outcome=HALT)
        answer = self._dispatcher.ask(approval_question(edge, self._routes.graph))
        self._notes.add(f"edge:{edge.id}", outcome=PASS if answer.option == APPROVE else FAIL, text=answer.note)
        self._frontier.take(lambda each: each is arrival)
        self._dead_ends.pop(edge.id, None)
        if answer.option == APPROVE:
            self._frontier.add(replace(arrival, approved=True))
            return
        self._dead_ends[edge.id] = f"{edge.id} was not approved"
        for rounds in self._loops.around(edge.from_):
            if rounds.in_a_pass:
                rounds.add(edge.id, Result(FAIL))

    def _run(self, wave: list[str]) -> None:
        self._steps_left -= len(wave)
        turns = [self._turn(node) for node in wave]
        first = self._nodes[wave[0]]
        if isinstance(first, GateNode | MergeNode) or is_person(first):
            results, minutes = {first.id: self._dispatcher.do_alone(turns[0])}, 0.0
        else:
            results, minutes = self._dispatcher.dispatch(turns)
        for rounds in {each for node in wave for each in self._loops.around(node)}:
            rounds.spent += Spent(minutes=minutes)
        for turn in turns:
            for rounds in self._loops.around(turn.node):
                rounds.spent += results[turn.node].spent
                rounds.add(turn.node, results[turn.node])
        lead = lead_of(self._routes.graph.document)
        if lead and self._hears_lead and not isinstance(first, GateNode | MergeNode):
            turns = self._consult(lead, turns, results)
        for turn in turns:
            self._follow(turn, results[turn.node])

    def _consult(self, lead: AgentNode, turns: list[Turn], results: Mapping[str, Result]) -> list[Turn]:
        """The lead has its say before these results take their edges. Returns the turns, as it leaves them."""
        around = list(dict.fromkeys(each for turn in turns for each in self._loops.around(turn.node)))
        # Only a step that may be run again still needs the edges that it came by.
        may_repeat = {node for node, result in results.items() if result.broken or result.verdict == INVALID}
        needed = [*self._frontier.arrivals, *(a for turn in turns if turn.node in may_repeat for a in turn.arrivals)]
        state = [f"{node} has just ended in {result.verdict}." for node, result in results.items()]
        state += [f"{each.loop.id} is in round {each.passes}, counted from 0." for each in around]
        state += [f"Work is waiting at {node}." for node in dict.fromkeys(a.to for a in self._frontier.arrivals)]
        upsets = partial(_upsets, self._routes, list(results), needed)
        decision = self._dispatcher.consult(lead, Turn(lead.id, [], turns[0].round), " ".join(state), upsets)
        for rounds in around:
            rounds.spent += decision.spent
        if decision.kind == "question":
            self._notes.add(f"node:{lead.id}", outcome=HALT, text=decision.reason)
            answer = self._dispatcher.ask(lead_question(lead, decision.reason))
            self._notes.add(f"node:{lead.id}", outcome=PASS if answer.option == CONTINUE else FAIL, text=answer.note)
            self._loops.halted = "" if answer.option == CONTINUE else f"{lead.id} could not follow the workflow"
        if decision.document is None:
            return turns
        old, self._routes = self._routes, Routes(decision.document)
        self._nodes = self._routes.graph.nodes
        for part in (self._frontier, self._loops, self._dispatcher):
            part.reroute(self._routes)
        return [
            replace(turn, arrivals=[each.in_graph(old, self._routes) for each in turn.arrivals])
            if turn.node in may_repeat
            else turn
            for turn in turns
        ]

    def _turn(self, node: str) -> Turn:
        arrivals = self._frontier.take(lambda each: each.to == node and each.round_of is None)
        in_order = {edge.id: place for place, edge in enumerate(self._routes.graph.entering(node))}
        arrivals.sort(key=lambda each: in_order.get(each.via, -1))
        self._note_ways(arrivals)
        return Turn(node, arrivals, next((each.passes for each in self._loops.around(node)), None))

    def _note_ways(self, arrivals: list[Arrival]) -> None:
        """A node that is run again has not been come to again."""
        for arrival in arrivals:
            if arrival.via and not arrival.retries and not arrival.repaired:
                self._notes.went(arrival.via)

    def _follow(self, turn: Turn, result: Result) -> None:
        """Take the edges that match a result, unless the node is to be run again."""
        graph, node = self._routes.graph, self._nodes[turn.node]
        self._dead_ends.pop(node.id, None)
        edges, again = edges_taken(node.id, result, graph), _retried(turn.arrivals) if result.broken else []
        if result.verdict == INVALID and is_critic(node) and all(edge.when == "always" for edge in edges):
            # No edge is meant for this, so the evidence is repaired once, and after that it is a fail.
            edges, again = edges_taken(node.id, replace(result, verdict=FAIL), graph), _repaired(turn.arrivals)
        for arrival in again or self._onward(turn, result, edges):
            self._frontier.add(arrival)

    def _onward(self, turn: Turn, result: Result, edges: list[Edge]) -> list[Arrival]:
        """Notes a dead end, if the work cannot go on as it should."""
        unusable = result.broken or (result.verdict == FAIL and isinstance(self._nodes[turn.node], MergeNode))
        taken = [edge for edge in edges if not (unusable and self._always_succeeds(edge))]
        if taken != edges:
            self._dead_ends[turn.node] = f"{turn.node} gave no usable result"
        elif not edges and result.verdict not in (PASS, DONE):
            self._dead_ends[turn.node] = f"{turn.node} ended in {result.verdict}, and no edge takes that"
        brought = next((each.conversation for each in turn.arrivals if each.conversation), ())
        conversation = result.conversation or brought
        return [Arrival(edge.to, edge.id, edge, self._routes.round_of(edge), conversation) for edge in taken]

    def _always_succeeds(self, edge: Edge) -> bool:
        """Nothing lies along such an edge that could catch an unusable result."""
        target = self._nodes[edge.to]
        return edge.when == "always" and isinstance(target, StopNode) and target.outcome == "success"


def _upsets(old: Routes, ended: list[str], waiting: list[Arrival], amended: Document) -> list[str]:
    """An amendment may not take a node or an edge from under work that is on it."""
    new = Routes(amended)
    busy = dict.fromkeys([*ended, *(each.to for each in waiting)])
    lost = [node for node in busy if type(new.graph.nodes.get(node)) is not type(old.graph.nodes[node])]
    lost += [each.via for each in waiting if each.via and not each.fits(new)]
    return [f"work is at {name} just now, so it must stay where it is" for name in dict.fromkeys(lost)]


def _retried(arrivals: list[Arrival]) -> list[Arrival]:
    """The same work again, if an edge that brought it has a retry left."""
    may_retry = any(each.edge and each.edge.retry and each.retries < each.edge.retry.max for each in arrivals)
    return [replace(each, retries=each.retries + 1) for each in arrivals] if may_retry else []


def _repaired(arrivals: list[Arrival]) -> list[Arrival]:
    return [] if any(each.repaired for each in arrivals) else [replace(each, repaired=True) for each in arrivals]
