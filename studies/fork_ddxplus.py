"""On DDXPlus's patients, does an agent use its graph more when it chooses among known aims than when a gate does?

Existing data: the original GoalGraph's run, in which 336 turns had an aim from the graph under the gate, 660 by
judgement and 608 with a scratchpad. Its agents took the graph's aim at 459 of 481 forks.

Conditions, as in the original: eight patients alternate between initial HIV infection and influenza, and are met three
times over. A model plays the patient. A consultation has up to 70 turns, a window of 3 messages, and recall of 5 aims
in 800 characters. Every session starts from the same graph, and the arms of a block see the candidates in one order.
Give task_data=FOLDER, which holds DDXPlus.

Unlike the original: we have neither its graph of 43 nodes nor the name of its model. Ours is paved first, by three
consultations on each of the two conditions, so it favours neither answer. Each block draws its patient's findings
afresh. Conditions' profiles come from the patients in the folder, where the original's came from 40,000.

Hypotheses, as one family, Holm-adjusted. The original set no threshold, so the tests are ours:
1. "judgement" plays more turns under an aim from the graph than "gate" (routed_turns, paired by block).
2. So does "scratchpad".
forks_took_graph is reported without a test.

Tripwires: every session inherits the graph. In every arm, half recall something. In both arms where the agent
chooses, half have a fork.

Exclusions: none. A session lost to a provider is left out, and counted.

Sample size: 24 sessions an arm, as in the original. The findings speak of these two conditions and this graph only.
"""

from goalgraph import SignFlip, Stage, Study, Tripwire

HIV, INFLUENZA = {"keeper_rule": "hiv_initial_infection"}, {"keeper_rule": "influenza"}
CHOOSERS = ("judgement", "scratchpad")

study = Study(
    base={"task": "ddx_clinic", "max_turns": 70, "context_window": 3, "graph_recall_k": 5, "graph_recall_chars": 800},
    stages={
        "hiv": Stage(HIV, sessions=3),
        "both": Stage(INFLUENZA | {"donor_graph": "stage:hiv"}, sessions=3),
    },
    arms={mode: {"aim_fork_mode": mode, "donor_graph": "stage:both"} for mode in ("gate", *CHOOSERS)},
    items=[HIV, INFLUENZA] * 4,
    fixed_items=True,
    replicates=3,
    seed=1,
    hypotheses=[SignFlip("routed_turns", higher=mode, lower="gate") for mode in CHOOSERS],
    tripwires=[
        Tripwire("inherited_nodes > 0"),
        Tripwire("recall_chars > 0", at_least=0.5),
        *(Tripwire("forks > 0", arm=mode, at_least=0.5) for mode in CHOOSERS),
    ],
)
