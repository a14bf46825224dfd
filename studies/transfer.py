"""Does a graph that was paved on one task help on another?

Existing data: the original GoalGraph's run of this design. A donor from the same task did not help, and one
comparison showed harm, 1 of 12 solved against 7 of 12 (p = 0.027, and 0.082 after Holm's adjustment).

Conditions: the constraints task at two rules, for up to 40 turns, with the model choosing among known aims. "fresh"
starts with no graph. The donor of "same" comes from this task, that of "adjacent" from three rules, and that of
"mismatch" from the clinic. Each donor is paved first, by three sessions of the judge's model, and all replicates
share it, so a finding is about these donors.

Hypotheses, as one family, Holm-adjusted:
1. Primary: "adjacent" solves more sessions than "fresh" (Fisher). It is read as transfer only if 2 is supported.
2. "same" solves more than "fresh" (Fisher).
3. "mismatch" and "fresh" solve within 0.3 of each other. The original gave no margin, so this one is ours.

Tripwires: every session with a donor inherits nodes, and "fresh" none. In "same" and "adjacent", a quarter of
sessions adopt an inherited aim.

Exclusions: none. A session lost to a provider is left out, and counted.

Sample size: 12 sessions an arm, as in the original. That finds only a large effect, and can hardly show equivalence.
"""

from goalgraph import Equivalence, Fisher, Stage, Study, Tripwire

DONORS = {
    "same": {},
    "adjacent": {"keeper_rule": "three_constraints"},
    "mismatch": {"task": "clinic", "keeper_rule": "depressive_episode"},
}

study = Study(
    base={"task": "original", "aim_fork_mode": "judgement"},
    stages={f"pave_{name}": Stage(task, sessions=3, played_by="judge") for name, task in DONORS.items()},
    arms={"fresh": {}, **{name: {"donor_graph": f"stage:pave_{name}"} for name in DONORS}},
    replicates=12,
    seed=1,
    hypotheses=[
        Fisher("solved", higher="adjacent", lower="fresh"),
        Fisher("solved", higher="same", lower="fresh"),
        Equivalence("solved", arms=("mismatch", "fresh"), within=0.3),
    ],
    tripwires=[
        Tripwire("inherited_nodes == 0", arm="fresh"),
        *(Tripwire("inherited_nodes > 0", arm=arm) for arm in DONORS),
        *(Tripwire("aim_inherited", arm=arm, at_least=0.25) for arm in ("same", "adjacent")),
    ],
)
