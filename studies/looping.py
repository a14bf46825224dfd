"""Does the scaffold stop a small model from looping, and is that structure or coaching?

Existing data: the original GoalGraph's scaffold and replicate studies, where llama-3.2-3B looped less with the
scaffold. The smallest of those effects was a probability of superiority of 0.72, and the largest 0.90. Our demo, where
the actor judges itself, found no difference in six sessions an arm. One exploratory pilot of this design, with four
sessions an arm on other seeds and a window of 24 messages, gave mean near_dup_rates of 0.20 (off), 0.38 (uncoached)
and 0.30 (full). So the outcome is off its floor and ceiling. The pilot leans against the predictions, which stay the
original's.

Conditions: SmolLM2-360M-Instruct plays the constraints task at two rules for 16 turns, with the whole conversation in
view, and is not asked to state the rules. Solving does not end a session, so every arm has the same chance to loop.
"off" has no scaffold. "uncoached" has aims, a judge and recall of ruled-out aims, but never sees the judge's
suggestions. "full" sees them too. SmolLM2-1.7B-Instruct judges and words the aims, so "uncoached" still has that much
help from the larger model.

Primary outcome: near_dup_rate, the share of a session's moves that nearly repeat an earlier one. All others are
exploratory.

Hypotheses, as one family, two-sided and Holm-adjusted (Mann-Whitney):
1. The headline: "off" loops more than "full".
2. Structure: "off" loops more than "uncoached".
3. Coaching: "uncoached" loops more than "full".

Tripwires: "off" never has an aim or recalls anything. In the others, every session has aims, and most of its judge's
replies are usable; at least half of the sessions recall a ruled-out aim. The automatic ones require suggestions to
reach the actor in "full" and never in "uncoached".

Exclusions: none. A lost session is left out, and counted. The study is run once, to its end.

Sample size: 30 sessions an arm, which gives each test 80% power at a probability of superiority of 0.74, the original's
effect of aims alone, and fits in two hours on two cores.
"""

from goalgraph import MannWhitney, Study, Tripwire

study = Study(
    base={
        "model": "smollm2-judged",
        "task": "easy",
        "max_turns": 16,
        "stop_on_solve": False,
        "graph_recall_k": 6,
        "graph_recall_chars": 1200,
    },
    arms={"off": {"arm": "off"}, "uncoached": {"arm": "full", "judge_suggestions": False}, "full": {"arm": "full"}},
    replicates=30,
    seed=1,
    hypotheses=[
        MannWhitney("near_dup_rate", higher="off", lower="full", expect=0.74),
        MannWhitney("near_dup_rate", higher="off", lower="uncoached", expect=0.74),
        MannWhitney("near_dup_rate", higher="uncoached", lower="full", expect=0.74),
    ],
    tripwires=[
        Tripwire("turns_with_aim == 0 and recall_chars == 0", arm="off"),
        *(Tripwire("turns_with_aim > 0 and judge_usable_rate > 0.5", arm=arm) for arm in ("uncoached", "full")),
        *(Tripwire("recall_chars > 0", arm=arm, at_least=0.5) for arm in ("uncoached", "full")),
    ],
)
