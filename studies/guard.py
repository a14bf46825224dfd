"""Does one redraft of a move that has already failed do more than being reminded of failures?

Existing data: the original GoalGraph's run of this design. Retreads were 0.032 of proposals with the guard and 0.120
without (exact p = 0.085). Recall did not reduce looping there: 0.157 with it, 0.091 without.

Conditions: the constraints task at two rules, for up to 40 turns, always with aims. "none" recalls nothing, "graph"
recalls ruled-out aims, and "guard" also redrafts, once, a move that repeats a rejected one.

Hypotheses, as one family, Holm-adjusted; the first two are primary:
1. "guard" has a lower retread_rate than "graph" (Mann-Whitney).
2. "guard" gets more distinct sentences accepted (Mann-Whitney).
3. "graph" has a lower near_dup_rate than "none" (Mann-Whitney).
4. "guard" solves more sessions than "graph" (Fisher).

Tripwires: the guard fires in a quarter of its arm's sessions and in no other. A quarter of the sessions that may
recall do.

Exclusions: none. A session lost to a provider is left out, and counted.

Sample size: 16 sessions an arm, as in the original. Its own effect would be found less than half of the time.
"""

from goalgraph import Fisher, MannWhitney, Study, Tripwire

study = Study(
    base={"task": "original"},
    arms={"none": {"arm": "aims"}, "graph": {"arm": "full"}, "guard": {"arm": "full", "move_guard": True}},
    replicates=16,
    seed=1,
    hypotheses=[
        MannWhitney("retread_rate", higher="graph", lower="guard"),
        MannWhitney("distinct_accepted", higher="guard", lower="graph"),
        MannWhitney("near_dup_rate", higher="none", lower="graph"),
        Fisher("solved", higher="guard", lower="graph"),
    ],
    tripwires=[
        Tripwire("guard_fires > 0", arm="guard", at_least=0.25),
        *(Tripwire("guard_fires == 0", arm=arm) for arm in ("none", "graph")),
        *(Tripwire("recall_chars > 0", arm=arm, at_least=0.25) for arm in ("graph", "guard")),
    ],
)
