# Aims, a judge, and recall of the nearest ruled-out aims.
aim_system: true
graph_memory_mode: graph
