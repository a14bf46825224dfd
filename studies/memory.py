"""Does recalling ruled-out aims make up for a short context window?

Existing data: the original GoalGraph's run of this design, with gpt-5.4 acting. A window of 3 messages took it from 9
of 12 solved to none, and recall won back 2. For that condition, add actor.model=openai/gpt-5.4.

Conditions: the constraints task at five rules, for up to 40 turns, always with aims. Recall, off or on, is crossed
with a window of 3 or 24 messages.

Hypotheses, as one family, Holm-adjusted:
1. Primary: at a window of 3, recall solves more sessions (Fisher).
2. At that window it lowers the retread_rate (Mann-Whitney).
3. Its gain in solving is larger at a window of 3 than of 24 (Interaction).

Tripwires: a quarter of the sessions that may recall do, and the others never. A quarter of those of "none_3" retread,
or else there was nothing to forget.

Exclusions: none. A session lost to a provider is left out, and counted.

Sample size: 12 sessions an arm, as in the original. That finds only a large effect, and an interaction hardly ever.
"""

from goalgraph import Fisher, Interaction, MannWhitney, Study, Tripwire

study = Study(
    base={"task": "original", "keeper_rule": "five_constraints"},
    arms={
        f"{mode}_{window}": {"graph_memory_mode": mode, "context_window": window}
        for window in (3, 24)
        for mode in ("none", "graph")
    },
    replicates=12,
    seed=1,
    hypotheses=[
        Fisher("solved", higher="graph_3", lower="none_3"),
        MannWhitney("retread_rate", higher="none_3", lower="graph_3"),
        Interaction("solved", larger=("graph_3", "none_3"), smaller=("graph_24", "none_24")),
    ],
    tripwires=[
        *(Tripwire("recall_chars > 0", arm=arm, at_least=0.25) for arm in ("graph_3", "graph_24")),
        *(Tripwire("recall_chars == 0", arm=arm) for arm in ("none_3", "none_24")),
        Tripwire("retreads > 0", arm="none_3", at_least=0.25),
    ],
)
