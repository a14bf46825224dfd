"""Does a short context window hurt only when what was forgotten cannot be asked again?

Existing data: the original GoalGraph ran this design, to find a task on which memory could matter.

Conditions: the clinic, for up to 70 turns, with aims and no recall. A plain patient answers a question again, and a
stateful one refuses to. That is crossed with a window of 3 or 24 messages.

Hypotheses, as one family, Holm-adjusted:
1. Primary: with the stateful patient, the window of 24 solves more sessions than that of 3 (Fisher).
2. With the plain patient, the two solve within 0.3 of each other. The margin is ours.

Tripwires: nothing is ever recalled. A quarter of the sessions of "stateful_3" repeat a question, and so meet a
refusal. A quarter of those of "stateful_24" are solved, or else the patient was too hard for any window.

Exclusions: none. A session lost to a provider is left out, and counted.

Sample size: 12 sessions an arm, as in the original. That finds only a large effect, and can hardly show equivalence.
"""

from goalgraph import Equivalence, Fisher, Study, Tripwire

study = Study(
    base={"task": "clinic", "arm": "aims", "max_turns": 70},
    arms={
        f"{patient}_{window}": {"task_variant": variant, "context_window": window}
        for patient, variant in (("plain", ""), ("stateful", "stateful_patient"))
        for window in (3, 24)
    },
    replicates=12,
    seed=1,
    hypotheses=[
        Fisher("solved", higher="stateful_24", lower="stateful_3"),
        Equivalence("solved", arms=("plain_24", "plain_3"), within=0.3),
    ],
    tripwires=[
        Tripwire("recall_chars == 0"),
        Tripwire("retreads > 0", arm="stateful_3", at_least=0.25),
        Tripwire("solved", arm="stateful_24", at_least=0.25),
    ],
)
