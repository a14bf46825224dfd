# Aims and a judge. The graph is recorded, but nothing comes back from it.
aim_system: true
graph_memory_mode: none
