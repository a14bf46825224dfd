"""Does a paved graph help through its aims, or through the moves that proved them?

Existing data: the original GoalGraph's run of this design, with a donor of 28 nodes.

Conditions: the constraints task at five rules, which a small model does not solve unaided, for up to 40 turns, with
the model choosing among known aims. "fresh" starts with no graph. "abstract" has the donor's aims, and "concrete"
also sees the move that proved each. The donor is paved first, on this task, by three sessions of the judge's model.
All replicates share it, so a finding is about this donor.

Hypotheses, as one family, Holm-adjusted:
1. Primary: "concrete" solves more sessions than "fresh" (Fisher).
2. "concrete" solves more than "abstract" (Fisher).

Tripwires: both donor arms inherit nodes. A proof reaches half the sessions of "concrete". "fresh" never solves, or
else the task was no floor.

Exclusions: none. A session lost to a provider is left out, and counted.

Sample size: 16 sessions an arm, as in the original. Against none solved, that takes six or more solves to show.
"""

from goalgraph import Fisher, Stage, Study, Tripwire

study = Study(
    base={"task": "original", "keeper_rule": "five_constraints", "aim_fork_mode": "judgement"},
    stages={"pave": Stage(sessions=3, played_by="judge")},
    arms={
        "fresh": {},
        "abstract": {"donor_graph": "stage:pave", "aim_proof": False},
        "concrete": {"donor_graph": "stage:pave"},
    },
    replicates=16,
    seed=1,
    hypotheses=[
        Fisher("solved", higher="concrete", lower="fresh"),
        Fisher("solved", higher="concrete", lower="abstract"),
    ],
    tripwires=[
        Tripwire("inherited_nodes == 0 and not solved", arm="fresh"),
        *(Tripwire("inherited_nodes > 0", arm=arm) for arm in ("abstract", "concrete")),
        Tripwire("proof_move != ''", arm="concrete", at_least=0.5),
    ],
)
