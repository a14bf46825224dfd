"""What a session of the agent comes to. docs/columns.md describes each outcome."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from types import MappingProxyType

from goalgraph.agent.records.rows import TurnRow
from goalgraph.agent.tasks.language.sentences import jaccard, tokens
from goalgraph.session import Json

_COUNTS = (
    *("distinct_accepted", "accepted", "proposals", "retreads", "longest_streak", "template_hits", "rode_proof"),
    *("turns_with_aim", "aims_reached", "aims_ruled_out", "routed_turns", "forks", "forks_took_graph", "guard_fires"),
    *("recall_chars", "graph_contribution_chars", "inherited_nodes"),
    *("observation_contribution_chars", "steps", "navigated_moves", "action_errors"),
)
_RATES = ("retread_rate", "near_dup_rate", "judge_usable_rate", "holdout_accuracy", "memory_usable_rate", "score", "f1")
OUTCOMES = MappingProxyType(
    dict.fromkeys(("solved", "graph_carried", "won", "exact_match"), bool)
    | dict.fromkeys(_COUNTS, int)
    | dict.fromkeys(_RATES, float)
    | dict.fromkeys(("instance", "stop_reason"), str)
)
_NEAR_DUPLICATE = 0.6


def measure(rows: Sequence[TurnRow]) -> Json:
    # Moves, not whole messages: a new preamble does not make an old move new.
    repeats = near_duplicates([row.keeper_move or row.message for row in rows])
    proposals, retreads = sum(row.keeper_move is not None for row in rows), sum(row.retread for row in rows)
    judged = [row.judge_usable for row in rows if row.judge_usable is not None]
    refuted = {row.stated_rule for row in rows if row.rule_refuted}
    scores = [
        row.holdout_accuracy for row in rows if row.holdout_accuracy is not None and row.stated_rule not in refuted
    ]
    return {
        "distinct_accepted": sum(row.advanced and row.keeper_verdict == "accepted" for row in rows),
        "accepted": sum(row.keeper_verdict == "accepted" for row in rows),
        "template_hits": sum(bool(row.template_hit) for row in rows),
        "rode_proof": sum(bool(row.rode_proof) for row in rows),
        "proposals": proposals,
        "retreads": retreads,
        "retread_rate": retreads / proposals if proposals else None,
        "near_dup_rate": round(sum(repeats) / (len(rows) - 1), 3) if len(rows) > 1 else 0.0,
        "longest_streak": max((len(list(run)) for repeat, run in groupby(repeats) if repeat), default=0),
        "turns_with_aim": sum(row.aim is not None for row in rows),
        "aims_reached": sum(row.verdict == "Go" for row in rows),
        "aims_ruled_out": sum(row.verdict == "NoGo" for row in rows),
        "routed_turns": sum(row.aim_chosen_this_turn == "graph_path" for row in rows),
        "forks": sum(row.fork_outcome is not None for row in rows),
        "forks_took_graph": sum(row.fork_outcome == "graph_path" for row in rows),
        "guard_fires": sum(row.move_guard_fired for row in rows),
        "holdout_accuracy": scores[-1] if scores else None,
        "judge_usable_rate": sum(judged) / len(judged) if judged else None,
        "recall_chars": sum(row.recall_chars for row in rows),
        "graph_contribution_chars": sum(row.graph_contribution_chars for row in rows),
        **_measure_aids(rows),
    }


def _measure_aids(rows: Sequence[TurnRow]) -> Json:
    has_rooms = rows[0].room is not None
    return {
        "observation_contribution_chars": sum(row.observation_contribution_chars for row in rows),
        "memory_usable_rate": _worst_usable_rate(rows),
        "navigated_moves": sum(row.route_to is not None for row in rows) if has_rooms else None,
        "action_errors": sum(row.action_error is not None for row in rows) if has_rooms else None,
    }


def _worst_usable_rate(rows: Sequence[TurnRow]) -> float | None:
    """Pooled, sound extractions would hide that no replacement was ever read."""
    by_prompt: dict[str, list[bool]] = defaultdict(list)
    for row in rows:
        for prompt, usable in (row.memory_replies or {}).items():
            by_prompt[prompt] += usable
    return min((sum(each) / len(each) for each in by_prompt.values()), default=None)


def near_duplicates(texts: Sequence[str]) -> list[bool]:
    """For each text, whether it shares most of its word trigrams with an earlier one."""
    grams = [_trigrams(text) for text in texts]
    return [
        any(jaccard(own, earlier) >= _NEAR_DUPLICATE for earlier in grams[:index]) for index, own in enumerate(grams)
    ]


def _trigrams(text: str) -> set[tuple[str, ...]]:
    words = tokens(text)
    return {tuple(words[start : start + 3]) for start in range(max(1, len(words) - 2))}
