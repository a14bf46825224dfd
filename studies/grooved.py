"""Does ranking known aims by their evidence protect an agent from a donor that does not fit?

Existing data: the original GoalGraph's two rounds of this design, which set no threshold for success.

Conditions: the constraints task at two rules, for up to 40 turns, with the model choosing among known aims. Two
rankings, by similarity and grooved, are crossed with three starts: no graph, a donor from three rules, and a donor
from the clinic. Each donor is paved first, by three sessions of the judge's model, and all replicates share it, so a
finding is about these donors.

Hypotheses, as one family, Holm-adjusted:
1. Primary: with the clinic's donor, grooved ranking solves more sessions than similarity (Fisher).
2. It does so with the donor from three rules too (Fisher).
3. With no donor, the rankings solve within 0.3 of each other. The margin is ours.

Tripwires: every session with a donor inherits nodes, and the others none.

Exclusions: none. A session lost to a provider is left out, and counted.

Sample size: 8 sessions an arm, as in one of the original's rounds. That finds only a huge effect.
"""

from goalgraph import Equivalence, Fisher, Stage, Study, Tripwire

DONORS = {"fresh": "", "adjacent": "stage:pave_adjacent", "mismatch": "stage:pave_mismatch"}
ARMS = {
    f"{ranking}_{start}": {"candidate_ranking": ranking, "donor_graph": donor}
    for ranking in ("similarity", "grooved")
    for start, donor in DONORS.items()
}

study = Study(
    base={"task": "original", "aim_fork_mode": "judgement"},
    stages={
        "pave_adjacent": Stage({"keeper_rule": "three_constraints"}, sessions=3, played_by="judge"),
        "pave_mismatch": Stage({"task": "clinic", "keeper_rule": "depressive_episode"}, sessions=3, played_by="judge"),
    },
    arms=ARMS,
    replicates=8,
    seed=1,
    hypotheses=[
        Fisher("solved", higher="grooved_mismatch", lower="similarity_mismatch"),
        Fisher("solved", higher="grooved_adjacent", lower="similarity_adjacent"),
        Equivalence("solved", arms=("grooved_fresh", "similarity_fresh"), within=0.3),
    ],
    tripwires=[
        Tripwire("inherited_nodes > 0" if settings["donor_graph"] else "inherited_nodes == 0", arm=arm)
        for arm, settings in ARMS.items()
    ],
)
