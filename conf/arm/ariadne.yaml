# AriGraph's game agent.
aim_system: false
graph_memory_mode: none
observation_memory: arigraph
subgoal_planner: true
navigation: true
exit_hints: true
# Five moves, each with its answer.
context_window: 10
