"""Does the scaffold's effect on looping and solving hold in a larger sample?

Existing data: the original GoalGraph's run of this design, on llama-3.2-3B with gpt-5.4 judging: 9 of 20 solved
against 1 of 20, and a near-duplicate rate of 0.15 against 0.27. Recall reached only 4 of its 20 scaffold sessions.

Conditions: the constraints task at two rules, for up to 40 turns, without the scaffold and with all of it.

Hypotheses, as one family, Holm-adjusted. The effect counts as replicated only if both are supported:
1. "scaffold" has a lower near_dup_rate than "off" (Mann-Whitney).
2. "scaffold" solves more sessions (Fisher).

Tripwires: "off" never has an aim, and half the sessions of "scaffold" do. The original did not check recall; here the
automatic tripwire does.

Exclusions: none. A session lost to a provider is left out, and counted. Solving ends a session, as in the original,
so an arm that solves early has less chance to loop.

Sample size: 20 sessions an arm, as in the original. Its own effect on solving, which is likely an overestimate, would
be found about seven times in ten.
"""

from goalgraph import Fisher, MannWhitney, Study, Tripwire

study = Study(
    base={"task": "original"},
    arms={"off": {"arm": "off"}, "scaffold": {"arm": "full"}},
    replicates=20,
    seed=1,
    hypotheses=[
        MannWhitney("near_dup_rate", higher="off", lower="scaffold"),
        Fisher("solved", higher="scaffold", lower="off", expect=(0.45, 0.05)),
    ],
    tripwires=[
        Tripwire("turns_with_aim == 0", arm="off"),
        Tripwire("turns_with_aim > 0", arm="scaffold", at_least=0.5),
    ],
)
