"""Does a paved graph lift a model off the floor of a task that it cannot do?

Existing data: the original GoalGraph's run of this design. With the graph, sessions had 0.80 distinct sentences
accepted (exact p = 0.003 against no graph), and 3 of 20 were solved against 0 of 19.

Conditions: the constraints task at five rules, for up to 40 turns, with the model choosing among known aims. "fresh"
starts with no graph, and "concrete" with a donor and its proofs. The donor is paved first, on this task, by three
sessions of the judge's model. All replicates share it, so a finding is about this donor. As in the original, the
keeper's example has the shape that the proofs are likely to have, so copying that shape may explain a lift.

Hypotheses, as one family, Holm-adjusted:
1. Primary: "concrete" gets more distinct sentences accepted than "fresh" (Mann-Whitney).
2. It solves more sessions (Fisher).

Tripwires: "concrete" inherits nodes and "fresh" none. A proof reaches half the sessions of "concrete".

Exclusions: none. A session lost to a provider is left out, and counted.

Sample size: 20 sessions an arm, as in the original. Its own effect on the primary outcome would nearly always be
found, and that on solving seldom.
"""

from goalgraph import Fisher, MannWhitney, Stage, Study, Tripwire

study = Study(
    base={"task": "original", "keeper_rule": "five_constraints", "aim_fork_mode": "judgement"},
    stages={"pave": Stage(sessions=3, played_by="judge")},
    arms={"fresh": {}, "concrete": {"donor_graph": "stage:pave"}},
    replicates=20,
    seed=1,
    hypotheses=[
        MannWhitney("distinct_accepted", higher="concrete", lower="fresh"),
        Fisher("solved", higher="concrete", lower="fresh"),
    ],
    tripwires=[
        Tripwire("inherited_nodes == 0", arm="fresh"),
        Tripwire("inherited_nodes > 0", arm="concrete"),
        Tripwire("proof_move != ''", arm="concrete", at_least=0.5),
    ],
)
