"""Does the steps that the scheduler picks, and keeps what they leave: files, results, turn rows and notes."""

import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial

from goalgraph.session import Json, Session
from goalgraph.workflow.document.canonical import canonical_text
from goalgraph.workflow.document.model import Document
from goalgraph.workflow.document.nodes import (
    AgentNode,
    CheckNode,
    GateNode,
    MergeNode,
    Node,
    is_critic,
    is_played_by_model,
)
from goalgraph.workflow.engine.agents import dispatch_agent
from goalgraph.workflow.engine.checks import Versions, dispatch_check
from goalgraph.workflow.engine.evidence import clip
from goalgraph.workflow.engine.files import changes_between
from goalgraph.workflow.engine.frontier import Turn
from goalgraph.workflow.engine.jobs import DONE, FAIL, INVALID, PASS, Conversation, Job, Result, Spent
from goalgraph.workflow.engine.lead import Decision, Lead
from goalgraph.workflow.engine.notes import COPY, Notes, timestamp
from goalgraph.workflow.engine.people import HALT, Answer, People, Question, gate_result, node_question
from goalgraph.workflow.engine.places import Place
from goalgraph.workflow.engine.routes import Routes
from goalgraph.workflow.engine.settings import WorkflowSettings

_LONGEST_REPORT_IN_A_ROW = 2_000
_LONGEST_REMARK = 300


class Dispatcher:
    def __init__(
        self, session: Session, settings: WorkflowSettings, routes: Routes, place: Place, people: People, notes: Notes
    ) -> None:
        self._session = session
        self._settings = settings
        self._routes = routes
        self._place = place
        self._people = people
        self._notes = notes
        self._opened = time.time()
        self._latest: dict[str, Result] = {}
        self._versions = Versions(routes.in_sequence)
        self._remark = ""
        self.files = self._first_files = place.open(session)
        self.dispatches = 0
        self.questions = 0
        self.decisions: Counter[str] = Counter()
        self._lead = Lead(session, settings, people)

    def ask(self, question: Question) -> Answer:
        answer = self._people.ask(self._session, question)
        self.files = self._place.look(self._session, self.files)
        self.questions += 1
        self._remark = answer.note
        return answer

    def dispatch(self, turns: list[Turn]) -> tuple[dict[str, Result], float]:
        """Run agents and checks side by side, each on the files as they now are. Also returns the minutes taken."""
        session = self._session
        started = session.step("clock", time.time)
        for turn in turns:
            self._notes.add(f"node:{turn.node}", started=timestamp(started), outcome="started", round=turn.round)
        branches = {turn.node: partial(self._dispatch, turn, self._job(turn)) for turn in turns}
        if len(turns) == 1:
            results = {node: branch(session) for node, branch in branches.items()}
        else:
            results = session.in_parallel(branches, at_once=self._routes.at_once(list(branches)))
        times, minutes = self._since(started)
        self._keep(turns, results, times)
        return results, minutes

    def consult(self, lead: AgentNode, turn: Turn, state: str, upsets: Callable[[Document], list[str]]) -> Decision:
        """Hear the lead, which is no dispatch, and put on record what came of it."""
        started = self._session.step("clock", time.time)
        decision = self._lead.consult(lead, self._job(turn), state, upsets)
        times, minutes = self._since(started)
        self.decisions[decision.kind] += 1
        result = Result(decision.kind, decision.summary or decision.reason, spent=decision.spent)
        block = self._settings.model_block(lead, list(self._session.config))
        self._session.record(**asdict(row_of(turn, lead, replace(result, broken=decision.kind == "unusable"), block)))
        if fields := _note_of_decision(decision):
            cost = {"measure": "tokens", "amount": decision.spent.tokens}
            self._notes.add("graph", **times, cost=cost, gaps=decision.faults, **fields)
        return replace(decision, spent=decision.spent + Spent(minutes=minutes))

    def reroute(self, routes: Routes) -> None:
        self._routes, self._versions.in_sequence = routes, routes.in_sequence
        self._latest = {node: result for node, result in self._latest.items() if node in routes.graph.nodes}
        self._notes.follows(routes.graph.document)
        self._session.attach(COPY, canonical_text(routes.graph.document))

    def _since(self, started: float) -> tuple[dict[str, str], float]:
        """A note's times, and the minutes taken. The time between a kill and a resume is not the run's."""
        ended, seconds = self._session.step("clock", lambda: [now := time.time(), now - max(started, self._opened)])
        return {"started": timestamp(started), "ended": timestamp(ended)}, max(0, seconds) / 60

    def do_alone(self, turn: Turn) -> Result:
        """A gate, a person's step or a merge."""
        graph, before = self._routes.graph, self.files
        match node := graph.nodes[turn.node]:
            case MergeNode():
                result = self._versions.merge(node, self._job(turn))
            case GateNode():
                self._notes.add(f"node:{turn.node}", outcome=HALT, round=turn.round)
                result = gate_result(node, self.ask(node_question(node, graph)), graph)
            case _:
                assert isinstance(node, AgentNode)
                self._notes.add(f"node:{turn.node}", outcome="started", round=turn.round)
                answer = self.ask(node_question(node, graph))
                changes = changes_between(before, self.files)
                result = Result(answer.option, answer.note, changes=changes, spent=Spent(dispatches=1))
                self._session.record(**asdict(row_of(turn, node, result)))
        self._keep([turn], {turn.node: result}, {})
        return result

    def _dispatch(self, turn: Turn, job: Job, session: Session) -> Result:
        node = job.graph.nodes[turn.node]
        if isinstance(node, AgentNode):
            block = self._settings.model_block(node, list(session.config))
            result = dispatch_agent(session, node, job, block)
        else:
            assert isinstance(node, CheckNode)
            block, result = None, dispatch_check(session, node, job)
        session.record(**asdict(row_of(turn, node, result, block)))
        return replace(result, spent=result.spent + Spent(dispatches=1))

    def _job(self, turn: Turn) -> Job:
        return Job(
            graph=self._routes.graph,
            settings=self._settings,
            place=self._place,
            first_files=self._first_files,
            files=self.files,
            edges=tuple(each.edge for each in turn.arrivals if each.edge),
            conversation=self._shared_conversation(turn),
            latest=dict(self._latest),
            remark=self._remark,
            repaired=any(each.repaired for each in turn.arrivals),
        )

    def _shared_conversation(self, turn: Turn) -> Conversation:
        """The only way by which one dispatch's context reaches another."""
        for arrival in turn.arrivals:
            if arrival.edge and arrival.edge.isolation == "shared":
                source = self._routes.graph.nodes[arrival.edge.from_]
                handed_on = isinstance(source, AgentNode) and not self._routes.round_of(arrival.edge)
                own = self._latest[turn.node].conversation if turn.node in self._latest else ()
                return (arrival.conversation or own) if handed_on else (own or arrival.conversation)
        return ()

    def _keep(self, turns: list[Turn], results: Mapping[str, Result], times: Mapping[str, str]) -> None:
        before, writers = self.files, dict[str, str]()
        for turn in turns:
            result = results[turn.node]
            rivals = [f"{writers[path]} also wrote {path}" for path in result.changes.written if path in writers]
            writers |= dict.fromkeys(result.changes.written, turn.node)
            self.files = result.changes.applied_to(self.files)
            self._versions.add(turn.node, before, result.changes)
            self._latest.pop(turn.node, None)
            self._latest[turn.node] = result
            self.dispatches += int(result.spent.dispatches)
            node = self._routes.graph.nodes[turn.node]
            self._notes.add(f"node:{turn.node}", **times, **note_of(turn, node, result, rivals))
        if any(result.changes for result in results.values()):
            self._place.save(self._session, self.files)


@dataclass(frozen=True)
class DispatchRow:
    """docs/workflow-studies.md describes each column."""

    node: str
    role: str
    model_block: str | None
    round: int | None
    shared: bool
    dispatch_calls: int
    result: str
    broken: bool
    judge_usable: bool | None
    value: float | None
    files_written: str
    writes_refused: int
    report: str


def row_of(turn: Turn, node: AgentNode | CheckNode, result: Result, block: str | None = None) -> DispatchRow:
    role = "check" if isinstance(node, CheckNode) else node.role_name if is_played_by_model(node) else "person"
    return DispatchRow(
        node=turn.node,
        role=role,
        model_block=block,
        round=turn.round,
        shared=any(each.edge and each.edge.isolation == "shared" for each in turn.arrivals),
        dispatch_calls=int(result.spent.turns),
        result=result.verdict,
        broken=result.broken,
        judge_usable=not result.broken if is_critic(node) and result.spent.turns else None,
        value=result.value,
        files_written=" ".join(result.changes.written),
        writes_refused=len(result.refused),
        report=clip(result.report, _LONGEST_REPORT_IN_A_ROW),
    )


def note_of(turn: Turn, node: Node, result: Result, more_gaps: Sequence[str]) -> Json:
    labelled = result.verdict not in (PASS, FAIL, INVALID, DONE)
    return {
        "outcome": DONE if labelled else result.verdict,
        "verdict": result.verdict if labelled or is_critic(node) else None,
        "round": turn.round,
        "evidence": result.inspected,
        "cost": {"measure": "tokens", "amount": result.spent.tokens} if result.spent.turns else None,
        "gaps": (*result.gaps, *result.refused, *more_gaps),
        "text": _remark(node, result),
    }


def _note_of_decision(decision: Decision) -> Json | None:
    change = {"summary": decision.summary} | ({"patch": decision.patch} if decision.patch else {})
    notes: dict[str, Json] = {
        "amendment": {"amendment": {"summary": decision.summary, "reason": decision.reason} | change},
        "proposal": {"proposal": change, "text": decision.reason},
        "invalid": {"text": f"the lead's change could not be made: {decision.summary}"},
        "unusable": {"text": "the lead gave no usable reply"},
    }
    return notes.get(decision.kind)


def _remark(node: Node, result: Result) -> str | None:
    match node:
        case CheckNode():
            return clip(result.report.rpartition("\n")[2], _LONGEST_REMARK)
        case GateNode():
            return clip(result.report, _LONGEST_REMARK)
        case AgentNode() if result.broken:
            return "no usable reply"
    return None
