"""Does a memory of observations recover what a window of three messages loses, where aims alone do not?

Existing data: in the original GoalGraph's runs, a strong model solved 9 of 12 sessions with a window of 24 messages
and none with a window of 3, and recalling ruled-out aims brought that to 2. We ran two exploratory pilots of 16 turns,
on other seeds. Sessions had a mean of 4.1 distinct sentences accepted with the whole conversation and 0.25 with a
window of 3 (eight sessions each), so there is something to recover. With that window, the "rag" memory gave 1.8 and
"arigraph" 1.4 (five each). We take "arigraph", the memory that this project set out to study. It recalled episodes in
all five sessions but facts in only two, so any effect may be the episodes' alone. Aims were not piloted.

Conditions: SmolLM2-360M-Instruct plays the constraints task at two rules for 12 turns, is not asked to state the
rules, and plays on after solving. "whole" sees the whole conversation, and the other arms its last three messages.
"short" has no help. "aims" has the full scaffold, with SmolLM2-1.7B-Instruct as judge; each ruled-out aim is recalled
with the move and answer that ended it, so this arm keeps a little evidence too. "observations" has no scaffold, but a
graph of facts and episodes that the actor's own model writes and searches. Both may recall 1,000 characters.

Primary outcome: distinct_accepted, the number of unlike sentences that the keeper accepts. All others are exploratory.

Hypotheses, as one family, Holm-adjusted:
1. The window loses something: "whole" is above "short" (Mann-Whitney).
2. The headline: "observations" is above "short" (Mann-Whitney).
3. "observations" is above "aims" (Mann-Whitney).
4. Aims recover little: the means of "aims" and "short" are within one sentence of each other (equivalence).

Tripwires: the window hides messages in every session but those of "whole". In "aims", every session has aims, and half
recall one. In "observations", the memory reaches a prompt in every session.

Exclusions: none. A lost session is left out, and counted. The study is run once, to its end.

Sample size: 30 sessions an arm, which gives tests 1 to 3 80% power at a probability of superiority of 0.75, and test 4
as much if the means are equal and their SD is 1. Counts tie at zero, which the power's simulation leaves out.
"""

from goalgraph import Equivalence, MannWhitney, Study, Tripwire

study = Study(
    base={
        "model": "smollm2-judged",
        "task": "easy",
        "max_turns": 12,
        "stop_on_solve": False,
        "graph_recall_chars": 1000,
        "observation_recall_chars": 1000,
    },
    arms={
        "whole": {"arm": "off", "context_window": 0},
        "short": {"arm": "off", "context_window": 3},
        "aims": {"arm": "full", "context_window": 3},
        "observations": {"arm": "off", "context_window": 3, "observation_memory": "arigraph"},
    },
    replicates=30,
    seed=2,
    hypotheses=[
        MannWhitney("distinct_accepted", higher="whole", lower="short", expect=0.75),
        MannWhitney("distinct_accepted", higher="observations", lower="short", expect=0.75),
        MannWhitney("distinct_accepted", higher="observations", lower="aims", expect=0.75),
        Equivalence("distinct_accepted", arms=("aims", "short"), within=1, expect=(0, 1)),
    ],
    tripwires=[
        *(Tripwire("hidden_messages > 0", arm=arm) for arm in ("short", "aims", "observations")),
        Tripwire("hidden_messages > 0", arm="whole", at_most=0),
        Tripwire("turns_with_aim > 0", arm="aims"),
        Tripwire("recall_chars > 0", arm="aims", at_least=0.5),
        Tripwire("observation_contribution_chars > 0", arm="observations"),
    ],
)
