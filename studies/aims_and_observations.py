"""When the window is short, does an agent need to remember its aims, its evidence, or both?

Existing data: in the original GoalGraph's runs of this task, a strong model solved 9 of 12 sessions with a window of
24 messages and 0 of 12 with a window of 3. Recalling ruled-out aims brought that to 2 of 12. Nobody has run an
observation memory on it.

Conditions: the constraints task at five rules, for up to 40 turns, with a window of 3 messages. Every arm has the aim
scaffold and its judge. Two things are crossed: recall of ruled-out aims (graph_memory_mode none or graph), and a memory
of observations (observation_memory none or arigraph). Use a model that can solve the task with a long window: one that
cannot will leave all four arms at the floor.

Primary outcome: solved.

Hypotheses, as one family, Holm-adjusted:
1. "observations" solves more sessions than "neither" (Fisher).
2. "both" solves more than "aims" (Fisher).
3. "observations" solves more than "aims": evidence is worth more than aims (Fisher).
4. Recalling aims adds more without a memory of observations than with one, since the two overlap (Interaction).

Tripwires: the window hides messages in every session that lasts more than three turns. Half of the sessions that may
recall aims do so. The automatic ones require the fact graph to have reached the prompt where it is on, and neither
memory to have done so where it is off.

Exclusions: none. A session lost to a provider is left out, and counted.

Sample size: 40 sessions an arm, to tell a solve rate of 0.6 from 0.17. An interaction would have to be very large to
show at that size, so an inconclusive fourth test will say little.
"""

from goalgraph import Fisher, Interaction, Study, Tripwire

study = Study(
    base={"task": "constraints", "keeper_rule": "five_constraints", "max_turns": 40, "context_window": 3},
    arms={
        "neither": {"graph_memory_mode": "none", "observation_memory": "none"},
        "aims": {"graph_memory_mode": "graph", "observation_memory": "none"},
        "observations": {"graph_memory_mode": "none", "observation_memory": "arigraph"},
        "both": {"graph_memory_mode": "graph", "observation_memory": "arigraph"},
    },
    replicates=40,
    seed=1,
    hypotheses=[
        Fisher("solved", higher="observations", lower="neither", expect=(0.6, 0.05)),
        Fisher("solved", higher="both", lower="aims", expect=(0.6, 0.17)),
        Fisher("solved", higher="observations", lower="aims", expect=(0.6, 0.17)),
        Interaction("solved", larger=("aims", "neither"), smaller=("both", "observations")),
    ],
    tripwires=[
        Tripwire("hidden_messages > 0 or turns <= 3"),
        Tripwire("recall_chars > 0", arm="aims", at_least=0.5),
        Tripwire("recall_chars > 0", arm="both", at_least=0.5),
    ],
)
