"""Does an agent use its graph more when it chooses among known aims than when a similarity gate chooses?

Existing data: the original GoalGraph's run of this design: 336 aims came from the graph under the gate, 660 by
judgement and 608 with a scratchpad.

Conditions: a consultation of up to 70 turns, with a window of 3 messages. Eight patients alternate between two
conditions that look alike. The original's were HIV and influenza from DDXPlus, which must be downloaded; here they
are pneumonia and tuberculosis from the diagnosis task. Every session starts from one graph, paved first by three
sessions of the judge's model on a third condition, so that it holds no answer. The arms of a block see the candidates
in the same order.

Hypotheses, as one family, Holm-adjusted. The original set no threshold, so the tests are ours:
1. "judgement" plays more turns under an aim from the graph than "gate" (routed_turns, paired by block).
2. So does "scratchpad".

Tripwires: in every arm, half the sessions recall something. In both arms where the agent chooses, half have a fork.

Exclusions: none. A session lost to a provider is left out, and counted.

Sample size: three rounds of the eight patients, so 24 sessions an arm, as in the original. The findings speak of
these two conditions only.
"""

from goalgraph import SignFlip, Stage, Study, Tripwire

MODES = ("gate", "judgement", "scratchpad")

study = Study(
    base={"task": "diagnosis", "max_turns": 70, "context_window": 3, "graph_recall_k": 5, "graph_recall_chars": 800},
    stages={"pave": Stage({"keeper_rule": "heart_failure"}, sessions=3, played_by="judge")},
    arms={mode: {"aim_fork_mode": mode, "donor_graph": "stage:pave"} for mode in MODES},
    items=[{"keeper_rule": "pneumonia"}, {"keeper_rule": "tuberculosis"}] * 4,
    fixed_items=True,
    replicates=3,
    seed=1,
    hypotheses=[SignFlip("routed_turns", higher=mode, lower="gate") for mode in MODES[1:]],
    tripwires=[
        Tripwire("recall_chars > 0", at_least=0.5),
        *(Tripwire("forks > 0", arm=mode, at_least=0.5) for mode in MODES[1:]),
    ],
)
