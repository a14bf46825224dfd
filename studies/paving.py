"""Does a paved graph lift a small model off the floor, and would any graph do?

Existing data: in the original GoalGraph's floorlift study, llama-3.2-3B had 0.80 distinct sentences accepted a session
with a strong model's graph, and none without. We ran four exploratory pilots, on other seeds. With no scaffold, our
actor had a mean of 0.33, 0 and 0.33 at three, four and five rules (six sessions each), so it is near the floor.
SmolLM2-1.7B-Instruct, the strongest model that we can run, could not pave: it had one sentence accepted in 72 turns at
five rules, and one in 60 at three. With the donors below, four sessions an arm gave 0.5 (paved) and 0.25 (placebo),
and both arms took up the donor's aims. We keep the original's five rules.

Conditions: SmolLM2-360M-Instruct plays the constraints task at five rules for 10 turns, is not asked to state the
rules, and plays on after solving. Every arm has the scaffold, with the 1.7B model judging and choosing among known
aims. As in the original, "unaided" only lacks a donor. BOTH DONORS WERE PAVED BY SCRIPTED SOLVERS, not by a model
(studies/donors/pave.py). Each has three aims, with a move that met each as its proof. That of "paved" is from this
task: its proofs are model-written questions such as "Sorry, why was the lighthouse red yesterday?", while the keeper's
example is always a yes-or-no question that ends in ", or not?". That of "placebo" is from the troubleshoot task.
All replicates share these donors, so a finding is about them.

Primary outcome: distinct_accepted, the number of unlike sentences that the keeper accepts. A copied proof counts, as it
did in the original. We will also say, without a test, how many counted sentences are copies (they have 85% or more of
one proof's words). All other outcomes are exploratory.

Hypotheses, as one family, two-sided and Holm-adjusted (Mann-Whitney):
1. The headline: "paved" is above "unaided".
2. It is the content that helps: "paved" is above "placebo".

Tripwires: "unaided" inherits nothing. The others inherit their donor in every session, and in half of their sessions
pursue one of its aims with its proof in view. Most of the judge's replies are usable in every session.

Exclusions: none. A lost session is left out, and counted. The study is run once, to its end.

Sample size: 24 sessions an arm, which gives each test 80% power at a probability of superiority of 0.75. The original's
was 0.70. Counts tie at zero, which the power's simulation leaves out.
"""

from goalgraph import MannWhitney, Study, Tripwire

study = Study(
    base={
        "model": "smollm2-judged",
        "task": "constraints",
        "keeper_rule": "five_constraints",
        "stated_rules": False,
        "max_turns": 10,
        "stop_on_solve": False,
        "aim_fork_mode": "judgement",
        "persistence": 2,
        "patience": 3,
    },
    arms={
        "unaided": {},
        "paved": {"donor_graph": "studies/donors/scripted_constraints.graphml"},
        "placebo": {"donor_graph": "studies/donors/scripted_troubleshoot.graphml"},
    },
    replicates=24,
    seed=3,
    hypotheses=[
        MannWhitney("distinct_accepted", higher="paved", lower="unaided", expect=0.75),
        MannWhitney("distinct_accepted", higher="paved", lower="placebo", expect=0.75),
    ],
    tripwires=[
        Tripwire("inherited_nodes == 0", arm="unaided"),
        *(Tripwire("inherited_nodes == 3", arm=arm) for arm in ("paved", "placebo")),
        *(Tripwire("aim_inherited and proof_move != ''", arm=arm, at_least=0.5) for arm in ("paved", "placebo")),
        Tripwire("judge_usable_rate > 0.5"),
    ],
)
