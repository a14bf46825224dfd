"""Does the scaffold stop a 3B model from looping?

Existing data: the original GoalGraph's scaffold and replicate studies, where llama-3.2-3B looped less with the
scaffold; the smallest of those effects was a probability of superiority of 0.72. Our study `looping` found no such
effect in a 360M model. Two exploratory pilots on other seeds: in 12 turns, none of four sessions an arm repeated a
move; in 40 turns, six sessions of "off" had near_dup_rates from 0 to 0.51, with a mean of 0.21. So sessions have 40
turns, as the original's did at most. "full" has not been played for that long.

Conditions: SmolLM3-3B, with thinking off, plays the constraints task at two rules, with the whole conversation in view,
and is not asked to state the rules. Solving does not end a session, so both arms have the same chance to loop. "off"
has no scaffold. "full" has aims, a judge's ratings and suggestions, and recall of ruled-out aims. The same model
judges, so no help comes from a stronger one, as it did in the original.

The control of `looping` for coaching, an arm with aims and no suggestions, is dropped: on two cores it would take the
run from an estimated four hours to nine. So this study cannot tell the scaffold's structure from its suggestions.

Primary outcome: near_dup_rate, the share of a session's moves that nearly repeat an earlier one. All others are
exploratory.

Hypothesis: "off" loops more than "full" (two-sided).

Tripwires: "off" never has an aim or recalls anything. Every session of "full" has aims, and most of its judge's replies
are usable; at least half of its sessions recall a ruled-out aim.

Exclusions: none. A lost session is left out, and counted. The study is run once, though it may be stopped and resumed.

Sample size: up to 30 sessions an arm, with four looks, for 80% power at a probability of superiority of 0.72.
"""

from goalgraph import MannWhitney, Study, Tripwire

study = Study(
    base={
        "model": "smollm3-3b",
        "task": "easy",
        "max_turns": 40,
        "stop_on_solve": False,
        "graph_recall_k": 6,
        "graph_recall_chars": 1200,
    },
    arms={"off": {"arm": "off"}, "full": {"arm": "full"}},
    replicates=30,
    looks=4,
    seed=1,
    hypotheses=[MannWhitney("near_dup_rate", higher="off", lower="full", expect=0.72)],
    tripwires=[
        Tripwire("turns_with_aim == 0 and recall_chars == 0", arm="off"),
        Tripwire("turns_with_aim > 0 and judge_usable_rate > 0.5", arm="full"),
        Tripwire("recall_chars > 0", arm="full", at_least=0.5),
    ],
)
