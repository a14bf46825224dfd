"""Do aims help a small model, and does recalling the failed ones add anything?

Existing data: the original GoalGraph's run of this design, on llama-3.2-3B with gpt-5.4 judging. Looping fell with
aims (exact p = 0.042), and further with recall.

Conditions: the constraints task at two rules, for up to 40 turns. "off" has no scaffold, "none" has aims and a judge
but recalls nothing, and "graph" has both.

Hypotheses, as one family, Holm-adjusted:
1. "none" has a lower near_dup_rate than "off" (Mann-Whitney).
2. "none" solves more sessions than "off" (Fisher).
3. "none" and "graph" are within 0.1 of each other in near_dup_rate. The original predicted no difference and gave no
   margin, so this one is ours.

Tripwires: "off" never has an aim. Half the sessions of the others do, and a quarter of those of "graph" recall one.

Exclusions: none. A session lost to a provider is left out, and counted. Solving ends a session, as in the original,
so an arm that solves early has less chance to loop.

Sample size: 12 sessions an arm, as in the original. That finds only a large effect.
"""

from goalgraph import Equivalence, Fisher, MannWhitney, Study, Tripwire

study = Study(
    base={"task": "original"},
    arms={"off": {"arm": "off"}, "none": {"arm": "aims"}, "graph": {"arm": "full"}},
    replicates=12,
    seed=1,
    hypotheses=[
        MannWhitney("near_dup_rate", higher="off", lower="none"),
        Fisher("solved", higher="none", lower="off"),
        Equivalence("near_dup_rate", arms=("none", "graph"), within=0.1),
    ],
    tripwires=[
        Tripwire("turns_with_aim == 0", arm="off"),
        *(Tripwire("turns_with_aim > 0", arm=arm, at_least=0.5) for arm in ("none", "graph")),
        Tripwire("recall_chars > 0", arm="graph", at_least=0.25),
    ],
)
