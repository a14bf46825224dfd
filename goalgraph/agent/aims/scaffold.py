"""The aim scaffold: holds an aim, has each turn judged, and writes the verdicts into the graph."""

from dataclasses import asdict, replace

from goalgraph.agent import prompts, replies
from goalgraph.agent.aims.fork import Fork, Situation
from goalgraph.agent.aims.verdict import Aim, Review, decide, is_new, settle
from goalgraph.agent.answer import answer_in
from goalgraph.agent.character import Character
from goalgraph.agent.conversation import Window
from goalgraph.agent.graph.aim_graph import SAME_AIM, AimGraph, RuledOut, Ruling
from goalgraph.agent.graph.confidence import Verdict
from goalgraph.agent.memory.text import one_line
from goalgraph.agent.records.rows import TurnRow
from goalgraph.agent.records.state import ScaffoldState
from goalgraph.agent.settings import AgentSettings
from goalgraph.agent.tasks.task import Answer
from goalgraph.session import Session


class Scaffold:
    def __init__(
        self, session: Session, settings: AgentSettings, character: Character, graph: AimGraph, saved: ScaffoldState
    ) -> None:
        shows_proof = settings.reads_graph and settings.aim_proof
        self.aim = saved.aim if saved.aim is None or shows_proof else replace(saved.aim, proof=None)
        self._session = session
        self._settings = settings
        self._character = character
        self._graph = graph
        self._fork = Fork(session, settings, character, graph, saved.trust)
        self._position = saved.position
        self._proposal = saved.proposal
        self._just_advanced = saved.just_advanced
        self._aim_source = saved.aim_source
        # An opinion cannot rule out an aim that was once proved. Offering it again would still be a rut.
        self._abandoned = set(saved.abandoned)

    def state(self) -> ScaffoldState:
        return ScaffoldState(
            aim=self.aim,
            position=self._position,
            proposal=self._proposal,
            just_advanced=self._just_advanced,
            aim_source=self._aim_source,
            abandoned=sorted(self._abandoned),
            trust=self._fork.trust,
        )

    def take_aim(self, window: Window, recall: str, notes: str, row: TurnRow) -> None:
        """Find an aim, unless one is in hand. A plan that is unusable or refuted leaves this turn without one."""
        if self.aim is not None:
            return
        proposal = self._proposal
        if self._settings.reads_graph:
            proposal = proposal if proposal and not self._is_refuted(proposal.text) else None
            spent = {*self._abandoned, self._graph.aim_at(self._position)}
            self.aim = self._fork.choose(self._position, spent, Situation(window, recall, notes, proposal), row)
        self.aim = self.aim or proposal or self._plan(window, recall, row)
        if self.aim and self._just_advanced:
            self._aim_source = "graph_path" if self.aim.chosen_by == "graph_path" else "carried"
        self._proposal, self._just_advanced = None, False

    def review(self, window: Window, answer: Answer | None, turn: int, row: TurnRow) -> RuledOut | None:
        """Judge the turn just played. Returns the aim, if that ruled it out."""
        if self.aim is None:
            return None
        aim = replace(self.aim, turns=self.aim.turns + 1)
        messages = prompts.judge_messages(self._character, window, aim)
        opinion = replies.read_review(answer_in(self._session.ask("judge", messages, schema=replies.judge_schema())))
        contradiction = self._contradiction_of(aim)
        review = opinion if answer is None else settle(opinion, answer, aim, contradiction)
        persistence, patience = self._character.persistence, self._character.patience
        verdict = decide(review, aim, persistence=persistence, patience=patience, ungated=self._settings.nogo_ungated)
        row.note_review(aim, opinion, review, verdict)
        if aim.chosen_by == "graph_path":
            self._fork.learn(review, verdict)
        if verdict is None:
            self.aim = replace(aim, suggestion=review.suggestion, last_rating=review.rating or aim.last_rating)
            return None
        return self._end_aim(aim, review, _ruling(verdict, review, answer, contradiction), turn, row)

    def refute_claim(self, claim: str, contradiction: str, turn: int, row: TurnRow) -> RuledOut | None:
        """A wrong stated rule is a dead end of its own. It proves nothing about the aim in hand."""
        refuted = RuledOut(f"The rule {claim}", one_line(contradiction))
        if self._graph.is_ruled_out(refuted.aim):
            return None
        self._record(refuted.aim, Ruling("NoGo", "evidence", 1, refuted.reason), turn, row)
        return refuted

    def note_state(self, row: TurnRow) -> None:
        row.aim_source, row.graph_trust = self._aim_source, round(self._fork.trust, 6)
        row.graph_nodes, row.graph_edges = len(self._graph.network), self._graph.network.number_of_edges()

    def _plan(self, window: Window, recall: str, row: TurnRow) -> Aim | None:
        messages = prompts.planner_messages(self._character, window, recall)
        schema = replies.planner_schema(with_rule=self._character.states_rules)
        aim = replies.read_plan(answer_in(self._session.ask("judge", messages, schema=schema)))
        if aim is None:
            row.judge_usable = False
            return None
        # The actor must not be told in one prompt both to avoid an aim and to pursue it.
        refuted_here = aim.text in self._abandoned and self._graph.is_ruled_out(aim.text)
        return None if self._settings.reads_graph and refuted_here else aim

    def _is_refuted(self, proposal: str) -> bool:
        matches = self._session.nearest(proposal, [each.aim for each in self._graph.ruled_out()])
        return any(match.similarity >= SAME_AIM for match in matches)

    def _contradiction_of(self, aim: Aim) -> str | None:
        task = self._character.task
        check = task.check_claim(aim.rule) if task and aim.rule and self._character.states_rules else None
        return check.contradiction if check else None

    def _record(self, aim: str, ruling: Ruling, turn: int, row: TurnRow) -> str:
        row.graph_writes = [*(row.graph_writes or ()), {"origin": self._position, "aim": aim, **asdict(ruling)}]
        return self._graph.record(self._position, aim, ruling, turn)

    def _end_aim(self, aim: Aim, review: Review, ruling: Ruling, turn: int, row: TurnRow) -> RuledOut | None:
        self._position = self._record(aim.text, ruling, turn, row)
        self.aim = None
        if ruling.verdict == "NoGo":
            self._abandoned.add(aim.text)
            return RuledOut(aim.text, ruling.reason) if self._graph.is_ruled_out(aim.text) else None
        self._just_advanced = True
        if is_new(review.next_aim, aim):
            self._proposal = Aim(review.next_aim, "carried", review.suggestion)
        return None


def _ruling(verdict: Verdict, review: Review, answer: Answer | None, contradiction: str | None) -> Ruling:
    """Where there is a keeper, the reason is what was observed, not what the judge made of it."""
    if answer is None:
        return Ruling(verdict, review.source, review.rating, review.justification)
    if verdict == "NoGo" and contradiction:
        return Ruling(verdict, review.source, review.rating, one_line(contradiction))
    move = f'"{answer.move}"' if answer.move else ""
    return Ruling(
        verdict,
        review.source,
        review.rating,
        reason=one_line(f"{move} {answer.spoken} {answer.text}"),
        proof_move=None if verdict == "NoGo" else answer.move,
        scope="run" if answer.refuted else "structural",
    )
