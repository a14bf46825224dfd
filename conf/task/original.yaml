# What the original GoalGraph's studies of the constraints task share.
task: constraints
keeper_rule: two_constraints
max_turns: 40
context_window: 24
graph_recall_k: 6
graph_recall_chars: 1200
