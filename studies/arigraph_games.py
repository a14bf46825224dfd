"""Does a fact graph beat the other memories at text games, when all else is held equal?

Existing data: AriGraph's authors report normalised scores of 0.79 to 1.0 for their agent on five TextWorld games, and
0.05 to 0.52 for full history, a summary and RAG. Their baselines acted at another temperature, without `go to` or hints
of unexplored exits, and the paper averages the best three of five runs. Our only data are exploratory runs of a
360M-parameter model, used to settle the prompts.

Conditions: every arm is the Ariadne agent, with one model, temperature, planner, navigation and exit hints, and 150
moves. Each move under `go to` counts. The three memories see the last five moves and share one character budget.
"full_history" has no memory and sees every move. A block is a treasure hunt, a cleaning game, a cooking game, a hard
hunt or a hard cooking game, generated afresh from the block's seed. With task_data naming a folder of games with those
five names (and task_targets for the cleaning game), each is played six times instead. AriGraph's own two hunts
state no objective, so there the agent is told only to explore and score.

Primary outcome: score, from 0 to 1, when the session ends. A lost game keeps the points that it had.

Hypotheses: "arigraph" scores higher than each of the other three. Each is a sign-flip test of the differences within
blocks, over all five games together, Holm-adjusted. The finding is about these five kinds of game. Scores by game,
wins and steps are described, and not tested.

Tripwires: in nine sessions of ten, under a fifth of the turns are errors, and the planner makes a plan. In every arm,
a quarter of the sessions use `go to`. The automatic ones require each memory to have worked and reached the prompt.

Exclusions: none, and no choosing among runs. A session lost to a provider takes its block out of that arm's tests.

Sample size: 30 blocks. The smallest published gap is 0.4. We allow for fair baselines closing half of it, and plan
for a gap of 0.2 with a standard deviation of 0.3 between the arms of a block.
"""

from goalgraph import SignFlip, Study, Tripwire

study = Study(
    base={"task": "textworld", "arm": "ariadne", "max_turns": 150, "actor.temperature": 0.2},
    arms={
        "arigraph": {"observation_memory": "arigraph"},
        "rag": {"observation_memory": "rag"},
        "summary": {"observation_memory": "summary"},
        "full_history": {"observation_memory": "none", "context_window": 0},
    },
    items=[{"keeper_rule": game} for game in ("hunt", "clean", "cook", "hunt_hard", "cook_hard")],
    fixed_items=True,
    replicates=6,
    seed=1,
    hypotheses=[
        SignFlip("score", higher="arigraph", lower=baseline, expect=(0.2, 0.3))
        for baseline in ("full_history", "summary", "rag")
    ],
    tripwires=[
        Tripwire("action_errors < 0.2 * turns", at_least=0.9),
        Tripwire("subgoals_usable", at_least=0.9),
        Tripwire("navigated_moves > 0", at_least=0.25),
    ],
)
