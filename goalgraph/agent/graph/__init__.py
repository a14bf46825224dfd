"""The aim graph: verdicts, confidence, routes, merging, GraphML and pictures."""
