"""The row that each turn writes, in every arm. docs/columns.md describes each column."""

from dataclasses import dataclass


@dataclass(kw_only=True)
class TurnRow:
    """None means that the column does not apply to this turn."""

    agent: str = "player"
    message: str = ""
    keeper_move: str | None = None
    keeper_verdict: str | None = None
    keeper_reply: str = ""
    advanced: bool = False
    retread: bool = False
    history_len: int = 0
    hidden_messages: int = 0

    aim: str | None = None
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
    next_aim: str | None = None

    recall_chars: int = 0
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
    holdout_accuracy: float | None = None
    move_guard_fired: bool = False
