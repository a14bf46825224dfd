# No scaffold: no aim, no judge, no graph.
aim_system: false
graph_memory_mode: none
