"""The row that each turn writes, in every arm. docs/columns.md describes each column."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from goalgraph._util.hashes import digest
from goalgraph.agent.aims.verdict import Aim, Review
from goalgraph.agent.conversation import NOTE, Window, without_asides
from goalgraph.agent.graph.confidence import Verdict
from goalgraph.agent.memory.built_in import Tally
from goalgraph.agent.prompts import Briefing
from goalgraph.agent.tasks.language.sentences import overlap, plain
from goalgraph.agent.tasks.task import Answer
from goalgraph.session import Json

# The original GoalGraph's measures of how far an accepted move follows a donor's proofs
_TEMPLATE = re.compile(r"(was|is|are) the\b.*, or not\?")
_HITS, _RIDES = 0.5, 0.85


@dataclass(kw_only=True)
class _OwnColumns:
    agent: str
    hidden_rule: str | None = None
    message: str = ""
    actor_usable: bool = True
    reason: str | None = None
    keeper_move: str | None = None
    keeper_verdict: str | None = None
    keeper_reply: str | None = None
    advanced: bool = False
    retread: bool = False
    proof_overlap: float | None = None
    template_hit: bool | None = None
    rode_proof: bool | None = None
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
    graph_writes: list[Json] | None = None
    recalled: list[str] | None = None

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

    subgoals: str | None = None
    subgoals_usable: bool | None = None
    room: str | None = None
    route_to: str | None = None
    exit_hint: str | None = None
    action_error: str | None = None
    observation_contribution_chars: int = 0
    observation_recall_hash: str | None = None


@dataclass(kw_only=True)
class TurnRow(Tally, _OwnColumns):
    """None means that the column does not apply to this turn. The memory's columns come last."""

    def note_window(self, window: Window) -> None:
        self.history_len = window.hidden + len(without_asides(window.lines))
        self.hidden_messages = window.hidden

    def note_recalled(self, *texts: str | None) -> None:
        self.recalled = [*(self.recalled or ()), *filter(None, texts)] or None

    def note_prompt(self, window: Window, briefing: Briefing) -> None:
        """What reached the actor, measured on what it was sent."""
        aim, asides = briefing.aim, [line.text for line in window.lines if line.speaker == NOTE]
        self.recall_chars = len(briefing.recall) + sum(map(len, asides))
        self.proof_move, self.suggestion_chars = (aim.proof, len(aim.suggestion)) if aim else (None, 0)
        self.graph_contribution_chars = self.recall_chars + (self.fork_context_chars or 0) + len(self.proof_move or "")
        self.observation_contribution_chars, self.exit_hint = len(briefing.remembered), briefing.exit_hint or None
        self.observation_recall_hash = digest(briefing.remembered)[:12] if briefing.remembered else None
        self.note_recalled(*asides, briefing.recall, briefing.remembered, briefing.notes, self.proof_move)

    def note_answer(self, answer: Answer, heard: str) -> None:
        self.keeper_move, self.keeper_verdict, self.keeper_reply = answer.move, answer.verdict, heard
        self.advanced, self.retread = answer.advanced, answer.retread

    def note_likeness(self, proofs: Sequence[str]) -> None:
        """Of an accepted move to the `proofs` that were inherited, whether or not the actor saw them."""
        if self.keeper_verdict == "accepted" and self.keeper_move is not None:
            self.proof_overlap = max((overlap(self.keeper_move, each) for each in proofs), default=None)
            nearest = self.proof_overlap or 0
            self.template_hit = nearest >= _HITS or bool(_TEMPLATE.fullmatch(plain(self.keeper_move)))
            self.rode_proof = nearest >= _RIDES

    def note_review(self, aim: Aim, opinion: Review, review: Review, verdict: Verdict | None) -> None:
        """`opinion` is the judge's own; `review` is what stands once evidence has had its say."""
        self.aim, self.aim_rule, self.aim_inherited = aim.text, aim.rule or None, aim.inherited
        self.aim_chosen_this_turn, self.persistence_count = aim.chosen_by, aim.turns
        self.judge_rating, self.judge_usable = opinion.rating, opinion.rating is not None
        self.rating, self.aim_status = review.rating, review.status
        self.verdict, self.verdict_source = verdict, review.source
        self.justification, self.suggestion, self.next_aim = review.justification, review.suggestion, review.next_aim
