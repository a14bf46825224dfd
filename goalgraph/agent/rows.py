"""The row that each turn writes, in every arm. docs/columns.md describes each column."""

from dataclasses import dataclass

from goalgraph.agent.conversation import NOTE, Window
from goalgraph.agent.prompting import Briefing
from goalgraph.agent.verdict import Aim, Review
from goalgraph.graph.confidence import Verdict
from goalgraph.tasks.task import Answer


@dataclass(kw_only=True)
class TurnRow:
    """None means that the column does not apply to this turn."""

    agent: str
    hidden_rule: str | None = None
    message: str = ""
    actor_usable: bool = True
    keeper_move: str | None = None
    keeper_verdict: str | None = None
    keeper_reply: str | None = None
    advanced: bool = False
    retread: bool = False
    history_len: int = 0
    hidden_messages: int = 0

    aim: str | None = None
    aim_inherited: bool | None = None
    aim_rule: str | None = None
    proof_move: str | None = None
    aim_chosen_this_turn: str | None = None
    aim_source: str | None = None
    persistence_count: int | None = None
    judge_rating: int | None = None
    judge_usable: bool | None = None
    rating: int | None = None
    aim_status: str | None = None
    verdict: str | None = None
    verdict_source: str | None = None
    justification: str | None = None
    suggestion: str | None = None
    suggestion_chars: int = 0
    next_aim: str | None = None

    recall_chars: int = 0
    recall_left_out: int | None = None
    recall_cut: bool | None = None
    graph_contribution_chars: int = 0
    graph_trust: float | None = None
    graph_nodes: int = 0
    graph_edges: int = 0

    fork_has_path: bool | None = None
    fork_path_sim: float | None = None
    fork_context_chars: int | None = None
    fork_outcome: str | None = None
    fork_candidates: int | None = None
    fork_path_offered: bool | None = None
    fork_choice: str | None = None
    fork_choice_kind: str | None = None
    fork_choice_hops: int | None = None
    fork_choice_groove: float | None = None

    stated_rule: str | None = None
    rule_refuted: bool | None = None
    notes: str | None = None
    holdout_accuracy: float | None = None
    move_guard_fired: bool = False

    def note_prompt(self, window: Window, briefing: Briefing) -> None:
        """What reached the actor, measured on what it was sent."""
        aim = briefing.aim
        self.history_len, self.hidden_messages = (
            window.hidden + sum(line.speaker != NOTE for line in window.lines),
            window.hidden,
        )
        self.recall_chars = len(briefing.recall) + sum(len(line.text) for line in window.lines if line.speaker == NOTE)
        self.proof_move, self.suggestion_chars = (aim.proof, len(aim.suggestion)) if aim else (None, 0)
        self.graph_contribution_chars = self.recall_chars + (self.fork_context_chars or 0) + len(self.proof_move or "")

    def note_answer(self, answer: Answer, heard: str) -> None:
        self.keeper_move, self.keeper_verdict, self.keeper_reply = answer.move, answer.verdict, heard
        self.advanced, self.retread = answer.advanced, answer.retread

    def note_review(self, aim: Aim, opinion: Review, review: Review, verdict: Verdict | None) -> None:
        """`opinion` is the judge's own; `review` is what stands once evidence has had its say."""
        self.aim, self.aim_rule, self.aim_inherited = aim.text, aim.rule or None, aim.inherited
        self.aim_chosen_this_turn, self.persistence_count = aim.chosen_by, aim.turns
        self.judge_rating, self.judge_usable = opinion.rating, opinion.rating is not None
        self.rating, self.aim_status = review.rating, review.status
        self.verdict, self.verdict_source = verdict, review.source
        self.justification, self.suggestion, self.next_aim = review.justification, review.suggestion, review.next_aim
